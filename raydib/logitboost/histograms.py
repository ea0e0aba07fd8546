"""Sums of gradients by bin. They are integers, so subtraction is exact and order is no matter."""

import numpy as np

from raydib.logitboost.compiled import Ints, inner, kernel, uniform
from raydib.logitboost.simd import AHEAD, load, prefetch, splat, store
from raydib.logitboost.workspace import GROUP, Workspace

_ZERO = np.int32(0)


@inner
def choose_features(w: Workspace, share: float, key: int) -> int:
    """Draw this tree's features and lay out its histograms; return the number of entries."""
    table, entries = w.table, w.table.word_bases[-1] + 1
    for i in range(len(w.shuffled)):
        w.shuffled[i] = table.varied[i]
    for i in range(len(w.bases)):
        w.bases[i] = entries
        entries += 1
        if i < w.chosen:  # a random order also settles ties between features fairly
            other = i + int(uniform(key, i) * (len(w.shuffled) - i))
            feature = w.shuffled[other]
            w.shuffled[i], w.shuffled[other] = feature, w.shuffled[i]
            entries += table.size[feature] * (1 + table.two_sided[feature])
    for word in range(len(table.word_bases) - 1 if share < 1 else 0):
        allowed = -1 if uniform(key, len(w.bases) + word) < share else 0
        for entry in range(table.word_bases[word], table.word_bases[word + 1]):
            w.allowed[entry + 1] = allowed
    return entries


@kernel
def pack(w: Workspace, first: int, last: int) -> None:
    """Copy the drawn rows of these groups of features, so that later passes read little memory."""
    rows, dense = w.rows[: w.state[0].rows], w.table.binned.dense
    for group in range(first, last):
        packed, at, end = w.packed[group * len(rows) :], group * GROUP, w.chosen - 1
        mask = ~np.uint64(0) >> np.uint64(8 * max(at + GROUP - w.chosen, 0))
        c0, c1 = dense[w.shuffled[at]], dense[w.shuffled[min(at + 1, end)]]
        c2, c3 = dense[w.shuffled[min(at + 2, end)]], dense[w.shuffled[min(at + 3, end)]]
        c4, c5 = dense[w.shuffled[min(at + 4, end)]], dense[w.shuffled[min(at + 5, end)]]
        c6, c7 = dense[w.shuffled[min(at + 6, end)]], dense[w.shuffled[min(at + 7, end)]]
        for j in range(len(rows)):
            i = rows[j]
            low = c0[i] | c1[i] << 8 | c2[i] << 16 | c3[i] << 24
            high = c4[i] | c5[i] << 8 | c6[i] << 16 | c7[i] << 24
            packed[j] = np.uint64(low | high << 32) & mask


@inner
def _accumulate(histogram: Ints, base: int, size: int, two_sided: bool) -> None:
    """Turn a feature's sums by bin into the sums of the ranges that a split can move."""
    if two_sided:
        running = splat(_ZERO)
        for b in range(1, size + 1):
            running = running + load(histogram, base + b)
            store(histogram, base + size + b, running)
    running = splat(_ZERO)
    for b in range(size, 0, -1):
        running = running + load(histogram, base + b)
        store(histogram, base + b, running)


@inner
def _clear(histogram: Ints, first: int, last: int) -> None:
    for entry in range(first, last):
        store(histogram, entry, splat(_ZERO))


@inner
def _fill_words(w: Workspace, order: np.ndarray, histogram: Ints) -> None:
    table = w.table
    words, dense = len(table.word_bases) - 1, len(table.binned.dense)
    _clear(histogram, 0, table.word_bases[words] + 1)
    for j in range(len(order) if len(table.row_entries) else 0):
        row, gradient = w.rows[order[j]], load(w.gradients, order[j])
        entries = table.row_entries[table.row_starts[row] : table.row_starts[row + 1]]
        for k in range(len(entries)):
            store(histogram, entries[k], load(histogram, entries[k]) + gradient)
    for word in range(words if table.word_bases[words] >= words else 0):
        size, two_sided = table.size[dense + word], table.two_sided[dense + word]
        if size > 1:
            _accumulate(histogram, np.int64(table.word_bases[word]), np.int64(size), two_sided)


@kernel
def fill(w: Workspace, leaf: int, first: int, last: int) -> None:
    """Build these groups of a leaf's histogram. The group after the dense ones is the words."""
    state, table, groups = w.state[0], w.table, len(w.bases) // GROUP
    order = w.order[w.leaves[leaf].begin : w.leaves[leaf].end]
    histogram, gradients = w.histograms[w.leaves[leaf].slot], w.gradients
    if last > groups:
        _fill_words(w, order, histogram)
    for group in range(first, min(last, groups)):
        packed, b = w.packed[group * state.rows :], w.bases[group * GROUP :]
        bases = (b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7])
        _clear(histogram, np.int64(b[0]), b[GROUP] if group < groups - 1 else state.entries)
        for j in range(len(order)):
            soon = order[min(j + AHEAD, len(order) - 1)]
            prefetch(packed, soon)
            prefetch(gradients, 4 * soon)
            bins, gradient = np.int64(packed[order[j]]), load(gradients, order[j])
            for k in range(GROUP):
                entry = bases[k] + (bins >> 8 * k & 255)
                store(histogram, entry, load(histogram, entry) + gradient)
        for k in range(GROUP):
            store(histogram, b[k], splat(_ZERO))  # bin 0 never moves
        for k in range(min(GROUP, w.chosen - group * GROUP)):
            feature = w.shuffled[group * GROUP + k]
            if not table.categorical[feature]:
                size = np.int64(table.size[feature])
                _accumulate(histogram, np.int64(b[k]), size, table.two_sided[feature])


@inner
def subtract(whole: Ints, part: Ints, entries: int) -> None:
    for i in range(4 * entries):
        whole[i] -= part[i]
