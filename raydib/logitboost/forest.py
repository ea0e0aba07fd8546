"""Trees as lists of moves, and the scores that they add up to.

Every row starts in leaf 0. A move (source, target, feature, low, high) sends the rows of leaf
`source` whose bin lies in [low, high] to leaf `target`. A numeric split is one move, a split on
categories several. Making every move for a whole run of rows vectorises, and is several times
faster than walking down from the root row by row.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from raydib.logitboost.bins import Binned
from raydib.logitboost.compiled import Floats2, Indices, Ints2, Leaves, Offsets, inner, kernel
from raydib.logitboost.simd import LANES, load, padded, splat, store
from raydib.method import Arrays

_RUN = 2048  # rows whose leaves stay in the first-level cache


class Tree(NamedTuple):
    """In leaf l, the score of class y grows by `values[l, y]` or `values[l, 0] * column[y]`."""

    moves: np.ndarray  # (moves, 5) int32
    gains: np.ndarray  # (moves,) float32: the fall in loss that each promised
    values: np.ndarray  # (leaves, classes) or (leaves, 1) float32
    column: np.ndarray  # (classes,) float32; ones where leaves have a value for each class


def to_arrays(trees: Sequence[Tree]) -> Arrays:
    return {
        "moves": np.concatenate([tree.moves for tree in trees]),
        "gains": np.concatenate([tree.gains for tree in trees]),
        "values": np.concatenate([tree.values for tree in trees]),
        "columns": np.array([tree.column for tree in trees]),
        "move_starts": np.cumsum([0, *(len(tree.moves) for tree in trees)], dtype=np.int64),
        "leaf_starts": np.cumsum([0, *(len(tree.values) for tree in trees)], dtype=np.int64),
    }


def from_arrays(arrays: Arrays) -> list[Tree]:
    moves, gains = (
        np.split(arrays[name], arrays["move_starts"][1:-1]) for name in ("moves", "gains")
    )
    values = np.split(arrays["values"], arrays["leaf_starts"][1:-1])
    return [
        Tree(*map(np.array, parts))
        for parts in zip(moves, gains, values, arrays["columns"], strict=True)
    ]


class Forest(NamedTuple):
    """Trees as the kernel reads them."""

    moves: Ints2
    move_starts: Offsets
    values: Floats2
    leaf_starts: Offsets
    columns: Floats2

    @classmethod
    def of(cls, arrays: Arrays) -> "Forest":
        values = arrays["values"]
        return cls(
            np.array(arrays["moves"]),
            np.array(arrays["move_starts"]),
            padded(values) if values.shape[1] > 1 else np.array(values),
            np.array(arrays["leaf_starts"]),
            padded(arrays["columns"]),
        )


@inner
def _first_at_least(rows: Indices, low: int, high: int, row: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if rows[middle] < row else (low, middle)
    return low


@inner
def _route_run(binned: Binned, moves: Ints2, start: int, leaves: Leaves) -> None:
    for i in range(len(leaves)):
        leaves[i] = 0
    for move in range(len(moves)):
        source, shift = np.uint16(moves[move, 0]), np.uint16(moves[move, 1] - moves[move, 0])
        low, span = np.uint8(moves[move, 3]), np.uint8(moves[move, 4] - moves[move, 3])
        word = moves[move, 2] - len(binned.dense)
        if word < 0:
            bins = binned.dense[moves[move, 2]][start:]
            for i in range(len(leaves)):
                leaves[i] += shift * ((leaves[i] == source) & (np.uint8(bins[i] - low) <= span))
            continue
        end = binned.word_starts[word + 1]
        for at in range(
            _first_at_least(binned.word_rows, binned.word_starts[word], end, start), end
        ):
            i = binned.word_rows[at] - start
            if i >= len(leaves):
                break
            hit = np.uint8(binned.word_bins[at] - low) <= span
            leaves[i] += shift * ((leaves[i] == source) & hit)


@kernel
def route(binned: Binned, moves: Ints2, leaves: Leaves, start: int, stop: int) -> None:
    """Find the leaf of each of these rows."""
    for at in range(start, stop, _RUN):
        _route_run(binned, moves, at, leaves[at : min(at + _RUN, stop)])


@kernel
def add_scores(
    forest: Forest, first: int, last: int, binned: Binned, scores: Floats2, leaves: Leaves
) -> None:
    """Add trees `first` to `last - 1` to padded scores. `leaves` is room for a leaf a row."""
    blocks = scores.shape[1] // LANES
    for start in range(0, len(scores), _RUN):
        run, out = leaves[start : start + _RUN], scores[start:]
        for tree in range(first, last):
            moves = forest.moves[forest.move_starts[tree] : forest.move_starts[tree + 1]]
            _route_run(binned, moves, start, run)
            values, column = forest.values[forest.leaf_starts[tree] :], forest.columns[tree]
            for i in range(len(run)):
                for block in range(blocks):
                    if values.shape[1] == 1:
                        step = splat(values[run[i], 0]) * load(column, block)
                    else:
                        step = load(values, run[i] * blocks + block)
                    store(out, i * blocks + block, load(out, i * blocks + block) + step)
