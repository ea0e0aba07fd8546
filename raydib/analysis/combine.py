"""Ensembles of a run's candidates, chosen from their stored predictions and cross-fitted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from raydib.analysis import wording
from raydib.analysis.greedy import Option, blend, greedy, loss
from raydib.analysis.predictions import held_out_file, is_mixture
from raydib.analysis.results import Results
from raydib.analysis.selection import with_methods
from raydib.digest import digest
from raydib.errors import InputError
from raydib.method import Json
from raydib.metrics import METRICS, row_scores, row_worth, score
from raydib.priors.mixture import fit_weight, mix
from raydib.store.records import Combination, now
from raydib.store.stages import Damaged, Manifest, pack
from raydib.store.tables import publish

FOLDS = 5
SHORTLIST = 40  # stages, each the best of its trial
MAX_STEPS = 200
_MAX_CELLS = 1 << 27  # of shortlisted probabilities; large data gets a shorter list
# The best member that fits a budget leaves room for no other, so smaller ones are tried too.
_MEMBER_CAPS = (1, 1 / 2, 1 / 4, 1 / 8)


@dataclass(frozen=True)
class Combined:
    row: pd.Series  # of `candidates.parquet`; the lone member's own if no other helped it
    members: dict[str, float]  # each member candidate's share
    alone: float  # the cross-fitted score of choosing just one candidate within the same budget


def combine(
    results: Results, max_seconds: float | None, steps: int, methods: Sequence[str] = ()
) -> Combined:
    folder = results.folder
    if not 2 <= steps <= MAX_STEPS:
        raise InputError(f"steps: {steps} is out of range; give 2 to {MAX_STEPS}")
    budget = math.inf if max_seconds is None else max_seconds
    selector = _Selector(results, _eligible(results, budget, methods), budget, steps)
    labels = selector.labels
    held_out, alone = np.empty((2, len(labels), len(folder.description.classes)), np.float32)
    for fold in np.unique(selector.folds):
        unseen = selector.folds == fold
        _, options, shares, first = selector.choose(fold)
        held_out[unseen] = blend([q[unseen] for q in options], shares)
        alone[unseen] = options[first][unseen]
    names, options, shares, _ = selector.choose(None)
    members = {name: float(share) for name, share in zip(names, shares, strict=True) if share}
    name = next(iter(members))
    if len(members) > 1:
        row: Json = _row(results, selector, members) | score(held_out, labels)
        name = row["candidate"]
        row["refit_accuracy"] = score(blend(options, shares), labels)["accuracy"]
        folder.files.write(held_out_file(name), pack({"probabilities": held_out}))
        folder.write_combination(Combination(row, members))
        publish(folder)
    return Combined(folder.candidate(name), members, score(alone, labels)[results.metric])


def _eligible(results: Results, budget: float, methods: Sequence[str]) -> pd.DataFrame:
    # In the table's own order: no score on all rows may have a say, not even in a tie.
    rows = with_methods(results, results.current.sort_index(), methods).dropna(subset="stage")
    if rows.empty:
        raise InputError(f"{results.folder.name}: no candidate to combine yet; see `raydib status`")
    if not budget >= (least := rows["train_seconds"].min()):
        raise InputError(
            f"{results.folder.name}: no candidate trains within {budget:g} s; "
            f"the fastest takes {wording.seconds(least)}"
        )
    return rows[rows["train_seconds"] <= budget]


class _Selector:
    """The whole choice (shortlist, mixing weights, members), made blind to any one fold."""

    def __init__(self, results: Results, rows: pd.DataFrame, budget: float, steps: int) -> None:
        self._results, self._rows, self._budget, self._steps = results, rows, budget, steps
        self._caps = [budget * cap for cap in _MEMBER_CAPS] if budget < math.inf else [budget]
        try:
            self.labels, self._prior = results.folder.truth
            # The same rows meet in a fold whatever their labels are.
            self.folds = np.random.default_rng(0).permutation(len(self.labels)) % FOLDS
            self._stages = self._screen()
        except FileNotFoundError:
            self._stages = pd.DataFrame()
        if self._stages.empty:
            raise InputError(
                f"{results.folder.name}: the stored predictions are missing; "
                "combine needs the whole run folder"
            )
        self._lineages: dict[str, list[Manifest]] = {}

    def _screen(self) -> pd.DataFrame:
        """Every stage's loss without each fold in turn, and then on all rows."""
        metric = self._results.metric
        stages = self._rows.drop_duplicates("stage").set_index("stage")[["trial", "train_seconds"]]
        seen = [self.folds != fold for fold in [*range(FOLDS), None]]
        worth = np.zeros((len(seen), len(self.labels)))
        for row, mask in zip(worth, seen, strict=True):
            row[mask] = row_worth(metric, self.labels[mask])
        base = "log_loss" if metric == "log_loss" else "accuracy"

        def losses_of(key: str) -> np.ndarray:
            if (q := self._results.predictions.stage(key)) is None:
                return np.full(len(seen), np.nan)
            return METRICS[base] * (worth @ row_scores(base, q, self.labels))

        with self._results.predictions.readers() as pool:
            losses = np.array(list(pool.map(losses_of, stages.index)))
        without = [str(fold) for fold in [*range(FOLDS), None]]
        return stages.join(pd.DataFrame(losses, stages.index, without)).dropna()

    def lineage(self, key: str) -> list[Manifest]:
        if key not in self._lineages:
            try:
                self._lineages[key] = self._results.folder.lineage(key)
            except Damaged as error:
                raise InputError(
                    f"{self._results.folder.name}: {error} is damaged; `raydib resume` redoes it"
                ) from None
        return self._lineages[key]

    def _shortlist(self, fold: int | None) -> list[str]:
        ranked = self._stages.sort_values([str(fold), "train_seconds"], kind="stable")
        cells = len(self.labels) * len(self._results.folder.description.classes)
        each = max(min(SHORTLIST, _MAX_CELLS // cells) // len(self._caps), 2)
        keys: list[str] = []
        for cap in self._caps:
            keys += [*ranked[ranked["train_seconds"] <= cap].drop_duplicates("trial").index[:each]]
        return list(dict.fromkeys(keys))

    def _mixtures(self, key: str, fold: int | None) -> dict[str, np.ndarray]:
        """A stage's candidates. A weight that was fitted on all rows is fitted again on fewer."""
        q, prior = self._results.predictions.stage(key), self._prior
        assert q is not None
        rows = self._rows[self._rows["stage"] == key]
        if prior is None or not is_mixture(rows.iloc[0]):
            return {rows["candidate"].iloc[0]: q}
        given = rows if fold is None else rows[rows["refit_accuracy"].isna()]
        weights = dict(zip(given["candidate"], given["prior_weight"], strict=True))
        if fold is not None:
            seen, metric = self.folds != fold, self._results.folder.description.metric
            weights[key] = fit_weight(q[seen], prior[seen], self.labels[seen], metric).weight
        return {name: mix(q, prior, weight) for name, weight in weights.items()}

    def choose(self, fold: int | None) -> tuple[list[str], list[np.ndarray], np.ndarray, int]:
        """The options' names and predictions for all rows, their shares, and the best alone."""
        seen, metric = self.folds != fold, self._results.metric
        labels = self.labels[seen]
        names, whole, options = [], [], []
        for key in self._shortlist(fold):
            seconds = {manifest.key: manifest.seconds for manifest in self.lineage(key)}
            for name, q in self._mixtures(key, fold).items():
                names.append(name)
                whole.append(q)
                options.append(Option(q[seen], seconds))
        attempts = []
        for cap in self._caps:
            small = [sum(option.stages.values()) <= cap for option in options]
            if any(small):
                shares = np.zeros(len(options))
                some = [option for option, fits in zip(options, small, strict=True) if fits]
                shares[small] = greedy(some, labels, metric, self._budget, self._steps)
                attempts.append(shares)
        if not attempts:  # stages that were trained again can be slower than the table says
            raise InputError(f"no candidate trains within {self._budget:g} s; allow more time")
        visible = [option.probabilities for option in options]
        shares = min(attempts, key=lambda shares: loss(metric, blend(visible, shares), labels))
        first = min(range(len(options)), key=lambda place: loss(metric, visible[place], labels))
        return names, whole, shares, first


def _row(results: Results, selector: _Selector, members: dict[str, float]) -> Json:
    table = results.candidates
    chains = [selector.lineage(key) for key in table.set_index("candidate")["stage"][[*members]]]
    stages = {manifest.key: manifest for chain in chains for manifest in chain}
    rounds = dict(table.loc[table["stage"].isin(stages), ["stage", "rounds"]].to_numpy())
    return {
        "candidate": "c" + digest(members)[:11],
        "method": "combine",
        "rounds": int(sum(rounds.get(k, 0) - rounds.get(m.parent, 0) for k, m in stages.items())),
        "prior_weight": 0.0,  # each member keeps its own
        "train_seconds": sum(manifest.seconds for manifest in stages.values()),
        "train_flops": sum(manifest.flops for manifest in stages.values()),
        # Training shares stages, but each member predicts by itself.
        "predict_seconds": sum(each.predict_seconds for chain in chains for each in chain),
        "hardware": results.hardware,
        "found_at": now(),
        "search_seconds": results.folder.budget().elapsed,
    }
