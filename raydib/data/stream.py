"""New rows for a trained model, a batch at a time."""

import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from raydib.data import arrays, readers
from raydib.data.decoding import from_pillow
from raydib.data.encoding import align, encode
from raydib.data.images import ImageFiles
from raydib.data.rows import Rows
from raydib.data.schema import Schema
from raydib.data.source import Source
from raydib.data.tables import read_table
from raydib.errors import InputError

_BATCH_VALUES = 1 << 23


def stream(
    schema: Schema, source: Any, *, read: Collection[str] | None = (), batch: int | None = None
) -> Iterator[Rows]:
    """One encoded row for each row of `source`, in order, at most `batch` at a time.

    `source` is a path, an array, a DataFrame, a list (of texts, images or image paths) or a torch
    Dataset. `read` names the columns to keep in `Rows.table` beside the text; None keeps all.
    """
    width = int(np.prod(schema.image)) if schema.image else len(schema.layout.categories)
    size = batch or min(16_384, max(16, _BATCH_VALUES // max(1, width)))
    if isinstance(source, str | os.PathLike):
        pieces = _from_path(schema, Path(source).expanduser(), size)
    else:
        pieces = _from_python(schema, source, size)
    start = 0
    for whole, folder in pieces:
        for low in range(0, whole.size, size):
            piece = _slice(whole, low, size, start)
            if schema.image and piece.images is None and piece.origin != "array":
                piece = readers.with_images(
                    piece, schema.image_column and piece.find(schema.image_column), folder
                )
            yield encode(schema, align(schema, piece), "input", read)
            start += piece.size


def _slice(source: Source, low: int, size: int, start: int) -> Source:
    rows = slice(low, low + size)
    images = source.images
    if isinstance(images, ImageFiles):
        images = ImageFiles(images.items[rows], images.origin, start)
    elif images is not None:
        images = images[rows]
    table = None if source.table is None else source.table[rows]
    return replace(
        source, size=min(size, source.size - low), table=table, images=images, start=start
    )


def _from_path(schema: Schema, path: Path, size: int) -> Iterator[tuple[Source, Path]]:
    """Pieces of the input, each with the folder that its image paths start from."""
    form, files = readers.identify(path)
    if form == "tables":
        expected = [*schema.inputs, *filter(None, [schema.label, schema.image_column])]
        tests = [file for file in files if readers.part_in(file) == "test"]
        for file in tests or files:
            for table in read_table(file, schema.reading, expected):
                yield Source(str(file), len(table), table), file.parent
    elif form == "npy":
        yield from _from_python(schema, arrays.read_npy(path), size, str(path))
    elif form in ("npz", "idx"):
        parts = arrays.npz_parts(path, False) if form == "npz" else arrays.idx_parts(files, False)
        yield (parts.test or parts.train)(), path
    elif form == "image":
        yield readers.files_source([str(path.absolute())], path.absolute().parent), path
    else:
        yield readers.folder_source(path), path


def _from_python(
    schema: Schema, x: Any, size: int, name: str = "the input"
) -> Iterator[tuple[Source, Path]]:
    here = Path.cwd()
    if arrays.is_dataset(x):
        for inputs, _ in arrays.dataset_batches(x, size, schema.image):
            yield arrays.from_python(inputs, name=name), here
        return
    if hasattr(x, "getexif"):
        x = [x]
    if isinstance(x, list | tuple) and x:
        if isinstance(x[0], dict):
            x = pd.DataFrame(x)
        elif schema.image and isinstance(x[0], str | os.PathLike):
            x = pd.DataFrame({"file": [os.fspath(path) for path in x]})
            yield readers.with_images(arrays.from_python(x, name=name), "file", here), here
            return
        elif schema.image and hasattr(x[0], "getexif"):
            x = [from_pillow(image, schema.image) for image in x]
    if not isinstance(x, pd.DataFrame):
        x = arrays.as_array(x, name)
        if x.ndim == 0:
            raise InputError(f"{name} must be a path, an array, a DataFrame, a list or a Dataset")
        x = x[None] if x.shape == schema.image else x
    for low in range(0, len(x), size):
        piece = x.iloc[low : low + size] if isinstance(x, pd.DataFrame) else x[low : low + size]
        yield arrays.from_python(piece, name=name), here
