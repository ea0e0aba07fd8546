"""LogitBoost: the rounds, and the fit of one tree."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from raydib.data.dataset import Split
from raydib.logitboost.codes import balanced_columns, damping
from raydib.logitboost.compiled import random_key
from raydib.logitboost.forest import Tree, route
from raydib.logitboost.grower import Penalties, grow
from raydib.logitboost.loss import (
    add_class_sums,
    draw_rows,
    fill_gradients,
    multiply_odds,
    row_weights,
    start_loss,
)
from raydib.logitboost.plan import trees_per_round
from raydib.logitboost.predictor import start_probabilities
from raydib.logitboost.team import ALONE, Team
from raydib.logitboost.workspace import Table, Workspace, make_workspace
from raydib.method import Json

_CODE, _ROWS, _FEATURES, _CONFUSION = range(4)  # random streams
_CONFUSION_ROWS = 30  # a class, drawn to estimate the confusion


class Booster:
    """The training rows under the trees so far."""

    def __init__(self, spec: Json, table: Table, train: Split, classes: int) -> None:
        self.spec, self.table, self.classes = spec, table, classes
        self.code = spec.get("code", "shared")
        self.trees = trees_per_round(self.code, classes)
        weights, self.shares = row_weights(train, classes, "class_weight" in spec)
        start = start_probabilities(spec, self.shares, train.features)
        pull = spec.get("prior_weight", 0.0)
        self.loss = start_loss(train.labels, weights, start, train.features.prior, pull)
        # A weight of 3 counts as three rows. Weights that are small throughout count as one.
        weight = float(weights.sum(dtype=np.float64))
        self.rows = max(weight, np.count_nonzero(weights))
        self.weight, self.floor = weight, max(spec["l2_floor"] * weight / self.rows, 1e-100)
        self.leaves = np.zeros((self.trees, len(train)), np.uint16)
        self._everyone = np.arange(len(train), dtype=np.uint32)
        self._ones = np.ones(classes, np.float32)
        self._idle: list[Workspace] = []

    def boost(self, number: int, team: Team) -> list[Tree]:
        """Round `number`: fit a tree for each code column, then update the probabilities."""
        codes, shares = self._code(number)
        trees: dict[int, Tree] = {}

        def fit(first: int, last: int) -> None:
            space = self._workspace()
            for t in range(first, last):
                helpers = team if last - first == self.trees else ALONE
                trees[t] = self._fit(space, helpers, (number, t), codes[t], shares[t])
            self._idle.append(space)

        team.share(fit, self.trees, len(self._everyone) * (20 + len(self.table.varied)))
        grown = [trees[t] for t in range(self.trees)]
        self._update(grown, team)
        return grown

    def replay(self, trees: Sequence[Tree], team: Team) -> None:
        """Update the probabilities as growing these whole rounds did."""
        for first in range(0, len(trees), self.trees):
            grown = trees[first : first + self.trees]
            for t, tree in enumerate(grown):
                self._route(tree.moves, t, team)
            self._update(grown, team)

    def _workspace(self) -> Workspace:
        try:
            return self._idle.pop()
        except IndexError:
            return make_workspace(self.table, self.spec["leaves"], self.spec["column_sample"])

    def _code(self, number: int) -> tuple[np.ndarray, Sequence[float]]:
        """For each tree, the columns that it is grown on and the share of its step to take."""
        k, key = self.classes, random_key(self.spec["seed"], number, 0, _CODE)
        if self.code == "one-vs-rest":
            return self.loss.one_hot[:, None], [(k - 1) / k] * k
        confusion = self._confusion(number) if self.spec.get("code_choice") == "confusion" else None
        if self.code == "shared":
            return balanced_columns(k, 1 if k == 2 else 3, key, confusion)[None], [(k - 1) / k]
        columns = balanced_columns(k, self.trees, key, confusion)
        return columns[:, None], damping(columns[:, :k]).tolist()

    def _confusion(self, number: int) -> np.ndarray:
        loss, space, k = self.loss, self._workspace(), self.classes
        key = random_key(self.spec["seed"], number, 0, _CONFUSION)
        rows, weights = space.rows, space.weights
        count, _ = draw_rows(loss.wrong, loss.weights, 0.0, _CONFUSION_ROWS * k, key, rows, weights)
        sums = np.zeros((k, 2, loss.odds.shape[1]))
        add_class_sums(loss, rows[:count], weights, loss.labels, sums)
        self._idle.append(space)
        return np.abs(sums[:, 0, :k])

    def _fit(
        self, space: Workspace, team: Team, place: tuple[int, int], code: np.ndarray, share: float
    ) -> Tree:
        """Grow a tree on the gradients of `code`, and give each leaf a clipped Newton step."""
        spec, t = self.spec, place[1]
        gap = 1.0 if self.code == "one-vs-rest" else 2.0  # between a column's two values
        rows, scale = self._gradients(space, team, place, code, gap)
        floor = self.floor * scale * gap**2
        penalties = Penalties(spec["l2"] / self.rows, spec["min_leaf"] / self.rows, floor)
        key = random_key(spec["seed"], *place, _FEATURES)
        count, leaves = grow(space, team, rows, spec["column_sample"], key, penalties)
        moves = space.moves[:count].copy()
        self._route(moves, t, team)
        if self.code == "shared":
            gradient, curvature = self._class_sums(leaves, team)
            l2, column = penalties.l2 * curvature.sum() / 2 + self.floor, self._ones
        else:
            sums = space.leaves["sums"][:leaves]
            gradient, curvature = sums[:, :1], sums[:, 3:]
            l2, column = space.state["l2"], code[0, : self.classes]
        step = np.minimum(
            np.maximum(gradient / (curvature + l2), -spec["max_step"]), spec["max_step"]
        )
        values = (spec["learning_rate"] * share * step).astype(np.float32)
        gains = np.divide(space.gains[:count], scale, dtype=np.float64).astype(np.float32)
        return Tree(moves, gains, values, column)

    def _gradients(
        self, space: Workspace, team: Team, place: tuple[int, int], code: np.ndarray, gap: float
    ) -> tuple[int, float]:
        """Draw rows and fill in their gradients; return their number and the integers' scale."""
        spec, loss, sizes = self.spec, self.loss, self.loss.wrong
        if self.code == "one-vs-rest":
            sizes = np.where(loss.labels == place[1], sizes, loss.odds[:, place[1]] * loss.right)
        if loss.pull:
            sizes = (1 - loss.pull) * sizes + loss.pull
        most = spec["row_sample"] * len(sizes) if spec["row_sample"] < 1 else math.inf
        key, trim = random_key(spec["seed"], *place, _ROWS), spec["trim"] / self.weight
        rows, mass = draw_rows(sizes, loss.weights, trim, most, key, space.rows, space.weights)
        # A row's gradient and curvature are at most four times its size, so sums fit in 31 bits.
        scale = 2.0 ** (28 - math.frexp(mass)[1])

        def fill(start: int, stop: int) -> None:
            drawn, weights = space.rows[start:stop], space.weights[start:]
            fill_gradients(loss, code, gap, drawn, weights, scale, space.gradients[start:])

        team.share(fill, rows, 40 + self.classes)
        return rows, scale

    def _route(self, moves: np.ndarray, t: int, team: Team) -> None:
        job = partial(route, self.table.binned, moves, self.leaves[t])
        team.share(job, len(self._everyone), 1 + len(moves) / 10)

    def _class_sums(self, leaves: int, team: Team) -> tuple[np.ndarray, np.ndarray]:
        """Gradient and curvature by leaf and class, over all rows and not only the drawn ones."""
        n, loss = len(self._everyone), self.loss
        # The parts do not depend on the number of threads, so neither does the rounding.
        parts = min(1 << (n >> 14).bit_length(), 16)
        sums = np.zeros((parts, leaves, 2, loss.odds.shape[1]))

        def add(first: int, last: int) -> None:
            for part in range(first, last):
                rows = slice(n * part // parts, n * (part + 1) // parts)
                add_class_sums(
                    loss, self._everyone[rows], loss.weights[rows], self.leaves[0], sums[part]
                )

        team.share(add, parts, n / parts * (10 + self.classes))
        whole = sums.sum(axis=0) if parts > 1 else sums[0]
        return whole[:, 0, : self.classes], whole[:, 1, : self.classes]

    def _update(self, trees: Sequence[Tree], team: Team) -> None:
        leaves = max(len(tree.values) for tree in trees)
        factors = np.zeros((len(trees), leaves, self.loss.odds.shape[1]), np.float32)
        for table, tree in zip(factors, trees, strict=True):
            table[: len(tree.values), : self.classes] = np.exp(tree.values * tree.column)
        job = partial(multiply_odds, self.loss, self.leaves, factors)
        team.share(job, len(self._everyone), len(trees) * (8 + self.classes / 4))
