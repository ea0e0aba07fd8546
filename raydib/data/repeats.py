"""Finds rows that are copies of each other, which would flatter a score if a split parted them."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

# Gives one column's values for some rows, in any form in which equal cells are equal.
Reader = Callable[[np.ndarray], np.ndarray]
_COMMON = 0.02  # a row that makes up more of the data (and 20 rows) is a usual case, not a copy
_CHANCE = 0.05  # of a row meeting its twin by luck; above this, repeats are natural


def copies(size: int, readers: Sequence[Reader], by_chance: bool) -> np.ndarray | None:
    """For each row, the first row that equals it; None if none has a copy.

    Each column is read only for the rows that still look alike, so most tables need few.
    `by_chance` says that different cases might well give equal rows, as with a few yes-no columns.
    """
    rows, alike = np.arange(size), np.zeros(size, np.int64)
    for read in readers:
        codes, levels = pd.factorize(read(rows), use_na_sentinel=False)
        alike = pd.factorize(alike * len(levels) + codes)[0]
        repeated = np.bincount(alike)[alike] > 1
        rows, alike = rows[repeated], alike[repeated]
        if not len(rows):
            return None
    if not readers or (by_chance and _chance_of_twin(size, readers) > _CHANCE):
        return None
    copied = np.bincount(alike)[alike] <= max(20, _COMMON * size)
    rows, alike = rows[copied], alike[copied]
    _, first, group = np.unique(alike, return_index=True, return_inverse=True)
    ties = np.arange(size)
    ties[rows] = rows[first][group]
    return ties if len(rows) else None


def _chance_of_twin(size: int, readers: Sequence[Reader]) -> float:
    """How many equals a row would have if its columns were drawn independently."""
    sample = np.arange(0, size, size // 20_000 + 1)
    expected = float(size)
    for read in readers:
        counts = np.bincount(pd.factorize(read(sample), use_na_sentinel=False)[0])
        expected *= (counts * (counts - 1)).sum() / (len(sample) * (len(sample) - 1))
        if expected < _CHANCE:
            break
    return expected
