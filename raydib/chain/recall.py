"""Brings back the trained chain of a candidate, for evaluation and export."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from raydib.chain.fit import fit
from raydib.chain.problem import Problem, reopen
from raydib.errors import RunError
from raydib.method import Json, Stage, Work
from raydib.registry import METHODS, best_device
from raydib.store.records import TrialRecord
from raydib.store.run import RunFolder
from raydib.store.stages import Damaged

if TYPE_CHECKING:
    import pandas as pd


class Recall:
    """Reads the data only if it must train, and never writes to the run."""

    def __init__(self, run: RunFolder, data: Any = None, prior: Any = None) -> None:
        self.run = run
        self._given = data, prior
        self._works: dict[str, Work] = {}
        self.retrained = False

    @cached_property
    def problem(self) -> Problem:
        return reopen(self.run, *self._given)

    def specs(self, candidate: pd.Series) -> list[Json]:
        try:
            return [manifest.spec for manifest in self.run.lineage(candidate["stage"])]
        except Damaged:
            record, length = self.origin(candidate)
            steps = self.problem.steps(record.method, record.settings)
            return [step.spec for step in steps[:length]]

    def origin(self, candidate: pd.Series) -> tuple[TrialRecord, int]:
        """The trial that found a candidate, and how many of its stages the candidate has."""
        record = self.run.record(int(candidate["trial"]))
        keys = [visit.key for visit in record.visits] if record else []
        if record is None or candidate["stage"] not in keys:
            raise RunError(f"{self.run.name}: trial {candidate['trial']} is damaged; resume it")
        return record, keys.index(candidate["stage"]) + 1

    def chain(self, candidate: pd.Series) -> list[Stage]:
        """The stages of one member of `RunFolder.members`, ready to predict.

        What was cleaned or damaged is trained again. After a search with folds the model is
        fitted on all rows.
        """
        folded = self.run.description.space.get("data", {}).get("folds")
        if not folded and (chain := self.stored(candidate["stage"])):
            return chain
        self.retrained = True
        return fit(self.specs(candidate), self.work(candidate["method"]))

    def stored(self, key: str) -> list[Stage] | None:
        try:
            return [self.run.stages.read(each, to_continue=False) for each in self.run.lineage(key)]
        except Damaged:
            return None

    def work(self, method: str) -> Work:
        if method not in self._works:
            threads = int(self.problem.space.resources.of(method).threads)
            device = best_device("network" if METHODS[method].wants_gpu else "trees")
            self._works[method] = Work(self.problem.dataset, device, threads)
        return self._works[method]
