"""Values as bytes. Bin 0 holds a gap, an unknown category, or a sparse matrix's zero."""

from typing import Any, NamedTuple

import numpy as np

from raydib.data.dataset import Features
from raydib.errors import InputError
from raydib.logitboost.compiled import (
    Bytes,
    Bytes2,
    Floats,
    Floats2,
    Indices,
    Ints,
    Offsets,
    inner,
    kernel,
)
from raydib.logitboost.team import Team

_SLAB = 512  # rows that are transposed at a time, so that they stay in the cache


class Bins(NamedTuple):
    """One entry a feature: dense features first, then words."""

    column: Ints  # of each dense feature. A column of many categories makes several features
    first_category: Ints  # the code in bin 1; -1 for a numeric feature
    size: Ints  # bins beside bin 0
    starts: Offsets  # into `edges`
    edges: Floats  # a value's bin is 1 + the number of edges below it


class Binned(NamedTuple):
    dense: Bytes2  # (features, rows)
    # Words in compressed columns.
    word_starts: Offsets
    word_rows: Indices
    word_bins: Bytes


def dense_values(features: Features) -> np.ndarray:
    """Pixels or columns as (rows, width), without a copy."""
    values = features.columns if features.images is None else features.images
    if values is None:
        return np.empty((len(features), 0), np.float32)
    return values.reshape(len(values), np.prod(values.shape[1:], dtype=int))


def word_columns(features: Features) -> Any:
    """Words as compressed columns that hold neither zeros nor gaps."""
    assert features.words is not None
    words = features.words.tocsc().astype(np.float32, copy=False)
    words.sum_duplicates()
    words.data[np.isnan(words.data)] = 0
    words.eliminate_zeros()
    return words


@inner
def _edge(edges: Floats, at: int) -> np.float32:
    return edges[at] if at < len(edges) else np.float32(np.inf)


@inner
def _bin_values(bins: Bins, feature: int, values: Floats, out: Bytes) -> None:
    first, size = bins.first_category[feature], bins.size[feature]
    if first >= 0:
        for i in range(len(values)):
            out[i] = int(values[i] - first) + 1 if first <= values[i] < first + size else 0
        return
    for i in range(len(values)):
        out[i] = values[i] == values[i]
    # Comparing with every edge, four to a pass, vectorises and so beats a binary search.
    edges = bins.edges[bins.starts[feature] : bins.starts[feature + 1]]
    for at in range(0, len(edges), 4):
        a, b, c, d = edges[at], _edge(edges, at + 1), _edge(edges, at + 2), _edge(edges, at + 3)
        for i in range(len(values)):
            value = values[i]
            out[i] += (value > a) + (value > b) + (value > c) + (value > d)


@kernel
def _bin_slab(bins: Bins, columns: Floats2, dense: Bytes2, start: int) -> None:
    for feature in range(len(dense)):
        _bin_values(bins, feature, columns[bins.column[feature]], dense[feature][start:])


@kernel
def _bin_words(bins: Bins, values: Floats, starts: Offsets, out: Bytes) -> None:
    for word in range(len(starts) - 1):
        start, stop = starts[word], starts[word + 1]
        _bin_values(bins, len(bins.column) + word, values[start:stop], out[start:stop])


def apply_bins(bins: Bins, features: Features, team: Team) -> Binned:
    values = dense_values(features)
    vocabulary = 0 if features.words is None else features.words.shape[1]
    if bins.column.max(initial=-1) >= values.shape[1] or len(bins.column) + vocabulary != len(
        bins.size
    ):
        raise InputError(
            "these rows do not have the columns and words that the trees were grown on"
        )
    dense = np.empty((len(bins.column), len(values)), np.uint8)

    def bin_rows(start: int, stop: int) -> None:
        for at in range(start, stop, _SLAB):
            slab = values[at : min(at + _SLAB, stop)]
            _bin_slab(bins, np.array(slab.T, np.float32, order="C"), dense, at)

    team.share(bin_rows, len(values), 8 * len(dense))
    if features.words is None:
        return Binned(dense, np.zeros(1, np.int64), np.empty(0, np.uint32), np.empty(0, np.uint8))
    words = word_columns(features)
    starts, word_bins = words.indptr.astype(np.int64), np.empty(words.nnz, np.uint8)
    _bin_words(bins, words.data, starts, word_bins)
    return Binned(dense, starts, words.indices.astype(np.uint32), word_bins)
