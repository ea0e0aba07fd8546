"""The weak learner: rows and their weights in, a trained network and its predictions out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from raydib.dib import shapes
from raydib.dib.device import Clock, compute_type, reseed, resolve
from raydib.dib.encoder import Encoder, fit_scaling
from raydib.dib.feed import Feed, Parts, feed, parts_of, resident
from raydib.dib.loop import START, Trainer, diverged, train_member
from raydib.dib.member import grow
from raydib.dib.modules import to_arrays
from raydib.dib.plan import augments
from raydib.digest import digest
from raydib.method import Arrays, Json, Stage, Work


@dataclass(frozen=True)
class Learned:
    weights: Arrays
    train: np.ndarray  # probabilities
    validation: np.ndarray | None
    epochs: int
    best_epoch: int
    predict_seconds: float


def learn(
    spec: Json,
    chain: Sequence[Stage],
    work: Work,
    targets: np.ndarray,
    weights: np.ndarray,
    clock: Clock,
) -> Learned:
    """Train the spec's network. `clock` runs for the work, not for set-up that a process pays once."""
    data, device = work.data, resolve(work.device)
    dtype, frozen = compute_type(device, spec["precision"]), spec.get("frozen", 0)
    with clock:
        scaling = {} if chain else fit_scaling(data.train.features, np.flatnonzero(weights))
    reseed(device, spec["seed"], spec["round"], START)
    lower, network = (part.to(device) for part in grow(spec, chain))
    encoder = Encoder(spec, scaling or chain[0].weights).to(device)
    train, *held = (feed(spec, parts, encoder, lower, device) for parts in _splits(work, device))

    def probabilities(rows: Feed, dtype: torch.dtype, count: int | None = None) -> Tensor:
        network.eval()
        return rows.run(
            lambda x: network(x).float().softmax(1), [data.layout.classes], dtype, count
        )

    cold = _first_time(spec, work)
    if cold:
        for rows, kind in zip([train, *held], [dtype, torch.float32], strict=False):
            probabilities(rows, kind, rows.each_shape())
    selects = bool(held) and spec["keep_epoch"] == "best"
    with clock:
        shape = spec["layers"][frozen]["before"]
        if frozen and "module" not in spec:
            train = train if augments(spec) else train.precomputed(shape, dtype)
            held = [held[0].precomputed(shape, torch.float32)] if selects else held
    trainer = Trainer(spec, network, train, targets)
    if cold or device.type == "cuda":
        trainer.warm_up()

    def validate() -> tuple[float, Tensor]:
        h = probabilities(held[0], torch.float32)
        return float(np.mean(h.argmax(1).cpu().numpy() == data.validation.labels)), h

    epochs, best = train_member(
        trainer, weights, validate if selects else None, work.snapshots, clock
    )
    before = clock.seconds
    with clock:
        h = probabilities(train, dtype).cpu().numpy()
    per_row = (clock.seconds - before) / len(train)
    validation = None
    if held:
        before = clock.seconds
        with clock:
            validation = (best.arrays["validation"] if selects else validate()[1]).cpu().numpy()
    if not np.isfinite(h).all() or (validation is not None and not np.isfinite(validation).all()):
        raise diverged(spec)
    return Learned(
        scaling | to_arrays(network.state_dict()), h, validation, epochs, best.epoch, per_row
    )


def _splits(work: Work, device: torch.device) -> list[Parts]:
    key, splits = f"network/splits/{device}", (work.data.train, work.data.validation)
    if key not in work.cache:
        work.cache[key] = [resident(parts_of(s.features), device) for s in splits if s is not None]
    return work.cache[key]


def _first_time(spec: Json, work: Work) -> bool:
    """Whether this process has yet to choose and compile kernels for these shapes."""
    seen = work.cache.setdefault("network/warm", set())
    names = ("layers", "frozen", "batch_size", "precision", "optimizer")
    key = digest([spec.get(name) for name in names], work.device, work.threads)
    first = key not in seen
    seen.add(key)
    return first
