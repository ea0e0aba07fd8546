"""Stored trees may be anyone's, and kernels check no bounds: every index is checked here first."""

import numpy as np

from raydib.method import Arrays


def _require(sound: object, part: str) -> None:
    if not sound:
        raise ValueError(f"the stored trees are damaged: {part}")


def _array(arrays: Arrays, name: str, dtype: type, axes: int) -> np.ndarray:
    _require(name in arrays and arrays[name].dtype == dtype and arrays[name].ndim == axes, name)
    return arrays[name]


def _lengths(arrays: Arrays, name: str, parts: int, items: int) -> np.ndarray:
    """Of the `parts` runs into which these offsets cut `items` things."""
    starts = _array(arrays, name, np.int64, 1)
    _require(len(starts) == parts + 1 and starts[0] == 0 and starts[-1] == items, name)
    _require((starts[:-1] <= starts[1:]).all(), name)
    return np.diff(starts)


def check_start(arrays: Arrays) -> None:
    """What a chain's first stage holds beside its trees."""
    column, first, size = (
        _array(arrays, f"bins_{name}", np.int32, 1) for name in ("column", "first_category", "size")
    )
    _require(len(column) <= len(first) == len(size) and (column >= 0).all(), "bins")
    _lengths(arrays, "bins_starts", len(size), len(_array(arrays, "bins_edges", np.float32, 1)))
    shares = _array(arrays, "shares", np.float32, 1)
    _require(len(shares) >= 2 and np.isfinite(shares).all(), "shares")


def check_trees(arrays: Arrays, features: int, classes: int, trees_per_round: int) -> None:
    moves, gains = _array(arrays, "moves", np.int32, 2), _array(arrays, "gains", np.float32, 1)
    values, columns = (_array(arrays, name, np.float32, 2) for name in ("values", "columns"))
    _require(moves.shape == (len(gains), 5), "moves")
    _require(values.shape[1] in (1, classes) and np.isfinite(values).all(), "values")
    _require(columns.shape[1] == classes and np.isfinite(columns).all(), "columns")
    _require(len(columns) and len(columns) % trees_per_round == 0, "not whole rounds")
    leaves = _lengths(arrays, "leaf_starts", len(columns), len(values))
    _require(leaves.min() >= 1, "a tree has no leaf")
    leaves = np.repeat(leaves, _lengths(arrays, "move_starts", len(columns), len(moves)))
    _require((moves >= 0).all() and (moves[:, 2] < features).all(), "a move's feature or bins")
    _require((moves[:, :2] < leaves[:, None]).all(), "a move's leaves")
