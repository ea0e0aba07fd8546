"""Deep Incremental Boosting as a scikit-learn classifier."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError
from sklearn.utils import Tags

from raydib.data.dataset import Dataset, Features, Split
from raydib.dib import engine
from raydib.dib.feed import parts_of
from raydib.dib.plan import DIB
from raydib.dib.recipes import RECIPES
from raydib.errors import InputError
from raydib.method import Task
from raydib.model.estimator import MethodClassifier
from raydib.registry import best_device
from raydib.space.network import Layer

_MOST_REPEATS = 4  # on average


class DIBClassifier(MethodClassifier):
    """An ensemble of growing networks, for tables, sparse matrices and images (n, h, w[, c]).

    The parameters from `rounds` to `prior_weight` are those of `DIBSettings`; `None` stands for
    the recipe's choice. After `fit`, `settings_` holds the values used, and `rounds_report_` a
    dictionary for each round, with the columns of `rounds.parquet`.

    Parameters
    ----------
    network : a name, `module:function`, or a list of layers as in a space's `networks`
    prior : a function from X to probabilities in the order of `classes_`, or a fitted classifier
    validation : the share of rows held out, only where epochs, rounds or `prior_weight` are chosen
    device : "cpu", "cuda", or "auto" for a GPU where there is one
    n_jobs : threads; -1 for all
    """

    _method = DIB

    def __init__(
        self,
        rounds: int | None = None,
        *,
        network: str | list[dict[str, Any]] = "auto",
        pretrained: str | None = None,
        recipe: str = "fast",
        first_epochs: int | None = None,
        later_epochs: int | None = None,
        insert_at: int | None = None,
        layer_type: str | None = None,
        layer_width: int | None = None,
        layer_kernel: int | None = None,
        transfer: str | None = None,
        freeze: bool | None = None,
        shrinkage: float | None = None,
        first_sample: str | None = None,
        later_sample: str | None = None,
        round_patience: int | None = None,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        later_learning_rate: float | None = None,
        schedule: str | None = None,
        batch_size: int | None = None,
        weight_decay: float | None = None,
        label_smoothing: float | None = None,
        batch_norm: bool | None = None,
        shift: int | None = None,
        flip: bool | None = None,
        keep_epoch: str | None = None,
        patience: int | None = None,
        precision: str | None = None,
        prior_weight: float | str = "auto",
        prior: Any = None,
        validation: float = 0.2,
        device: str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.rounds = rounds
        self.network = network
        self.pretrained = pretrained
        self.recipe = recipe
        self.first_epochs = first_epochs
        self.later_epochs = later_epochs
        self.insert_at = insert_at
        self.layer_type = layer_type
        self.layer_width = layer_width
        self.layer_kernel = layer_kernel
        self.transfer = transfer
        self.freeze = freeze
        self.shrinkage = shrinkage
        self.first_sample = first_sample
        self.later_sample = later_sample
        self.round_patience = round_patience
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.later_learning_rate = later_learning_rate
        self.schedule = schedule
        self.batch_size = batch_size
        self.weight_decay = weight_decay
        self.label_smoothing = label_smoothing
        self.batch_norm = batch_norm
        self.shift = shift
        self.flip = flip
        self.keep_epoch = keep_epoch
        self.patience = patience
        self.precision = precision
        self.prior_weight = prior_weight
        self.prior = prior
        self.validation = validation
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def _settings(self, **overrides: Any) -> Any:
        if not isinstance(self.network, str):
            overrides["network"] = "given"
        return super()._settings(**overrides)

    def _task(self, task: Task) -> Task:
        if isinstance(self.network, str):
            return task
        try:
            layers = TypeAdapter(list[Layer]).validate_python(self.network)
        except ValidationError as error:
            first = error.errors()[0]
            place = "".join(f"[{part!r}]" for part in first["loc"])
            raise InputError(f"network{place}: {first['msg']}") from None
        return replace(task, networks={"given": [x.model_dump(exclude_unset=True) for x in layers]})

    def _needs_validation(self, settings: Any) -> bool:
        keep = settings.keep_epoch or RECIPES[settings.recipe]["keep_epoch"]
        return bool(keep == "best" or settings.patience or settings.round_patience)

    def _device(self) -> str:
        return best_device("network") if self.device == "auto" else self.device

    def _train(self, settings: Any, task: Task, data: Dataset) -> None:
        rows = _in_standard_order(data.train)
        super()._train(settings, replace(task, rows=len(rows)), replace(data, train=rows))
        self.rounds_report_ = [stage.report for stage in self.stages_]

    def _by_round(self, features: Features) -> Iterator[np.ndarray]:
        return engine.staged(self.stages_, self._device(), self._threads())(features)


def _in_standard_order(rows: Split) -> Split:
    """scikit-learn's rule: row order does not matter, and a whole weight is that many copies."""
    random, key = np.random.default_rng(0), np.zeros(len(rows))
    for part in parts_of(rows.features).values():
        if isinstance(part, np.ndarray):
            flat = part.reshape(len(rows), -1)
            flat = flat if flat.dtype == np.uint8 else np.nan_to_num(flat, nan=np.pi)
            key += np.einsum("ij,j->i", flat, random.random(flat.shape[1]))
        else:
            key += part @ random.random(part.shape[1])
    order, weights = np.lexsort((rows.labels, key)), rows.weights
    if weights is None or (weights % 1).any() or weights.mean() > _MOST_REPEATS:
        return rows.take(order)
    return replace(rows, weights=None).take(np.repeat(order, weights[order].astype(int)))
