"""Best-first growth of one tree."""

from functools import partial
from typing import NamedTuple

import numpy as np

from raydib.logitboost.compiled import inner, kernel
from raydib.logitboost.histograms import choose_features, fill, pack, subtract
from raydib.logitboost.simd import load, splat, store
from raydib.logitboost.splits import find_split
from raydib.logitboost.team import MIN_SHARE, Team
from raydib.logitboost.workspace import GROUP, Workspace

_GROUP_CYCLES = 12  # to count one row in one group of features


class Penalties(NamedTuple):
    l2: float  # as a share of the root's curvature
    min_leaf: float  # likewise
    floor: float  # added to `l2`, in the units of the gradients


@kernel
def _plant(w: Workspace, rows: int, columns: float, key: int, penalties: Penalties) -> None:
    """Start from one leaf that holds every drawn row."""
    state, root, sums = w.state[0], w.leaves[0], splat(np.int32(0))
    for j in range(rows):
        w.order[j] = j
        sums = sums + load(w.gradients, j)
    store(root.sums, 0, sums)
    root.begin, root.end, root.slot = 0, rows, 1
    state.rows, state.entries = rows, choose_features(w, columns, key)
    state.leaves, state.moves, state.slots, state.small, state.large = 1, 0, 2, 0, -1
    state.l2 = min(penalties.l2 * root.sums[3] + penalties.floor, 1e12)
    state.min_leaf = penalties.min_leaf * root.sums[3]


@inner
def _mark_word(w: Workspace, word: int, present: bool) -> None:
    binned = w.table.binned
    for at in range(binned.word_starts[word], binned.word_starts[word + 1]):
        w.word_column[binned.word_rows[at]] = binned.word_bins[at] * present


@inner
def _partition(w: Workspace, index: int) -> int:
    """Put the rows that a leaf's split moves last, keeping their order; return where they start."""
    leaf, moving = w.leaves[index], w.ranked
    for b in range(256):
        moving[b] = 0
    for move in range(leaf.moves):
        span = moving[leaf.low[move] : leaf.high[move] + 1]
        for b in range(len(span)):
            span[b] = 1
    word = leaf.feature - len(w.table.binned.dense)
    packed = w.packed[leaf.position // GROUP * w.state[0].rows :]
    shift = leaf.position % GROUP * 8
    if word >= 0:
        _mark_word(w, word, word >= 0)
    order, rows, spare, column = w.order[leaf.begin : leaf.end], w.rows, w.spare, w.word_column
    stayed = moved = np.uint64(0)
    for j in range(len(order)):
        position = order[j]
        found = np.int64(packed[position]) >> shift & 255 if word < 0 else column[rows[position]]
        goes = np.uint64(moving[found])
        order[stayed] = spare[moved] = position
        stayed, moved = stayed + np.uint64(1) - goes, moved + goes
    tail = order[np.int64(stayed) :]
    for j in range(len(tail)):
        tail[j] = spare[j]
    if word >= 0:
        _mark_word(w, word, word < 0)
    return leaf.end - len(tail)


@inner
def _split(w: Workspace, index: int) -> None:
    state, leaf, new = w.state[0], w.leaves[index], w.leaves[w.state[0].leaves]
    for k in range(leaf.moves):
        move = w.moves[state.moves]
        move[0], move[1], move[2] = index, state.leaves, leaf.feature
        move[3], move[4] = leaf.low[k], leaf.high[k]
        w.gains[state.moves] = leaf.gain / leaf.moves
        state.moves += 1
    store(new.sums, 0, load(leaf.moved, 0))
    store(leaf.sums, 0, load(leaf.sums, 0) - load(leaf.moved, 0))
    state.leaves += 1
    if state.leaves == len(w.leaves):
        return
    new.begin, new.end = _partition(w, index), leaf.end
    leaf.end = new.begin
    state.small, state.large = index, state.leaves - 1
    if new.end - new.begin < leaf.end - leaf.begin:
        state.small, state.large = state.large, state.small
    w.leaves[state.large].slot = leaf.slot
    w.leaves[state.small].slot = state.slots if state.slots < len(w.histograms) else 0
    state.slots += 1


@kernel
def _grow(w: Workspace, most_rows: int) -> int:
    """Split until the tree is done (-1), or a leaf has too many rows to count alone (that leaf).

    Only the smaller child of a split is counted; the larger is its parent less the smaller. The
    caller counts a leaf that is handed back, and calls again.
    """
    state, groups = w.state[0], len(w.bases) // GROUP + 1
    while True:
        find_split(w, state.small)
        if state.large >= 0:
            small, large = w.leaves[state.small].slot, w.leaves[state.large].slot
            if large:
                subtract(w.histograms[large], w.histograms[small], state.entries)
            else:
                fill(w, state.large, 0, groups)
            find_split(w, state.large)
        best, gain = 0, 0.0
        for index in range(state.leaves):
            if w.leaves[index].gain > gain:
                best, gain = index, w.leaves[index].gain
        if gain == 0:
            return -1
        _split(w, best)
        if state.leaves == len(w.leaves):
            return -1
        if w.leaves[state.small].end - w.leaves[state.small].begin > most_rows:
            return state.small
        fill(w, state.small, 0, groups)


def grow(
    w: Workspace, team: Team, rows: int, columns: float, key: int, penalties: Penalties
) -> tuple[int, int]:
    """Grow a tree on the workspace's gradients; return its numbers of moves and of leaves."""
    _plant(w, rows, columns, key, penalties)
    dense = len(w.bases) // GROUP
    groups = dense + (len(w.table.word_bases) > 1)
    most_rows = rows if team.size == 1 else 2 * MIN_SHARE // (_GROUP_CYCLES * max(groups, 1))
    team.share(partial(pack, w), dense, _GROUP_CYCLES * rows)
    leaf, count = 0, rows
    while True:
        team.share(partial(fill, w, leaf), groups, _GROUP_CYCLES * count)
        leaf = _grow(w, most_rows)
        if leaf < 0:
            return w.state["moves"].item(), w.state["leaves"].item()
        count = int(w.leaves["end"][leaf] - w.leaves["begin"][leaf])
