"""What all figures have in common."""

import html
from typing import Any

import plotly.graph_objects as go

from raydib.analysis import wording
from raydib.method import Json

INK, MUTED, GRID = "#1c2430", "#5d6878", "#e8ebf0"
# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#000000", "#e69f00")
_METHODS = dict(zip(("dib", "logitboost", "single", "adaboost", "combine"), PALETTE, strict=False))
_AXIS = {
    "gridcolor": GRID,
    "zeroline": False,
    "automargin": True,
    "ticks": "",
    "ticklabelstandoff": 5,
    "title": {"standoff": 10},
}
_TEMPLATE = go.layout.Template(
    layout={
        "font": {"family": "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif", "color": MUTED},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hoverlabel": {"bgcolor": "white", "font": {"color": INK}, "align": "left"},
        "hovermode": "closest",
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
)


def figure(traces: list[Any], **layout: Any) -> go.Figure:
    return go.Figure(traces, {"template": _TEMPLATE, "height": 340, **layout})


def colour(method: str) -> str:
    return _METHODS.get(method, PALETTE[-1])


def text(value: object, most: int = 200) -> str:
    """Plotly reads its labels as HTML, so a user's words are escaped."""
    words = str(value)
    return html.escape(words if len(words) <= most else words[: most - 1] + "…", quote=False)


def score_format(metric: str) -> str:
    return ".3~f" if metric == "log_loss" else ".2~%"


def score_axis(metric: str) -> Json:
    return {"title": f"validation {wording.NAMES[metric]}", "tickformat": score_format(metric)}


def cost_axis(cost: str) -> Json:
    ticks = {"tickformat": ".3~s", "ticksuffix": "FLOP" if cost == "train_flops" else "s"}
    if cost == "train_seconds":  # nobody thinks in kiloseconds
        ticks = {"tickformat": ",.3~r", "ticksuffix": " s"}
    return {"title": f"{wording.NAMES[cost]} (log scale)", "type": "log", **ticks}


def log_ticks(low: float, high: float) -> Json:
    """Plotly would label every digit of a short logarithmic axis."""
    return {"dtick": 1 if high > 300 * low else "D2" if high > 5 * low else None}
