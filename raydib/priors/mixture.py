"""The mixture (1 − w)·q + w·π of a model's probabilities q and a prior π, and the choice of w."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from raydib.metrics import METRICS, PROBABILITY_FLOOR, row_scores, row_worth

FOLDS = 5
STEPS = 1000  # a fitted weight is a multiple of 1 / STEPS
MARGIN = 1.5  # standard errors, beyond which a gain is not put down to chance


class FittedWeight(NamedTuple):
    weight: float
    held_out: np.ndarray  # (n, classes): each row mixed at a weight that was fitted without it


def mix(q: np.ndarray, prior: np.ndarray, w: float | np.ndarray) -> np.ndarray:
    """`w` is one weight, or a column with one for each row."""
    share = np.asarray(w, q.dtype)
    return (1 - share) * q + share * prior


def fit_weight(
    q: np.ndarray, prior: np.ndarray, labels: np.ndarray, metric: str = "accuracy"
) -> FittedWeight:
    """The likeliest weight if it improves the cross-fitted metric, else 0. Give held-out rows."""
    truth = np.arange(len(labels)), labels
    model = np.maximum(q[truth], PROBABILITY_FLOOR, dtype=np.float64)
    known = np.maximum(prior[truth], PROBABILITY_FLOOR, dtype=np.float64)
    worth = row_worth(metric, labels)
    terms = np.stack([model, known - model, worth * (known - model)])
    weight = _likeliest(*terms)
    if weight == 0:
        return FittedWeight(0.0, q)

    folds = np.empty(len(labels), np.intp)
    folds[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % FOLDS
    weights = np.array([_likeliest(*terms.compress(folds != k, axis=1)) for k in range(FOLDS)])
    held_out = mix(q, prior, weights[folds, None])
    gain = METRICS[metric] * (row_scores(metric, q, labels) - row_scores(metric, held_out, labels))
    # A wrong prior wins weight by softening an overconfident model, as a uniform one would, and
    # then moves the metric by chance.
    softened = mix(model, np.array(1 / q.shape[1]), weight)
    knowledge = np.log(mix(model, known, weight) / softened)
    if gain.mean() > 0 and (_clear(gain) or _clear(knowledge)):
        return FittedWeight(weight, held_out)
    return FittedWeight(0.0, q)


def _clear(gains: np.ndarray) -> bool:
    return bool(gains.mean() > MARGIN * gains.std() / np.sqrt(len(gains)))


def _likeliest(model: np.ndarray, change: np.ndarray, pull: np.ndarray) -> float:
    """The w that maximises Σ log(model + w·change). The sum is concave: bisect on its slope."""

    def falls_after(step: int) -> bool:
        return bool((pull / (model + (step + 0.5) / STEPS * change)).sum() <= 0)

    # It stops short of 1, so that the model still decides the rows on which the prior is silent.
    return bisect_left(range(STEPS - 1), True, key=falls_after) / STEPS
