"""A space joined with its data: all that is needed to plan and train its trials."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from raydib.data.dataset import Dataset, Split
from raydib.data.load import Loaded, load
from raydib.data.rows import Rows
from raydib.digest import digest
from raydib.errors import InputError
from raydib.method import Json, Step, Task
from raydib.priors.notes import notes
from raydib.priors.sources import Prior, build
from raydib.registry import METHODS
from raydib.space.base import Settings
from raydib.space.file import Space, explain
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

    @property
    def validation_bytes(self) -> int:
        """Of one stage's stored predictions."""
        return 4 * len(self.scored) * self.dataset.layout.classes

    def split(self, rows: Rows) -> Split:
        return _with_prior(rows, self.prior)

    def steps(self, method: str, values: Json) -> list[Step]:
        return METHODS[method].plan(settings_of(method, values), self.task)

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


def settings_of(method: str, values: Json) -> Settings:
    try:
        return METHODS[method].settings.model_validate(values)
    except ValidationError as error:
        keys, cause = explain(error, METHODS[method].settings)
        raise InputError(": ".join([*map(str, keys), cause])) from None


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
    schema = loaded.schema
    source = build(space.prior, prior, schema.classes, schema.text, schema.named)
    validation = _with_prior(loaded.validation, source) if loaded.validation else None
    dataset = Dataset(schema.layout, _with_prior(loaded.train, source), validation)
    fingerprints = dict(loaded.fingerprints)
    if source and dataset.train.features.prior is not None:
        loaded.notes.extend(notes(source, loaded.train, dataset.train.features.prior))
        splits = [dataset.train, *([validation] if validation else [])]
        fingerprints["prior"] = digest(*(split.features.prior for split in splits))
    if space.has_user_code and str(space.folder) not in sys.path:
        sys.path.append(str(space.folder))
    networks = space.to_json().get("networks", {})
    task = Task(
        dataset.layout, len(dataset.train), space.search.seed, networks, fingerprints.get("prior")
    )
    return Problem(space, loaded, source, dataset, task, fingerprints)


def reopen(run: RunFolder, data: Any = None, prior: Any = None) -> Problem:
    """A run's problem again. `data` is the Python data it was given, or where its files are now."""
    body, known = run.description.space, run.description.prior
    if known and "supplied" not in known:  # by content, so that its file may have gone
        body = {**body, "prior": known}
    elif known and prior is None and not body.get("prior"):
        raise InputError(f"{run.name}: its prior came from Python; pass `prior=` again")
    space, data = Space.stored(body).with_data(data)
    problem = prepare(space, data, prior)
    problem.require_same_data(run)
    return problem


def _with_prior(rows: Rows, prior: Prior | None) -> Split:
    assert rows.labels is not None
    known = np.asarray(prior.probabilities(rows), np.float32) if prior else None
    # As a plain array, a memory map reaches Ray's object store without a copy in memory.
    images = None if rows.features.images is None else np.asarray(rows.features.images)
    return Split(replace(rows.features, images=images, prior=known), rows.labels, rows.weights)
