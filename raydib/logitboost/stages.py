"""A block of rounds as a stage: binning once, going on from a chain, stopping early."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter

from raydib.data.dataset import Dataset
from raydib.digest import digest
from raydib.errors import InputError
from raydib.logitboost.bins import Binned, Bins, apply_bins
from raydib.logitboost.booster import Booster
from raydib.logitboost.edges import find_bins
from raydib.logitboost.forest import Forest, Tree, from_arrays, to_arrays
from raydib.logitboost.plan import round_flops
from raydib.logitboost.predictor import Scores, start_probabilities
from raydib.logitboost.team import Team
from raydib.logitboost.workspace import Table, make_table
from raydib.method import Json, Stage, Task, Work
from raydib.metrics import row_scores

_KEPT_BINNINGS = 3  # values of the `bins` setting that a worker remembers


@dataclass(frozen=True)
class _Binning:
    bins: Bins
    table: Table
    validation: Binned | None
    seconds: float
    predict_seconds: float


def _bin(data: Dataset, limit: int, team: Team) -> _Binning:
    began = perf_counter()
    bins = find_bins(data.train.features, data.layout, limit)
    table = make_table(bins, apply_bins(bins, data.train.features, team))
    binned = perf_counter()
    if data.validation is None:
        return _Binning(bins, table, None, binned - began, 0.0)
    validation = apply_bins(bins, data.validation.features, team)
    per_row = (perf_counter() - binned) / len(data.validation)
    return _Binning(bins, table, validation, binned - began, per_row)


def _binning(limit: int, work: Work, team: Team) -> _Binning:
    kept = work.cache.setdefault("trees.bins", {})
    kept[limit] = kept.pop(limit, None) or _bin(work.data, limit, team)
    if len(kept) > _KEPT_BINNINGS:
        del kept[next(iter(kept))]
    return kept[limit]


def _identity(chain: Sequence[Stage]) -> str:
    return digest([stage.spec for stage in chain], chain[-1].weights["gains"])


def _catch_up(
    spec: Json, chain: Sequence[Stage], data: Dataset, binning: _Binning, team: Team
) -> tuple[Booster, Scores | None]:
    """Training and validation rows under a chain's trees.

    Replaying the trees gives the very same numbers as growing them did, so stages store no state.
    """
    booster, scores = Booster(spec, binning.table, data.train, data.layout.classes), None
    if data.validation is not None and binning.validation is not None:
        start = start_probabilities(spec, booster.shares, data.validation.features)
        scores = Scores(binning.validation, start)
    for stage in chain:
        booster.replay(from_arrays(stage.weights), team)
        if scores:
            scores.add(Forest.of(stage.weights))
    return booster, scores


def _improve(best: Json, scores: Scores, data: Dataset, rounds: int) -> Json:
    """The best validation loss and accuracy so far, and the last round that improved either."""
    assert data.validation is not None
    probabilities, labels = scores.probabilities(), data.validation.labels
    now = {
        "log_loss": float(row_scores("log_loss", probabilities, labels).mean()),
        "error": 1 - float(row_scores("accuracy", probabilities, labels).mean()),
    }
    # Without a margin, separable data would improve for ever.
    better = {name: value for name, value in now.items() if not best or value < best[name] - 1e-6}
    return best | better | {"round": rounds} if better else best


def train_stage(spec: Json, chain: Sequence[Stage], work: Work) -> Stage:
    data, patience = work.data, spec.get("patience")
    if patience and data.validation is None:
        raise InputError("patience needs validation rows; give some, or leave patience out")
    with Team(work.threads) as team:
        binning = _binning(spec["bins"], work, team)
        began = perf_counter()
        # Taken out while it changes, so that a stage cut short leaves nothing half-done behind.
        identity, live = work.cache.pop("trees.live", (None, None))
        if not chain or identity != _identity(chain):
            live = None  # frees the last trial's rows first
            live = _catch_up(spec, chain, data, binning, team)
        booster, scores = live
        began = perf_counter() if chain else began - binning.seconds

        trees: list[Tree] = []
        best, stopped = chain[-1].info["best"] if chain else {}, False
        for rounds in range(spec["start"] + 1, spec["end"] + 1):
            grown = booster.boost(rounds, team)
            trees += grown
            if patience:
                scores.add(Forest.of(to_arrays(grown)))
                best = _improve(best, scores, data, rounds)
                if stopped := rounds - best["round"] >= patience:
                    break
        weights = to_arrays(trees)
        seconds = perf_counter() - began

    report, validation, predict_seconds = {"trees": rounds * booster.trees}, None, 0.0
    report["leaves_per_tree"] = len(weights["values"]) / len(trees)
    if data.validation is not None:
        forest = Forest.of(weights)
        # Under `patience` the trees are in already, and a copy is scored only to time them.
        timed = Scores(scores.binned, scores.probabilities() + 1) if patience else scores
        began = perf_counter()
        timed.add(forest)
        predict_seconds = (perf_counter() - began) / len(data.validation)
        validation = scores.probabilities()
        hits = row_scores("accuracy", validation, data.validation.labels)
        report["ensemble_accuracy"] = float(hits.mean())
    if not chain:
        weights |= {f"bins_{name}": part for name, part in binning.bins._asdict().items()}
        weights["shares"] = booster.shares
        predict_seconds += binning.predict_seconds
    stage = Stage(
        spec=spec,
        weights=weights,
        state={},
        validation=validation,
        seconds=seconds,
        flops=(rounds - spec["start"]) * round_flops(spec, Task(data.layout, len(data.train))),
        predict_seconds=predict_seconds,
        info={"rounds": rounds, "best": best},
        report=report,
        last=stopped,
    )
    work.cache["trees.live"] = _identity([*chain, stage]), live
    return stage
