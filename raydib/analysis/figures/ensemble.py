"""Ensembles round by round, and where the best one errs."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from raydib.analysis.figures import style
from raydib.analysis.results import Results

MOST_CLASSES = 26
_CHAINS = 6  # of each method


def by_round(results: Results) -> go.Figure | None:
    metric = results.metric
    scores = results.current.dropna(subset="stage").drop_duplicates("stage").set_index("stage")
    outcomes = results.outcomes[results.outcomes["hardware"] == results.hardware]
    traces, longest = [], 1
    for method, rows in outcomes.groupby("method", sort=False):
        for place, trial in enumerate(rows.index[:_CHAINS]):
            stages = results.rounds.loc[results.rounds["trial"] == trial, "stage"]
            chain = scores.loc[scores.index.intersection(stages)].sort_values("rounds")
            if len(chain) < 2 and place > 0:
                continue
            longest = max(longest, chain["rounds"].max())
            traces.append(
                go.Scatter(
                    x=chain["rounds"].tolist(),
                    y=chain[metric].tolist(),
                    mode="lines" if place else "lines+markers",
                    line={"color": style.colour(method), "width": 1 if place else 2.5},
                    opacity=0.4 if place else 1,
                    name=style.text(method),
                    legendgroup=method,
                    showlegend=not place,
                    hovertemplate=f"trial {trial}, round %{{x}}: %{{y}}",
                )
            )
    # Networks boost for a few rounds and trees for hundreds.
    scale = {"type": "log", **style.log_ticks(1, longest)} if longest > 20 else {"dtick": 1}
    axes = {
        "xaxis": {"title": "rounds", "tickformat": "d", **scale},
        "yaxis": style.score_axis(metric),
    }
    return style.figure(traces, **axes, showlegend=True, height=420) if longest > 1 else None


def confusion(results: Results, candidate: pd.Series) -> go.Figure | None:
    """Validation rows by true and predicted class. Of many classes, those in the most errors."""
    probabilities = results.predictions.scored(candidate)
    if probabilities is None:
        return None
    classes = results.folder.description.classes
    truth, guess = results.folder.truth[0], probabilities.argmax(axis=1)
    wrong = truth != guess
    errors = np.bincount(np.r_[truth[wrong], guess[wrong]], minlength=len(classes))
    shown = np.sort(np.argsort(-errors, kind="stable")[:MOST_CLASSES])
    counts = pd.crosstab(truth, guess).reindex(index=shown, columns=shown).fillna(0).to_numpy(int)
    names = [style.text(classes[k]) for k in shown]
    hover = [[f"true {t}<br>predicted {p}" for p in names] for t in names]
    diagonal = np.eye(len(shown), dtype=bool)
    # Two scales, or the hits would drown the errors.
    traces = [
        go.Heatmap(
            z=np.where(cells, counts, np.nan).tolist(),
            text=np.where(cells, counts.astype(str), "").tolist(),
            texttemplate="%{text}",
            customdata=hover,
            hovertemplate="%{customdata}<br>rows: %{z}<extra></extra>",
            hoverongaps=False,
            colorscale=[[0, light], [1, dark]],
            zmin=0,
            zmax=int(counts[cells].max(initial=5)),
            showscale=False,
            xgap=1,
            ygap=1,
        )
        for cells, light, dark in (
            (diagonal, "#eef4fa", "#c4dcee"),
            (~diagonal & (counts > 0), "#fdeee4", "#c2500a"),
        )
    ]
    ticks = {
        "tickvals": list(range(len(shown))),
        "ticktext": [style.text(classes[k], 16) for k in shown],
        "tickfont": {"size": 12 if len(shown) < 16 else 10},
        "showgrid": False,
    }
    yaxis = {"title": "true class", "autorange": "reversed", **ticks}
    return style.figure(traces, xaxis={"title": "predicted", **ticks}, yaxis=yaxis, height=420)
