"""Trials counted by status, in words."""

from collections.abc import Mapping


def tally(statuses: Mapping[str, int]) -> str:
    order = ("complete", "pruned", "failed", "running", "interrupted")
    return ", ".join(f"{statuses[name]:,} {name}" for name in order if statuses.get(name))
