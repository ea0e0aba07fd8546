"""Fits a schema to the training rows, and says what it left out."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from raydib.data import cells, columns, screening
from raydib.data.columns import Column
from raydib.data.images import ImageFiles
from raydib.data.limits import MAX_CATEGORIES, check_image
from raydib.data.pixels import Shape, are_bytes
from raydib.data.schema import Schema
from raydib.data.source import Source, listing
from raydib.data.words import fit_vocabulary
from raydib.errors import InputError
from raydib.space.data import DataSpec

_NOTES = {
    "constant": "Left out {}: the same in every training row.",
    "identifier": "Left out {}: an identifier. `data.keep` overrides this.",
    "leak": "Left out {}: it gives the label away. "
    "If it is known when you predict, list it under `data.keep`.",
    "parts": "{} alone parts the classes. If it comes from the label, list it under `data.ignore`.",
    "repeated identifier": "{} looks like an identifier that repeats. "
    "If you will predict for new ones, set `data.group` to it.",
    "text": "Read {} as free text.",
    "rare": f"Kept the {MAX_CATEGORIES:,} commonest values of {{}}; the rest count as gaps.",
    "mixed": "Read {} as categories: numbers are mixed with other text. "
    "`data.missing` can name that text as a gap.",
}
_LEFT_OUT = ("constant", "identifier", "leak")


@dataclass(frozen=True)
class _Fitted:
    column: Column
    features: list[np.ndarray]
    finding: str | None = None  # a key of _NOTES


def feature_columns(source: Source, spec: DataSpec, reserved: Collection[str]) -> list[str]:
    """The columns that may become features. Checks every name that the space gives."""

    def named(key: str) -> set[str]:
        names = getattr(spec, key) or ()
        names = [names] if isinstance(names, str) else names
        return {source.require(name, f" (`data.{key}`)") for name in names}

    wanted = named("keep") | named("text") | named("categorical")
    unwanted = (named("group") | named("time") | named("weight")) - wanted | named("ignore")
    unwanted |= {source.require(name, " for the prior") for name in reserved}
    return [] if source.images is not None else [n for n in source.names if n not in unwanted]


def image_shape(source: Source, spec: DataSpec) -> Shape | None:
    """The shape that a source's images are brought to, if it has any."""
    images, size = source.images, spec.image_size
    if images is None:
        return None
    if isinstance(images, ImageFiles):
        height, width, channels = images.usual_shape(source.rows)
        channels = spec.channels or channels
    else:
        height, width, channels = images.shape[1:]
    if size:
        height, width = (size, size) if isinstance(size, int) else size
    check_image((height, width, channels), source.name)
    return height, width, channels


def fit_images(schema: Schema, train: Source, spec: DataSpec, notes: list[str]) -> Schema:
    shape = image_shape(train, spec)
    schema = replace(schema, image=shape, image_column=train.image)
    if isinstance(train.images, ImageFiles):
        size = " x ".join(map(str, shape or ()))
        notes.append(f"Images are read as {size}; `data.image_size` and `data.channels` set that.")
    elif train.images is not None and train.images.dtype != np.uint8:
        images = train.images[train.rows]
        if not are_bytes(images) or images.max() <= 1:
            return replace(schema, pixels="float32")
    return schema


def fit_table(
    schema: Schema,
    train: Source,
    labels: np.ndarray,
    spec: DataSpec,
    reserved: Collection[str],
    notes: list[str],
) -> tuple[Schema, dict[str, list[np.ndarray]]]:
    """The schema with its columns, and the training rows' features by column."""
    names = feature_columns(train, spec, reserved)
    sample = screening.sample_rows(len(train))
    fitted = []
    for name in names:
        one = _fit_column(train, name, spec)
        if (
            one.finding not in _LEFT_OUT
            and one.features
            and len(names) > 1
            and not _trusted(train, name, spec)
        ):
            values = one.features[0][sample]
            if screening.gives_label_away(values, labels[sample], one.column.kind == "category"):
                one = replace(one, finding="leak")
            elif one.column.kind != "category" and screening.parts_classes(values, labels[sample]):
                one = replace(one, finding="parts")
        fitted.append(replace(one, features=[]) if one.finding in _LEFT_OUT else one)

    findings = defaultdict(list)
    for one in fitted:
        if one.finding and not (
            one.finding == "constant" and one.column.name.startswith("unnamed ")
        ):
            findings[one.finding].append(one.column.name)
    said = [note.format(listing(findings[key])) for key, note in _NOTES.items() if key in findings]
    kept = [one for one in fitted if one.finding not in _LEFT_OUT]
    if not kept:
        raise InputError(f"{train.name} has no column to learn from. {' '.join(said)}".strip())
    notes += said
    inputs = tuple(train.names if train.origin == "array" else (one.column.name for one in kept))
    if train.origin == "file":  # so that reordering a file's columns changes no result
        kept.sort(key=lambda one: cells.natural(one.column.name))
    schema = replace(schema, columns=tuple(one.column for one in kept), inputs=inputs)
    return schema, {one.column.name: one.features for one in kept}


