"""The trial records of a search under way, and the front so far."""

import bisect
import math
from collections import defaultdict
from collections.abc import Iterable

from raydib.method import Json
from raydib.metrics import METRICS
from raydib.store.records import UNFINISHED, Status, TrialRecord, Visit, now

Point = tuple[float, float]  # cost and loss, both to be made small


class Ledger:
    def __init__(self, records: Iterable[TrialRecord], hardware: str, metric: str, cost: str):
        self.records = {record.trial: record for record in records}
        self.hardware = hardware
        self.metric = metric
        self._cost = cost
        self.unsaved: set[int] = set()
        self.front: list[tuple[float, float, str]] = []  # cost rising, loss falling, method
        self._last_trial = max(self.records, default=-1)
        self._versions: dict[str, str] = {}
        self._visitors: dict[str, set[int]] = defaultdict(set)
        self._found: dict[str, Json] = {}
        for record in self.records.values():
            for visit in record.visits:
                self._index(record, visit)

    def point(self, candidate: Json) -> Point:
        value = candidate[self.metric]
        return candidate[self._cost], value if METRICS[self.metric] > 0 else 1 - value

    def curve(self, record: TrialRecord) -> list[Point]:
        """The best candidate at each of a trial's stages."""
        return [min(map(self.point, visit.candidates)) for visit in record.visits]

    def best_loss(self, cost: float) -> float:
        """Of the candidates that cost no more."""
        place = bisect.bisect_right(self.front, (cost, math.inf))
        return self.front[place - 1][1] if place else math.inf

    def open(self, method: str, values: Json, identity: str) -> TrialRecord:
        self._last_trial += 1
        record = TrialRecord(self._last_trial, method, values, self.hardware, identity)
        self.records[record.trial] = record
        self.unsaved.add(record.trial)
        return record

    def mark(self, record: TrialRecord, status: Status, error: str | None = None) -> None:
        record.status, record.error = status, error
        record.finished_at = None if status in UNFINISHED else now()
        self.unsaved.add(record.trial)

    def add(self, record: TrialRecord, index: int, visit: Visit, clock: float) -> list[TrialRecord]:
        """Enter a stage. Returns the other trials that stood on an older version of it."""
        stale = []
        if self._versions.get(visit.key, visit.version) != visit.version:
            stale = self.withdraw(visit.key)
        for row in visit.candidates:
            # A candidate that is met again keeps its first timings and date.
            row |= self._found.get(row["candidate"]) or {
                "hardware": self.hardware,
                "found_at": now(),
                "search_seconds": clock,
            }
        record.spent_seconds += visit.spent
        if index < len(record.visits):  # a resumed trial walks its chain again
            visit.spent += record.visits[index].spent
        record.visits[index : index + 1] = [visit]
        self._index(record, visit)
        self.unsaved.add(record.trial)
        return [other for other in stale if other is not record]

    def withdraw(self, key: str) -> list[TrialRecord]:
        """Drop the scores that rest on a stage. Returns the trials that lose some."""
        affected = []
        for record in (self.records[trial] for trial in sorted(self._visitors.pop(key, ()))):
            keys = [visit.key for visit in record.visits]
            if key not in keys:
                continue
            for visit in record.visits[keys.index(key) :]:
                self._versions.pop(visit.key, None)
                for row in visit.candidates:
                    self._found.pop(row["candidate"], None)
            del record.visits[keys.index(key) :]
            self.unsaved.add(record.trial)
            affected.append(record)
        self.front = []
        for record in self.records.values():
            for visit in record.visits:
                self._index(record, visit)
        return affected

    def _index(self, record: TrialRecord, visit: Visit) -> None:
        self._versions[visit.key] = visit.version
        self._visitors[visit.key].add(record.trial)
        for row in visit.candidates:
            self._found.setdefault(row["candidate"], row)
            cost, loss = self.point(row)
            if row["hardware"] == self.hardware and loss < self.best_loss(cost):
                kept = [each for each in self.front if each[0] < cost or each[1] < loss]
                self.front = sorted([*kept, (cost, loss, record.method)])
