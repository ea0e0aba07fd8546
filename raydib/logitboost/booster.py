"""The boosting loop."""

import math
from functools import partial

import numpy as np

from raydib.data.dataset import Split
from raydib.logitboost.codes import balanced_columns, damping
from raydib.logitboost.forest import Tree, route
from raydib.logitboost.grower import grow
from raydib.logitboost.loss import Loss, add_class_sums, draw_rows, fill_gradients, multiply_odds
from raydib.logitboost.plan import trees_per_round
from raydib.logitboost.predictor import start_probabilities
from raydib.logitboost.simd import padded
from raydib.logitboost.team import ALONE, Team
from raydib.logitboost.workspace import Table, Workspace, aligned_zeros, make_workspace
from raydib.method import Json


class Booster:
    """The training rows under the trees so far."""

    def __init__(self, spec: Json, table: Table, train: Split, classes: int) -> None:
        self.spec, self.table, self.classes = spec, table, classes
        self.code = spec.get("code", "shared")
        self.trees = trees_per_round(self.code, classes)
        n = len(train)
        weights = np.ones(n, np.float32) if train.weights is None else np.array(train.weights, np.float32)
        by_class = np.bincount(train.labels, weights, classes)
        if "class_weight" in spec:
            even = by_class.sum() / np.count_nonzero(by_class) * (by_class > 0)
            weights *= (even / np.maximum(by_class, 1e-300)).astype(np.float32)[train.labels]
            by_class = even
        self.shares = (by_class / by_class.sum()).astype(np.float32)
        self.weight = float(weights.sum(dtype=np.float64))
        self.rows = max(self.weight, np.count_nonzero(weights))
        one_hot = padded(np.eye(classes))
        odds = aligned_zeros((n, one_hot.shape[1]), np.float32)
        start = start_probabilities(spec, self.shares, train.features)
        odds[:, :classes] = start
        own = odds[np.arange(n), train.labels]
        odds[np.arange(n), train.labels] = 0
        odds /= own[:, None]
        pull = float(spec.get("prior_weight", 0))
        prior = padded(train.features.prior) if pull else one_hot[:0]
        self.loss = Loss(train.labels.astype(np.uint32), weights, odds, own, own.copy(), one_hot, prior, pull)
        self.leaves = np.zeros((self.trees, n), np.uint16)
        multiply_odds(self.loss, self.leaves[:1], padded(np.ones((1, 1, classes))), 0, n)
        self.spaces = []
        self.all = np.arange(n, dtype=np.uint32)
        self.drawn = 0

    def boost(self, index, team):
        rng = np.random.default_rng([self.spec["seed"], index])
        K = self.classes
        if self.code == "one-vs-rest":
            codes, gap, rates = np.eye(K, dtype=np.float32)[:, None], 1.0, [(K - 1) / K] * K
        else:
            confusion = None
            if self.spec.get("code_choice") == "confusion":
                confusion = -self._sums(self.all, self.loss.weights, self.loss.labels.astype(np.uint16), K)[0]
            if self.code == "ecoc":
                columns = balanced_columns(K, self.trees, rng, confusion)
                codes, gap, rates = columns[:, None], 2.0, damping(columns)
            else:
                codes, gap, rates = balanced_columns(K, 1 if K == 2 else 3, rng, confusion)[None], 2.0, [(K - 1) / K]
                if "rs" in self.spec: rates=[1.0]
        keys = rng.integers(2**62, size=(self.trees, 2)).tolist()
        if not self.spaces:
            self.spaces.append(make_workspace(self.table, self.spec["leaves"], self.spec["column_sample"]))
        trees = [self._fit(self.spaces[0], team, t, codes[t], gap, rates[t], keys[t]) for t in range(self.trees)]
        self._apply(trees, team)
        return trees

    def replay(self, trees, team):
        for first in range(0, len(trees), self.trees):
            group = trees[first : first + self.trees]
            for tree, leaves in zip(group, self.leaves):
                route(self.table.binned, tree.moves, leaves, 0, len(leaves))
            self._apply(group, team)

    def _apply(self, trees, team):
        K = self.classes
        factors = np.zeros((self.trees, max(len(t.values) for t in trees), self.loss.odds.shape[1]), np.float32)
        for table, tree in zip(factors, trees):
            table[: len(tree.values), :K] = np.exp(tree.values * tree.column)
        team.share(partial(multiply_odds, self.loss, self.leaves, factors), self.leaves.shape[1], self.trees * (10 + K))

    def _sums(self, rows, weights, leaves, count):
        sums = aligned_zeros((count, 2, self.loss.odds.shape[1]), np.float64)
        add_class_sums(self.loss, rows, weights, leaves, sums)
        return sums[:, 0, : self.classes], sums[:, 1, : self.classes]

    def _fit(self, w, team, t, code, gap, rate, keys):
        spec, loss, n = self.spec, self.loss, len(self.loss.labels)
        sizes = loss.wrong
        if self.code == "one-vs-rest":
            sizes = np.where(loss.labels == t, sizes, loss.odds[:, t] * loss.right)
        if loss.pull:
            sizes = (1 - loss.pull) * sizes + loss.pull
        mass = float(np.einsum("i,i->", sizes, loss.weights, dtype=np.float64))
        sure = mass / (spec["row_sample"] * n) if spec["row_sample"] != 1 else 0.0
        count, mass = draw_rows(sizes, loss.weights, spec["trim"] * mass / self.weight, sure, keys[0], w.rows, w.weights)
        self.drawn += count
        scale = 2.0 ** (28 - math.frexp(mass)[1])
        fill_gradients(loss, padded(code), gap, w.rows[:count], w.weights, scale, w.gradients)
        floor = spec.get("floor", 1e-3) * self.weight / self.rows
        moves, leaves = grow(w, team, count, spec["column_sample"], keys[1], (spec["l2"] / self.rows, spec["min_leaf"] / self.rows, floor * scale * gap * gap))
        moves, gains = w.moves[:moves].copy(), w.gains[:moves] / scale
        team.share(partial(route, self.table.binned, moves, self.leaves[t]), n, 1 + len(moves) / 16)
        if self.code == "shared":
            if spec.get("all"):
                g, h = self._sums(self.all, loss.weights, self.leaves[t], leaves)
            else:
                g, h = self._sums(w.rows[:count], w.weights, self.leaves[t], leaves)
            l2, column = spec.get("lm", 1) * spec["l2"] * h.sum() / (2 * self.rows) + floor, np.ones(self.classes, np.float32)
        else:
            sums = w.leaves["sums"][:leaves]
            g, h, l2, column = sums[:, :1], sums[:, 3:], w.state["l2"], code[0]
        step = np.clip(g / (h + l2), -spec["max_step"], spec["max_step"])
        return Tree(moves, gains, (spec["learning_rate"] * rate * step).astype(np.float32), column)
