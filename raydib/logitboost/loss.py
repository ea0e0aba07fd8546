"""The softmax loss on the training rows: probabilities, gradients and curvatures.

A row holds the odds of each class against its own, exp(f(x, k) - f(x, y)). A tree multiplies
them, so no row ever needs an exponential, and 1 - p(y) stays exact when p(y) is all but 1.
"""

from typing import NamedTuple

import numpy as np

from raydib.data.dataset import Split
from raydib.errors import InputError
from raydib.logitboost.compiled import (
    Doubles3,
    Floats,
    Floats2,
    Floats3,
    Indices,
    Ints2,
    Leaves,
    Leaves2,
    kernel,
    uniform,
)
from raydib.logitboost.simd import (
    AHEAD,
    LANES,
    aligned_zeros,
    clip,
    load,
    padded,
    prefetch,
    splat,
    store,
    total,
    widen,
)

_FLOOR, _CEILING = np.float32(1e-20), np.float32(1e20)  # of odds; no denormals, no overflow
_ZERO, _ONE = np.float32(0), np.float32(1)
_RUN = 256  # rows that take all of a round's trees while they are in the cache


class Loss(NamedTuple):
    labels: Leaves
    weights: Floats
    odds: Floats2  # (rows, padded classes); the row's own class and the padding sit at the floor
    right: Floats  # p(y)
    wrong: Floats  # 1 - p(y)
    one_hot: Floats2  # (classes, padded classes)
    prior: Floats2  # shaped like the odds; no rows unless the target leans on it
    pull: float  # w in the target (1 - w) one-hot + w prior


@kernel
def multiply_odds(loss: Loss, leaves: Leaves2, factors: Floats3, start: int, stop: int) -> None:
    """Apply a round: `factors` is exp(step) by tree, leaf and class, `leaves` by tree and row."""
    odds, blocks = loss.odds, loss.odds.shape[1] // LANES
    for run in range(start, stop, _RUN):
        for tree in range(len(leaves)):
            table, leaf = factors[tree], leaves[tree]
            for i in range(np.uint32(run), np.uint32(min(run + _RUN, stop))):
                own = splat(_ONE / table[leaf[i], loss.labels[i]])
                others, at, row = splat(_ZERO), np.int64(i) * blocks, leaf[i] * blocks
                for block in range(blocks):
                    product = load(odds, at + block) * (load(table, row + block) * own)
                    product = clip(product, splat(_FLOOR), splat(_CEILING))
                    store(odds, at + block, product)
                    others = others + product
                loss.wrong[i] = total(others)
        right, wrong = loss.right[run:stop], loss.wrong[run:stop]
        for j in range(min(_RUN, len(right))):
            right[j] = _ONE / (_ONE + wrong[j])
            wrong[j] *= right[j]


