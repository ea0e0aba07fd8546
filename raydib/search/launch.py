"""Starts or continues a search: every refusal first, then the cluster."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from raydib.chain.problem import Problem, prepare, reopen
from raydib.errors import InputError, RunError
from raydib.search import budgets, estimate
from raydib.search.hardware import seats
from raydib.search.options import Options, check_keys
from raydib.search.repair import repair
from raydib.search.runner import RayRunner, Runner
from raydib.search.session import Search, Session, Watcher
from raydib.search.signals import Signals
from raydib.space.file import Space
from raydib.store.claim import Claim
from raydib.store.files import Location
from raydib.store.records import UNFINISHED, Budget, TrialRecord
from raydib.store.run import RunFolder
from raydib.store.tables import publish
from raydib.version import __version__

SpaceSource = Location | Mapping[str, Any]


@dataclass(frozen=True)
class Launch:
    """What `search` and `resume` have in common."""

    trials: int | None = None
    time_limit: float | str | None = None
    data: Any = None
    prior: Any = None
    runner: Runner = field(default_factory=RayRunner)
    watcher: Watcher = field(default_factory=Watcher)

    def search(self, source: SpaceSource, out: Location, resume: bool = False) -> RunFolder:
        wish = budgets.asked(self.trials, self.time_limit)
        space, run = checked(source), RunFolder(out)
        budget = budgets.whole(space.search, wish)
        with _storage(run, InputError):
            if not (resume and run.holds_run()):
                run.require_vacant()
        problem = self.prepare(space)
        options = Options(problem)
        with _storage(run, RunError), Claim(run.files) as claim:
            if resume and run.holds_run():
                problem.require_same_data(run)
                budget = replace(budget, elapsed=run.budget().elapsed)
                return self._go_on(Search(run, problem, options, budget, run.records()), claim)
            run.require_vacant()
            # Whole before the cluster starts, so that a kill at any later moment can be resumed.
            run.write_truth(problem.scored.labels, problem.scored.features.prior)
            run.write_budget(budget)
            run.describe(problem.description("", __version__))
            publish(run, [])
            for note in problem.loaded.notes:
                self.watcher.note(note)
            try:
                return self._drive(Search(run, problem, options, budget, []), claim)
            except InputError:
                if not run.records():  # the cluster was refused: the same --out can be used again
                    run.remove_unstarted()
                raise

    def resume(
        self, location: Location, source: SpaceSource | None = None, retry_failed: bool = False
    ) -> RunFolder:
        wish = budgets.asked(self.trials, self.time_limit)
        space = None if source is None else checked(source)
        run = RunFolder.open(location)
        with _storage(run, RunError), Claim(run.files) as claim:
            budget, records = run.budget(), run.records()
            if space is None:
                problem = reopen(run, self.data, self.prior)
            else:
                problem = self.prepare(space)
                problem.require_same_data(run)
                before = budgets.whole(Space.stored(run.description.space).search, Budget())
                if (after := budgets.whole(space.search, Budget())) != before:
                    budget = replace(after, elapsed=budget.elapsed)
            options = Options(problem)
            budget = budgets.extended(budget, wish, len(records))
            for record in records:
                if retry_failed and record.status == "failed":
                    record.status, record.error, record.finished_at = "interrupted", None, None
            return self._go_on(Search(run, problem, options, budget, records), claim)

    def prepare(self, space: Space) -> Problem:
        space, data = space.with_data(self.data)
        problem = prepare(space, data, self.prior, self.watcher.loading)
        if problem.dataset.validation is None and problem.loaded.folds is None:
            raise space.refusal(("data", "validation"), "a search needs rows to score on")
        return problem

    def _go_on(self, search: Search, claim: Claim) -> RunFolder:
        run, budget, records = search.run, search.budget, search.records
        run.write_budget(budget)
        run.describe(search.problem.description(run.description.hardware, __version__))
        if damaged := repair(run, records):
            self.watcher.note(f"{damaged} damaged stage(s) will be trained again.")
        unfinished = any(record.status in UNFINISHED for record in records)
        if budget.out_of_time:
            self.watcher.note("The time limit is used up; --time-limit gives more.")
        elif budget.trials and len(records) >= budget.trials and not unfinished:
            self.watcher.note(f"All {len(records)} trials are done; --trials raises their number.")
        else:
            return self._drive(search, claim)
        publish(run, records)
        return _unless_all_failed(run, records)

    def _announce(self, search: Search) -> None:
        run, problem, options, budget = search.run, search.problem, search.options, search.budget
        if budget.trials or not budget.seconds:
            trials = budget.trials and budget.trials - len(search.records)
            needed = estimate.disk_bytes(options, trials, problem.validation_bytes)
            if warning := estimate.disk_warning(run.files, needed):
                self.watcher.note(warning)
        rows, classes = len(problem.dataset.train), problem.dataset.layout.classes
        self.watcher.starting(
            f"Searching {', '.join(options.domains)} on {rows:,} rows of {classes:,} classes, "
            f"into {run.name}"
        )

    def _drive(self, search: Search, claim: Claim) -> RunFolder:
        run, problem = search.run, search.problem
        self._announce(search)
        with Signals() as signals, self.runner.open(run.files, problem.space) as nodes:
            seated = seats(problem.space, nodes)
            if any(
                seated[name].gpu and seated[name].device == "cpu" for name in problem.space.methods
            ):
                self.watcher.note("PyTorch cannot use the cluster's GPUs: networks train on CPUs.")
            claim.confirm()
            session = Session(search, seated, self.watcher)

            def tick() -> bool:
                return not (claim.lost or signals.received) and session.tick()

            try:
                if not session.planner.finished and tick():
                    self.runner.run(session.planner, session.supplies, problem.space, tick)
            finally:
                claim.confirm()
                session.close()
            if session.planner.fault:
                raise OSError(session.planner.fault)
        return _unless_all_failed(run, list(session.planner.ledger.records.values()))


def checked(source: SpaceSource) -> Space:
    space = Space.load(source)
    check_keys(space)
    return space


def _unless_all_failed(run: RunFolder, records: list[TrialRecord]) -> RunFolder:
    if records and all(record.status == "failed" for record in records):
        raise RunError(f"every trial failed; the first: {records[0].error}")
    return run


@contextlib.contextmanager
def _storage(run: RunFolder, kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        mend = "; once that is mended, `raydib resume` goes on" if kind is RunError else ""
        raise kind(f"{run.name}: {error}{mend}") from None
