"""What the scikit-learn estimators share: input checks, the validation split and the prior."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from pydantic import ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from raydib.chain.fit import fit
from raydib.data.dataset import Dataset, Features, Split
from raydib.data.rows import Rows
from raydib.errors import InputError
from raydib.method import Method, Predictor, Stage, Step, Task, Work
from raydib.model.estimator_input import find_categories, find_layout, in_layout, read_features
from raydib.priors.given import FunctionPrior
from raydib.priors.mixture import fit_weight, mix
from raydib.registry import engine
from raydib.space.base import Settings


class _PriorOfX(FunctionPrior):
    """A prior that is handed X just as the user gave it."""

    def __init__(self, given: Any, classes: np.ndarray, X: Any) -> None:
        super().__init__(given, [str(name) for name in classes], named=True)
        self._x = X

    def _input(self, rows: Rows) -> Any:
        return self._x


class MethodClassifier(ClassifierMixin, BaseEstimator):
    """A method as a classifier.

    A subclass names its `_method`, and its `__init__` stores the method's settings (`None` for the
    default) beside `random_state`, `n_jobs`, `prior` and `validation`. Sparse input and gaps are
    let through if its tags say so.
    """

    _method: ClassVar[Method]
    random_state: Any
    n_jobs: int | None
    prior: Any  # a function from X to probabilities in the order of `classes_`, or a fitted model
    validation: float  # the share of rows held out, where something is fitted on them

    def _settings(self, **overrides: Any) -> Any:
        given = self.get_params(deep=False) | overrides
        names = self._method.settings.model_fields
        try:
            return self._method.settings(**{n: given[n] for n in names if given.get(n) is not None})
        except ValidationError as error:
            first = error.errors()[0]
            name = f"{first['loc'][0]}={first['input']!r}" if first["loc"] else "settings"
            raise InputError(f"{name}: {first['msg']}") from None

    def _needs_validation(self, settings: Any) -> bool:
        """Whether training itself reads held-out rows."""
        return False

    def _task(self, task: Task) -> Task:
        """The place to add networks."""
        return task

    def _device(self) -> str:
        return "cpu"

    def _threads(self) -> int:
        return effective_n_jobs(self.n_jobs)

    def _steps(self, settings: Any, task: Task) -> list[Step]:
        return self._method.plan(settings, task)

    def _train(self, settings: Any, task: Task, data: Dataset) -> None:
        steps = self._steps(settings, task)
        chain = fit([step.spec for step in steps], Work(data, self._device(), self._threads()))
        self.settings_ = steps[len(chain) - 1].settings
        self.stages_ = [replace(stage, state={}, validation=None) for stage in chain]

    def _predictor(self, stages: Sequence[Stage] | None = None) -> Predictor:
        stages = stages or self.stages_
        return engine(stages[0].spec).predictor(stages, self._device(), self._threads())

    def _by_round(self, features: Features) -> Iterator[np.ndarray]:
        """The probabilities after each round, before any mixture."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """X is an array, a DataFrame (text columns are categories), or images: (n, h, w[, c])."""
        settings = self._settings()
        if (
            self.prior is None
            and settings.prior_use == "mixture"
            and settings.prior_weight not in (0, "auto")
        ):
            raise InputError("prior_weight: there is no prior to weigh; give one as `prior`")
        self.categories_ = find_categories(X)
        features = read_features(self, X, self.categories_, fit=True)
        labels = self._fit_labels(y, len(features))
        self.layout_ = find_layout(features, self.categories_, len(self.classes_))
        features = replace(features, prior=self._prior_of(X, len(labels)))
        rows = Split(features, labels, self._row_weights(labels, sample_weight))
        if rows.weights is not None and not rows.weights.all():
            rows = rows.take(np.flatnonzero(rows.weights))

        random = check_random_state(self.random_state)
        seed = int(
            self.random_state if isinstance(self.random_state, Integral) else random.randint(2**31)
        )
        mixes = self.prior is not None and settings.prior_use == "mixture"
        fits_weight = mixes and settings.prior_weight == "auto"
        data = Dataset(self.layout_, rows, None)
        if fits_weight or self._needs_validation(settings):
            held = self._held_out(rows.labels, random)
            data = Dataset(
                self.layout_, rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))
            )
        prior = None if self.prior is None else "given"
        self._train(
            settings, self._task(Task(self.layout_, len(data.train), seed, prior=prior)), data
        )
        self.prior_weight_ = self._mixing_weight(settings, data.validation) if mixes else 0.0
        return self

    def _fit_labels(self, y: Any, rows: int) -> np.ndarray:
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None")
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        if len(y) != rows:
            raise InputError(f"X has {rows} rows but y has {len(y)}")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class; a classifier needs at least two")
        return labels

    def _row_weights(self, labels: np.ndarray, sample_weight: Any) -> np.ndarray | None:
        if sample_weight is None:
            return None
        weights = check_array(
            sample_weight, ensure_2d=False, dtype=np.float32, input_name="sample_weight"
        )
        check_consistent_length(weights, labels)
        if weights.ndim != 1 or weights.min() < 0 or not weights.any():
            raise InputError("sample_weight needs one weight a row, none negative, not all zero")
        return weights

    def _held_out(self, labels: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        """A stratified mask that leaves every class a training row, however rare it is."""
        if not 0 < self.validation < 1:
            raise InputError(f"validation={self.validation!r}: give a share between 0 and 1")
        held = np.zeros(len(labels), bool)
        for label in range(len(self.classes_)):
            rows = random.permutation(np.flatnonzero(labels == label))
            held[rows[: min(max(round(self.validation * len(rows)), 1), len(rows) - 1)]] = True
        if not held.any():
            raise InputError("y has one row a class, which leaves none for validation")
        return held

    def _mixing_weight(self, settings: Settings, validation: Split | None) -> float:
        if settings.prior_weight != "auto":
            return settings.prior_weight
        assert validation is not None and validation.features.prior is not None
        probabilities = self._predictor()(validation.features)
        return fit_weight(probabilities, validation.features.prior, validation.labels).weight

    def _prior_of(self, X: Any, rows: int) -> np.ndarray | None:
        if self.prior is None:
            return None
        if not callable(getattr(self.prior, "predict_proba", self.prior)):
            raise InputError("prior must be a function of X, or a model with predict_proba")
        try:
            places = Rows(Features(), None, None, None, np.arange(rows), "input", rows)
            return _PriorOfX(self.prior, self.classes_, X).probabilities(places)
        except NotFittedError:
            raise InputError(
                "prior is not fitted; wrap it in sklearn.frozen.FrozenEstimator, so that it stays "
                "fitted when this estimator is cloned"
            ) from None

    def _features(self, X: Any) -> Features:
        check_is_fitted(self, "prior_weight_")
        features = in_layout(read_features(self, X, self.categories_, fit=False), self.layout_)
        return replace(features, prior=self._prior_of(X, len(features)))

    def _mixed(self, probabilities: np.ndarray, features: Features) -> np.ndarray:
        if self.prior_weight_ > 0:
            if features.prior is None:
                raise InputError("the model was fitted with a prior; set prior again to predict")
            probabilities = mix(probabilities, features.prior, self.prior_weight_)
        wide = probabilities.astype(np.float64)
        return np.divide(wide, wide.sum(axis=1, keepdims=True), out=wide)

    def predict_proba(self, X: Any) -> np.ndarray:
        features = self._features(X)
        return self._mixed(self._predictor()(features), features)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """The probabilities after each round, the prior mixed in at its final weight."""
        features = self._features(X)
        return (self._mixed(probabilities, features) for probabilities in self._by_round(features))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """The classes after each round."""
        return (self.classes_[p.argmax(axis=1)] for p in self.staged_predict_proba(X))
