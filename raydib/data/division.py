"""Decides which rows train, validate and test."""

from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from raydib.data.fitting import feature_columns, image_shape
from raydib.data.pixels import Shape
from raydib.data.pool import Pool, find_ties, labelled, quantity
from raydib.data.readers import open_path
from raydib.data.source import Parts, Progress, Source, listing
from raydib.data.splits import deal_folds
from raydib.digest import digest
from raydib.errors import InputError
from raydib.space.data import DataSpec

_DEFAULT_VALIDATION = 0.2


class Division:
    """`train`, `validation` and `folds` are settled at once; a separate test source waits."""

    def __init__(
        self,
        spec: DataSpec,
        seed: int,
        parts: Parts,
        reserved: Collection[str],
        notes: list[str],
        progress: Progress | None,
    ) -> None:
        self._spec, self._seed, self._parts = spec, seed, parts
        self._notes, self._progress = notes, progress
        self._main = parts.train()
        self._features = feature_columns(self._main, spec, reserved)
        self._read_test = self._separate("test")
        read_validation = self._separate("validation")

        pool = self._subset(labelled(self._main, "data", notes))
        shape = image_shape(pool.source, spec)
        pool = self._tied(pool.keyed(shape, progress))
        train, self._held = self._hold_out(pool, "test", spec.test, len(pool))
        if read_validation:
            validation: Pool | None = self._other(read_validation(), "validation", shape)
            # Copies leave the training side, so that a score is of the very file that was given.
            train = self._without(train, validation, "training", "validation")
        else:
            unset = spec.validation is None and not spec.folds
            share = _DEFAULT_VALIDATION if unset else spec.validation
            train, validation = self._hold_out(train, "validation", share, len(pool))

        classes = tuple(train.names[label] for label in np.flatnonzero(np.bincount(train.labels)))
        if len(classes) < 2:
            raise InputError(
                f"{self._main.name}: every training row is of class {classes[0]!r}, "
                "and at least two classes are needed: check the labels"
            )
        self.train = train.in_classes(classes, "training", notes)
        self.validation = validation and validation.in_classes(classes, "validation", notes)
        self.folds = self._deal(spec.folds) if spec.folds else None
        self.has_test = bool(self._read_test or self._held)
        self._note_rare_classes()

    def test(self, shape: Shape | None, encoding: str | None = None) -> Pool:
        """`encoding` is that of a test file which came later, and so need not be the space's."""
        pool = self._held
        if read := self._separate("test", encoding) if encoding else self._read_test:
            pool = self._other(read(), "test", shape)
            pool = self._without(pool, self.train.keyed(shape, self._progress), "test", "training")
        assert pool
        return pool.in_classes(self.train.names, "test", self._notes)

    def _rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(int(digest(self._seed, purpose), 16))

    def _separate(self, key: str, encoding: str | None = None) -> Callable[[], Source] | None:
        """The reader of a split that has a source of its own."""
        spec, main = self._spec, self._main
        part, own = getattr(spec, key), getattr(self._parts, key)
        if isinstance(part, Path):
            found = {"label": main.label or spec.label, "image": main.image}
            found["encoding"] = encoding or spec.encoding
            other = open_path(part, spec.model_copy(update=found))
            return getattr(other, key) or other.train
        instead = "folds" if key == "validation" and spec.folds else key if part else None
        if own and instead:
            self._notes.append(f"The data's own {key} part is unused, as `data.{instead}` is set.")
        return own if part is None and not instead else None

    def _subset(self, pool: Pool) -> Pool:
        spec = self._spec
        if spec.time:
            pool = replace(pool, times=quantity(pool.source, spec, "time"))
        if not spec.rows or spec.rows >= len(pool):
            return pool
        if spec.time:
            return pool.split("rows", spec.rows, self._rng("rows"))[1]
        return pool.split("rows", len(pool) - spec.rows, self._rng("rows"))[0]

    def _tied(self, pool: Pool) -> Pool:
        ties = find_ties([pool], self._spec, self._features)
        if ties is not None and not self._spec.group:
            count = np.count_nonzero(ties != np.arange(len(ties)))
            self._notes.append(f"{count:,} row(s) repeat an earlier one; copies stay in one split.")
        return replace(pool, ties=ties)

    def _hold_out(self, pool: Pool, key: str, part: object, total: int) -> tuple[Pool, Pool | None]:
        if not part or not isinstance(part, int | float):
            return pool, None
        count = part if isinstance(part, int) else max(1, round(part * total))
        return pool.split(key, count, self._rng(key))

    def _other(self, source: Source, role: str, shape: Shape | None) -> Pool:
        if (source.images is None) != (shape is None):
            raise InputError(
                f"data.{role}: only one of {source.name} and {self._main.name} holds images"
            )
        return labelled(source, role, self._notes).keyed(shape, self._progress)

    def _without(self, pool: Pool, other: Pool | None, part: str, other_part: str) -> Pool:
        """The pool less its rows that are tied to a row of the other."""
        ties = find_ties([pool, other], self._spec, self._features) if other else None
        if ties is None or not (shared := np.isin(ties[: len(pool)], ties[len(pool) :])).any():
            return pool
        what = f"{'share a group with' if self._spec.group else 'repeat'} {other_part} rows"
        mend = "remove `data.group`" if self._spec.group else "set `data.repeats: keep`"
        if shared.all():
            raise InputError(f"{pool.source.name}: all {part} rows {what}: give others, or {mend}")
        self._notes.append(
            f"Left out {shared.sum():,} {part} row(s) that {what}; to use them, {mend}."
        )
        return pool.take(~shared)

    def _deal(self, count: int) -> np.ndarray:
        folds = deal_folds(self.train.labels, count, self.train.ties, self._rng("folds"))
        if (dealt := folds.max() + 1) < count:
            raise InputError(
                f"data.folds: there are only {dealt} groups or different rows: lower it"
            )
        return folds

    def _note_rare_classes(self) -> None:
        names = self.train.names
        counts = np.bincount((self.validation or self.train).labels, minlength=len(names))
        least = 1 if self.validation else self._spec.folds or 0
        if rare := [name for name, count in zip(names, counts, strict=True) if count < least]:
            where = "the validation split" if self.validation else "every fold"
            self._notes.append(f"Trained on, but too rare to appear in {where}: {listing(rare)}.")
