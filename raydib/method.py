"""The interface of a method. It knows nothing of Ray, files or the terminal.

A method has a light half and a heavy half. `Method` turns settings into a chain of `Step`s and
imports neither PyTorch nor Numba, so a search plans without them. An `Engine` trains and predicts.
Methods that use one engine share a stage whenever their specs are equal.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from raydib.data.dataset import Dataset, Features, Layout
from raydib.space.base import Settings

Json = dict[str, Any]
Arrays = dict[str, np.ndarray]
Predictor = Callable[[Features], np.ndarray]


@dataclass(frozen=True)
class Task:
    """What a method may know of the problem when it plans."""

    layout: Layout
    rows: int  # in the training split
    seed: int = 0
    networks: Mapping[str, list[Json]] = field(default_factory=dict)  # the space's own
    prior: str | None = None  # its fingerprint, for the spec of a stage that trains on it


@dataclass(frozen=True)
class Step:
    """A stage before it is trained. Every step ends a usable ensemble."""

    # All that the engine is told. It holds "engine" and "version" (of the training code), and
    # leaves out whatever has no effect, since equal specs are what lets trials share.
    spec: Json
    rounds: int  # of the ensemble that ends here
    settings: Json  # those that shaped that ensemble, with defaults filled in
    flops: float  # estimates for this step alone
    memory_bytes: int = 0
    disk_bytes: int = 0
    # The spec less its length. Steps with one trunk and parent are identical up to epoch `fork`.
    trunk: Json | None = None
    fork: int = 0


@dataclass(frozen=True)
class Stage:
    """A trained step."""

    spec: Json
    weights: Arrays  # what prediction needs of this stage
    state: Arrays  # what only the next stage needs; dropped from all but a chain's last stage
    validation: np.ndarray | None  # (n, classes) float32 probabilities of the ensemble so far
    seconds: float  # training this stage alone: no imports, compilation or storage
    flops: float
    predict_seconds: float = 0.0  # what this stage adds to predicting one row
    info: Json = field(default_factory=dict)  # for later stages and for prediction
    report: Json = field(default_factory=dict)  # scalar columns of `rounds.parquet`
    last: bool = False  # early stopping: the chain ends here


@dataclass(frozen=True)
class Snapshot:
    """A stage part of the way through."""

    epoch: int
    arrays: Arrays
    info: Json
    seconds: float  # of training up to here


class Snapshots:
    """Where an engine leaves and finds unfinished work. This base keeps none."""

    def latest(self) -> Snapshot | None:
        """The furthest point to go on from. It may be the stage's last epoch."""
        return None

    def due(self, epoch: int) -> bool:
        """Whether to `save` now that `epoch` epochs are done. Ask after each, the last too."""
        return False

    def save(self, snapshot: Snapshot) -> None:
        """Keep a snapshot that is due."""


@dataclass(frozen=True)
class Work:
    """The means to train. None of it changes the result beyond what the stage's key covers."""

    data: Dataset
    device: str = "cpu"
    threads: int = 1
    snapshots: Snapshots = field(default_factory=Snapshots)
    # Lives as long as the process serves this dataset: bins, resident tensors. Key it by engine.
    cache: dict[str, Any] = field(default_factory=dict)


class Engine(Protocol):
    """A module with these functions."""

    def train(self, spec: Json, chain: Sequence[Stage], work: Work) -> Stage:
        """Train the stage that follows `chain`. Raises `TrainingError` if that is hopeless."""

    def predictor(self, chain: Sequence[Stage], device: str, threads: int) -> Predictor:
        """Class probabilities from each stage's spec, weights and info, before any mixture."""

    def staged(
        self, chain: Sequence[Stage], device: str, threads: int
    ) -> Callable[[Features], Iterator[np.ndarray]]:
        """The same after each stage in turn, in one pass."""


@dataclass(frozen=True)
class Method:
    settings: type[Settings]
    # Raises `InputError`, naming the setting, for what cannot be trained on this task.
    plan: Callable[[Any, Task], list[Step]]
    wants_gpu: bool = False
    lengths: tuple[str, ...] = ()  # the settings that move a step's `fork`
    # What `any` stands for, by setting: all values that are valid beside the other settings.
    every: Mapping[str, Callable[[Any, Task], list[Any]]] = field(default_factory=dict)
    # Lines for `raydib check`, such as a network's layers.
    describe: Callable[[Any, Task], list[str]] = lambda settings, task: []
