"""Seeded splits that keep the classes' shares, and keep tied rows together."""

import numpy as np


def _units(
    labels: np.ndarray, ties: np.ndarray | None, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Each row's unit; then the units, shuffled within their strata, with size and stratum.

    A unit is a set of tied rows. Its stratum is its class, and units of mixed classes share one.
    """
    if ties is None:
        unit, sizes, strata = np.arange(len(labels)), np.ones(len(labels), np.int64), labels
    else:
        _, first, unit, sizes = np.unique(
            ties, return_index=True, return_inverse=True, return_counts=True
        )
        strata = labels[first]
        strata[unit[labels != strata[unit]]] = labels.max() + 1
    order = rng.permutation(len(sizes))
    order = order[np.argsort(strata[order].astype(np.int16), kind="stable")]
    return unit, order, sizes[order], strata[order]


def hold_out(
    labels: np.ndarray, count: int, ties: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """A mask of `count` rows, or as near as ties allow. Every stratum leaves a unit behind."""
    unit, order, sizes, strata = _units(labels, ties, rng)
    totals = np.bincount(strata, sizes)
    reached = np.cumsum(sizes) - (np.cumsum(totals) - totals)[strata]
    # Taking units by how far through their stratum they lie draws from all strata in proportion.
    through = (reached - sizes / 2) / totals[strata]
    spare = np.flatnonzero(reached < totals[strata])
    queue = spare[np.argsort(through[spare], kind="stable")]
    taken = np.searchsorted(np.cumsum(sizes[queue]) - sizes[queue] / 2, count)
    held = np.zeros(len(order), bool)
    held[order[queue[: max(taken, min(count, 1))]]] = True
    return held[unit]


def latest(times: np.ndarray, count: int) -> np.ndarray:
    """A mask of about the last `count` rows. No moment lies on both sides."""
    cut = np.partition(times, -count)[-count]
    return times >= cut if cut > times.min() else times > cut


def deal_folds(
    labels: np.ndarray, folds: int, ties: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Each row's fold. Units are dealt in turn, stratum by stratum and the largest first."""
    unit, order, sizes, strata = _units(labels, ties, rng)
    fold = np.empty(len(order), np.int64)
    fold[order[np.lexsort((-sizes, strata))]] = np.arange(len(order)) % folds
    return fold[unit]
