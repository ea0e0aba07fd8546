"""A source's rows as a model sees them: the same path for training, testing and prediction."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from raydib.data import pixels
from raydib.data.dataset import Features
from raydib.data.images import ImageFiles
from raydib.data.rows import Rows
from raydib.data.schema import Schema
from raydib.data.source import Progress, Source, listing
from raydib.errors import InputError


def align(schema: Schema, source: Source) -> Source:
    """Checks that a source is of the model's kind, and names columns that go by position."""
    if schema.image:
        height, width, channels = schema.image
        if (
            source.images is None
            and source.origin == "array"
            and channels == 1
            and len(source.names) == height * width
        ):
            flat = np.column_stack([source.column(name).to_numpy() for name in source.names])
            return replace(source, table=None, images=flat.reshape(-1, height, width, 1))
        if source.images is None:
            raise InputError(
                f"{source.name} holds no images, and training was on {height} x {width} images"
            )
        return source
    if source.table is None or (source.images is not None and source.image is None):
        raise InputError(
            f"{source.name} holds images, and training was on a table "
            f"with {listing(list(schema.inputs))}"
        )
    missing = [name for name in schema.inputs if not source.find(name)]
    if source.origin == "array" or (missing and not schema.named):
        if len(source.names) != len(schema.inputs):
            raise InputError(
                f"{source.name} has {len(source.names)} column(s), and the model reads "
                f"{len(schema.inputs)}: {listing(list(schema.inputs))}"
            )
        return replace(source, table=source.table.rename_columns(schema.inputs))
    if missing:
        source.require(missing[0], f" (nor {listing(missing[1:])})" if missing[1:] else "")
    return source


def encode(
    schema: Schema,
    source: Source,
    role: str,
    read: Collection[str] | None,
    *,
    progress: Progress | None = None,
    known: dict[str, list[np.ndarray]] | None = None,
) -> Rows:
    """Rows without labels. Image files go through the cache unless they are streamed input."""
    if schema.image is None:
        features = schema.encode(source, known)
    else:
        images = source.images
        if isinstance(images, ImageFiles):
            if schema.image[2] not in (1, 3):
                raise InputError(
                    f"{source.name}: training was on {schema.image[2]} channels: give an array"
                )
            streamed = role == "input"
            images = (
                images.decode(schema.image)
                if streamed
                else pixels.gather(images.stored(schema.image, progress), source.rows)
            )
        elif images is not None and len(source) < source.size:
            images = images[source.rows]
        assert images is not None
        features = Features(images=pixels.conform(images, schema.image, schema.pixels, source.name))
    size = None if role == "input" else source.size
    table = schema.table(source, read)
    categories = schema.categories(() if table is None else table.columns)
    return Rows(features, None, None, table, source.start + source.rows, role, size, categories)
