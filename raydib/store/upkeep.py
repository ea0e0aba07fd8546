"""Frees the disk of a run."""

from raydib.store.claim import Claim
from raydib.store.records import UNFINISHED
from raydib.store.run import RunFolder


def clean(run: RunFolder) -> int:
    """Delete snapshots, and the weights that no front member needs. Returns the bytes freed."""
    # Only looks for a driver: a claim of its own could not be written to a full disk.
    Claim(run.files).require_free()
    tips = {
        member["stage"]
        for _, candidate in run.table("pareto").iterrows()
        for member, _ in run.members(candidate)
    }
    keep: set[str] = set()
    for record in run.records():
        keys = [visit.key for visit in record.visits]
        # An unfinished trial goes on from its stages.
        ends = [i for i, key in enumerate(keys) if key in tips or record.status in UNFINISHED]
        keep.update(keys[: max(ends, default=-1) + 1])
    return run.stages.clean(keep)
