"""Intervals and tests on one score a validation row. No SciPy: `raydib front` must start fast."""

import math
from statistics import NormalDist

import numpy as np

LEVEL = 0.05
_Z = NormalDist().inv_cdf(1 - LEVEL / 2)


def wilson(share: float, rows: float) -> tuple[float, float]:
    centre = (share + _Z**2 / (2 * rows)) / (1 + _Z**2 / rows)
    spread = _Z * math.sqrt(max(share * (1 - share), 0) / rows + (_Z / (2 * rows)) ** 2)
    spread /= 1 + _Z**2 / rows
    return max(centre - spread, 0.0), min(centre + spread, 1.0)


def interval(metric: str, scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """A 95% interval for the mean of the rows' scores."""
    mean = float(scores.mean())
    if metric == "log_loss":
        spread = _Z * _standard_error(scores)
        return max(mean - spread, 0.0), mean + spread
    if metric == "accuracy":
        return wilson(mean, len(scores))
    # A mean of recalls is as uncertain as an accuracy on this many rows, when recalls are alike.
    counts = np.bincount(labels)
    counts = counts[counts > 0]
    return wilson(mean, len(counts) ** 2 / float((1 / counts).sum()))


def widest_gap(first: np.ndarray, second: np.ndarray) -> float:
    """The far end of a 95% interval for the difference of two candidates' scores."""
    return abs(float((first - second).mean())) + _Z * _standard_error(first - second)


def paired_p(first: np.ndarray, second: np.ndarray) -> float:
    """The two-sided p-value for equal means of two candidates' scores on the same rows."""
    differences = first - second
    moved = differences[differences != 0]
    if len(moved) == 0:
        return 1.0
    if np.ptp(np.abs(moved)) == 0:  # hits and misses, for which McNemar's test is exact
        return _sign_test(int((moved > 0).sum()), len(moved))
    # The variance under random signs. Unlike the sample's, it stays honest when few rows differ.
    return math.erfc(abs(moved.sum()) / math.sqrt(2 * float(moved @ moved)))


def _sign_test(wins: int, games: int) -> float:
    k = np.arange(1, min(wins, games - wins) + 1)
    log_ways = np.r_[0.0, np.cumsum(np.log((games - k + 1) / k))]
    return min(1.0, 2 * float(np.exp(log_ways - games * math.log(2)).sum()))


def _standard_error(scores: np.ndarray) -> float:
    return float(scores.std() / math.sqrt(max(len(scores) - 1, 1)))


def optimism(losses: np.ndarray, resamples: int = 300) -> float:
    """How much better the least of several mean losses looks than it is.

    `losses` is (candidates, rows). Each resample of the rows picks its own winner, which is then
    scored on the rows that the resample missed.
    """
    random = np.random.default_rng(0)
    rows = losses.shape[1]
    regrets = []
    means = losses.mean(axis=1)
    for _ in range(resamples):
        drawn = np.bincount(random.integers(rows, size=rows), minlength=rows).astype(losses.dtype)
        if (missed := (drawn == 0).astype(losses.dtype)).any():
            unseen = losses @ missed / missed.sum()
            # Measured from the field's mean, which cancels the luck of the missed rows.
            regrets.append(unseen[np.argmin(losses @ drawn)] - unseen.mean() + means.mean())
    return max(float(np.mean(regrets) - means.min()), 0.0) if regrets else 0.0