def row_weights(train: Split, classes: int, balanced: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's weight, and each class's share of the total."""
    weights = np.ones(len(train), np.float32)
    if train.weights is not None:
        weights[:] = train.weights
    totals = np.bincount(train.labels, weights, classes)
    if not totals.sum() > 0:
        raise InputError("every training row has weight 0; give some rows a weight above 0")
    if balanced:
        even = totals.sum() / np.count_nonzero(totals) * (totals > 0)
        weights *= (even / np.maximum(totals, 1e-300)).astype(np.float32)[train.labels]
        totals = even
    return weights, (totals / totals.sum()).astype(np.float32)


def start_loss(
    labels: np.ndarray,
    weights: np.ndarray,
    start: np.ndarray,
    prior: np.ndarray | None,
    pull: float,
) -> Loss:
    """The loss before any tree, given each row's probabilities."""
    rows, classes = start.shape
    one_hot, own = padded(np.eye(classes, dtype=np.float32)), (np.arange(rows), labels)
    odds, right = aligned_zeros((rows, one_hot.shape[1]), np.float32), start[own]
    np.divide(start, right[:, None], out=odds[:, :classes])
    odds[own] = 0
    target = padded(prior) if prior is not None and pull else one_hot[:0]
    loss = Loss(
        labels.astype(np.uint16), weights, odds, right, right.copy(), one_hot, target, float(pull)
    )
    multiply_odds(loss, np.zeros((1, rows), np.uint16), padded(np.ones((1, 1, classes))), 0, rows)
    return loss


@kernel
def draw_rows(
    sizes: Floats, weights: Floats, trim: float, most: float, key: int, rows: Indices, drawn: Floats
) -> tuple[int, float]:
    """Choose a tree's rows by the size of their gradients; return their number and summed size.

    Rows below the share `trim` of the weighted sum are left out. Of the rest, about `most` or fewer
    are kept, with a chance in proportion to weighted size; their weights in `drawn` make up for it.
    """
    lanes, whole = splat(0.0), len(sizes) // LANES
    for block in range(whole):
        lanes = lanes + widen(load(sizes, block)) * widen(load(weights, block))
    mass = total(lanes)
    for i in range(whole * LANES, len(sizes)):
        mass += np.float64(sizes[i]) * weights[i]
    least, sure = trim * mass, mass / most
    count = 0
    for i in range(len(sizes)):
        rows[count] = i
        count += (sizes[i] >= least) & (np.float64(sizes[i]) * weights[i] > sure * uniform(key, i))
    mass = 0.0
    for j in range(count):
        size = np.float64(sizes[rows[j]])
        drawn[j] = max(weights[rows[j]], sure / size)
        mass += drawn[j] * size
    return count, mass


@kernel
def fill_gradients(
    loss: Loss, code: Floats2, gap: float, rows: Indices, weights: Floats, scale: float, out: Ints2
) -> None:
    """For each row, c·(target - p) for three code columns c, and their mean curvature.

    A column has two values, `gap` apart. The curvature c²·p - (c·p)² is then |g| (gap - |g|) for
    g = c·(one-hot - p). Results are whole multiples of 1 / `scale`, so their sums are exact.
    """
    blocks = loss.odds.shape[1] // LANES
    share = 1.0 / len(code)
    for j in range(len(rows)):
        i, soon = rows[j], rows[min(j + AHEAD, len(rows) - 1)]
        prefetch(loss.odds, soon * blocks * LANES)
        prefetch(loss.labels, soon)
        prefetch(loss.right, soon)
        # A whole weight rounds as that many copies of the row would.
        copies = max(int(min(weights[j], 16)), 1)
        units, curvature = scale * weights[j] / copies, 0.0
        for lane in range(len(code)):
            dot, own = splat(_ZERO), code[lane, loss.labels[i]]
            for block in range(blocks):
                away = splat(own) - load(code, lane * blocks + block)
                dot = dot + away * load(loss.odds, i * blocks + block)
            gradient = np.float64(total(dot) * loss.right[i])
            curvature += abs(gradient) * (gap - abs(gradient))
            if len(loss.prior):
                dot = splat(_ZERO)
                for block in range(blocks):
                    away = splat(own) - load(code, lane * blocks + block)
                    dot = dot + away * load(loss.prior, i * blocks + block)
                gradient -= loss.pull * total(dot)
            out[j, lane] = np.int64(np.rint(gradient * units)) * copies
        for lane in range(len(code), 3):
            out[j, lane] = 0
        out[j, 3] = max(int(np.rint(curvature * share * units)), 1) * copies


@kernel
def add_class_sums(
    loss: Loss, rows: Indices, weights: Floats, leaves: Leaves, sums: Doubles3
) -> None:
    """Add target - p and p (1 - p) for every class to `sums`: (leaves, 2, padded classes)."""
    blocks = loss.odds.shape[1] // LANES
    pull = splat(np.float32(loss.pull))
    for j in range(len(rows)):
        i = rows[j]
        weight, right, wrong = (
            splat(np.float64(weights[j])),
            splat(loss.right[i]),
            splat(loss.wrong[i]),
        )
        at, label = 2 * blocks * leaves[i], loss.labels[i]
        for block in range(blocks):
            own = load(loss.one_hot, label * blocks + block)
            others = load(loss.odds, i * blocks + block) * right
            gradient = own * wrong - others
            curvature = own * wrong * right + others * (splat(_ONE) - others)
            if len(loss.prior):
                gradient = gradient + pull * (load(loss.prior, i * blocks + block) - own)
            store(sums, at + block, load(sums, at + block) + weight * widen(gradient))
            below = at + blocks + block
            store(sums, below, load(sums, below) + weight * widen(curvature))
