"""Score against cost."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from raydib.analysis import wording
from raydib.analysis.figures import style
from raydib.analysis.results import Results
from raydib.analysis.verdict import Verdict, kind, one_network
from raydib.method import Json

MOST_POINTS = 1500
_DASHES = ("solid", "dash", "dot", "dashdot")


def cloud(results: Results, verdict: Verdict) -> pd.DataFrame:
    """The beaten candidates. Of many that would be drawn on one spot, the best stands for all."""
    rows = results.current[~results.current["candidate"].isin(verdict.front["candidate"])]
    if len(rows) <= MOST_POINTS:
        return rows
    # Half by rank, so that the crowd near the top keeps its detail when one zooms in.
    x, y = _unit(np.log(rows[results.cost].clip(lower=1e-12))), _unit(rows[results.metric])
    y = (y + rows[results.metric].rank(pct=True)) / 2
    kept, cells = rows, 100.0
    while len(kept) > MOST_POINTS:
        spots = pd.concat([rows["method"], (x * cells).round(), (y * cells).round()], axis=1)
        kept, cells = rows[~spots.duplicated()], cells * 0.8
    return kept


def _unit(values: pd.Series) -> pd.Series:
    return (values - values.min()) / (values.max() - values.min() or 1.0)


def front(results: Results, verdict: Verdict) -> go.Figure:
    metric, cost = results.metric, results.cost
    beaten, best = cloud(results, verdict), verdict.front
    traces = [
        go.Scatter(
            **_points(rows, metric, cost),
            marker={"color": style.colour(method), "size": 6, "opacity": 0.3},
            mode="markers",
            name=style.text(method),
            legendgroup=method,
            showlegend=False,
        )
        for method, rows in beaten.groupby(_drawn_as(beaten))
    ]
    profiles = best.groupby("hardware")
    for (hardware, rows), dash in zip(profiles, cycle(_DASHES)):
        line = {"color": style.MUTED, "width": 1.2, "shape": "hv", "dash": dash}
        steps = {"x": rows[cost].tolist(), "y": rows[metric].tolist(), "line": line}
        named = {"name": style.text(hardware, 40), "showlegend": len(profiles) > 1}
        traces.append(go.Scatter(**steps, **named, mode="lines", hoverinfo="skip"))
    for method, rows in best.groupby(_drawn_as(best)):
        trace = _on_front(rows, metric, cost, method, style.colour(method))
        traces.append(trace.update(showlegend=False))
    # Empty, so that the legend shows a plain dot whatever a method's first point looks like.
    for method in sorted({*_drawn_as(best), *_drawn_as(beaten)}):
        dot = {"mode": "markers", "marker": {"color": style.colour(method), "size": 9}}
        traces.append(
            go.Scatter(x=[None], y=[None], **dot, name=style.text(method), legendgroup=method)
        )
    shown = pd.concat([best[cost], beaten[cost]])
    layout = _axes([verdict], shown)
    return style.figure(traces, **layout, annotations=_labels(verdict), height=480, showlegend=True)


def fronts(names: Sequence[str], verdicts: Sequence[Verdict]) -> go.Figure:
    """Several runs on one pair of axes. Each must have a candidate."""
    traces = []
    for name, verdict, colour in zip(names, verdicts, cycle(style.PALETTE)):
        assert verdict.best is not None
        rows = verdict.front[verdict.front["hardware"] == verdict.best["hardware"]]
        trace = _on_front(rows, verdict.metric, verdict.cost, name, colour)
        traces.append(trace.update(mode="lines+markers", line={"shape": "hv", "width": 1.5}))
    costs = pd.concat([verdict.front[verdict.cost] for verdict in verdicts])
    return style.figure(traces, **_axes(verdicts, costs), height=440, showlegend=True)


def _drawn_as(rows: pd.DataFrame) -> pd.Series:
    return rows["method"].mask(one_network(rows), "single")


def _points(rows: pd.DataFrame, metric: str, cost: str) -> Json:
    notes = [
        f"<b>{wording.score(metric, row[metric])}</b> for {wording.cost(cost, row[cost])}<br>"
        f"{style.text(kind(row))}<br>{style.text(row['candidate'])}"
        for row in rows[["candidate", "method", "rounds", "prior_weight", metric, cost]].to_dict(
            "records"
        )
    ]
    return {
        "x": rows[cost].tolist(),
        "y": rows[metric].tolist(),
        "customdata": rows["candidate"].tolist(),
        "hovertext": notes,
        "hoverinfo": "text",
    }


def _on_front(rows: pd.DataFrame, metric: str, cost: str, name: str, colour: str) -> go.Scatter:
    bars = {
        "array": (rows["high"] - rows[metric]).tolist(),
        "arrayminus": (rows[metric] - rows["low"]).tolist(),
    }
    tied = rows["tied"].fillna(False) | rows["best"]
    return go.Scatter(
        **_points(rows, metric, cost),
        error_y={**bars, "color": colour + "66", "thickness": 1.2, "width": 0},
        marker={
            "color": [colour if each else "white" for each in tied],
            "size": 9,
            "line": {"color": colour, "width": 2},
        },
        line={"color": colour},
        mode="markers",
        name=style.text(name, 40),
        legendgroup=name,
    )


def _axes(verdicts: Sequence[Verdict], costs: pd.Series) -> Json:
    """The score axis holds the fronts, whatever lies far beneath them."""
    metric, cost = verdicts[0].metric, verdicts[0].cost
    ends = pd.concat([verdict.front[[metric, "low", "high"]] for verdict in verdicts])
    low, high = ends.min().min(), ends.max().max()
    margin = 0.08 * (high - low) or 0.01
    whole = [low - margin, high + margin]
    layout: Json = {
        "xaxis": style.cost_axis(cost) | style.log_ticks(costs.min(), costs.max()),
        "yaxis": style.score_axis(metric) | {"range": whole},
    }
    leader = ends.sort_values(metric).iloc[0 if metric == "log_loss" else -1]
    width = leader["high"] - leader["low"]
    if high - low > 5 * width > 0:
        reach = (0.5, 2.5) if metric == "log_loss" else (2.5, 0.5)
        near = [leader["low"] - reach[0] * width, leader["high"] + reach[1] * width]
        buttons = [
            {"label": label, "method": "relayout", "args": [{"yaxis.range": span}]}
            for label, span in (("Whole front", whole), ("Near the best", near))
        ]
        corner = (
            {"y": 1, "yanchor": "top"} if metric == "log_loss" else {"y": 0.02, "yanchor": "bottom"}
        )
        place = {"x": 1, "xanchor": "right", "direction": "right", **corner}
        layout["updatemenus"] = [
            {"type": "buttons", "buttons": buttons, "bgcolor": "white", **place}
        ]
    return layout


def _labels(verdict: Verdict) -> list[Json]:
    assert verdict.best is not None and verdict.cheapest is not None
    picks = [("best", verdict.best, 0, -26)]
    if verdict.cheapest["candidate"] != verdict.best["candidate"]:
        picks.append(("cheapest tie", verdict.cheapest, -56, -22))
    return [
        {
            "text": label,
            "x": np.log10(max(row[verdict.cost], 1e-12)),  # annotations take the axis's own units
            "y": row[verdict.metric],
            **{"ax": ax, "ay": -ay if verdict.metric == "log_loss" else ay},
            **{"standoff": 6, "arrowwidth": 1, "arrowcolor": style.INK},
            **{"font": {"color": style.INK}, "bgcolor": "rgba(255,255,255,0.8)"},
        }
        for label, row, ax, ay in picks
    ]
