"""The search's own progress."""

import numpy as np
import plotly.graph_objects as go

from raydib.analysis import progress, wording
from raydib.analysis.figures import style
from raydib.analysis.results import Results

_MOST_POINTS = 400


def hypervolume(results: Results) -> go.Figure | None:
    shares = progress.hypervolume(results)
    if shares.empty:
        return None
    size, unit = wording.time_unit(shares.index.max())
    shares.index /= size
    line = {"shape": "hv", "color": style.PALETTE[0]}
    return style.figure(
        [go.Scatter(x=shares.index.tolist(), y=shares.tolist(), mode="lines", line=line)],
        xaxis={"title": "time spent searching", "ticksuffix": f" {unit}"},
        yaxis={
            "title": "share of the last hypervolume",
            "tickformat": ".0%",
            "rangemode": "tozero",
        },
        height=320,
    )


def sharing(results: Results) -> go.Figure | None:
    time = progress.training_time(results.trials)
    if len(time) < 2:
        return None
    size, unit = wording.time_unit(time["unshared"].max())
    time = time.iloc[np.unique(np.linspace(0, len(time) - 1, _MOST_POINTS).astype(int))] / size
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
        yaxis={"title": "training time so far", "ticksuffix": f" {unit}", "rangemode": "tozero"},
        legend={"traceorder": "normal"},
        height=320,
    )
