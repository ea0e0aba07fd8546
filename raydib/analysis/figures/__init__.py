"""The report's figures, as Plotly objects."""

from plotly.graph_objects import Figure

from raydib.analysis.figures import ensemble, front, search, settings
from raydib.analysis.results import Results
from raydib.analysis.verdict import Verdict


def draw(results: Results, verdict: Verdict) -> dict[str, Figure]:
    """A figure that the run has no data for is left out."""
    if verdict.best is None:
        return {}
    figures = {
        "front": front.front(results, verdict),
        "insertion": settings.effect(results, ["insert_at"], settings.LAYER_SHAPE),
        "epochs": settings.effect(results, ["first_epochs"], ["later_epochs"]),
        "trees": settings.effect(results, ["leaves"], ["learning_rate"], "logitboost"),
        "mixing": settings.mixing(results),
        "importance": settings.importance(results),
        "rounds": ensemble.by_round(results),
        "confusion": ensemble.confusion(results, verdict.best),
        "hypervolume": search.hypervolume(results),
        "sharing": search.sharing(results),
    }
    return {name: figure for name, figure in figures.items() if figure is not None}
