"""The search's own progress."""

import numpy as np
import plotly.graph_objects as go

from raydib.analysis import progress
from raydib.analysis.figures import style
from raydib.analysis.results import Results

_MOST_POINTS = 400


def hypervolume(results: Results) -> go.Figure | None:
    shares = progress.hypervolume(results)
    if shares.empty:
        return None
    line = {"shape": "hv", "color": style.PALETTE[0]}
    return style.figure(
        [go.Scatter(x=shares.index.tolist(), y=shares.tolist(), mode="lines", line=line)],
        xaxis={"title": "time spent searching", "ticksuffix": " s", "tickformat": ",~r"},
        yaxis={
            "title": "share of the last hypervolume",
            "tickformat": ".0%",
            "rangemode": "tozero",
        },
        height=300,
    )


def sharing(results: Results) -> go.Figure | None:
    time = progress.training_time(results.trials)
    if len(time) < 2:
        return None
    time = time.iloc[np.unique(np.linspace(0, len(time) - 1, _MOST_POINTS).astype(int))]
    spent, unshared = (
        go.Scatter(x=time.index.tolist(), y=time[name].tolist(), mode="lines") for name in time
    )
    spent.update(name="spent", line={"color": style.PALETTE[0]})
    unshared.update(
        name="without sharing",
        line={"color": style.MUTED, "dash": "dot", "width": 1.5},
        fill="tonexty",
        fillcolor="rgba(0,158,115,0.12)",
    )
    return style.figure(
        [spent, unshared],
        xaxis={"title": "trial", "tickformat": ",d", **({"dtick": 1} if len(time) < 10 else {})},
        yaxis={"title": "training time so far", "ticksuffix": " s", "tickformat": ",~r"},
        legend={"traceorder": "normal"},
        height=300,
    )
