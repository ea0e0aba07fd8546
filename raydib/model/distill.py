"""One network trained to stand for an ensemble (Ba and Caruana 2014)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from raydib.data.dataset import Dataset, Features, Layout, Split
from raydib.dib.growth import inherited
from raydib.dib.learner import learn, using
from raydib.dib.plan import plan_single
from raydib.dib.settings import SingleSettings
from raydib.method import Json, Predictor, Stage, Task, Work

_BLENDS_A_ROW = 3
_MOST_VALUES = 2**27  # in the transfer set; data beyond that needs no blends


def distill(
    teacher: Predictor, chain: Sequence[Stage] | None, work: Work, seed: int
) -> list[Stage]:
    """A chain of one network that imitates the teacher. No label is read.

    It starts as the last member of `chain`, if the teacher is a chain of networks.
    """
    layout, rows = work.data.layout, work.data.train
    features, weights = _transfer_set(rows, layout, np.random.default_rng(seed % 2**64))
    targets = np.asarray(teacher(features), np.float32)
    data = Dataset(layout, Split(features, targets.argmax(axis=1)), work.data.validation)
    spec = _student(chain, Task(layout, len(features), seed))
    fresh = Work(data, work.device, work.threads)
    with using(fresh, spec) as clock:
        stage, _ = learn(spec, chain or [], fresh, targets, weights, clock)
    return [replace(stage, weights=inherited([*(chain or [])[:1], stage]))]


def _student(chain: Sequence[Stage] | None, task: Task) -> Json:
    if not chain:
        settings = SingleSettings(first_epochs=20, label_smoothing=0)
        return plan_single(settings, task)[0].spec
    spec = chain[0].spec | {"layers": chain[-1].spec["layers"], "transfer": "all", "below": 0}
    spec.pop("patience", None)
    epochs = (chain[0].spec["epochs"] + 1) // 2
    training = {"schedule": "decay", "keep_epoch": "last", "sample": "all", "label_smoothing": 0.0}
    return spec | training | {"seed": task.seed, "epochs": epochs}


def _transfer_set(
    rows: Split, layout: Layout, random: np.random.Generator
) -> tuple[Features, np.ndarray]:
    """The rows and blends of them, with weights.

    A teacher has learnt its training rows by heart, so it shows what it knows only between them.
    """
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights.astype(float)
    weights /= weights.mean()
    parts = {name: part for name, part in vars(rows.features).items() if part is not None}
    blends = min(_BLENDS_A_ROW, _MOST_VALUES // sum(part.size for part in parts.values()) - 1)
    if blends < 1:
        return rows.features, weights
    first, second = random.choice(len(rows), (2, blends * len(rows)), p=weights / weights.sum())
    share = random.uniform(0, 0.5, len(first)).astype(np.float32)  # the second row's
    whole = {}
    for name, part in parts.items():
        blend = _blend(part[first], part[second], share)
        if name == "columns":  # a category cannot be blended, so it comes from either row
            either = np.where(
                random.random(blend.shape) < share[:, None], part[second], part[first]
            )
            blend = np.where(np.greater(layout.categories, 0) | np.isnan(blend), either, blend)
        stack = sparse.vstack if name == "words" else np.concatenate
        whole[name] = stack([part, blend])
    return Features(**whole), np.concatenate([weights, np.ones(len(first))])


def _blend(first: Any, second: Any, share: np.ndarray) -> Any:
    if sparse.issparse(first):
        return (sparse.diags_array(1 - share) @ first + sparse.diags_array(share) @ second).tocsr()
    share = share.reshape(-1, *[1] * (first.ndim - 1))
    blend = (1 - share) * first + share * second
    return blend.round().astype(np.uint8) if first.dtype == np.uint8 else blend
