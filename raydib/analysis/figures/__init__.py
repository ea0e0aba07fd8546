"""The report's figures, as Plotly objects."""

from functools import partial

import numpy as np
from plotly.graph_objects import Figure

from raydib.analysis.figures import ensemble, front, search, settings
from raydib.analysis.results import Results
from raydib.analysis.verdict import Verdict


def draw(results: Results, verdict: Verdict) -> dict[str, Figure]:
    """A figure that the run has no data for is left out."""
    if (best := verdict.best) is None:
        return {}
    effect = partial(settings.effect, results, np.nan_to_num(best["high"] - best["low"]))
    figures = {
        "front": front.front(results, verdict),
        "insertion": effect(["insert_at"], settings.LAYER_SHAPE),
        "epochs": effect(["first_epochs"], ["later_epochs"]),
        "trees": effect(["leaves"], ["learning_rate"], "logitboost"),
        "mixing": settings.mixing(results),
        "importance": settings.importance(results),
        "rounds": ensemble.by_round(results),
        "confusion": ensemble.confusion(results, best),
        "hypervolume": search.hypervolume(results),
        "sharing": search.sharing(results),
    }
    return {name: figure for name, figure in figures.items() if figure is not None}
