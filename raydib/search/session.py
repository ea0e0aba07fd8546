"""One launch of a search: its planner, its clock, and keeping the run folder up to date."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from raydib.chain.candidates import Judge
from raydib.chain.problem import Problem
from raydib.digest import digest
from raydib.search.hardware import Seat, profile
from raydib.search.ledger import Ledger
from raydib.search.options import Options
from raydib.search.planner import Planner
from raydib.search.traffic import Traffic
from raydib.search.worker import Blueprint, Supplies
from raydib.store.records import UNFINISHED, Budget, TrialRecord
from raydib.store.run import RunFolder
from raydib.store.tables import publish
from raydib.version import __version__

_TABLE_SECONDS = 1.0
_TABLE_SHARE = 0.03  # of the driver's time, since the tables grow with the search


@dataclass(frozen=True)
class Progress:
    statuses: Counter[str]
    total: int | None
    elapsed: float
    time_limit: float | None
    front: pd.DataFrame
    metric: str
    cost: str


class Watcher:
    """Told how a search goes. This base keeps quiet."""

    def note(self, text: str) -> None: ...

    def loading(self, what: str, done: int, total: int) -> None: ...

    def starting(self, text: str) -> None: ...

    def trial(self, record: TrialRecord) -> None: ...

    def progress(self, progress: Progress) -> None: ...


def supplies_for(
    run: RunFolder, problem: Problem, seats: Mapping[str, Seat], lengths: Mapping[str, list[int]]
) -> Supplies:
    # A mixture does not touch training, so the prior enters only the specs that use it.
    blueprint = Blueprint(problem.task, digest(problem.loaded.fingerprints), seats, lengths)
    scored = problem.scored
    judge = Judge(scored.labels, scored.features.prior, problem.space.search.metric)
    return Supplies(run.files, blueprint, problem.dataset, problem.loaded.folds, judge)


@dataclass(frozen=True)
class Search:
    """A search as a launch finds it."""

    run: RunFolder
    problem: Problem
    options: Options
    budget: Budget
    records: list[TrialRecord]


class Session:
    def __init__(self, search: Search, seats: Mapping[str, Seat], watcher: Watcher) -> None:
        run, problem, options = search.run, search.problem, search.options
        budget, records = search.budget, search.records
        self._run = run
        self._budget = budget
        self._watcher = watcher
        self._spec = spec = problem.space.search
        self._began = time.monotonic() - budget.elapsed
        self._published_at = self._publishing = 0.0
        self._changed = True
        run.describe(problem.description(profile(seats), __version__))
        self.supplies = supplies_for(run, problem, seats, options.lengths())
        self.planner = Planner(
            options,
            self.supplies.blueprint,
            Ledger(records, profile(seats), spec.metric, spec.cost),
            Traffic(run.stages.with_weights()),
            spec,
            trials=budget.trials,
            validation_rows=len(problem.scored),
            clock=self.clock,
        )
        self._reported = {each.trial for each in records if each.status not in UNFINISHED}
        finite = spec.sampler == "grid" or all(map(options.finite, options.domains))
        size = sum(map(options.size, options.domains)) if finite else None
        self._total = min(filter(None, (budget.trials, size)), default=None)

    def clock(self) -> float:
        """Seconds of searching, over all launches."""
        return time.monotonic() - self._began

    def tick(self) -> bool:
        """Save what has changed. Returns whether there is time left."""
        self._save_records()
        wait = max(_TABLE_SECONDS, self._publishing / _TABLE_SHARE)
        if time.monotonic() - self._published_at >= wait:
            self._publish()
        return self._budget.seconds is None or self.clock() < self._budget.seconds

    def close(self) -> None:
        for trial in list(self.planner.running):
            self.planner.end(trial, "interrupted")
        self._budget = replace(self._budget, exhausted=self.planner.exhausted)
        self._save_records()
        self._publish()
        for method, proposer in self.planner.proposers.items():
            if proposer.skipped:
                self._watcher.note(f"Some {method} combinations were skipped: {proposer.skipped}")

    def _save_records(self) -> None:
        ledger = self.planner.ledger
        for trial in sorted(ledger.unsaved):
            record = ledger.records[trial]
            self._run.write_record(record)
            ledger.unsaved.remove(trial)
            self._changed = True
            if record.status not in UNFINISHED and trial not in self._reported:
                self._reported.add(trial)
                self._watcher.trial(record)

    def _publish(self) -> None:
        started = time.monotonic()
        self._run.write_budget(replace(self._budget, elapsed=self.clock()))
        records = list(self.planner.ledger.records.values())
        if self._changed:
            front = publish(self._run, records)
            self._front = front[front["hardware"] == self.planner.ledger.hardware]
            self._changed = False
        self._published_at = time.monotonic()
        self._publishing = self._published_at - started
        statuses = Counter(str(record.status) for record in records)
        total = self._total and max(self._total, len(records))
        limit, spec = self._budget.seconds, self._spec
        self._watcher.progress(
            Progress(statuses, total, self.clock(), limit, self._front, spec.metric, spec.cost)
        )
