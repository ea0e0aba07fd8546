"""A space joined with its data: all that is needed to plan and train its trials."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from raydib.chain.links import Link, link
from raydib.data.dataset import Dataset, Split
from raydib.data.load import Loaded, load
from raydib.data.rows import Rows
from raydib.digest import digest
from raydib.errors import InputError
from raydib.method import Json, Task
from raydib.priors.sources import Prior, build
from raydib.registry import METHODS
from raydib.space.base import Settings
from raydib.space.file import Space
from raydib.store.records import Description
from raydib.store.run import RunFolder


@dataclass(frozen=True)
class Problem:
    space: Space
    loaded: Loaded
    prior: Prior | None
    dataset: Dataset
    task: Task
    fingerprints: dict[str, str]

    @property
    def scored(self) -> Split:
        """The rows behind each candidate's accuracy. With folds, each training row is held out."""
        return self.dataset.validation or self.dataset.train

    def split(self, rows: Rows) -> Split:
        return _with_prior(rows, self.prior)

    def plan(
        self, method: str, values: Json, hardware: str, seed: int | None = None
    ) -> tuple[Settings, list[Link]]:
        """`hardware` is what this method runs on, not the whole profile."""
        settings = self.space.settings(method, values, METHODS[method].settings)
        task = self.task if seed is None else replace(self.task, seed=seed)
        # A mixture does not touch training, so the prior enters only the specs that use it.
        data = digest(self.loaded.fingerprints)
        return settings, link(METHODS[method].plan(settings, task), data, hardware)

    def require_same_data(self, run: RunFolder) -> None:
        before, after = run.description.fingerprints, self.fingerprints
        if changed := [part for part in {**before, **after} if before.get(part) != after.get(part)]:
            raise InputError(
                f"{run.name}: the data is not what this run was trained on (changed: "
                f"{', '.join(changed)}); point --data at the original, or start a new run"
            )

    def description(self, hardware: str, version: str) -> Description:
        return Description(
            space=self.space.to_json(),
            schema=self.loaded.schema.to_json(),
            prior=self.prior.to_json() if self.prior else None,
            fingerprints=self.fingerprints,
            hardware=hardware,
            notes=self.loaded.notes,
            classes=list(self.loaded.schema.classes),
            rows={"train": len(self.dataset.train), "validation": len(self.scored)},
            metric=self.space.search.metric,
            cost=self.space.search.cost,
            version=version,
        )


def prepare(
    space: Space, data: Any = None, prior: Any = None, progress: Callable[..., None] | None = None
) -> Problem:
    """Read a space's data. `data` and `prior` are Python objects that stand in for files."""
    if space.prior and prior is not None:
        raise InputError("the space has a prior and another was passed: give one")
    loaded = load(
        space.data,
        space.search.seed,
        given=data,
        reserved=space.prior.reserved if space.prior else (),
        read=None if prior is not None else space.prior.read if space.prior else (),
        progress=progress,
    )
    source = build(space.prior, prior, loaded.schema.classes)
    validation = _with_prior(loaded.validation, source) if loaded.validation else None
    dataset = Dataset(loaded.schema.layout, _with_prior(loaded.train, source), validation)
    fingerprints = dict(loaded.fingerprints)
    if source:
        splits = [dataset.train, *([validation] if validation else [])]
        fingerprints["prior"] = digest(*(split.features.prior for split in splits))
    if str(space.folder) not in sys.path:  # for a network given as module:function
        sys.path.append(str(space.folder))
    networks = space.to_json().get("networks", {})
    task = Task(
        dataset.layout, len(dataset.train), space.search.seed, networks, fingerprints.get("prior")
    )
    return Problem(space, loaded, source, dataset, task, fingerprints)


def reopen(run: RunFolder, data: Any = None, prior: Any = None) -> Problem:
    """A run's problem again. `data` is the Python data it was given, or where its files are now."""
    space, data = Space.stored(run.description.space).with_data(data)
    problem = prepare(space, data, prior)
    problem.require_same_data(run)
    return problem


def _with_prior(rows: Rows, prior: Prior | None) -> Split:
    assert rows.labels is not None
    known = np.asarray(prior.probabilities(rows), np.float32) if prior else None
    return Split(replace(rows.features, prior=known), rows.labels, rows.weights)
