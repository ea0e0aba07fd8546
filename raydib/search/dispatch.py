"""Hands out jobs whose stages nobody else is training, and holds the others back."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection
from dataclasses import replace

from raydib.method import Json
from raydib.search.proposer import Proposal
from raydib.search.traffic import Traffic
from raydib.search.worker import Job
from raydib.store.records import Status

# A worker that dies this often without finishing a stage is being killed by its job.
MAX_LOSSES = 3
LOST = "its worker died again and again, perhaps for want of memory"


class Dispatcher:
    """A fixed list of jobs. `Planner` adds those that a search thinks of."""

    def __init__(self, traffic: Traffic) -> None:
        self.traffic = traffic
        self.running: dict[int, Proposal] = {}
        self.busy: Counter[str] = Counter()  # running jobs by method
        self.errors: list[str] = []
        self.fault: str | None = None  # of the storage, which ends everything
        self._ready: dict[str, deque[Proposal]] = defaultdict(deque)
        self._held: dict[str, list[Proposal]] = defaultdict(list)  # by the claim in their way
        self._queued: Counter[str] = Counter()
        self._losses: Counter[int] = Counter()

    def left(self) -> list[str]:
        """The methods that may still have a job to give."""
        return [method for method, count in self._queued.items() if count]

    @property
    def finished(self) -> bool:
        return not self.running and not self.left()

    def queue(self, proposal: Proposal) -> None:
        self._queued[proposal.method] += 1
        self._ready[proposal.method].append(proposal)

    def next(self, methods: Collection[str]) -> Job | None:
        """A job of one of these methods that can start without waiting."""
        for method in methods:
            while self._ready[method]:
                proposal = self._ready[method].popleft()
                if blocker := self.traffic.blocker(proposal.links):
                    self._held[blocker].append(proposal)
                    continue
                self._queued[method] -= 1
                job = self._job(proposal)
                if job is not None:
                    self.running[job.trial] = proposal
                    self.busy[method] += 1
                    self.traffic.claim(job.trial, proposal.links)
                    return job
        return None

    def _job(self, proposal: Proposal) -> Job | None:
        assert proposal.trial is not None
        length = len(proposal.links)
        return Job(proposal.trial, proposal.method, proposal.values, proposal.seed, length)

    def hear(self, trial: int, report: Json) -> bool:
        """Take a worker's report. Returns whether its job goes on."""
        links = self.running[trial].links
        for visit in report["visits"]:
            self._wake(self.traffic.arrive(trial, links[visit["index"]], visit["seconds"]))
            if visit["trained"]:
                self._losses.pop(trial, None)
        if "outcome" in report:
            self.end(trial, report["outcome"], report.get("error"))
        return trial in self.running

    def lose(self, trial: int) -> None:
        """The job's worker or node has gone."""
        self._losses[trial] += 1
        if self._losses[trial] >= MAX_LOSSES:
            self.end(trial, "failed", LOST)
            return
        proposal = self.running[trial]
        self.end(trial, "interrupted")
        self.queue(replace(proposal, trial=trial))

    def end(self, trial: int, outcome: Status, error: str | None = None) -> None:
        self.busy[self.running.pop(trial).method] -= 1
        self._wake(self.traffic.release(trial))
        if error and outcome == "interrupted":
            self.fault = error
        elif error:
            self.errors.append(error)

    def unqueue(self, method: str) -> list[Proposal]:
        """Take back a method's waiting proposals that are not yet trials."""
        taken = []
        for waiting in (self._ready[method], *self._held.values()):
            fresh = [each for each in waiting if each.method == method and each.trial is None]
            for proposal in fresh:
                waiting.remove(proposal)
            taken += fresh
        self._queued[method] -= len(taken)
        return taken

    def _wake(self, claims: list[str]) -> None:
        for claim in claims:
            for proposal in reversed(self._held.pop(claim, [])):
                self._ready[proposal.method].appendleft(proposal)
