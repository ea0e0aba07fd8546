"""The training loop of one member."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from raydib.dib import boosting, shapes
from raydib.dib.device import Clock, autocast, graphed, reseed
from raydib.dib.encoder import augment
from raydib.dib.feed import Feed
from raydib.dib.modules import load, to_arrays
from raydib.dib.optimiser import Optimiser
from raydib.dib.schedule import rates
from raydib.errors import TrainingError
from raydib.method import Json, Snapshot, Snapshots

# The last part of a random stream's key; epochs count from 1.
START, SAMPLE = 0, 2**32


class Trainer:
    """A network, its optimiser and its rows. Nothing in a step makes the host wait for a GPU."""

    def __init__(self, spec: Json, network: nn.Module, feed: Feed, targets: np.ndarray) -> None:
        self.spec, self.network, self.feed, self.device = spec, network, feed, feed.device
        self.targets = torch.tensor(targets, device=self.device)  # labels, or probabilities
        self.optimiser = Optimiser(network, spec, feed.dtype)
        self.loss = torch.zeros((), device=self.device)
        self._replay: Callable[..., None] | None = None

    def state(self) -> dict[str, Tensor]:
        return self.network.state_dict() | self.optimiser.state()

    def _step(self, rows: Tensor, **fetched: Tensor) -> None:
        spec, parts = self.spec, self.feed.gather(rows) | fetched
        if shapes.augments(spec):
            parts["images"] = augment(parts["images"], spec["shift"], spec["flip"])
        with autocast(self.device, self.feed.dtype):
            scores = self.network(self.feed.front(**parts))
        targets = self.targets.index_select(0, rows)
        loss = nn.functional.cross_entropy(
            scores.float(), targets, label_smoothing=spec["label_smoothing"]
        )
        loss.backward()
        self.optimiser.step()
        self.loss += loss.detach()

    def warm_up(self) -> None:
        """Pay for the first call, and on a GPU capture the step, leaving the state as it was."""
        before = copies(self.state())
        rows = np.arange(self.spec["batch_size"]) % len(self.feed)
        example = {"rows": torch.tensor(rows, device=self.device), **self.feed.fetch(rows)}
        self.network.train()
        # A user's network may branch on its data, which a graph would not follow.
        if self.device.type == "cuda" and "module" not in self.spec:
            self._replay = graphed(self._step, example)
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
        step = self._replay or self._step
        self.network.train()
        for at, rate in enumerate(rates(self.spec, epoch, len(batches)).tolist()):
            self.optimiser.rate.fill_(rate)
            step(rows=on_device[at], **self.feed.fetch(batches[at]))
        if not self.loss.isfinite():
            raise diverged(self.spec)


def diverged(spec: Json) -> TrainingError:
    return TrainingError(
        f"round {spec['round']} diverged at a learning rate of {spec['learning_rate']:g}; lower it"
    )


@dataclass(frozen=True)
class Best:
    """The epoch to keep."""

    epoch: int = 0
    accuracy: float = -1.0
    validation: np.ndarray | None = None
    weights: dict[str, Tensor] = field(default_factory=dict)


def train_member(
    trainer: Trainer,
    weights: np.ndarray,
    validate: Callable[[], tuple[float, np.ndarray]] | None,
    snapshots: Snapshots,
    clock: Clock,
) -> tuple[int, Best]:
    """Train on rows drawn by `weights`, and leave the kept epoch in the network.

    Returns the number of epochs run. Each epoch has random streams of its own, so a snapshot needs
    none of their state.
    """
    spec, device, network = trainer.spec, trainer.device, trainer.network
    key, fresh = (spec["seed"], spec["round"]), spec["sample"] == "all"
    with clock:
        sample = boosting.bootstrap(weights, reseed(device, *key, SAMPLE))
    epoch, best = 0, Best()
    if snapshot := snapshots.latest():
        epoch, clock.seconds, best = snapshot.epoch, snapshot.seconds, _restore(trainer, snapshot)
    while epoch < spec["epochs"] and epoch - best.epoch < spec.get("patience", np.inf):
        with clock:
            random = reseed(device, *key, epoch + 1)
            trainer.epoch(epoch, boosting.spread(weights, random) if fresh else sample, random)
            epoch += 1
            if validate is None:
                best = Best(epoch)
            elif (scored := validate())[0] > best.accuracy:
                best = Best(epoch, *scored, copies(network.state_dict()))
        if snapshots.due(epoch):
            snapshots.save(_snapshot(trainer, epoch, best, clock.seconds))
    if best.weights:
        network.load_state_dict(best.weights)
    return epoch, best


def copies(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor.clone() for name, tensor in tensors.items()}


def _snapshot(trainer: Trainer, epoch: int, best: Best, seconds: float) -> Snapshot:
    arrays = to_arrays(trainer.state() | {f"best/{name}": t for name, t in best.weights.items()})
    if best.validation is not None:
        arrays["validation"] = best.validation
    return Snapshot(epoch, arrays, {"epoch": best.epoch, "accuracy": best.accuracy}, seconds)


def _restore(trainer: Trainer, snapshot: Snapshot) -> Best:
    arrays = snapshot.arrays
    load(trainer.state(), arrays)
    weights = copies(trainer.network.state_dict()) if "validation" in arrays else {}
    load({f"best/{name}": tensor for name, tensor in weights.items()}, arrays)
    return Best(
        snapshot.info["epoch"], snapshot.info["accuracy"], arrays.get("validation"), weights
    )
