"""Scores of predicted probabilities, and the table columns that a search can optimise."""

import numpy as np

# The sign that turns each metric into something to minimise.
METRICS = {"accuracy": -1.0, "balanced_accuracy": -1.0, "log_loss": 1.0}
COSTS = ("train_seconds", "train_flops", "predict_seconds")
PROBABILITY_FLOOR = 1e-15


def row_worth(metric: str, labels: np.ndarray) -> np.ndarray:
    """What each row counts for in a metric: 1 on average."""
    if metric != "balanced_accuracy":
        return np.ones(len(labels))
    counts = np.bincount(labels)
    return len(labels) / (counts[labels] * np.count_nonzero(counts))


def row_scores(metric: str, probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """One value a row whose mean is the metric, so that any metric allows a paired test."""
    if metric == "log_loss":
        truth = probabilities[np.arange(len(labels)), labels].astype(np.float64)
        return -np.log(np.maximum(truth, PROBABILITY_FLOOR))
    return (probabilities.argmax(axis=1) == labels) * row_worth(metric, labels)


def score(probabilities: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    return {name: float(row_scores(name, probabilities, labels).mean()) for name in METRICS}
