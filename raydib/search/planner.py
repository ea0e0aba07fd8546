"""The search's decisions: what to try next, and what to stop. It knows nothing of Ray."""

import math
from collections import Counter
from collections.abc import Callable, Collection

from raydib.errors import InputError
from raydib.method import Json
from raydib.search.dispatch import Dispatcher
from raydib.search.ledger import Ledger
from raydib.search.options import Options
from raydib.search.proposer import Levers, Proposal, Proposer, propose
from raydib.search.pruning import Pruner
from raydib.search.traffic import Traffic
from raydib.search.worker import Blueprint, Job
from raydib.space.search import SearchSpec
from raydib.store.records import UNFINISHED, Status, TrialRecord, Visit

_LEAST_SHARE = 0.75  # of an equal part of the trials, which each method is sure of
_GRAFT_SHARE = 0.25  # of the trials, so that the first roots cannot take the whole search
_DRAWS = 16  # in one call, so that the driver stays responsive when everything is held back


class Planner(Dispatcher):
    def __init__(
        self,
        options: Options,
        blueprint: Blueprint,
        ledger: Ledger,
        traffic: Traffic,
        spec: SearchSpec,
        *,
        trials: int | None,
        validation_rows: int,
        clock: Callable[[], float],
        levers: Levers = Levers(),  # noqa: B008  (frozen)
    ) -> None:
        super().__init__(traffic)
        self.ledger = ledger
        self._blueprint = blueprint
        self._trials = math.inf if trials is None else trials
        self._clock = clock
        self._grafts = 0
        self._pruner = Pruner(ledger, validation_rows) if spec.prunes else None
        self._again: Counter[str] = Counter()  # queued trials that already have their row
        self._started = Counter(record.method for record in ledger.records.values())
        # The same seed would replay the points that an earlier launch took.
        seed = (spec.seed + len(ledger.records)) % 2**31
        self.proposers = {
            method: Proposer(
                method,
                options,
                blueprint,
                traffic,
                (record.identity for record in ledger.records.values() if record.method == method),
                spec.sampler,
                seed,
                levers,
            )
            for method in options.domains
        }
        for record in list(ledger.records.values()):
            if record.status in UNFINISHED and options.excludes(record.method, record.settings):
                ledger.mark(record, "pruned", "the space no longer holds it")
            elif record.status in UNFINISHED:
                self.take_up(record)
            elif record.hardware == ledger.hardware:
                self._learn(record)

    @property
    def _has_budget(self) -> bool:
        return len(self.ledger.records) < self._trials

    @property
    def exhausted(self) -> bool:
        return not super().left() and all(each.exhausted for each in self.proposers.values())

    def left(self) -> list[str]:
        if not self._has_budget:
            return list(+self._again)
        fresh = [method for method, each in self.proposers.items() if not each.exhausted]
        return list(dict.fromkeys([*fresh, *super().left()]))

    def queue(self, proposal: Proposal) -> None:
        self._again[proposal.method] += proposal.trial is not None
        super().queue(proposal)

    def take_up(self, record: TrialRecord) -> None:
        """Run a trial again under its own number."""
        self.ledger.mark(record, "interrupted")
        try:
            proposal = propose(self._blueprint, record.method, record.settings, record.trial)
        except InputError as error:  # the space no longer has its network
            self.ledger.mark(record, "failed", str(error))
            return
        if record.method in self.proposers:
            self.proposers[record.method].reserve(proposal)
        self.queue(proposal)

    def next(self, methods: Collection[str]) -> Job | None:
        for method in sorted(filter(self._within_share, methods), key=self._turn):
            proposer = self.proposers.get(method)
            for _ in range(_DRAWS):
                if job := super().next([method]):
                    return job
                if not self._has_budget or proposer is None or proposer.exhausted:
                    break
                # A grid's neighbours share stages, so it must look far ahead for free work.
                if self._queued[method] > (256 if proposer.is_grid else 0) + 16 * len(self.running):
                    break
                if proposal := proposer.next():
                    self.queue(proposal)
                    self._stand_in_for(proposal)
        return None

    def _stand_in_for(self, proposal: Proposal) -> None:
        """While a proposal waits for a stage in flight, a graft of it keeps the worker busy."""
        if self._grafts >= _GRAFT_SHARE * self._trials or not self.traffic.blocker(proposal.links):
            return
        if grafted := self.proposers[proposal.method].graft(proposal):
            self._grafts += 1
            self.queue(grafted)

    def _within_share(self, method: str) -> bool:
        """A quick method must not use up the trials while a slow one waits for its first stage."""
        if self._again[method] or self._trials == math.inf:
            return True
        least = int(_LEAST_SHARE * self._trials / len(self.proposers))
        others = (other for other in self.left() if other != method and other in self.proposers)
        owed = sum(max(least - self._started[other], 0) for other in others)
        return self._started[method] < least or len(self.ledger.records) + owed < self._trials

    def _turn(self, method: str) -> float:
        """Methods take turns, more often the more of the front and its best end they hold."""
        holders = [holder for _, _, holder in self.ledger.front]
        merit = 0.25 + holders.count(method) / max(len(holders), 1) / 2 + (holders[-1:] == [method])
        return self._started[method] / merit

    def _job(self, proposal: Proposal) -> Job | None:
        if proposal.trial is None:
            if not self._has_budget:
                return None
            record = self.ledger.open(proposal.method, proposal.values, proposal.identity)
            self._started[proposal.method] += 1
        else:
            self._again[proposal.method] -= 1
            record = self.ledger.records[proposal.trial]
            if record.identity != proposal.identity:  # other hardware or code: another chain
                record.identity, record.visits = proposal.identity, []
            record.hardware = self.ledger.hardware
            self.ledger.mark(record, "running")
        return Job(record.trial, record.method, record.settings)

    def hear(self, trial: int, report: Json) -> bool:
        record, links = self.ledger.records[trial], self.running[trial].links
        record.node = report["node"]
        for visit in report["visits"]:
            if visit["index"] > len(record.visits):
                # It stands on a stage that has since been trained again, and came out otherwise.
                self.end(trial, "interrupted")
                self.take_up(record)
                return False
            entry = Visit(**{k: v for k, v in visit.items() if k not in ("index", "trained")})
            for stale in self.ledger.add(record, visit["index"], entry, self._clock()):
                if stale.status in ("complete", "pruned"):
                    self.take_up(stale)
        curve = self.ledger.curve(record)
        if curve and record.method in self.proposers:
            self.proposers[record.method].rate_root(self.running[trial], curve[-1][1])
        if not super().hear(trial, report):
            return False
        stages_left = len(links) - len(record.visits)
        prunable = stages_left and self.traffic.missing(links)
        if prunable and self._pruner and self._pruner.hopeless(record.method, curve, stages_left):
            self.end(trial, "pruned")
        return trial in self.running

    def end(self, trial: int, outcome: Status, error: str | None = None) -> None:
        super().end(trial, outcome, error)
        record = self.ledger.records[trial]
        self.ledger.mark(record, outcome, error)
        if outcome != "interrupted":
            self._learn(record)

    def _learn(self, record: TrialRecord) -> None:
        curve = self.ledger.curve(record)
        if self._pruner and record.status == "complete":
            self._pruner.learn(record.method, curve)
        if proposer := self.proposers.get(record.method):
            failed = record.status == "failed" or not curve
            proposer.tell(record.settings, None if failed else curve[-1])
            # What was drawn before this result must not stand in the way of what it teaches.
            for proposal in () if proposer.is_grid else self.unqueue(record.method):
                proposer.shelve(proposal)
