"""The best split of a leaf, from its histogram: the most (Σ gradient)² / Σ curvature."""

from typing import Any

import numpy as np

from raydib.logitboost.compiled import Ints, inner
from raydib.logitboost.simd import load, store
from raydib.logitboost.workspace import MAX_MOVES, Workspace

_Sums = tuple[Any, Any, Any, Any]  # three gradients and the curvature
# A category is ranked as if it had this many times `min_leaf` more rows, of no gradient.
_SMOOTHING = 4.0


@inner
def _worth(moved: _Sums, whole: _Sums, l2: np.float32, least: np.int32) -> np.float32:
    """The criterion summed over both sides; 0 if a side has too little curvature."""
    a, b, c = np.float32(moved[0]), np.float32(moved[1]), np.float32(moved[2])
    x, y = np.float32(np.int32(whole[0] - moved[0])), np.float32(np.int32(whole[1] - moved[1]))
    z, rest = np.float32(np.int32(whole[2] - moved[2])), np.int32(whole[3] - moved[3])
    one, other = np.float32(moved[3]) + l2, np.float32(rest) + l2
    worth = ((a * a + b * b + c * c) * other + (x * x + y * y + z * z) * one) / (one * other)
    return worth if (moved[3] >= least) & (rest >= least) else np.float32(0)


@inner
def _best_entry(
    histogram: Ints, allowed: Ints, whole: _Sums, l2: np.float32, least: np.int32
) -> tuple[np.int64, np.float32]:
    # The bits of a positive float order as it does. With the entry in the low half, the search
    # is a plain integer maximum, which vectorises.
    best = np.int64(0)
    for e in range(len(allowed)):
        moved = (histogram[4 * e], histogram[4 * e + 1], histogram[4 * e + 2], histogram[4 * e + 3])
        bits = np.float32(_worth(moved, whole, l2, least)).view(np.int32) & allowed[e]
        best = max(best, np.int64(bits) << 32 | e)
    return best & 0xFFFFFFFF, np.int32(best >> 32).view(np.float32)


@inner
def _last_at_most(bases: Ints, entry: int) -> int:
    low, high = 0, len(bases)
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if bases[middle] <= entry else (low, middle)
    return low


@inner
def _take_entry(w: Workspace, leaf: Any, histogram: Ints, entry: int) -> None:
    table = w.table
    if entry <= table.word_bases[-1]:
        word = _last_at_most(table.word_bases, entry - 1)
        leaf.feature, base = len(table.binned.dense) + word, table.word_bases[word]
    else:
        position = _last_at_most(w.bases, entry)
        leaf.feature, leaf.position, base = w.shuffled[position], position, w.bases[position]
    store(leaf.moved, 0, load(histogram, entry))
    leaf.moves, size = 1, table.size[leaf.feature]
    if table.categorical[leaf.feature]:
        leaf.low[0] = leaf.high[0] = entry - base
        return
    # Bins that are empty in this leaf tie. Cutting in their middle leaves the widest margin.
    start, lowest = base + (size if entry - base > size else 0), entry
    while lowest > start + 1 and histogram[4 * lowest - 1] == histogram[4 * entry + 3]:
        lowest -= 1
    cut = (lowest + entry) // 2 - start
    low, high = (1, cut) if start > base else (1 if lowest == base + 1 else cut, 255)
    gapless = entry > table.word_bases[-1] and histogram[4 * base + 7] == leaf.sums[3]
    if gapless and 2 * leaf.moved[3] > leaf.sums[3]:
        # Gaps never move, so moving the lighter side leaves unforeseen ones with the heavier.
        low, high = (high + 1, 255) if start > base else (1, low - 1)
        store(leaf.moved, 0, load(leaf.sums, 0) - load(leaf.moved, 0))
    leaf.low[0], leaf.high[0] = low, high


@inner
def _try_subsets(
    w: Workspace, leaf: Any, histogram: Ints, position: int, l2: np.float32, least: np.int32
) -> None:
    """Rank categories by their Newton step on the first column, and try moving either end."""
    base, ranked, ratios, count = w.bases[position], w.ranked, w.ratios, 0
    for category in range(1, w.table.size[w.shuffled[position]] + 1):
        at = 4 * (base + category)
        if histogram[at + 3] >= least:
            ratio, i = histogram[at] / (histogram[at + 3] + l2 + _SMOOTHING * least), count
            while i and ratios[i - 1] > ratio:
                ranked[i], ratios[i], i = ranked[i - 1], ratios[i - 1], i - 1
            ranked[i], ratios[i], count = category, ratio, count + 1
    whole = (leaf.sums[0], leaf.sums[1], leaf.sums[2], leaf.sums[3])
    for side in range(2):
        first, step = (count - 1, -1) if side else (0, 1)
        g0 = g1 = g2 = h = np.int32(0)
        for taken in range(min(count, MAX_MOVES)):
            at = 4 * (base + ranked[first + step * taken])
            g0, g1 = np.int32(g0 + histogram[at]), np.int32(g1 + histogram[at + 1])
            g2, h = np.int32(g2 + histogram[at + 2]), np.int32(h + histogram[at + 3])
            worth = _worth((g0, g1, g2, h), whole, l2, least)
            if worth > leaf.gain:
                leaf.gain, leaf.moves = worth, taken + 1
                leaf.feature, leaf.position = w.shuffled[position], position
                leaf.moved[0], leaf.moved[1], leaf.moved[2], leaf.moved[3] = g0, g1, g2, h
                for move in range(taken + 1):
                    leaf.low[move] = leaf.high[move] = ranked[first + step * move]


@inner
def find_split(w: Workspace, index: int) -> None:
    """Note the leaf's best split, and its gain over not splitting; 0 if there is none."""
    state, leaf = w.state[0], w.leaves[index]
    histogram, whole = (
        w.histograms[leaf.slot],
        (leaf.sums[0], leaf.sums[1], leaf.sums[2], leaf.sums[3]),
    )
    l2, least = np.float32(state.l2), np.int32(min(max(state.min_leaf, 1.0), 2.0**30))
    entry, leaf.gain = _best_entry(histogram, w.allowed[: state.entries], whole, l2, least)
    if leaf.gain > 0:
        _take_entry(w, leaf, histogram, entry)
    for position in range(w.chosen):
        feature = w.shuffled[position]
        if w.table.categorical[feature] and w.table.size[feature] > 2:
            _try_subsets(w, leaf, histogram, position, l2, least)
    g0, g1, g2 = np.float64(whole[0]), np.float64(whole[1]), np.float64(whole[2])
    unsplit = (g0 * g0 + g1 * g1 + g2 * g2) / (whole[3] + state.l2)
    # Anything within float32's rounding of the unsplit leaf is no gain.
    leaf.gain = leaf.gain - unsplit if leaf.gain > unsplit * (1 + 1e-5) else 0.0
