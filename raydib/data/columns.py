"""One column of a table: what kind it is, and its cells as numbers."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raydib.data import cells as parse
from raydib.data.cells import Cells
from raydib.data.limits import MAX_CATEGORIES
from raydib.data.source import Source
from raydib.errors import InputError
from raydib.space.data import Reading

DATE_PARTS = ("days", "month", "weekday", "hour")
_SPELLINGS = {"number": (".", ","), "date": ("day-first", "month-first")}
_SAMPLE = 5_000  # different texts that are enough to rule a kind out


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "date", "category", "text"]
    spelling: str = ""  # a number's decimal mark, or a date's order
    values: tuple[str, ...] = ()  # the categories, the vocabulary, or the parts of a date

    @property
    def feature_names(self) -> list[str]:
        if self.kind in ("date", "text"):
            return [f"{self.name}: {value}" for value in self.values]
        return [self.name]


def read_cells(source: Source, name: str, reading: Reading) -> Cells:
    cells = source.column(name)
    if not reading.missing:
        return cells
    gaps = parse.places(parse.text(cells), reading.missing) >= 0
    return pc.if_else(gaps, None, cells)


def table_mark(source: Source, names: list[str]) -> str | None:
    """The decimal mark that a table's first rows leave no doubt about."""
    assert source.table is not None
    texts = [name for name in names if parse.is_text(source.table[name])]
    head = (
        source.table.select(texts)[: source.rows[:200][-1] + 1].take(source.rows[:200])
        if texts
        else pa.table({})
    )
    cells = parse.text(
        pa.chunked_array(
            [chunk.cast(pa.large_string()) for column in head.columns for chunk in column.chunks],
            pa.large_string(),
        )
    )
    point, comma = (np.isfinite(parse.numbers(cells, mark)) for mark in ".,")
    sure = [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]
    return sure[0] if len(sure) == 1 else None


def infer(
    source: Source, name: str, reading: Reading, mark: str | None
) -> tuple[Column, np.ndarray | None]:
    """A column's kind, with its values if they are numbers or dates. `mark` is the table's."""
    cells = read_cells(source, name, reading)
    mark = reading.decimal or mark
    if (mark != "," or not parse.is_text(cells)) and (
        values := parse.plain_numbers(cells)
    ) is not None:
        return Column(name, "number", mark or "."), values
    codes, texts = parse.distinct(cells)
    counts = np.bincount(codes[codes >= 0], minlength=len(texts)) * parse.written(texts)
    if not counts.any():
        return Column(name, "number", mark or "."), np.full(len(cells), np.nan)
    for blank, given in (Column(name, "number"), mark), (Column(name, "date"), reading.date_order):
        if column := _spelled_as(blank, given, texts, counts, source):
            forced = reading.decimal if column.kind == "number" else given
            column = replace(column, spelling=forced or column.spelling)
            return column, _values(column, codes, texts, source, firm=True)
    return Column(name, "category"), None


def _spelled_as(
    column: Column, given: str | None, texts: Cells, counts: np.ndarray, source: Source
) -> Column | None:
    """The column with its spelling, if nearly all of it is of this kind."""
    spellings = _SPELLINGS[column.kind]
    read = parse.numbers if column.kind == "number" else parse.dates
    for most in (_SAMPLE, len(texts)):
        first, second = (read(texts[:most], spelling) for spelling in spellings)
        shares = [
            counts[:most][np.isfinite(v)].sum() / max(1, counts[:most].sum())
            for v in (first, second)
        ]
        # A few levels such as 1, 2, 3 and "4+" are categories, not numbers with a slip.
        if max(shares) < (1 if len(texts) <= 20 and column.kind == "number" else 0.8):
            return None
        if shares[0] != shares[1]:
            return replace(column, spelling=spellings[int(shares[1] > shares[0])])
        if len(texts) <= most:
            break
    differ = np.flatnonzero(np.isfinite(first + second) & (first != second))
    # 1.234 has a decimal point and 01.02.2024 starts with the day, unless the table says otherwise.
    if given or not len(differ) or "." in (example := texts[differ[0]].as_py())[:6]:
        return replace(column, spelling=given or spellings[0])
    key = "decimal" if column.kind == "number" else "date_order"
    raise InputError(
        f"{source.name}: {example!r} in column {column.name!r} can be read in two ways: "
        f"set `data.{key}` to {spellings[0]!r} or {spellings[1]!r}"
    )


def quantities(column: Column, source: Source, reading: Reading) -> np.ndarray:
    """A number column's values, or a date column's days, as float64."""
    cells = read_cells(source, column.name, reading)
    plain = column.kind == "number" and (column.spelling == "." or not parse.is_text(cells))
    if plain and (values := parse.plain_numbers(cells)) is not None:
        return values
    return _values(column, *parse.distinct(cells), source, firm=False)


def _values(
    column: Column, codes: np.ndarray, texts: Cells, source: Source, firm: bool
) -> np.ndarray:
    read = parse.numbers if column.kind == "number" else parse.dates
    # A later file may come from another country. It shows so by failing the usual spelling.
    others = [] if firm else [s for s in _SPELLINGS[column.kind] if s != column.spelling]
    written = parse.written(texts)
    strays = []
    for spelling in (column.spelling, *others):
        values = read(texts, spelling)
        strays.append(written & np.isnan(values))
        if not strays[-1].any():
            return np.append(values, np.nan)[codes]
    stray = min(strays, key=np.count_nonzero).argmax()
    raise InputError(
        f"{source.where((codes == stray).argmax())}: {texts[stray].as_py()[:40]!r} in column "
        f"{column.name!r} is not a {column.kind}: mend or empty the cell, or list it under `data.missing`"
    )


def category_texts(cells: Cells) -> tuple[np.ndarray, Cells]:
    """As `distinct`, but 3.0 is 3 and TRUE is True, since programs respell these on saving."""
    codes, texts = parse.distinct(cells)
    for pattern, plain in (
        (r"^(-?\d+)\.0+$", r"\1"),
        ("(?i)^true$", "True"),
        ("(?i)^false$", "False"),
    ):
        texts = pc.replace_substring_regex(texts, pattern, plain)
    merged, texts = parse.distinct(texts)
    return np.append(merged, -1)[codes], texts


def commonest(codes: np.ndarray, texts: Cells) -> tuple[str, ...]:
    table = pa.table({"text": texts, "rows": np.bincount(codes[codes >= 0], minlength=len(texts))})
    table = table.sort_by([("rows", "descending"), ("text", "ascending")])[:MAX_CATEGORIES]
    return tuple(sorted(table["text"].to_pylist(), key=parse.natural))


def category_codes(codes: np.ndarray, texts: Cells, categories: tuple[str, ...]) -> np.ndarray:
    found = np.append(parse.places(texts, categories), -1)
    return np.where(found < 0, np.nan, found).astype(np.float32)[codes]


def features(column: Column, values: np.ndarray) -> list[np.ndarray]:
    """A column's float32 features. What float32 cannot hold becomes a gap."""
    parts = [values]
    if column.kind == "date":
        month = np.nan_to_num(np.floor(values)).astype("M8[D]").astype("M8[M]").astype(int) % 12 + 1
        every = (
            values,
            np.where(np.isnan(values), np.nan, month),
            (np.floor(values) + 3) % 7,
            np.round(values % 1 * 24, 4),
        )
        parts = [every[DATE_PARTS.index(part)] for part in column.values]
    with np.errstate(over="ignore"):
        parts = [part.astype(np.float32) for part in parts]
    for part in parts:
        part[~np.isfinite(part)] = np.nan
    return parts
