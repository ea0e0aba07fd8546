"""LogitBoost as the paper states it: any weak learner, and a line search for its coefficient."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyRegressor
from sklearn.utils.validation import has_fit_parameter

from raydib.data.dataset import Dataset, Features
from raydib.logitboost.bins import dense_values
from raydib.logitboost.codes import balanced_columns
from raydib.logitboost.loss import row_weights
from raydib.logitboost.plan import trees_per_round
from raydib.logitboost.predictor import start_probabilities
from raydib.logitboost.stopping import improve
from raydib.method import Json


@dataclass(frozen=True)
class Term:
    """alpha · h(x) · column[y], one term of f(x, y)."""

    learner: Any
    alpha: float
    column: np.ndarray

    def __call__(self, x: Any) -> np.ndarray:
        return self.alpha * np.outer(self.learner.predict(x), self.column)


def _matrix(features: Features) -> Any:
    return dense_values(features) if features.words is None else csr_matrix(features.words)


def line_search(
    f: np.ndarray, step: np.ndarray, target: np.ndarray, weights: np.ndarray, max_step: float
) -> float:
    """The alpha >= 0 of least loss at f + alpha · step. The loss is convex, so its slope rises."""

    def slope(alpha: float) -> float:
        return weights @ ((softmax(f + alpha * step, axis=1) - target) * step).sum(axis=1)

    if slope(0) >= 0:
        return 0.0
    most = max_step / np.abs(step).max()
    return most if slope(most) <= 0 else brentq(slope, 0, most, xtol=1e-6 * most)


class BlackBox:
    """An ensemble of copies of one scikit-learn classifier or regressor."""

    def __init__(self, learner: Any, spec: Json, data: Dataset) -> None:
        self.learner, self.spec, self.rounds = learner, spec, list[list[Term]]()
        train, held, classes = data.train, data.validation, data.layout.classes
        weights, self.shares = row_weights(train, classes, "class_weight" in spec)
        one_hot = target = np.eye(classes)[train.labels]
        if "prior" in spec:
            target = one_hot + spec["prior_weight"] * (train.features.prior - one_hot)
        x, f = _matrix(train.features), self._start(train.features)
        held_f, best = self._start(held.features) if held else 0, Json()
        for number in range(1, spec["end"] + 1):
            rng = np.random.default_rng([spec["seed"], number])
            self.rounds.append([])
            for column in self._columns(one_hot.T @ softmax(f, axis=1), rng):
                h = self._fit(x, column, softmax(f, axis=1), target, weights, rng)
                step = np.outer(h.predict(x), column)
                alpha = spec["learning_rate"] * line_search(
                    f, step, target, weights, spec["max_step"]
                )
                f += alpha * step
                self.rounds[-1].append(Term(h, alpha, column))
            if held and "patience" in spec:
                held_f += sum(term(_matrix(held.features)) for term in self.rounds[-1])
                best = improve(best, softmax(held_f, axis=1), held.labels, number)
                if number - best["round"] >= spec["patience"]:
                    break

    def _start(self, features: Features) -> np.ndarray:
        return np.log(start_probabilities(self.spec, self.shares, features), dtype=np.float64)

    def _columns(self, confusion: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        classes, code = len(confusion), self.spec.get("code", "shared")
        if code == "one-vs-rest":
            return np.eye(classes)
        guide = confusion if self.spec.get("code_choice") == "confusion" else None
        count, key = trees_per_round(code, classes), int(rng.integers(2**62))
        return balanced_columns(classes, count, key, guide)[:, :classes]

    def _fit(
        self,
        x: Any,
        column: np.ndarray,
        p: np.ndarray,
        target: np.ndarray,
        weights: np.ndarray,
        rng: np.random.Generator,
    ) -> Any:
        """A classifier learns the gradient's sign; a regressor learns the Newton step."""
        gradient = (target - p) @ column
        size = np.abs(gradient)
        if is_classifier(self.learner):
            y, fit_weights = np.where(gradient > 0, 1, -1), weights * size
        else:
            curvature = p @ column**2 - (p @ column) ** 2
            fit_weights = np.maximum(curvature, size / self.spec["max_step"] + 1e-300)
            y, fit_weights = gradient / fit_weights, weights * fit_weights
        kept = (size >= self.spec["trim"] * np.average(size, weights=weights)) & (fit_weights > 0)
        rows = np.flatnonzero(kept)
        if not len(rows):
            return DummyRegressor().fit(x, np.zeros(len(y)))
        learner, share = clone(self.learner), fit_weights[rows] / fit_weights[rows].sum()
        seeds = [name for name in learner.get_params() if name.endswith("random_state")]
        learner.set_params(**{name: int(rng.integers(2**31)) for name in seeds})
        options = {"sample_weight": share * len(rows)}
        if not has_fit_parameter(learner, "sample_weight"):
            rows, options = rng.choice(rows, len(y), p=share), {}
        if np.ptp(y[rows]) == 0:  # many classifiers refuse a single class
            learner, options = DummyRegressor(), {}
        return learner.fit(x[rows], y[rows], **options)

    def importances(self, width: int) -> np.ndarray:
        """The learners' own, weighted by their coefficients."""
        terms = [
            t for terms in self.rounds for t in terms if isinstance(t.learner, type(self.learner))
        ]
        return sum((t.alpha * t.learner.feature_importances_ for t in terms), np.zeros(width))

    def by_round(self, features: Features) -> Iterator[np.ndarray]:
        """The probabilities after each round."""
        x, f = _matrix(features), self._start(features)
        for terms in self.rounds:
            f += sum(term(x) for term in terms)
            yield softmax(f, axis=1)
