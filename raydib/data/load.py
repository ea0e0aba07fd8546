"""From a `data:` section to encoded splits."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from raydib.data.cells import fold
from raydib.data.division import Division
from raydib.data.encoding import align, encode
from raydib.data.fitting import fit_images, fit_others, fit_table
from raydib.data.pool import Pool, quantity
from raydib.data.readers import open_data
from raydib.data.rows import Rows
from raydib.data.schema import Schema
from raydib.data.source import Progress, Source
from raydib.digest import digest
from raydib.errors import InputError
from raydib.space.data import DataSpec, Reading


@dataclass(frozen=True)
class Loaded:
    schema: Schema
    train: Rows  # with folds, every row that is not for testing
    validation: Rows | None
    folds: np.ndarray | None  # each training row's fold
    # Reads the test rows, in the space's encoding or the one given, and may add to `notes`.
    test: Callable[..., Rows | None]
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
    notes: list[str] = []
    kept = None if read is None else [*reserved, *read]
    division = Division(spec, seed, open_data(spec, given, progress), reserved, notes, progress)
    train, validation, folds = division.train, division.validation, division.folds

    source = train.source
    reading = Reading(**{key: getattr(spec, key) for key in Reading.model_fields})
    schema = Schema(
        train.names, named=source.origin != "array", label=source.label, reading=reading
    )
    known = None
    if source.images is None:
        schema, known = fit_table(schema, source, train.labels, spec, reserved, notes)
    else:
        schema = fit_images(schema, source, spec, notes)
    schema = fit_others(schema, source, reserved, read)

    def rows(pool: Pool, known: dict[str, list[np.ndarray]] | None = None) -> Rows:
        source = align(schema, pool.source)
        encoded = encode(schema, source, pool.role, kept, progress=progress, known=known)
        return replace(encoded, labels=pool.labels, weights=_weights(source, spec))

    described = [(fold(column.name), column.kind, column.values) for column in schema.columns]
    fingerprints = {
        "classes": digest(schema.classes),
        "columns": digest(schema.image, schema.pixels, described),
        **({} if folds is None else {"folds": digest(folds)}),
    }
    encoded = {}
    for part, pool in (("training", train), ("validation", validation)):
        if pool:
            encoded[part] = rows(pool, known)
            keys = pool.keyed(schema.image, progress).keys
            fingerprints |= _fingerprints(part, encoded[part], keys)

    # Without a test split, nothing keeps the source's cells in memory.
    read_test = division.test if division.has_test else None
    test = cache(lambda encoding=None: read_test and rows(read_test(schema.image, encoding)))
    return Loaded(
        schema,
        encoded["training"],
        encoded.get("validation"),
        folds,
        test,
        notes,
        fingerprints,
        division.has_test,
    )


def _weights(source: Source, spec: DataSpec) -> np.ndarray | None:
    if not spec.weight or not source.find(spec.weight):  # a separate split may have none
        return None
    weights = quantity(source, spec, "weight").astype(np.float32)
    if not weights.any():
        raise InputError(f"{source.name}: every weight in {spec.weight!r} is 0")
    return weights


def _fingerprints(part: str, rows: Rows, image_keys: np.ndarray | None) -> dict[str, str]:
    words = rows.features.words
    sparse = [] if words is None else [words.indptr, words.indices]
    return {
        f"{part} rows": digest(image_keys, rows.features.columns, *sparse),
        f"{part} labels": digest(rows.labels),
        **({} if rows.weights is None else {f"{part} weights": digest(rows.weights)}),
    }
