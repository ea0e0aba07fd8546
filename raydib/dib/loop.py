"""The training loop of one member."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from raydib.dib import boosting
from raydib.dib.device import Clock, autocast, compute_type, graphed, reseed
from raydib.dib.feed import Feed
from raydib.dib.modules import load, to_arrays
from raydib.dib.optimiser import Optimiser
from raydib.dib.schedule import rates
from raydib.errors import TrainingError
from raydib.method import Arrays, Json, Snapshot, Snapshots

# The last part of a random stream's key; epochs count from 1.
START, SAMPLE = 0, 2**32


class Trainer:
    """A network, its optimiser and its rows. Nothing in a step makes the host wait for a GPU."""

    def __init__(self, spec: Json, network: nn.Module, feed: Feed, targets: np.ndarray) -> None:
        self.spec, self.network, self.feed, self.device = spec, network, feed, feed.device
        self.targets = torch.tensor(targets, device=self.device)  # labels, or probabilities
        self.dtype = compute_type(self.device, spec["precision"])
        self.optimiser = Optimiser(network, spec, self.dtype)
        self.loss = torch.zeros((), device=self.device)
        self.step: Callable[..., None] = self._step

    def state(self) -> dict[str, Tensor]:
        return self.network.state_dict() | self.optimiser.state()

    def _step(self, rows: Tensor, **fetched: Tensor) -> None:
        spec = self.spec
        with autocast(self.device, self.dtype):
            parts = self.feed.gather(rows) | fetched
            scores = self.network(
                self.feed.inputs(parts, spec.get("shift", 0), spec.get("flip", False))
            )
        targets = self.targets.index_select(0, rows)
        loss = nn.functional.cross_entropy(
            scores.float(), targets, label_smoothing=spec["label_smoothing"]
        )
        loss.backward()
        self.optimiser.step()
        self.loss += loss.detach()

    def warm_up(self) -> None:
        """Pay for the first call, and on a GPU capture the step, leaving the state as it was."""
        before = {name: tensor.clone() for name, tensor in self.state().items()}
        rows = np.arange(self.spec["batch_size"]) % len(self.feed)
        example = {"rows": torch.tensor(rows, device=self.device), **self.feed.fetch(rows)}
        self.network.train()
        # A user's network may branch on its data, which a graph would not follow.
        if self.device.type == "cuda" and "module" not in self.spec:
            self.step = graphed(self._step, example)
        else:
            self._step(**example)
        for name, tensor in self.state().items():
            tensor.copy_(before[name])
        self.loss.zero_()

    def epoch(self, epoch: int, sample: np.ndarray, random: np.random.Generator) -> None:
        """One pass in full batches: the last is filled up with rows from the first."""
        size = self.spec["batch_size"]
        batches = np.resize(random.permutation(sample), (-(-len(sample) // size), size))
        on_device = torch.from_numpy(batches).to(self.device)
        self.network.train()
        for at, rate in enumerate(rates(self.spec, epoch, len(batches)).tolist()):
            self.optimiser.rate.fill_(rate)
            self.step(rows=on_device[at], **self.feed.fetch(batches[at]))
        if not self.loss.isfinite():
            raise diverged(self.spec)


def diverged(spec: Json) -> TrainingError:
    return TrainingError(
        f"round {spec['round']} diverged at a learning rate of {spec['learning_rate']:g}; lower it"
    )


@dataclass
class Best:
    """The epoch to keep."""

    epoch: int = 0
    accuracy: float = -1.0
    arrays: dict[str, Tensor] = field(default_factory=dict)  # weights, and "validation"


Validate = Callable[[], tuple[float, Tensor]]  # the accuracy and the probabilities


def train_member(
    trainer: Trainer,
    weights: np.ndarray,
    validate: Validate | None,
    snapshots: Snapshots,
    clock: Clock,
) -> tuple[int, Best]:
    """Train on rows drawn by `weights`, and leave the kept epoch in the network.

    Returns the number of epochs run. Each epoch has random streams of its own, so a snapshot needs
    none of their state.
    """
    spec, device = trainer.spec, trainer.device
    key = spec["seed"], spec["round"]
    with clock:
        bootstrap = boosting.draw(weights, len(weights), reseed(device, *key, SAMPLE), even=False)
    epoch, best = 0, Best()
    if snapshot := snapshots.latest():
        epoch, clock.seconds, best = snapshot.epoch, snapshot.seconds, _restore(trainer, snapshot)
    while epoch < spec["epochs"] and epoch - best.epoch < spec.get("patience", np.inf):
        with clock:
            random = reseed(device, *key, epoch + 1)
            even = spec["sample"] == "all"
            trainer.epoch(
                epoch,
                boosting.draw(weights, len(weights), random, even) if even else bootstrap,
                random,
            )
            epoch += 1
            if validate is None:
                best = Best(epoch)
            elif (scored := validate())[0] > best.accuracy:
                kept = {name: t.clone() for name, t in trainer.network.state_dict().items()}
                best = Best(epoch, scored[0], kept | {"validation": scored[1]})
        if snapshots.due(epoch):
            snapshots.save(_snapshot(trainer, epoch, best, clock.seconds))
    if best.arrays:
        for name, tensor in trainer.network.state_dict().items():
            tensor.copy_(best.arrays[name])
    return epoch, best


def _snapshot(trainer: Trainer, epoch: int, best: Best, seconds: float) -> Snapshot:
    tensors = trainer.state() | {f"best/{name}": tensor for name, tensor in best.arrays.items()}
    return Snapshot(
        epoch, to_arrays(tensors), {"epoch": best.epoch, "accuracy": best.accuracy}, seconds
    )


def _restore(trainer: Trainer, snapshot: Snapshot) -> Best:
    load(trainer.state(), snapshot.arrays)
    kept: Arrays = {
        n.removeprefix("best/"): a for n, a in snapshot.arrays.items() if n.startswith("best/")
    }
    tensors = {name: torch.tensor(array, device=trainer.device) for name, array in kept.items()}
    return Best(snapshot.info["epoch"], snapshot.info["accuracy"], tensors)
