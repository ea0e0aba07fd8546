"""A simulation: the real planner, fed the stages of a recorded run on a pretend clock.

`search_levers.py` and `search_scale.py` use it. A stage's time is its FLOPs at a rate that the
recorded run measured, so that noise in one recording does not decide between tactics.
"""

import heapq
import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from raydib.chain.links import Link
from raydib.chain.problem import Problem, reopen
from raydib.search.hardware import Node, profile, seats, vacant
from raydib.search.ledger import Ledger
from raydib.search.options import Options
from raydib.search.planner import Planner
from raydib.search.proposer import Levers
from raydib.search.session import supplies_for
from raydib.search.traffic import Traffic
from raydib.space.search import SearchSpec
from raydib.store.run import RunFolder


class Recording:
    def __init__(self, folder: Path) -> None:
        self.run = RunFolder.open(folder)
        self.problem = reopen(self.run)
        found = self.run.table("candidates")
        self.accuracy = dict(zip(found["stage"], found["accuracy"], strict=True))
        self.rates = list(found["train_seconds"] / found["train_flops"])
        self.rate = float(pd.Series(self.rates).median())

    def stage(self, link: Link) -> tuple[float, float]:
        """Seconds and accuracy. A stage that was not recorded borrows those of one that was."""
        if link.key in self.accuracy:
            return link.step.flops * self.rate, self.accuracy[link.key]
        rng = random.Random(link.key)
        return link.step.flops * rng.choice(self.rates), rng.choice([*self.accuracy.values()])

    def with_methods(self, methods: dict) -> Problem:
        space = self.problem.space.model_copy(update={"methods": methods})
        return replace(self.problem, space=space)


class Simulation:
    def __init__(
        self,
        recording: Recording,
        problem: Problem,
        spec: SearchSpec,
        workers: int,
        levers: Levers = Levers(),  # noqa: B008
        share: bool = True,
    ) -> None:
        self.recording, self.share, self.now = recording, share, 0.0
        self.nodes = [Node(workers)]
        self.seats, options = seats(problem.space, self.nodes), Options(problem)
        self.planner = Planner(
            options,
            supplies_for(recording.run, problem, self.seats, {}).blueprint,
            Ledger([], profile(self.seats), "accuracy", "train_seconds"),
            Traffic(),
            spec,
            trials=spec.trials,
            validation_rows=len(problem.scored),
            clock=lambda: self.now,
            levers=levers,
        )
        self.found: dict[str, dict] = {}  # each stage's candidate
        self.busy: list[tuple[float, float, str]] = []  # from, until, stage
        self.links: dict[int, list[Link]] = {}  # by trial
        self.last_start = 0.0
        self._trunks: Counter[str | None] = Counter()

    def _reports(self, links: list[Link]) -> Iterator[tuple[float, dict]]:
        """What a worker would report, and how long after its last report."""
        total, visits = 0.0, []
        for index, link in enumerate(links):
            seconds, accuracy = self.recording.stage(link)
            total += seconds
            spent = 0.0 if self.share and link.key in self.found else seconds
            if spent and self.share and link.trunk:
                spent *= (
                    1 - min(self._trunks[link.trunk], link.step.fork) / link.step.spec["epochs"]
                )
            row = {"candidate": link.key, "accuracy": accuracy, "train_seconds": total}
            visit = {"index": index, "trained": bool(spent), "key": link.key, "version": link.key}
            visit |= {"seconds": seconds, "spent": spent, "rounds": index + 1, "report": {}}
            visits.append(visit | {"candidates": [row]})
            if spent or link.key not in self.found:
                self.busy.append((self.now, self.now + spent, link.key))
                yield spent, {"node": "", "visits": visits}
                visits = []
        yield 0.0, {"node": "", "visits": visits, "outcome": "complete"}

    def run(
        self, until: float, enough: Callable[[pd.DataFrame], bool] | None = None
    ) -> pd.DataFrame:
        planner, events, order = self.planner, [], itertools.count()

        def advance(trial: int, reports: Iterator[tuple[float, dict]]) -> None:
            delay, report = next(reports)
            heapq.heappush(events, (self.now + delay, next(order), trial, reports, report))

        while self.now < until and not planner.finished:
            while job := planner.next(vacant(self.seats, planner.busy, self.nodes, planner.left())):
                self.last_start, self.links[job.trial] = self.now, planner.running[job.trial].links
                advance(job.trial, self._reports(self.links[job.trial]))
            if not events:
                continue
            if events[0][0] > self.now + 0.1:  # Tune asks again every tenth of a second
                self.now += 0.1
                continue
            self.now, _, trial, reports, report = heapq.heappop(events)
            for visit in report["visits"]:
                link = planner.running[trial].links[visit["index"]]
                self._trunks[link.trunk] = max(self._trunks[link.trunk], link.step.fork)
                self.found.setdefault(
                    visit["key"], visit["candidates"][0] | {"at": self.now, "hardware": ""}
                )
            if planner.hear(trial, report):
                advance(trial, reports)
            elif enough and enough(pd.DataFrame(self.found.values())):
                break
        found = pd.DataFrame(self.found.values())
        return found[found["at"] <= until]
