"""The learning rate of every step, and how far rounds of different lengths agree on it."""

import numpy as np

from raydib.method import Json


def shared_epochs(spec: Json) -> int:
    """The epochs whose learning rates would be the same in a longer round."""
    if spec["schedule"] == "one-cycle":
        return 0
    return spec["epochs"] if spec["schedule"] == "constant" else spec["epochs"] // 2


def rates(spec: Json, epoch: int, steps: int) -> np.ndarray:
    """For each of an epoch's `steps`."""
    if spec["schedule"] == "constant":
        return np.full(steps, spec["learning_rate"])
    done = epoch + (np.arange(steps) + 0.5) / steps  # in epochs
    rise = np.minimum(1, done / 0.5)
    if spec["schedule"] == "one-cycle":
        rise = np.minimum(1, done / (0.15 * spec["epochs"]))
        return spec["learning_rate"] * np.minimum(rise, (1 - done / spec["epochs"]) / 0.85)
    fall = np.minimum(1, (spec["epochs"] - done) / (spec["epochs"] - shared_epochs(spec)))
    return spec["learning_rate"] * rise * fall
