"""A block of rounds as a stage: binning once, going on from a chain, stopping early."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter

from raydib.data.dataset import Dataset
from raydib.digest import digest
from raydib.errors import InputError
from raydib.logitboost.bins import Binned, Bins, apply_bins
from raydib.logitboost.booster import Booster
from raydib.logitboost.checks import check_trees
from raydib.logitboost.edges import find_bins
from raydib.logitboost.forest import Forest, Tree, from_arrays, to_arrays
from raydib.logitboost.plan import round_flops
from raydib.logitboost.predictor import Scores, start_probabilities
from raydib.logitboost.stopping import improve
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
    """A chain's specs differ only in their rounds, so the last speaks for them all."""
    return digest(chain[-1].spec, chain[-1].weights["gains"])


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
        check_trees(stage.weights, len(binning.bins.size), booster.classes, booster.trees)
        booster.replay(from_arrays(stage.weights), team)
        if scores:
            scores.add(Forest.of(stage.weights))
    return booster, scores


def _rounds(
    spec: Json, best: Json, booster: Booster, scores: Scores | None, data: Dataset, team: Team
) -> tuple[list[Tree], Json, bool]:
    """The stage's trees, the best validation scores so far, and whether patience ran out."""
    trees: list[Tree] = []
    for number in range(spec["start"] + 1, spec["end"] + 1):
        grown = booster.boost(number, team)
        trees += grown
        if "patience" in spec:
            if scores is None or data.validation is None:
                raise InputError("patience: needs validation rows; give some, or leave it out")
            scores.add(Forest.of(to_arrays(grown)))
            best = improve(best, scores.probabilities(), data.validation.labels, number)
            if number - best["round"] >= spec["patience"]:
                return trees, best, True
    return trees, best, False


def train_stage(spec: Json, chain: Sequence[Stage], work: Work) -> Stage:
    data = work.data
    with Team(work.threads) as team:
        binning = _binning(spec["bins"], work, team)
        began = perf_counter() - binning.seconds
        # Taken out while it changes, so that a stage cut short leaves nothing half-done behind.
        identity, live = work.cache.pop("trees.live", (None, None))
        if not chain or identity != _identity(chain):
            del live  # frees the last trial's rows first
            live = _catch_up(spec, chain, data, binning, team)
        if chain:  # trained alone, the stage would neither bin nor catch up
            began = perf_counter()
        booster, scores = live
        best = chain[-1].info["best"] if chain else {}
        trees, best, stopped = _rounds(spec, best, booster, scores, data, team)
        weights = to_arrays(trees)
        seconds = perf_counter() - began

    rounds = spec["start"] + len(trees) // booster.trees
    report = {
        "trees": rounds * booster.trees,
        "leaves_per_tree": len(weights["values"]) / len(trees),
    }
    if stopped:
        report["rounds"] = rounds
    validation, predict_seconds = None, 0.0
    if data.validation is not None:
        # Under `patience` the trees are in already, and other scores take them only to time them.
        timed = Scores(scores.binned, scores.probabilities() + 1) if "patience" in spec else scores
        forest, began = Forest.of(weights), perf_counter()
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
