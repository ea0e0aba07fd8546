"""Rows of any origin, read but not yet interpreted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from raydib.data.cells import Cells, fold, is_text, numbers
from raydib.errors import InputError, suggest

if TYPE_CHECKING:
    from raydib.data.images import ImageFiles

# Called with what is being done, how much of it is done, and the total.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Source:
    name: str  # for messages
    size: int
    table: pa.Table | None = None
    labels: Cells | None = None
    images: np.ndarray | ImageFiles | None = None
    label: str | None = None  # the column that the labels came from
    image: str | None = None  # the column that the images came from
    # "file", "frame" (its column order is the caller's) or "array" (its names are made up)
    origin: str = "file"
    start: int = 0  # rows of a stream that came before
    chosen: np.ndarray | None = None  # ascending; None for all rows
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return self.size if self.chosen is None else len(self.chosen)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.arange(self.size) if self.chosen is None else self.chosen

    @cached_property
    def names(self) -> list[str]:
        return [] if self.table is None else self.table.column_names

    @property
    def plain_names(self) -> list[str]:
        """The columns that hold one number or text a row."""
        fields = [] if self.table is None else self.table.schema
        return [field.name for field in fields if _is_plain(field.type)]

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark, if the first rows leave no doubt about it."""
        if self.table is None:
            return None
        rows = self.rows[: min(200, 20_000 // max(1, len(self.names)))]
        texts = (cells[: rows[-1] + 1] for cells in self.table.itercolumns() if is_text(cells))
        head = {cell.strip() for cells in texts for cell in cells.take(rows).to_pylist() if cell}
        cells = pa.chunked_array(
            [[cell for cell in head if "," in cell or "." in cell]], pa.string()
        )
        point, comma = (np.isfinite(numbers(cells, mark)) for mark in ".,")
        sure = [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]
        return sure[0] if len(sure) == 1 else None

    def take(self, rows: np.ndarray) -> Source:
        """A view of some rows, by mask or ascending index. Cells are copied only when read."""
        return replace(self, chosen=self.rows[rows])

    def find(self, name: str) -> str | None:
        """The column of this name, or else the only one that differs in case or spacing."""
        if self.table is not None and self.table.schema.get_field_index(name) >= 0:
            return name
        alike = self._folded.get(fold(name), [])
        return alike[0] if len(alike) == 1 else None

    def require(self, name: str, purpose: str = "") -> str:
        if (found := self.find(name)) is None:
            mend = suggest(name, self.names) if self.names else "it is not a table"
            raise InputError(f"{self.name} has no column {name!r}{purpose}: {mend}")
        return found

    def column(self, name: str) -> Cells:
        found = self.require(name)
        assert self.table is not None
        cells = self.select(self.table[found])
        if not _is_plain(cells.type):
            raise InputError(
                f"{self.name}: column {name!r} holds {cells.type}, not numbers or text: "
                "spread it over columns, or list it under `data.ignore`"
            )
        return cells

    def select(self, cells: Cells) -> Cells:
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if pa.types.is_string_view(cells.type):
            cells = cells.cast(pa.large_string())
        return cells if len(self) == self.size else cells.filter(self._mask)

    def where(self, row: int | np.integer) -> str:
        return f"{self.name}, data row {self.start + self.rows[row] + 1}"

    @cached_property
    def _mask(self) -> pa.Array:
        mask = np.zeros(self.size, bool)
        mask[self.rows] = True
        return pa.array(mask)

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        folded: dict[str, list[str]] = {}
        for name in self.names:
            folded.setdefault(fold(name), []).append(name)
        return folded


def _is_plain(kind: pa.DataType) -> bool:
    opaque = isinstance(kind, pa.BaseExtensionType) or pa.types.is_fixed_size_binary(kind)
    return not (opaque or pa.types.is_nested(kind) or kind in (pa.binary(), pa.large_binary()))


@dataclass(frozen=True)
class Parts:
    """A source with the validation and test parts that it brings along, each read on demand."""

    train: Callable[[], Source]
    validation: Callable[[], Source] | None = None
    test: Callable[[], Source] | None = None


def part_of(name: str) -> str | None:
    """The split that a folder's or a file's name stands for."""
    return {
        **dict.fromkeys(("train", "training"), "train"),
        **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
        **dict.fromkeys(("test", "testing", "t10k"), "test"),
    }.get(name.casefold())


def listing(names: list[str], most: int = 5) -> str:
    """A few names for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name) for name in names[:most]) + more
