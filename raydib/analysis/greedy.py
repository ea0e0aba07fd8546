"""Ensemble selection (Caruana et al., 2004) under a budget, on arrays alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from raydib.metrics import METRICS, row_scores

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


def greedy(
    options: Sequence[Option], labels: np.ndarray, metric: str, budget: float, steps: int
) -> np.ndarray:
    """Each option's share in the best ensemble met while adding one at a time, with replacement."""
    counts = np.zeros(len(options))
    total = np.zeros_like(options[0].probabilities)
    paid: dict[str, float] = {}
    best, shares = (np.inf, np.inf), counts
    for size in range(1, steps + 1):
        reached, pick = min(
            (loss(metric, (total + option.probabilities) / size, labels), place)
            for place, option in enumerate(options)
            # A stage that is already paid for is free.
            if sum({**paid, **option.stages}.values()) <= budget
        )
        counts[pick] += 1
        total += options[pick].probabilities
        paid |= options[pick].stages
        if reached < best:
            best, shares = reached, counts / size
    return shares


def blend(probabilities: Sequence[np.ndarray], shares: np.ndarray) -> np.ndarray:
    held = [float(share) * q for q, share in zip(probabilities, shares, strict=True) if share]
    return sum(held[1:], held[0])
