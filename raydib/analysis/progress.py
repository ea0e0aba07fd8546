"""How the search itself went."""

import numpy as np
import pandas as pd

from raydib.analysis.results import Results

_CHECKPOINTS = 300


def failures(trials: pd.DataFrame) -> pd.DataFrame:
    """Each `cause`, commonest first, with its count of `trials` and an `example` trial."""
    failed = trials[trials["status"] == "failed"]
    causes = failed["error"].fillna("no reason was recorded").str.strip()
    # Messages that differ only in their numbers have one cause.
    alike = failed.assign(cause=causes).groupby(causes.str.replace(r"\d+(\.\d+)?", "", regex=True))
    found = alike.agg(
        cause=("cause", "first"), trials=("trial", "size"), example=("trial", "first")
    )
    return found.sort_values("trials", ascending=False, kind="stable").reset_index(drop=True)


def hypervolume(results: Results) -> pd.Series:
    """The area that the front had won, as a share of its last, by seconds of searching."""
    import moocore

    found = results.current.sort_values("search_seconds")
    found = found[found[results.cost] > 0]
    if len(found) < 2:
        return pd.Series(dtype=float)
    points = np.c_[np.log(found[results.cost]), results.sign * found[results.metric]]
    # The corner is twice the highest cost, at the score that nine candidates in ten reach.
    corner = points[:, 0].max() + np.log(2), np.quantile(points[:, 1], 0.9) + 1e-9
    # Geometric, since the front moves most at the start.
    ends = np.unique(np.geomspace(1, len(found), _CHECKPOINTS).round().astype(int))
    front, areas = points[:0], []
    for batch in np.split(points, ends[:-1]):
        front = moocore.filter_dominated(np.r_[front, batch])
        areas.append(moocore.hypervolume(front, ref=corner))
    return pd.Series(areas, found["search_seconds"].to_numpy()[ends - 1]) / areas[-1]


def training_time(trials: pd.DataFrame) -> pd.DataFrame:
    """Seconds `spent` up to each trial, and what they would have been `unshared`."""
    ordered = trials.sort_values("trial").set_index("trial")
    spent = ordered["spent_seconds"].cumsum()
    return pd.DataFrame({"spent": spent, "unshared": spent + ordered["saved_seconds"].cumsum()})
