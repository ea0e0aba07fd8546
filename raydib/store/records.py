"""The small JSON documents that, with the stages, are a run's durable truth."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from raydib.method import Json

Status = Literal["running", "complete", "pruned", "failed", "interrupted"]
UNFINISHED = ("running", "interrupted")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass
class Description:
    """`run.json`: what is searched, and on what."""

    space: Json
    schema: Json
    prior: Json | None
    fingerprints: dict[str, str]  # by part of the data
    hardware: str  # the profile of the latest launch
    notes: list[str]  # what was done about the data's flaws
    classes: list[str]
    rows: dict[str, int]  # in the "train" and "validation" splits
    metric: str
    cost: str
    version: str  # of the raydib that wrote this


@dataclass
class Budget:
    """`budget.json`: when the search ends, counted over all its launches."""

    trials: int | None = None
    seconds: float | None = None
    elapsed: float = 0.0
    exhausted: bool = False  # no configuration is left

    @property
    def out_of_time(self) -> bool:
        return self.seconds is not None and self.elapsed >= self.seconds


@dataclass
class Visit:
    """A stage that a trial reached, and the candidates that end there."""

    key: str
    version: str
    seconds: float  # the stage's own training time
    spent: float  # how much of it this trial paid
    rounds: int
    report: Json
    candidates: list[Json]  # rows of `candidates.parquet`, less the trial's own columns


@dataclass
class TrialRecord:
    trial: int
    method: str
    settings: Json  # as requested
    hardware: str
    identity: str  # equal for configurations that give the same ensembles
    status: Status = "running"
    error: str | None = None
    node: str | None = None
    spent_seconds: float = 0.0
    started_at: str = field(default_factory=now)
    finished_at: str | None = None
    visits: list[Visit] = field(default_factory=list)

    def to_json(self) -> Json:
        return {**vars(self), "visits": [vars(visit) for visit in self.visits]}

    @classmethod
    def from_json(cls, body: Json) -> "TrialRecord":
        return cls(**{**body, "visits": [Visit(**visit) for visit in body["visits"]]})


@dataclass
class Combination:
    """A candidate made of others."""

    row: Json  # of `candidates.parquet`, with method "combine"
    members: dict[str, float]  # each member candidate's share; they sum to 1