def fit_others(
    schema: Schema, train: Source, reserved: Collection[str], read: Collection[str] | None
) -> Schema:
    """The schema with the kinds of the columns that only a prior reads."""
    numeric = {train.require(name, " for the prior") for name in reserved}
    wanted = (
        train.plain_names if read is None else [train.require(n, " for the prior") for n in read]
    )
    names = sorted({*numeric, *wanted} - {column.name for column in schema.columns})
    others = []
    for name in names:
        try:
            column, _ = columns.infer(train, name, schema.reading)
        except InputError:  # an untidy column that is no feature can still be read as text
            column = Column(name, "category")
        if name in numeric and column.kind != "number":
            column = Column(name, "number")
        others.append(column)
    return replace(schema, others=tuple(others))


def _listed(source: Source, name: str, names: Collection[str]) -> bool:
    return name in map(source.find, names)


def _trusted(source: Source, name: str, spec: DataSpec) -> bool:
    """An array's columns are taken as they come, as are those that the space insists on."""
    return source.origin == "array" or _listed(source, name, spec.keep)


def _fit_column(train: Source, name: str, spec: DataSpec) -> _Fitted:
    if _listed(train, name, spec.text) or (train.origin == "array" and name == "text"):
        return _fit_text(train, name, spec, None)
    if _listed(train, name, spec.categorical):
        return _fit_category(train, name, spec, declared=True)
    column, values = columns.infer(train, name, spec)
    if values is None:
        return _fit_category(train, name, spec, declared=False)
    if column.kind == "date":
        every = columns.features(replace(column, values=columns.DATE_PARTS), values)
        varied = [
            part
            for part, v in zip(columns.DATE_PARTS[1:], every[1:], strict=True)
            if np.nanmin(v) < np.nanmax(v)
        ]
        column = replace(column, values=("days", *varied))
    features = columns.features(column, values)
    finding = None
    if train.origin != "array" and screening.is_constant(features[0]):
        finding = "constant"
    elif column.kind == "number" and not _trusted(train, name, spec):
        if screening.is_numeric_identifier(name, values, train.rows):
            finding = "identifier"
        elif screening.named_like_identifier(name):
            finding = "repeated identifier"
    return _Fitted(column, features, finding)


def _fit_category(train: Source, name: str, spec: DataSpec, declared: bool) -> _Fitted:
    codes, texts = columns.category_texts(columns.read_cells(train, name, spec))
    filled = np.count_nonzero(codes >= 0)
    finding = "rare" if len(texts) > MAX_CATEGORIES else None
    if not declared:
        head = texts[:1000]
        words = pc.mean(pc.list_value_length(pc.utf8_split_whitespace(head))).as_py()
        unspaced = cells.matches(head, r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{6}").mean() > 0.5
        varied = len(texts) > min(0.5 * filled, 200)
        if varied and (words >= 3 or unspaced or len(train.names) == 1):
            return _fit_text(train, name, spec, "text")
        named = screening.named_like_identifier(name)
        if (
            not _trusted(train, name, spec)
            and filled >= 10
            and len(texts) > (0.5 if named else 0.9) * filled
        ):
            return _Fitted(Column(name, "category"), [], "identifier")
        if named and not _trusted(train, name, spec):
            finding = "repeated identifier"
        elif cells.matches(head, r"^[-+]?[\d.,]+( ?\pL{1,4})?$").mean() > 0.5:
            finding = "mixed"
    column = Column(name, "category", values=columns.commonest(codes, texts))
    values = columns.category_codes(codes, texts, column.values)
    return _Fitted(column, [values], "constant" if screening.is_constant(values) else finding)


def _fit_text(train: Source, name: str, spec: DataSpec, finding: str | None) -> _Fitted:
    vocabulary = fit_vocabulary(train.column(name), spec.vocabulary, spec.word_pairs)
    return _Fitted(
        Column(name, "text", values=vocabulary), [], finding if vocabulary else "constant"
    )
