"""Ensemble selection (Caruana et al., 2004) under a budget, on arrays alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from raydib.metrics import METRICS, PROBABILITY_FLOOR, row_scores, row_worth

Seconds = Mapping[str, float]  # of each stage in a chain, by its key


@dataclass(frozen=True)
class Option:
    probabilities: np.ndarray
    stages: Seconds


def loss(metric: str, probabilities: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """What selection minimises. Accuracy moves in steps, so log loss breaks its ties."""
    first, second = (
        METRICS[name] * float(row_scores(name, probabilities, labels).mean())
        for name in (metric, "log_loss")
    )
    return round(first, 9), round(second, 9)


def _laid_out(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(classes, rows), with each row's true class first.

    Sums keep this form, and its maxima are several times as quick as those along short rows.
    """
    by_class, rows = probabilities.T.copy(), np.arange(len(labels))
    by_class[0], by_class[labels, rows] = probabilities[rows, labels], probabilities[:, 0]
    return by_class


def greedy(
    options: Sequence[Option], labels: np.ndarray, metric: str, budget: float, steps: int
) -> np.ndarray:
    """Each option's share in the best ensemble met while adding one at a time, with replacement."""
    counts = np.zeros(len(options))
    tables = [_laid_out(option.probabilities, labels) for option in options]
    total = np.zeros_like(tables[0])
    worth = row_worth(metric, labels) / len(labels)

    def loss_with(table: np.ndarray, size: int) -> tuple[float, float]:
        summed = total + table
        log_loss = -np.log(np.maximum(summed[0] / size, PROBABILITY_FLOOR)).mean(dtype=float)
        if metric == "log_loss":
            return round(log_loss, 9), 0.0
        return round(-worth @ (summed[0] > summed[1:].max(axis=0)), 9), round(log_loss, 9)

    paid: dict[str, float] = {}
    best, shares = (np.inf, np.inf), counts
    for size in range(1, steps + 1):
        reached, pick = min(
            (loss_with(tables[place], size), place)
            for place, option in enumerate(options)
            # A stage that is already paid for is free.
            if sum({**paid, **option.stages}.values()) <= budget
        )
        counts[pick] += 1
        total += tables[pick]
        paid |= options[pick].stages
        if reached < best:
            best, shares = reached, counts / size
    return shares


def blend(probabilities: Sequence[np.ndarray], shares: np.ndarray) -> np.ndarray:
    held = [float(share) * q for q, share in zip(probabilities, shares, strict=True) if share]
    return sum(held[1:], held[0])
