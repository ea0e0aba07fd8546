"""Scores of predicted probabilities, and the table columns that a search can optimise."""

import numpy as np

# The sign that turns each metric into something to minimise.
METRICS = {"accuracy": -1.0, "balanced_accuracy": -1.0, "log_loss": 1.0}
COSTS = ("train_seconds", "train_flops", "predict_seconds")
PROBABILITY_FLOOR = 1e-15


def row_scores(metric: str, probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """One value a row whose mean is the metric, so that any metric allows a paired test."""
    if metric == "log_loss":
        truth = probabilities[np.arange(len(labels)), labels].astype(np.float64)
        return -np.log(np.maximum(truth, PROBABILITY_FLOOR))
    hits = (probabilities.argmax(axis=1) == labels).astype(np.float64)
    if metric == "accuracy":
        return hits
    counts = np.bincount(labels)
    return hits * len(labels) / (counts[labels] * np.count_nonzero(counts))


def score(probabilities: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    return {name: float(row_scores(name, probabilities, labels).mean()) for name in METRICS}
