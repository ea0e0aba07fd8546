"""One column of a table: what kind it is, and its cells as numbers."""

import re
from collections import Counter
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
    spelling: str = ""  # a number's decimal mark or a date's order, where training showed one
    unit: str = ""  # written after each number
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


def infer(source: Source, name: str, reading: Reading) -> tuple[Column, np.ndarray | None]:
    """A column's kind, with its values if they are numbers or dates."""
    cells = read_cells(source, name, reading)
    mark = reading.decimal or source.mark
    number = Column(name, "number", reading.decimal or ("," if mark == "," else ""))
    if (values := parse.plain_numbers(cells, mark or ".")) is not None:
        return number, values
    codes, texts = parse.distinct(cells)
    written = parse.written(texts)
    if not written.any():
        return number, np.full(len(cells), np.nan)
    sample = texts.filter(written)[:_SAMPLE]
    counts = np.bincount(codes[codes >= 0])[written][:_SAMPLE]
    date = Column(name, "date", reading.date_order or "")
    for column in replace(number, unit=_unit(sample)), date:
        readings = (_read(column, sample, spelling) for spelling in _SPELLINGS[column.kind])
        share = max(counts[np.isfinite(values)].sum() for values in readings) / counts.sum()
        # A few levels such as 1, 2, 3 and "4+" are categories, not numbers with a slip.
        if share >= (1 if column.kind == "number" and len(sample) <= 20 else 0.8):
            spelling, values = _resolve(column, codes, texts, source)
            return replace(column, spelling=spelling), values
    return Column(name, "category"), None


def quantities(column: Column, source: Source, reading: Reading) -> np.ndarray:
    """A number column's values, or a date column's days, as float64."""
    cells = read_cells(source, column.name, reading)
    mark = source.mark or column.spelling or "."
    if column.kind == "number" and (values := parse.plain_numbers(cells, mark)) is not None:
        return values
    return _resolve(column, *parse.distinct(cells), source)[1]


def _unit(texts: Cells) -> str:
    found = (re.search(r"\d ?([^\W\d][^\d\s]{0,4}|°[CF])$", text) for text in texts.to_pylist())
    units = Counter(match[1] for match in found if match)
    return next((unit for unit, count in units.items() if count > len(texts) / 2), "")


def _read(column: Column, texts: Cells, spelling: str) -> np.ndarray:
    if column.kind == "date":
        return parse.dates(texts, spelling)
    if column.unit:
        texts = pc.replace_substring_regex(texts, rf" ?\Q{column.unit}\E$", "")
    return parse.numbers(texts, spelling)


def _resolve(
    column: Column, codes: np.ndarray, texts: Cells, source: Source
) -> tuple[str, np.ndarray]:
    """The spelling that reads every cell, and the values. A later file may spell anew."""
    values = {spelling: _read(column, texts, spelling) for spelling in _SPELLINGS[column.kind]}
    written = parse.written(texts)
    strays = {spelling: written & np.isnan(read) for spelling, read in values.items()}
    fitting = [spelling for spelling in values if not strays[spelling].any()]
    if not fitting:
        stray = min(strays.values(), key=np.count_nonzero).argmax()
        raise InputError(
            f"{source.where((codes == stray).argmax())}: {texts[stray].as_py()[:40]!r} in column "
            f"{column.name!r} is not a {column.kind}: mend or empty the cell, list it under "
            "`data.missing`, or list the column under `data.categorical`"
        )
    spelling = fitting[0]
    if len(fitting) == 2:
        first, second = values.values()
        spelling = (source.mark if column.kind == "number" else None) or column.spelling
        if not spelling and (differ := written & (first != second)).any():
            spelling = _convention(column, texts[differ.argmax()].as_py(), source)
    return spelling, np.append(values[spelling or fitting[0]], np.nan)[codes]


def _convention(column: Column, example: str, source: Source) -> str:
    """1.234 has a decimal point and 01.02.2024 starts with the day. Nothing else is guessed."""
    first, second = _SPELLINGS[column.kind]
    if "." in example[:6]:
        return first
    key, plain = ("decimal", "1234.5") if column.kind == "number" else ("date_order", "2024-12-31")
    raise InputError(
        f"{source.name}: {example!r} in column {column.name!r} can be read in two ways: "
        f"set `data.{key}` to {first!r} or {second!r}, or write it like {plain}"
    )


def category_texts(cells: Cells) -> tuple[np.ndarray, Cells]:
    """As `distinct`, but 3.0 is 3 and TRUE is True, since programs respell these on saving."""
    codes, texts = parse.distinct(cells)
    for pattern, plain in (
        (r"^(-?\d+)\.0+$", r"\1"),
        (r"\s+", " "),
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
    found = np.append(parse.places_in_any_case(texts, categories), -1)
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
