"""From a `data:` section to encoded splits."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from raydib.data import pixels, splits
from raydib.data.cells import fold
from raydib.data.encoding import align, encode
from raydib.data.fitting import feature_columns, fit_others, fit_table
from raydib.data.images import ImageFiles
from raydib.data.limits import check_image
from raydib.data.pool import Pool, find_ties, labelled, quantity
from raydib.data.readers import open_data, open_path
from raydib.data.rows import Rows
from raydib.data.schema import Schema
from raydib.data.source import Parts, Progress, Source, listing
from raydib.digest import digest
from raydib.errors import InputError
from raydib.space.data import DataSpec, Reading

DEFAULT_VALIDATION = 0.2


@dataclass(frozen=True)
class Loaded:
    schema: Schema
    train: Rows  # with folds, every row that is not for testing
    validation: Rows | None
    folds: np.ndarray | None  # each training row's fold
    test: Callable[[], Rows | None]  # reads the test rows when called, and may add to `notes`
    notes: list[str]  # what was left out or dealt with, for the user
    fingerprints: dict[str, str]  # of content, by part; test rows are in none
    has_test: bool = False


def load(
    spec: DataSpec,
    seed: int,
    *,
    given: Any = None,
    reserved: Collection[str] = (),
    read: Collection[str] | None = (),
    progress: Progress | None = None,
) -> Loaded:
    """Read, split and encode the data that `spec` names, or else `given`.

    `given` is (x, y), a DataFrame or a torch Dataset. `Rows.table` keeps the text columns, those
    in `reserved` (never features) and those in `read`, or every column if `read` is None.
    """
    return _Loader(spec, seed, reserved, read, progress).load(open_data(spec, given, progress))


class _Loader:
    def __init__(
        self,
        spec: DataSpec,
        seed: int,
        reserved: Collection[str],
        read: Collection[str] | None,
        progress: Progress | None,
    ) -> None:
        self.spec, self.seed, self.progress = spec, seed, progress
        self.reserved, self.read = reserved, None if read is None else [*reserved, *read]
        self.notes: list[str] = []
        self.features: list[str] = []

    def load(self, parts: Parts) -> Loaded:
        spec = self.spec
        train = self._main_pool(parts.train())
        total = len(train)
        test = self._separate("test", parts, train.source)
        train, held = self._hold_out(train, "test", spec.test, total)
        validation = None
        if (
            read_validation := None
            if spec.folds
            else self._separate("validation", parts, train.source)
        ):
            validation = self._other_pool(read_validation(), "validation", train)
            train = self._without(train, validation, "training", "validation")
        elif not spec.folds:
            share = DEFAULT_VALIDATION if spec.validation is None else spec.validation
            train, validation = self._hold_out(train, "validation", share, total)

        train = train.in_classes(self._classes(train), "training", self.notes)
        schema, known = self._fit(train)
        validation = validation and validation.in_classes(schema.classes, "validation", self.notes)
        folds = self._folds(train)
        self._note_unscored(train, validation)
        train_rows = self._rows(schema, train, known)
        validation_rows = self._rows(schema, validation) if validation else None

        # Only a test split keeps the source's cells alive.
        seen = train if test else None

        @cache
        def test_rows() -> Rows | None:
            pool = held
            if test and seen:
                pool = self._other_pool(test(), "test", seen)
                pool = self._without(pool, self._keyed(seen, seen.source), "test", "training")
            return (
                self._rows(schema, pool.in_classes(schema.classes, "test", self.notes))
                if pool
                else None
            )

        fingerprints = {
            "classes": digest(schema.classes),
            "columns": digest(
                schema.image,
                schema.pixels,
                [(fold(c.name), c.kind, c.values) for c in schema.columns],
            ),
            **self._fingerprints("training", train, train_rows, schema),
            **(
                self._fingerprints("validation", validation, validation_rows, schema)
                if validation and validation_rows
                else {}
            ),
            **({} if folds is None else {"folds": digest(folds)}),
        }
        return Loaded(
            schema,
            train_rows,
            validation_rows,
            folds,
            test_rows,
            self.notes,
            fingerprints,
            bool(test or held),
        )

    def _rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(int(digest(self.seed, purpose), 16))

    def _main_pool(self, source: Source) -> Pool:
        spec = self.spec
        self.features = feature_columns(source, spec, self.reserved)
        pool = labelled(source, "data", self.notes)
        if spec.time:
            pool = replace(pool, times=quantity(pool.source, spec, "time"))
        if spec.rows and spec.rows < len(pool):
            pool, _ = (
                pool.split("rows", len(pool) - spec.rows, self._rng("rows"))
                if not spec.time
                else pool.split("rows", spec.rows, self._rng("rows"))[::-1]
            )
        pool = self._keyed(pool, pool.source)
        ties = find_ties([pool], spec, self.features)
        if ties is not None and not spec.group:
            count = np.count_nonzero(ties != np.arange(len(ties)))
            self.notes.append(f"{count:,} row(s) repeat an earlier one; copies stay in one split.")
        return replace(pool, ties=ties)

    def _separate(self, key: str, parts: Parts, main: Source) -> Callable[[], Source] | None:
        """The reader of a split that has a source of its own."""
        part = getattr(self.spec, key)
        if isinstance(part, Path):
            other = open_path(
                part,
                self.spec.model_copy(
                    update={"label": main.label or self.spec.label, "image": main.image}
                ),
            )
            return getattr(other, key) or other.train
        if part and getattr(parts, key):
            self.notes.append(f"The data's own {key} part is unused, as `data.{key}` is set.")
        return getattr(parts, key) if part is None else None

    def _other_pool(self, source: Source, role: str, train: Pool) -> Pool:
        if (source.images is None) != (train.source.images is None):
            raise InputError(
                f"data.{role}: of {source.name} and {train.source.name}, only one holds images"
            )
        return self._keyed(labelled(source, role, self.notes), train.source)

    def _hold_out(self, pool: Pool, key: str, part: Any, total: int) -> tuple[Pool, Pool | None]:
        if not part or isinstance(part, Path):
            return pool, None
        count = part if isinstance(part, int) else max(1, round(part * total))
        return pool.split(key, count, self._rng(key))

    def _without(self, pool: Pool, other: Pool, part: str, other_part: str) -> Pool:
        """The pool less its rows that are tied to a row of the other."""
        ties = find_ties([pool, other], self.spec, self.features)
        if ties is None or not (shared := np.isin(ties[: len(pool)], ties[len(pool) :])).any():
            return pool
        what = "share a group with" if self.spec.group else "repeat"
        mend = "remove `data.group`" if self.spec.group else "set `data.repeats: keep`"
        if shared.all():
            raise InputError(
                f"{pool.source.name}: all {part} rows {what} {other_part} rows: give other rows, or {mend}"
            )
        self.notes.append(
            f"Left out {shared.sum():,} {part} row(s) that {what} {other_part} rows; to use them, {mend}."
        )
        return pool.take(~shared)

    def _shape(self, source: Source) -> pixels.Shape:
        images, size = source.images, self.spec.image_size
        assert images is not None
        if isinstance(images, ImageFiles):
            height, width, channels = images.usual_shape(source.rows)
            channels = self.spec.channels or channels
        else:
            height, width, channels = images.shape[1:]
        if size:
            height, width = (size, size) if isinstance(size, int) else size
        check_image((height, width, channels), source.name)
        return height, width, channels

    def _keyed(self, pool: Pool, like: Source) -> Pool:
        """The pool with its images' keys, at the size that suits `like`."""
        images, rows = pool.source.images, pool.source.rows
        if images is None:
            return pool
        shape = self._shape(like)
        if isinstance(images, ImageFiles):
            return replace(pool, keys=np.asarray(images.stored(shape, self.progress)["key"][rows]))
        return (
            pool
            if pool.keys is not None
            else replace(pool, keys=pixels.image_keys(images[row] for row in rows))
        )

    def _classes(self, train: Pool) -> tuple[str, ...]:
        classes = tuple(train.names[label] for label in np.flatnonzero(np.bincount(train.labels)))
        if len(classes) < 2:
            raise InputError(
                f"{train.source.name}: every training row is of class {classes[0]!r}, and two classes are the least: check the labels"
            )
        return classes

    def _fit(self, train: Pool) -> tuple[Schema, dict[str, list[np.ndarray]]]:
        source = train.source
        reading = Reading(**{key: getattr(self.spec, key) for key in Reading.model_fields})
        schema = Schema(
            train.names, named=source.origin != "array", label=source.label, reading=reading
        )
        known: dict[str, list[np.ndarray]] = {}
        if source.images is None:
            schema, known = fit_table(
                schema, source, train.labels, self.spec, self.reserved, self.notes
            )
        else:
            schema = replace(schema, image=self._shape(source), image_column=source.image)
            if isinstance(source.images, np.ndarray) and source.images.dtype != np.uint8:
                images = source.images[source.rows]
                whole = pixels.are_bytes(images) and images.max() > 1
                schema = replace(schema, pixels="uint8" if whole else "float32")
            elif isinstance(source.images, ImageFiles):
                self.notes.append(
                    "Images are read as {} x {} x {}; `data.image_size` and `data.channels` change that.".format(
                        *self._shape(source)
                    )
                )
        return fit_others(schema, source, self.reserved, self.read), known

    def _folds(self, train: Pool) -> np.ndarray | None:
        if not self.spec.folds:
            return None
        folds = splits.deal_folds(train.labels, self.spec.folds, train.ties, self._rng("folds"))
        if folds.max() + 1 < self.spec.folds:
            raise InputError(
                f"data.folds: there are only {folds.max() + 1} groups or different rows: lower it"
            )
        return folds

    def _note_unscored(self, train: Pool, validation: Pool | None) -> None:
        counts = np.bincount((validation or train).labels, minlength=len(train.names))
        least = 1 if validation else self.spec.folds or 0
        if rare := [name for name, count in zip(train.names, counts, strict=True) if count < least]:
            where = "the validation split" if validation else "some folds"
            self.notes.append(f"Trained on, but too rare to appear in {where}: {listing(rare)}.")

    def _rows(
        self, schema: Schema, pool: Pool, known: dict[str, list[np.ndarray]] | None = None
    ) -> Rows:
        source = align(schema, pool.source)
        rows = encode(schema, source, pool.role, self.read, progress=self.progress, known=known)
        weights = None
        if self.spec.weight and source.find(self.spec.weight):
            weights = quantity(source, self.spec, "weight").astype(np.float32)
            if not weights.any():
                raise InputError(f"{source.name}: every weight in {self.spec.weight!r} is 0")
        return replace(rows, labels=pool.labels, weights=weights)

    def _fingerprints(self, part: str, pool: Pool, rows: Rows, schema: Schema) -> dict[str, str]:
        words = rows.features.words
        sparse = [] if words is None else [words.indptr, words.indices]
        images = pool.source.images
        keys = (
            images.stored(schema.image)["key"][pool.source.rows]
            if isinstance(images, ImageFiles) and schema.image
            else pool.keys
        )
        return {
            f"{part} rows": digest(keys, rows.features.columns, *sparse),
            f"{part} labels": digest(rows.labels),
            **({} if rows.weights is None else {f"{part} weights": digest(rows.weights)}),
        }
