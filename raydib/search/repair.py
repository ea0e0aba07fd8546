"""Finds damaged stages before a run goes on, and reopens the trials that stand on them."""

from raydib.search.ledger import Ledger
from raydib.store.records import TrialRecord
from raydib.store.run import RunFolder

# The front is always checked. Beyond this much, a stage is checked when it is next read.
_BYTES = 200_000_000
_STAGES = 2000


def repair(run: RunFolder, records: list[TrialRecord]) -> int:
    """Returns how many stages were damaged."""
    about = run.description
    ledger = Ledger(records, about.hardware, about.metric, about.cost)
    sizes, cleaned = run.stages.with_weights(), run.stages.cleaned()
    on_front = {each[:2] for each in ledger.front}
    keys: dict[str, bool] = {}  # whether the front needs it
    for record in reversed(records):
        needed = False
        for visit in reversed(record.visits if record.hardware == about.hardware else []):
            needed = needed or any(ledger.point(row) in on_front for row in visit.candidates)
            keys[visit.key] = keys.get(visit.key, False) or needed
    damaged, read = [], 0
    for count, (key, needed) in enumerate(keys.items()):
        if key not in sizes and key in cleaned:
            continue
        if needed or key not in sizes or (read < _BYTES and count < _STAGES and run.files.local):
            read += sizes.get(key, 0)
            if not run.stages.intact(key):
                damaged.append(key)
    for key in damaged:
        run.stages.discard(key)
        for record in records:
            if record.status != "failed" and any(visit.key == key for visit in record.visits):
                ledger.mark(record, "interrupted")
                run.write_record(record)
    return len(damaged)
