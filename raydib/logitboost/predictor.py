"""Probabilities from stored trees. Nothing here needs the training kernels."""

from collections.abc import Iterator, Sequence

import numpy as np

from raydib.data.dataset import Features
from raydib.errors import InputError
from raydib.logitboost.bins import Binned, Bins, apply_bins
from raydib.logitboost.checks import check_start, check_trees
from raydib.logitboost.forest import Forest, add_scores
from raydib.logitboost.plan import trees_per_round
from raydib.logitboost.simd import padded
from raydib.logitboost.team import ALONE, Team
from raydib.method import Json, Stage

_LEAST_START = np.float32(1e-6)  # a class that the prior rules out can still be learnt
_SLAB = 4096  # rows that are binned and scored at a time


def start_probabilities(spec: Json, shares: np.ndarray, features: Features) -> np.ndarray:
    """The model before any tree: the prior under `prior_use: loss`, else the classes' shares."""
    if "prior" not in spec:
        return np.broadcast_to(np.maximum(shares, _LEAST_START), (len(features), len(shares)))
    if features.prior is None or features.prior.shape[1] != len(shares):
        raise InputError("this model has prior_use: loss, so its rows need their prior")
    return np.maximum(features.prior, _LEAST_START)


class Scores:
    """Rows under a growing number of trees."""

    def __init__(self, binned: Binned, start: np.ndarray) -> None:
        self.binned, self.classes = binned, start.shape[1]
        self.scores = padded(np.log(start))
        self.leaves = np.empty(len(start), np.uint16)

    def add(self, forest: Forest, first: int = 0, last: int | None = None) -> None:
        last = len(forest.columns) if last is None else last
        add_scores(forest, first, last, self.binned, self.scores, self.leaves)

    def probabilities(self) -> np.ndarray:
        # Classes go first: NumPy reduces slowly along a short last axis.
        scores = self.scores[:, : self.classes].T.copy()
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
        return scores.T.copy()


class Ensemble:
    def __init__(self, chain: Sequence[Stage], threads: int) -> None:
        self.spec, first = chain[0].spec, chain[0].weights
        check_start(first)
        self.bins = Bins(*(np.array(first[f"bins_{name}"]) for name in Bins._fields))
        self.shares, self.threads = first["shares"], threads
        self.weights = [stage.weights for stage in chain]
        self.trees = trees_per_round(self.spec.get("code", "shared"), len(self.shares))
        for weights in self.weights:
            check_trees(weights, len(self.bins.size), len(self.shares), self.trees)
        self.forests = [Forest.of(weights) for weights in self.weights]

    def start(self, features: Features) -> Scores:
        start = start_probabilities(self.spec, self.shares, features)
        return Scores(apply_bins(self.bins, features, ALONE), start)

    def __call__(self, features: Features) -> np.ndarray:
        out = np.empty((len(features), len(self.shares)), np.float32)

        def predict(start: int, stop: int) -> None:
            for at in range(start, stop, _SLAB):
                rows = slice(at, min(at + _SLAB, stop))
                scores = self.start(features.take(rows))
                for forest in self.forests:
                    scores.add(forest)
                out[rows] = scores.probabilities()

        trees = sum(len(forest.columns) for forest in self.forests)
        with Team(self.threads) as team:
            team.share(predict, len(out), 8 * (len(self.bins.column) + trees))
        return out

    def by_stage(self, features: Features) -> Iterator[np.ndarray]:
        scores = self.start(features)
        for forest in self.forests:
            scores.add(forest)
            yield scores.probabilities()

    def by_round(self, features: Features) -> Iterator[np.ndarray]:
        scores = self.start(features)
        for forest in self.forests:
            for first in range(0, len(forest.columns), self.trees):
                scores.add(forest, first, first + self.trees)
                yield scores.probabilities()

    def gains(self, width: int) -> np.ndarray:
        """The splits' summed gain for each of `width` inputs: columns or pixels, then words."""
        words = len(self.bins.size) - len(self.bins.column)
        inputs = np.concatenate([self.bins.column, np.arange(width - words, width)])
        return sum(
            (np.bincount(inputs[w["moves"][:, 2]], w["gains"], width) for w in self.weights),
            np.zeros(width),
        )
