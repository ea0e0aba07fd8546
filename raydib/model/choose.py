"""Which candidate is meant."""

import pandas as pd

from raydib.analysis import wording
from raydib.analysis.results import Results
from raydib.errors import InputError


def require_candidates(results: Results) -> None:
    if results.candidates.empty:
        name = results.folder.name
        raise InputError(f"{name}: no candidate yet; see `{wording.command('status', name)}`")


def choose(
    results: Results, name: str | None, max_seconds: float | None, min_accuracy: float | None
) -> pd.Series:
    """The best by the run's metric within `max_seconds`; with `min_accuracy`, the cheapest."""
    require_candidates(results)
    limited = max_seconds is not None or min_accuracy is not None
    if name is not None:
        if limited:
            raise InputError("give a candidate, or --max-seconds and --min-accuracy, not both")
        return results.folder.candidate(name)
    # Times compare only on one hardware profile.
    rows = results.current if limited else results.ranked(results.candidates)
    none = f"{results.folder.name}: no candidate"
    if max_seconds is not None:
        none += f" that trains in {max_seconds:g} s"
        if not (fastest := rows["train_seconds"].min()) <= max_seconds:
            raise InputError(f"{none}; the fastest takes {fastest:.3g} s")
        rows = rows[rows["train_seconds"] <= max_seconds]
    if min_accuracy is not None:
        if not (highest := rows["accuracy"].max()) >= min_accuracy:
            raise InputError(f"{none} has accuracy {min_accuracy:g}; the highest is {highest:.4f}")
        rows = rows[rows["accuracy"] >= min_accuracy].sort_values(results.cost, kind="stable")
    return rows.iloc[0]
