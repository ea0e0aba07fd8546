"""The arrays that methods train on. Nothing here knows where they came from."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Index = np.ndarray | slice


@dataclass(frozen=True)
class Layout:
    """The shape of a row: an image, or else table columns and words."""

    classes: int
    image: tuple[int, int, int] | None = None  # height, width, channels
    categories: tuple[int, ...] = ()  # for each column, its number of categories; 0 if numeric
    words: int = 0


@dataclass(frozen=True)
class Features:
    """Rows as a model sees them. Arrays may be read-only or memory-mapped."""

    images: np.ndarray | None = None  # (n, height, width, channels), uint8 or float32
    columns: np.ndarray | None = None  # (n, d) float32; category codes; NaN for gaps and unseen
    words: csr_array | None = None  # (n, vocabulary) float32
    prior: np.ndarray | None = None  # (n, classes) float32, rows summing to 1

    def _parts(self) -> dict[str, np.ndarray]:
        named = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: part for name, part in named.items() if part is not None}

    def __len__(self) -> int:
        return next(iter(self._parts().values())).shape[0]

    def take(self, rows: Index) -> Features:
        return Features(**{name: part[rows] for name, part in self._parts().items()})


@dataclass(frozen=True)
class Split:
    features: Features
    labels: np.ndarray  # (n,) int64 class indices
    weights: np.ndarray | None = None  # (n,) float32

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Index) -> Split:
        weights = None if self.weights is None else self.weights[rows]
        return Split(self.features.take(rows), self.labels[rows], weights)


@dataclass(frozen=True)
class Dataset:
    """All that training may see. The test split is deliberately absent."""

    layout: Layout
    train: Split
    validation: Split | None  # None for a fit on all rows
