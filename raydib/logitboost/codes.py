"""Output codes: columns over the classes, each a two-class problem for a weak learner."""

import numpy as np

from raydib.logitboost.compiled import Floats2, inner, kernel, uniform
from raydib.logitboost.simd import padded

_NO_TIES = np.zeros((0, 0), np.float32)


@inner
def _push_apart(keys: Floats2, ties: Floats2) -> None:
    """Move each class's key away from the mean key of the classes that it is confused with."""
    for _ in range(3):
        for k in range(len(ties)):
            pull, weight = 0.0, 1e-300
            for j in range(len(ties)):
                pull, weight = pull + ties[k, j] * keys[0, j], weight + ties[k, j]
            keys[1, k] = keys[0, k] - pull / weight
        for k in range(len(ties)):
            keys[0, k] = keys[1, k]


@kernel
def _draw(key: int, ties: Floats2, keys: Floats2, columns: Floats2) -> None:
    """Give each class a random key, and +1 to the upper half. Redraw a column that repeats one."""
    classes, done, attempt = keys.shape[1], 0, 0
    while done < len(columns):
        for k in range(classes):
            keys[0, k] = uniform(key, attempt * classes + k) - 0.5
        if attempt < len(columns):
            _push_apart(keys, ties)
        for k in range(classes):
            rank = 0
            for j in range(classes):
                rank += (keys[0, j] < keys[0, k]) | ((keys[0, j] == keys[0, k]) & (j < k))
            columns[done, k] = 1 if rank >= classes // 2 else -1
        fresh = True
        for other in range(done):
            agree = 0
            for k in range(classes):
                agree += columns[done, k] == columns[other, k]
            fresh &= 0 < agree < classes
        done, attempt = done + fresh, attempt + 1


def balanced_columns(
    classes: int, count: int, key: int, confusion: np.ndarray | None = None
) -> np.ndarray:
    """(count, padded classes) of ±1, nearly balanced, and no two the same up to sign.

    `confusion[y, k]` is the probability that the rows of class y give to class k.
    """
    ties = _NO_TIES
    if confusion is not None:
        ties = np.add(confusion, confusion.T, order="C", dtype=np.float32)
        np.fill_diagonal(ties, 0)
    columns = padded(np.zeros((count, classes), np.float32))
    _draw(key, ties, np.empty((2, classes), np.float32), columns)
    return columns


def damping(columns: np.ndarray) -> np.ndarray:
    """The share of its step that each ±1 column may take: correlated ones would overshoot."""
    centred = columns - columns.mean(axis=1, keepdims=True)
    products = np.square(np.einsum("ik,jk->ij", centred, centred))
    lengths = np.sqrt(products.diagonal())
    return lengths / (products / lengths).sum(axis=1)
