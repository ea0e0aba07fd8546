"""The front under a user's limits, with intervals and ties."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from raydib.analysis.results import Results, read_table
from raydib.analysis.statistics import LEVEL, interval, paired_p
from raydib.errors import InputError, suggest
from raydib.store import tables


def select(
    results: Results,
    max_seconds: float | None = None,
    min_accuracy: float | None = None,
    methods: Sequence[str] = (),
) -> pd.DataFrame:
    """The front of the candidates within the limits, so a method's front shows what others hide."""
    if max_seconds is not None and not max_seconds > 0:
        raise InputError(f"max seconds: {max_seconds:g} is no time; give a positive number")
    if min_accuracy is not None and not 0 <= min_accuracy <= 1:
        raise InputError(f"min accuracy: {min_accuracy:g} is not a share; write 90% as 0.9")
    description = results.folder.description
    searched = (results.metric, results.cost) == (description.metric, description.cost)
    if searched and max_seconds is None and min_accuracy is None and not methods:
        return judge(results, read_table(results.folder, "pareto"))
    rows = with_methods(results, results.candidates, methods)
    if max_seconds is not None:
        rows = rows[rows["train_seconds"] <= max_seconds]
    if min_accuracy is not None:
        rows = rows[rows["accuracy"] >= min_accuracy]
    return judge(results, tables.front(rows, results.metric, results.cost))


def with_methods(results: Results, rows: pd.DataFrame, methods: Sequence[str]) -> pd.DataFrame:
    if not methods:
        return rows
    searched = results.folder.description.space.get("methods", {})
    known = sorted({*searched, *results.candidates["method"].unique()})
    for name in methods:
        if name not in known:
            raise InputError(f"{results.folder.name}: no method {name!r}; {suggest(name, known)}")
    return rows[rows["method"].isin(methods)]


def judge(results: Results, front: pd.DataFrame) -> pd.DataFrame:
    """Adds each row's interval, and a paired test against the best row on its hardware."""
    metric = results.metric
    scores = results.predictions.each(front, metric)
    # A front is cheapest first, so each profile's last row is its best.
    leaders = {hardware: place for place, hardware in enumerate(front["hardware"])}
    bounds = np.full((len(front), 2), np.nan)
    p_values = np.full(len(front), np.nan)
    for place, (own, hardware) in enumerate(zip(scores, front["hardware"], strict=True)):
        if own is not None:
            bounds[place] = interval(metric, own, results.folder.truth[0])
            if (best := scores[leaders[hardware]]) is not None:
                p_values[place] = paired_p(own, best)
    return front.assign(
        low=bounds[:, 0],
        high=bounds[:, 1],
        best=np.isin(np.arange(len(front)), list(leaders.values())),
        tied=pd.arrays.BooleanArray(p_values >= LEVEL, mask=np.isnan(p_values)),
        p_value=p_values,
    )
