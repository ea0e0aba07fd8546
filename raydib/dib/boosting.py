"""AdaBoost.M2, in the terms of Algorithm 1 of Mosca and Magoulas (2016).

D(i, y) weighs row i with the wrong label y. It is held as `log_d`, which is -inf at y = y_i.
h(x_i, y) is a member's probability of y for row i.
"""

import numpy as np

EPSILON_FLOOR = 1e-6


def first_distribution(labels: np.ndarray, classes: int, weights: np.ndarray | None) -> np.ndarray:
    log_d = np.zeros((len(labels), classes))
    if weights is not None:
        with np.errstate(divide="ignore"):
            log_d += np.log(weights, dtype=np.float64)[:, None]
    log_d[np.arange(len(labels)), labels] = -np.inf
    return _normalised(log_d)


def m2(log_d: np.ndarray, h: np.ndarray, labels: np.ndarray) -> tuple[float, float, np.ndarray]:
    """ε, the vote α = log(1/β), and the logarithm of the factor by which D is multiplied."""
    margin = h[np.arange(len(labels)), labels][:, None].astype(np.float64) - h
    epsilon = max(0.5 * float(np.sum(np.exp(log_d) * (1 - margin))), EPSILON_FLOOR)
    alpha = float(np.log((1 - epsilon) / epsilon)) if epsilon < 0.5 else 0.0
    return epsilon, alpha, -alpha * 0.5 * (1 + margin)


def reweighted(log_d: np.ndarray, log_factor: np.ndarray, shrinkage: float) -> np.ndarray:
    return _normalised(log_d + shrinkage * log_factor)


def _normalised(log_d: np.ndarray) -> np.ndarray:
    log_d = log_d - log_d.max()
    return log_d - np.log(np.exp(log_d).sum())


def row_weights(log_d: np.ndarray) -> np.ndarray:
    """The probability of drawing each row: Σ_y D(i, y)."""
    return np.exp(log_d) @ np.ones(log_d.shape[1])


def bootstrap(weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """As many rows as there are, drawn by weight with replacement."""
    return _rows_at(np.sort(random.random(len(weights))), weights)


def spread(weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The same, but each row comes as often as expected to within one: once, if all weigh alike."""
    offset = random.uniform(0.01, 0.99)  # clear of the ends, where rounding would decide
    return _rows_at((np.arange(len(weights)) + offset) / len(weights), weights)


def _rows_at(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    totals = np.cumsum(weights)
    return np.searchsorted(totals / totals[-1], points, side="right")


def shares(votes: list[float]) -> list[float]:
    """Each member's part in the ensemble's probability. If none has a vote, they count equally."""
    total = sum(votes)
    return [vote / total if total else 1 / len(votes) for vote in votes]
