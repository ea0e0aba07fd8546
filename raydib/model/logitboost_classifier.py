"""LogitBoost as a scikit-learn classifier."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from raydib.data.dataset import Dataset, Features
from raydib.errors import InputError, suggest
from raydib.logitboost.plan import LOGITBOOST
from raydib.method import Predictor, Stage, Step, Task
from raydib.model.estimator import MethodClassifier

_OF_TREES = ("leaves", "l2", "l2_floor", "min_leaf", "row_sample", "column_sample", "bins")


class LogitBoostClassifier(MethodClassifier):
    """Boosted histogram trees on the softmax loss, with an optional prior.

    The parameters from `rounds` to `prior_use` are those of `LogitBoostSettings`; `None` stands
    for the default, which may adapt to the data. After `fit`, `settings_` holds the values used,
    `rounds_` the rounds trained and `prior_weight_` the mixing weight.

    Parameters
    ----------
    class_weight : "balanced", or a mapping from class to weight
    weak_learner : a scikit-learn classifier or regressor to boost instead of the trees
    prior : a function from X to probabilities in the order of `classes_`, or a fitted classifier
    validation : the share of rows held out, only for `patience` or to fit `prior_weight`
    n_jobs : threads; -1 for all. The model does not depend on it
    """

    _method = LOGITBOOST

    def __init__(
        self,
        rounds: int | None = None,
        *,
        leaves: int | None = None,
        learning_rate: float | None = None,
        code: str | None = None,
        code_choice: str | None = None,
        max_step: float | None = None,
        l2: float | None = None,
        l2_floor: float | None = None,
        min_leaf: float | None = None,
        trim: float | None = None,
        row_sample: float | None = None,
        column_sample: float | None = None,
        bins: int | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        patience: int | None = None,
        prior_weight: float | str = "auto",
        prior_use: str = "mixture",
        weak_learner: Any = None,
        prior: Any = None,
        validation: float = 0.2,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.rounds = rounds
        self.leaves = leaves
        self.learning_rate = learning_rate
        self.code = code
        self.code_choice = code_choice
        self.max_step = max_step
        self.l2 = l2
        self.l2_floor = l2_floor
        self.min_leaf = min_leaf
        self.trim = trim
        self.row_sample = row_sample
        self.column_sample = column_sample
        self.bins = bins
        self.class_weight = class_weight
        self.patience = patience
        self.prior_weight = prior_weight
        self.prior_use = prior_use
        self.weak_learner = weak_learner
        self.prior = prior
        self.validation = validation
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        if hasattr(self.weak_learner, "__sklearn_tags__"):
            accepts = get_tags(self.weak_learner).input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = accepts.sparse, accepts.allow_nan
        return tags

    def _settings(self, **overrides: Any) -> Any:
        if isinstance(self.class_weight, Mapping):  # it goes into the rows' weights
            overrides["class_weight"] = None
        if (learner := self.weak_learner) is not None:
            known = hasattr(learner, "__sklearn_tags__") and not isinstance(learner, type)
            if not (known and (is_classifier(learner) or is_regressor(learner))):
                raise InputError("weak_learner must be a scikit-learn classifier or regressor")
            if given := [name for name in _OF_TREES if getattr(self, name) is not None]:
                raise InputError(
                    f"{given[0]} is for the built-in trees; leave it out with weak_learner"
                )
        return super()._settings(**overrides)

    def _needs_validation(self, settings: Any) -> bool:
        return settings.patience is not None

    def _row_weights(self, labels: np.ndarray, sample_weight: Any) -> np.ndarray | None:
        weights = super()._row_weights(labels, sample_weight)
        if not isinstance(self.class_weight, Mapping):
            return weights
        known = self.classes_.tolist()
        for name, weight in self.class_weight.items():
            if name not in known:
                raise InputError(
                    f"class_weight: y has no class {name!r}; {suggest(str(name), known)}"
                )
            if not 0 <= weight < np.inf:
                raise InputError(f"class_weight: {weight!r} for {name!r}; give a number from 0 up")
        by_row = np.array([self.class_weight.get(name, 1) for name in known], np.float32)[labels]
        return super()._row_weights(labels, by_row if weights is None else by_row * weights)

    def _steps(self, settings: Any, task: Task) -> list[Step]:
        """All rounds as one stage: the trees are the same, and there is nothing to share."""
        last = super()._steps(settings, task)[-1]
        return [replace(last, spec=last.spec | {"start": 0})]

    def _train(self, settings: Any, task: Task, data: Dataset) -> None:
        if self.weak_learner is None:
            super()._train(settings, task, data)
            self.black_box_, self.rounds_ = None, self.stages_[-1].info["rounds"]
            return
        from raydib.logitboost.blackbox import BlackBox

        (step,) = self._steps(settings, task)
        self.settings_ = {
            name: value for name, value in step.settings.items() if name not in _OF_TREES
        }
        self.black_box_, self.stages_ = BlackBox(self.weak_learner, step.spec, data), []
        self.rounds_ = len(self.black_box_.rounds)

    def _predictor(self, stages: Sequence[Stage] | None = None) -> Predictor:
        if (box := self.black_box_) is None:
            return super()._predictor(stages)
        return lambda features: deque(box.by_round(features), maxlen=1)[0]

    def _by_round(self, features: Features) -> Iterator[np.ndarray]:
        model: Any = self.black_box_ or self._predictor()
        return model.by_round(features)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the gain of all splits; for a weak learner, of its importances."""
        check_is_fitted(self, "prior_weight_")
        if self.black_box_ is None:
            trees: Any = self._predictor()
            worth = trees.gains(self.n_features_in_)
        else:
            worth = self.black_box_.importances(self.n_features_in_)
        return worth / (worth.sum() or 1)
