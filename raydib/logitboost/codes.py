"""Output codes: columns over the classes, each a two-class problem for a weak learner."""

import numpy as np


def balanced_columns(
    classes: int, count: int, rng: np.random.Generator, confusion: np.ndarray | None = None
) -> np.ndarray:
    """(count, classes) of ±1, nearly balanced, and no two the same up to sign.

    `confusion[y, k]` is the probability that the rows of class y give to class k.
    """
    columns: dict[bytes, np.ndarray] = {}
    while len(columns) < count:
        keys = rng.random((count, classes))
        if confusion is not None:
            keys, confusion = _parted(keys - 0.5, confusion), None  # repeats are redrawn at random
        for upper in keys.argsort(axis=1).argsort(axis=1) >= classes // 2:
            columns.setdefault((upper ^ upper[0]).tobytes(), upper)
    return np.array(list(columns.values())[:count], np.float32) * 2 - 1


def _parted(keys: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """Push each class's key away from those of the classes that it is confused with."""
    ties = confusion + confusion.T
    np.fill_diagonal(ties, 0)
    ties /= np.maximum(ties.sum(axis=0), 1e-300)
    for _ in range(3):
        keys = keys - keys @ ties
    return keys


def damping(columns: np.ndarray) -> np.ndarray:
    """The share of its step that each ±1 column may take: correlated ones would overshoot."""
    centred = columns - columns.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True)
    return 1 / np.square(centred @ centred.T).sum(axis=1)
