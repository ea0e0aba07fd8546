"""What the settings did."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from raydib.analysis import wording
from raydib.analysis.figures import style
from raydib.analysis.predictions import is_mixture
from raydib.analysis.results import Results
from raydib.metrics import row_scores
from raydib.priors.mixture import mix

LAYER_SHAPE = ("layer_width", "layer_kernel")
_TITLES = {"first_epochs": "N (first_epochs)", "later_epochs": "M (later_epochs)"}
_MOST_LEVELS = 6
_MOST_BARS = 16


def effect(
    results: Results, noise: float, across: Sequence[str], up: Sequence[str], method: str = "dib"
) -> go.Figure | None:
    """For each pair of values, the median over its trials of their best ensemble's score."""
    metric, rows = results.metric, results.current
    if not {across[0], up[0]} <= set(rows.columns):
        return None
    # Round 0 has none of the settings of growth, and so no place here.
    rows = rows[rows["method"] == method].dropna(subset=[across[0], up[0]]).drop_duplicates("trial")
    up = [name for name in up if name in rows and rows[name].notna().any()]
    if rows.empty:
        return None
    (x, columns), (y, lines) = _levels(rows[[*across]]), _levels(rows[up])
    if len(columns) * len(lines) < 2:
        return None
    cells = rows[metric].groupby([y, x])
    median, best, count = (
        cells.agg(how).unstack().to_numpy()
        for how in ("median", "min" if results.sign > 0 else "max", "size")
    )
    # The colours span at least a score's interval, so that chance does not look like an effect.
    middle = (np.nanmax(median) + np.nanmin(median)) / 2
    reach = max(np.nanmax(median) - middle, noise / 2, 1e-9)
    heatmap = go.Heatmap(
        zmin=middle - reach,
        zmax=middle + reach,
        z=median.tolist(),
        text=[["" if np.isnan(v) else wording.score(metric, v) for v in line] for line in median],
        texttemplate="%{text}",
        textfont={"size": 12},
        customdata=np.dstack([best, count]).tolist(),
        hovertemplate="median %{text}, best "
        f"%{{customdata[0]:{style.score_format(metric)}}}"
        "<br>trials: %{customdata[1]}<extra></extra>",
        hoverongaps=False,
        colorscale=[[0, "#eef4fa"], [0.6, "#9cc7e4"], [1, "#0b5d94"]],
        reversescale=results.sign > 0,
        showscale=False,
        xgap=3,
        ygap=3,
    )
    axes = {
        axis: {
            "title": " × ".join(_TITLES.get(name, name) for name in names),
            "tickvals": list(range(len(labels))),
            "ticktext": labels,
            "showgrid": False,
            "fixedrange": True,
        }
        for axis, names, labels in (("xaxis", across, columns), ("yaxis", up, lines))
    }
    return style.figure([heatmap], **axes, height=max(320, 70 + 24 * len(lines)))


def _levels(settings: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """Each row's place on an axis, and the places' labels. Many values are pooled into ranges."""
    bins = {
        name: pd.qcut(values.astype(float), _MOST_LEVELS - 1, labels=False, duplicates="drop")
        if values.nunique() > _MOST_LEVELS
        else values
        for name, values in settings.items()
    }
    places = pd.DataFrame(bins).groupby(list(bins), dropna=False).ngroup()
    spans = {
        name: [values.groupby(bins[name]).transform(end) for end in ("min", "max")]
        for name, values in settings.items()
    }
    labels = []
    for row in places.drop_duplicates().sort_values().index:
        ends = ((low[row], high[row]) for low, high in spans.values() if not pd.isna(low[row]))
        ranges = ("–".join(dict.fromkeys(map(wording.setting, pair))) for pair in ends)
        labels.append(style.text(" × ".join(ranges)))
    return places, labels


def mixing(results: Results) -> go.Figure | None:
    """Each method's best ensemble at every weight; where the prior is in the loss, each trial."""
    if results.folder.description.prior is None:
        return None
    metric, traces = results.metric, []
    rows = results.current.dropna(subset="stage").drop_duplicates("trial")
    mixed = np.array([is_mixture(row) for row in rows.to_dict("records")])
    weights = np.linspace(0, 1, 41)
    for _, row in rows[mixed].drop_duplicates("method").iterrows():
        if (q := results.predictions.stage(row["stage"])) is None:
            continue
        labels, prior = results.folder.truth
        assert prior is not None
        grid = np.union1d(weights, row["prior_weight"])
        curve = [float(row_scores(metric, mix(q, prior, w), labels).mean()) for w in grid]
        traces.append(
            go.Scatter(
                x=grid.tolist(),
                y=curve,
                name=style.text(row["method"]),
                mode="lines+markers",
                line={"color": style.colour(row["method"])},
                marker={
                    "size": np.where(grid == row["prior_weight"], 11, 0).tolist(),
                    "opacity": 1,
                },
            )
        )
    if not mixed.all():
        trained = rows[~mixed].head(500)
        points = {"x": trained["prior_weight"].tolist(), "y": trained[metric].tolist()}
        marker = {"color": style.MUTED, "symbol": "x-thin-open"}
        traces.append(go.Scatter(**points, mode="markers", marker=marker, name="prior in the loss"))
    axes = {
        "xaxis": {"title": "prior_weight (1 is the prior alone)"},
        "yaxis": style.score_axis(metric),
    }
    return style.figure(traces, **axes, showlegend=True) if traces else None


def importance(results: Results) -> go.Figure | None:
    from raydib.analysis.study import importances

    found = importances(results)
    traces, names = [], list[str]()
    for method, shares in found.items():
        top = list(shares)[: _MOST_BARS // len(found)]
        traces.append(
            go.Bar(
                x=[shares[name] for name in top],
                y=list(range(len(names), len(names) + len(top))),
                orientation="h",
                name=style.text(method),
                marker={"color": style.colour(method)},
                hovertemplate="%{x:.0%}",
            )
        )
        names += [style.text(name) + " " for name in top]
    ticks = {"tickvals": list(range(len(names))), "ticktext": names, "autorange": "reversed"}
    xaxis = {"title": "share of the method's importance", "tickformat": ".0%"}
    return style.figure(traces, xaxis=xaxis, yaxis=ticks, showlegend=True) if traces else None
