"""The weak learner: weighted rows in, a trained network and its predictions out."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from raydib.data.dataset import Split
from raydib.dib import shapes
from raydib.dib.device import Clock, borrowed, compute_type, reseed, resolve
from raydib.dib.encoder import Encoder, fit_scaling
from raydib.dib.feed import Feed, parts_of, resident, rows_at_once
from raydib.dib.growth import grow
from raydib.dib.loop import START, Trainer, diverged, train_member
from raydib.dib.modules import to_arrays
from raydib.digest import digest
from raydib.errors import TrainingError
from raydib.method import Json, Stage, Work


def accuracy(probabilities: np.ndarray, split: Split) -> float:
    return float(np.average(probabilities.argmax(axis=1) == split.labels, weights=split.weights))


@contextmanager
def using(work: Work, spec: Json) -> Iterator[Clock]:
    """The work's device and threads, and their clock. Running out of memory gets its reason."""
    device = resolve(work.device)
    try:
        with borrowed(device, work.threads):
            yield Clock(device)
    except (MemoryError, RuntimeError) as error:
        # PyTorch reports a CPU's failed allocation as a plain RuntimeError.
        known = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not known and "allocate memory" not in str(error):
            raise
        traceback.clear_frames(error.__traceback__)  # they hold the tensors
        raise TrainingError(
            f"round {spec['round']} ran out of memory with a batch_size of {spec['batch_size']} "
            f"and {shapes.total(spec['layers'], 'parameters'):,} parameters; lower either"
        ) from None


def learn(
    spec: Json,
    chain: Sequence[Stage],
    work: Work,
    targets: np.ndarray,
    weights: np.ndarray,
    clock: Clock,
) -> tuple[Stage, np.ndarray]:
    """The spec's network as an ensemble of one, and its probabilities for the training rows.

    `clock` runs for the work itself, and stands still for building, loading and warming up.
    """
    device, split = resolve(work.device), work.data.validation
    with clock:
        scaling = {} if chain else fit_scaling(work.data.train.features, np.flatnonzero(weights))
    reseed(device, spec["seed"], spec["round"], START)
    frozen, network = (part.to(device) for part in grow(spec, chain))
    train, *held = _feeds(spec, work, Encoder(spec, scaling or chain[0].weights).to(device), frozen)

    def predict(rows: Feed, count: int | None = None) -> np.ndarray:
        network.eval()
        h = rows.run(lambda x: network(x).float().softmax(1), [work.data.layout.classes], count)
        if not h.isfinite().all():
            raise diverged(spec)
        return h.cpu().numpy()

    def validate() -> tuple[float, np.ndarray]:
        assert split is not None
        h = predict(held[0])
        return accuracy(h, split), h

    cold, selects = _first_time(spec, work), bool(held) and spec["keep_epoch"] == "best"
    for rows in [train, *held] if cold else []:
        predict(rows, rows.each_shape())
    if len(frozen) and "module" not in spec:  # a user's maps are not channels-last
        shape = spec["layers"][len(frozen)]["before"]
        with clock:
            train = train if shapes.augments(spec) else train.precomputed(shape)
            held = [held[0].precomputed(shape)] if selects else held
    trainer = Trainer(spec, network, train, targets)
    if cold or device.type == "cuda":
        trainer.warm_up()

    epochs, best = train_member(
        trainer, weights, validate if selects else None, work.snapshots, clock
    )
    with clock:
        h = predict(train)
        validation = predict(held[0]) if held and not selects else best.validation
    report = {"best_epoch": best.epoch, "parameters": shapes.total(spec["layers"], "parameters")}
    alone = None if split is None or validation is None else accuracy(validation, split)
    stage = Stage(
        spec,
        weights=scaling | to_arrays(network.state_dict()),
        state={},
        validation=validation,
        seconds=clock.seconds,
        flops=shapes.training_flops(spec, len(train), epochs),
        predict_seconds=_predict_seconds(network, held[0] if held else train),
        info={"votes": [1.0]},
        report=report | {"member_accuracy": alone, "ensemble_accuracy": alone},
    )
    return stage, h


def _feeds(spec: Json, work: Work, encoder: Encoder, frozen: nn.Module) -> list[Feed]:
    """The training rows, and any validation rows: those in float32, as prediction is."""
    device = resolve(work.device)
    key, splits = f"network/splits/{device}", (work.data.train, work.data.validation)
    if key not in work.cache:
        work.cache[key] = [resident(parts_of(s.features), device) for s in splits if s is not None]
    dtypes = (compute_type(device, spec["precision"]), torch.float32)
    return [
        Feed(parts, lambda **raw: frozen(encoder(**raw)), device, rows_at_once(spec, device), dtype)
        for parts, dtype in zip(work.cache[key], dtypes, strict=False)
    ]


def _first_time(spec: Json, work: Work) -> bool:
    """Whether this process has yet to choose and compile kernels for these shapes."""
    seen = work.cache.setdefault("network/warm", set())
    names = ("layers", "frozen", "batch_size", "precision", "optimizer")
    key = digest([spec.get(name) for name in names], work.device, work.threads)
    first = key not in seen
    seen.add(key)
    return first


@torch.no_grad()
def _predict_seconds(network: nn.Module, rows: Feed) -> float:
    """A row's share of one batch. Frozen layers are left out: an earlier member pays for them."""
    clock, x = Clock(rows.device), rows.inputs(0, min(rows.batch, len(rows)))
    with clock, rows.precision():
        network(x)
    return clock.seconds / len(x)
