"""Naive Bayes over clues, each of which points to some classes: a keyword, or a rule."""

from collections.abc import Collection
from typing import Any

import numpy as np

from raydib.priors.base import floored


def clue(favoured: Collection[int], classes: int, confidence: float) -> np.ndarray:
    """log π(y | clue): the favoured classes share `confidence`, and the others share the rest."""
    shares = np.full(classes, (1 - confidence) / (classes - len(favoured)), np.float32)
    shares[list(favoured)] = confidence / len(favoured)
    return np.log(shares)


def naive_bayes(present: Any, clues: np.ndarray) -> np.ndarray:
    """`present` is (rows, clues), dense or sparse. A row with no clue is uniform."""
    scores = present @ clues
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return floored(odds / odds.sum(axis=1, keepdims=True))
