"""The memory in which a tree grows, made once and used for tree after tree."""

from typing import Annotated, NamedTuple

import numpy as np
from numba import from_dtype

from raydib.logitboost.bins import Binned, Bins
from raydib.logitboost.compiled import Bytes, Flags, Floats, Indices, Ints, Ints2, Octets, Offsets
from raydib.logitboost.simd import aligned_zeros

GROUP = 8  # dense features whose bins are packed into one word, and counted in one pass
MAX_MOVES = 32  # categories that one split may move
_HISTOGRAM_BYTES = 64 << 20  # past this, leaves keep no histogram for their children to subtract

_LEAF = np.dtype(
    [
        ("begin", "i8"),  # its rows are order[begin:end]
        ("end", "i8"),
        ("slot", "i8"),  # of its histogram; 0 is scratch
        ("sums", "i4", 4),  # three gradients and the curvature
        # Its best split.
        ("gain", "f8"),
        ("feature", "i8"),
        ("position", "i8"),  # of a dense feature among the chosen
        ("moved", "i4", 4),
        ("moves", "i8"),
        ("low", "u1", MAX_MOVES),
        ("high", "u1", MAX_MOVES),
    ],
    align=True,
)
_COUNTS = ("rows", "entries", "leaves", "moves", "slots", "small", "large")
_STATE = np.dtype([*((name, "i8") for name in _COUNTS), ("l2", "f8"), ("min_leaf", "f8")])


class Table(NamedTuple):
    """The training rows, and how their features lie in a histogram.

    A histogram has an entry for each bin of each word, then of each chosen dense feature. Entry
    `base + b` stands for moving bins b and up (or category b). For a two-sided feature, entry
    `base + size + b` stands for moving bins 1 to b, which leaves bin 0 with the high values.
    """

    binned: Binned
    size: Ints
    categorical: Flags
    two_sided: Flags
    varied: Ints  # the dense features that can be split at all
    word_bases: Ints  # one more than there are words
    # Each row's words, as histogram entries.
    row_starts: Offsets
    row_entries: Indices


class Workspace(NamedTuple):
    table: Table
    rows: Indices  # drawn for this tree
    weights: Floats  # of the drawn rows
    gradients: Ints2  # (drawn rows, 4)
    order: Indices  # positions in `rows`, leaf by leaf
    spare: Indices
    word_column: Bytes  # zeros, but while a word is being split on
    shuffled: Ints  # dense features; the first `chosen` are this tree's
    chosen: int
    bases: Ints  # of the chosen features, padded to whole groups
    packed: Octets  # (groups, drawn rows)
    allowed: Ints  # for each entry, all bits set unless column sampling left its word out
    histograms: Ints2  # (slots, 4 * entries)
    ranked: Bytes  # room for sorting categories
    ratios: Floats
    leaves: Annotated[np.ndarray, from_dtype(_LEAF)[::1]]
    state: Annotated[np.ndarray, from_dtype(_STATE)[::1]]
    moves: Ints2
    gains: Floats


def make_table(bins: Bins, binned: Binned) -> Table:
    dense, rows = binned.dense.shape
    categorical = bins.first_category >= 0
    lowest, highest = binned.dense.min(axis=1), binned.dense.max(axis=1)
    has_zero_bin = np.concatenate([lowest == 0, np.ones(len(bins.size) - dense, bool)])
    two_sided = has_zero_bin & (bins.size > 1) & ~categorical
    word_bases = np.cumsum([0, *(bins.size * (1 + two_sided))[dense:].tolist()], dtype=np.int32) - 1
    entries = np.repeat(word_bases[:-1], np.diff(binned.word_starts)) + binned.word_bins
    row_starts = np.zeros(rows + 1 if len(entries) else 0, np.int64)
    if len(entries):
        np.cumsum(np.bincount(binned.word_rows, minlength=rows), out=row_starts[1:])
    row_entries = entries[np.argsort(binned.word_rows, kind="stable")].astype(np.uint32)
    varied = np.flatnonzero(highest > lowest).astype(np.int32)
    return Table(
        binned, bins.size, categorical, two_sided, varied, word_bases, row_starts, row_entries
    )


def make_workspace(table: Table, leaves: int, column_sample: float) -> Workspace:
    """Pages that no drawn row reaches are never touched, and so take no memory."""
    rows = table.binned.dense.shape[1]
    leaves = max(min(leaves, rows), 2)
    chosen = min(max(round(column_sample * len(table.varied)), 1), len(table.varied))
    groups = -(-chosen // GROUP)
    widths = np.sort((table.size * (1 + table.two_sided))[table.varied])[::-1]
    entries = int(table.word_bases[-1] + 1 + widths[:chosen].sum()) + GROUP * groups
    entries = (entries // 4 + 1) * 4
    slots = 1 + min(leaves, max(_HISTOGRAM_BYTES // (16 * entries), 2))
    moves = leaves * (MAX_MOVES if table.categorical.any() else 1)
    return Workspace(
        table=table,
        rows=np.empty(rows, np.uint32),
        weights=np.empty(rows, np.float32),
        gradients=np.empty((rows, 4), np.int32),
        order=np.empty(rows, np.uint32),
        spare=np.empty(rows, np.uint32),
        word_column=np.zeros(rows, np.uint8),
        shuffled=table.varied.copy(),
        chosen=chosen,
        bases=np.zeros(groups * GROUP, np.int32),
        packed=np.empty(groups * rows, np.uint64),
        allowed=np.full(entries, -1, np.int32),
        histograms=aligned_zeros((slots, 4 * entries), np.int32),
        ranked=np.zeros(256, np.uint8),
        ratios=np.zeros(256, np.float32),
        leaves=np.zeros(leaves, _LEAF),
        state=np.zeros(1, _STATE),
        moves=np.empty((moves, 5), np.int32),
        gains=np.empty(moves, np.float32),
    )
