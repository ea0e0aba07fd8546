"""Where bins begin and end, found on the training rows."""

import numpy as np

from raydib.data.dataset import Features, Layout
from raydib.logitboost.bins import Bins, dense_values, word_columns
from raydib.logitboost.compiled import Floats, Ints, Offsets, inner, kernel

_CATEGORIES_PER_FEATURE = 255
# How the bins of a column are divided among three ways of spacing them.
_BY_RANK, _BY_TAIL, _BY_VALUE = 0.65, 0.2, 0.15


@inner
def _claims(values: Floats, i: int, run: int, limit: int) -> tuple[float, float, float]:
    """How much the gap below `values[i]`, which ends a run of equal values, asks for an edge.

    Quantiles alone would put a rare class in a long tail into one bin with ordinary rows. So edges
    also follow the logarithm of the rank from either end, and gaps that are wide for their
    distance from the median.
    """
    n, below, above = len(values), np.float64(values[i - 1]), np.float64(values[i])
    spread = np.float64(values[3 * n // 4]) - values[n // 4]
    gap = (above - below) / (abs((above + below) / 2 - values[n // 2]) + spread)
    return min(run, n / limit), min(run / min(i, n - i), 1.0), gap if gap < np.inf else 0.0


@inner
def _cut(values: Floats, limit: int, edges: Floats) -> int:
    """Write at most `limit - 1` edges for sorted values; return how many."""
    by_rank = by_tail = by_value = 1e-300
    gaps = previous = 0
    for i in range(1, len(values)):
        if values[i] > values[i - 1]:
            rank, tail, gap = _claims(values, i, i - previous, limit)
            by_rank, by_tail, by_value = by_rank + rank, by_tail + tail, by_value + gap
            gaps, previous = gaps + 1, i
    by_rank, by_tail, by_value = _BY_RANK / by_rank, _BY_TAIL / by_tail, _BY_VALUE / by_value
    claimed, unclaimed = 0.0, 1.0
    count = previous = 0
    for i in range(1, len(values)):
        if values[i] > values[i - 1] and count < limit - 1:
            rank, tail, gap = _claims(values, i, i - previous, limit)
            claimed += by_rank * rank + by_tail * tail + by_value * gap
            if gaps < limit - count or claimed * (limit - count) >= unclaimed:
                middle = np.float32(0.5 * values[i - 1] + 0.5 * values[i])
                edges[count] = middle if middle < values[i] else values[i - 1]
                count, claimed, unclaimed = count + 1, 0.0, unclaimed - claimed
            gaps, previous = gaps - 1, i
    return count


@kernel
def _cut_columns(values: Floats, starts: Offsets, limit: int, edges: Floats, sizes: Ints) -> int:
    count = 0
    for column in range(len(sizes)):
        start, stop = starts[column], starts[column + 1]
        while stop > start and np.isnan(values[stop - 1]):
            stop -= 1
        sizes[column] = 1 + _cut(values[start:stop], limit, edges[count:])
        count += sizes[column] - 1
    return count


def _edges(values: np.ndarray, starts: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Edges and bin counts for consecutive sorted columns."""
    sizes = np.empty(len(starts) - 1, np.int32)
    edges = np.empty(min(len(values), len(sizes) * limit), np.float32)
    return edges[: _cut_columns(values, starts.astype(np.int64), limit, edges, sizes)], sizes


def _sorted_sample(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(columns, rows), each sorted with its gaps last. Wide tables get fewer rows."""
    wanted = max(2_000_000 // max(len(columns), 1), 4000)
    if len(values) > wanted:
        values = values[np.sort(np.random.default_rng(0).choice(len(values), wanted, False))]
    sample = np.array(values.T[columns], np.float32, order="C")
    sample.sort(axis=1)
    return sample


def find_bins(features: Features, layout: Layout, limit: int) -> Bins:
    values = dense_values(features)
    categories = np.array(layout.categories or [0] * values.shape[1], int)
    numeric = np.flatnonzero(categories == 0)
    sample = _sorted_sample(values, numeric)
    edges, sizes = _edges(sample.reshape(-1), np.arange(len(numeric) + 1) * sample.shape[1], limit)
    # Rows of (column, first category, size).
    table = [np.column_stack([numeric, np.full(len(numeric), -1), sizes])]
    for column in np.flatnonzero(categories):
        firsts = np.arange(0, categories[column], _CATEGORIES_PER_FEATURE)
        sizes = np.minimum(categories[column] - firsts, _CATEGORIES_PER_FEATURE)
        table.append(np.column_stack([np.full(len(firsts), column), firsts, sizes]))
    dense = sum(map(len, table))
    if features.words is not None:
        words = word_columns(features)
        owners = np.repeat(np.arange(layout.words), np.diff(words.indptr))
        more, sizes = _edges(words.data[np.lexsort((words.data, owners))], words.indptr, limit)
        edges = np.concatenate([edges, more])
        table.append(np.column_stack([np.zeros(len(sizes), int), np.full(len(sizes), -1), sizes]))
    column, first, size = np.array(np.concatenate(table).T, np.int32, order="C")
    starts = np.concatenate([[0], np.cumsum(np.where(first < 0, size - 1, 0), dtype=np.int64)])
    return Bins(column[:dense], first, size, starts, edges)
