"""All that was learned from the training rows about how to encode a row."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from raydib.data import cells, columns
from raydib.data.cells import fold
from raydib.data.columns import Column
from raydib.data.dataset import Features, Layout
from raydib.data.pixels import Shape
from raydib.data.source import Source
from raydib.data.words import encode_words
from raydib.space.data import Reading

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Schema:
    classes: tuple[str, ...]
    columns: tuple[Column, ...] = ()  # those that give features, in the features' order
    others: tuple[Column, ...] = ()  # those that only a prior reads
    inputs: tuple[str, ...] = ()  # what the columns of a bare array stand for, in order
    named: bool = True  # False if the data was an array, whose columns go by position
    image: Shape | None = None
    pixels: str = "uint8"  # or float32
    image_column: str | None = None
    label: str | None = None
    reading: Reading = field(default_factory=Reading)

    @property
    def layout(self) -> Layout:
        categories = tuple(
            len(column.values) if column.kind == "category" else 0
            for column in self._dense
            for _ in column.feature_names
        )
        words = sum(len(column.values) for column in self._texts)
        return Layout(len(self.classes), self.image, categories, words)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each of `Features.columns`, then for each of `Features.words`."""
        return tuple(name for c in (*self._dense, *self._texts) for name in c.feature_names)

    @property
    def text(self) -> tuple[str, ...]:
        """The free-text columns, whether the space named them or they were recognised."""
        return tuple(column.name for column in self._texts)

    @property
    def _dense(self) -> list[Column]:
        return [column for column in self.columns if column.kind != "text"]

    @property
    def _texts(self) -> list[Column]:
        return [column for column in self.columns if column.kind == "text"]

    def categories(self, names: Iterable[str]) -> dict[str, tuple[str, ...]]:
        """The values of those named columns that are categorical features."""
        known = {fold(c.name): c.values for c in self.columns if c.kind == "category"}
        return {name: known[fold(name)] for name in names if fold(name) in known}

    def to_json(self) -> dict[str, Any]:
        def listed(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: listed(item) for key, item in value.items()}
            return [listed(item) for item in value] if isinstance(value, tuple) else value

        return {**listed(asdict(self)), "reading": self.reading.model_dump(mode="json")}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Schema:
        from pydantic import TypeAdapter

        return TypeAdapter(cls).validate_python(stored)

    def for_input(self, given: Reading) -> Schema:
        """The schema for new files, which are spelled as in training unless `given` says otherwise.

        The encoding is not inherited: any file is valid cp1252, so UTF-8 would be misread unseen.
        """
        changes = {key: getattr(given, key) for key in {"encoding", *given.model_fields_set}}
        changes["missing"] = (*self.reading.missing, *given.missing)
        spellings = {"number": given.decimal, "date": given.date_order}

        def respelled(kept: tuple[Column, ...]) -> tuple[Column, ...]:
            return tuple(replace(c, spelling=spellings.get(c.kind) or c.spelling) for c in kept)

        return replace(
            self,
            columns=respelled(self.columns),
            others=respelled(self.others),
            reading=self.reading.model_copy(update=changes),
        )

    def encode(self, source: Source, known: dict[str, list[np.ndarray]] | None = None) -> Features:
        """A table's features. `known` holds those already worked out, and is emptied."""
        dense = np.empty((len(source), len(self.layout.categories)), np.float32)
        place = 0
        for column in self._dense:
            for values in (known or {}).pop(column.name, None) or self._features(column, source):
                dense[:, place] = values
                place += 1
        return Features(columns=dense if place else None, words=self._words(source))

    def _features(self, column: Column, source: Source) -> list[np.ndarray]:
        if column.kind != "category":
            return columns.features(column, columns.quantities(column, source, self.reading))
        texts = columns.category_texts(columns.read_cells(source, column.name, self.reading))
        return [columns.category_codes(*texts, column.values)]

    def _words(self, source: Source) -> csr_array | None:
        if not self._texts:
            return None
        from scipy.sparse import hstack

        blocks = [encode_words(source.column(c.name), c.values) for c in self._texts]
        return blocks[0] if len(blocks) == 1 else hstack(blocks, format="csr")

    def table(self, source: Source, read: Collection[str] | None) -> pd.DataFrame | None:
        """The text columns and those in `read` (None for all), as a prior sees them."""
        if source.table is None:
            return None
        kinds = {source.find(column.name): column for column in (*self.others, *self.columns)}
        if read is None:
            names = (name for name in source.plain_names if fold(name) != fold(self.label or ""))
            read = [kinds[name].name if name in kinds else name for name in names]
        files = ["file"] if self.image and source.find("file") else []
        frame = {}
        for name in dict.fromkeys([*files, *self.text, *read]):
            column = kinds.get(source.require(name))
            if column and column.kind == "number":
                frame[name] = pd.Series(columns.quantities(column, source, self.reading))
            elif name in files:
                frame[name] = source.column(name).to_pandas()
            else:
                frame[name] = cells.text(columns.read_cells(source, name, self.reading)).to_pandas()
        return pd.DataFrame(frame, index=pd.RangeIndex(len(source)))
