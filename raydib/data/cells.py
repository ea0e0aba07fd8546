"""What cells mean: text, numbers and dates, as people write them."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Cells: TypeAlias = pa.ChunkedArray

# In a column of numbers or dates only: as a label or a category, `NA` is a name like any other.
_GAPS = pa.array(
    [
        *(
            "",
            "na",
            "n/a",
            "n.a.",
            "nan",
            "nat",
            "null",
            "none",
            "<na>",
            "\\n",
            "?",
            ".",
            "-",
            "--",
        ),
        *("–", "—", "inf", "-inf", "+inf", "infinity", "-infinity", "∞"),
        *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    ]
)
_NUMBER = r"^[+-]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d+)?$"
_GROUPED = r"(?:\d+|[1-9]\d{{0,2}}(?:[{others} '’]\d{{2,3}})*[{others} '’]\d{{3}})"
_RESPELLINGS = (
    ("−", "-"),
    (r"^([-+(]?)[$€£¥₹] ?| ?[$€£¥₹]$", r"\1"),
    (r" ?%$", "e-2"),
    (r"^\((.+)\)$", r"-\1"),
    (r"^(.+)-$", r"-\1"),
    (r"(?i)^true$", "1"),
    (r"(?i)^false$", "0"),
)
_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}"
    r"|\d\d?[ -]\pL{3,9}[ -](\d\d){1,2}|\pL{3,9} \d\d?,? \d{4})($|[ T]\d\d?:)"
)
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%d %b %y", "%b %d %Y", "%B %d %Y")
_DAYS = {"day-first": ("%d %m %Y", "%d %m %y"), "month-first": ("%m %d %Y", "%m %d %y")}
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p")


def is_text(cells: Cells) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def text(cells: Cells) -> Cells:
    """Trimmed text with composed accents and plain spaces; null where nothing is written."""
    if pa.types.is_boolean(cells.type):
        cells = pc.if_else(cells, "True", "False")
    elif pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    cells = cells.cast(pa.large_string())
    if pc.all(pc.string_is_ascii(cells)).as_py() is False:
        composed = pd.Series(cells, dtype=object).map(_compose, na_action="ignore")
        cells = pa.chunked_array([pa.array(composed, pa.large_string(), from_pandas=True)])
    cells = pc.utf8_trim(cells, " \t\r\n\0")
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _compose(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\u202f", " ")


def distinct(cells: Cells) -> tuple[np.ndarray, Cells]:
    """Each row's index among the different texts (-1 for none), and those texts."""
    if pa.types.is_null(cells.type) or not len(cells):
        return np.full(len(cells), -1), pa.chunked_array([], pa.large_string())
    written = pc.unique(cells)
    cleaned = text(pa.chunked_array([written]))
    values = pc.unique(cleaned).drop_null()
    codes = places(cleaned, values)[pc.index_in(cells, written).to_numpy()]
    return codes, pa.chunked_array([values])


def places(cells: Cells, values: Sequence[str] | pa.Array) -> np.ndarray:
    """Each text's index in `values`, or -1."""
    return pc.index_in(cells, pa.array(values, pa.large_string())).fill_null(-1).to_numpy()


def places_in_any_case(cells: Cells, values: Sequence[str]) -> np.ndarray:
    """As `places`, and else the only value that differs from the text in letter case alone."""
    found = places(cells, values)
    if (found >= 0).all():
        return found
    lower = pc.utf8_lower(pa.array(values, pa.large_string()))
    first = places(lower, lower)
    lone = np.append(np.bincount(first, minlength=len(values)) == 1, False)
    alike = places(pc.utf8_lower(cells), lower)
    return np.where((found < 0) & lone[alike], alike, found)


def matches(cells: Cells, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy()


def written(cells: Cells) -> np.ndarray:
    """Which texts are more than a way to write a gap."""
    return ~pc.is_in(pc.ascii_lower(cells.fill_null("")), _GAPS).to_numpy()


def plain_numbers(cells: Cells, mark: str = ".") -> np.ndarray | None:
    """The fast path: the values, if every cell is a gap or a number as a program writes it."""
    if pa.types.is_duration(cells.type):
        cells = cells.cast(pa.duration("us"), safe=False).cast(pa.int64())
    if not is_text(cells):
        return _floats(cells)
    if mark == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    if (values := _floats(cells)) is not None:
        return values
    head = cells[:100]
    if _floats(head.filter(written(head))) is None:
        return None
    return _floats(pc.if_else(written(cells), cells, None))


def _floats(cells: Cells) -> np.ndarray | None:
    try:  # in pieces, since a cast that fails is slow
        starts = [0, *range(100, len(cells), 1 << 18), len(cells)]
        pieces = [cells[low:high].cast(pa.float64(), safe=False) for low, high in pairwise(starts)]
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    return np.concatenate([piece.to_numpy() for piece in pieces])


def numbers(cells: Cells, mark: str) -> np.ndarray:
    """Texts read as numbers with this decimal mark; NaN for all that are none."""
    others = "," if mark == "." else "."
    pattern = _NUMBER.format(whole=_GROUPED.format(others=others), mark=re.escape(mark))

    def read(texts: Cells) -> np.ndarray:
        texts = pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)
        texts = pc.replace_substring_regex(texts, f"[{others} '’]", "")
        return np.array(pc.replace_substring(texts, mark, ".").cast(pa.float64()).to_numpy())

    values = read(cells)
    odd = np.isnan(values)
    rest = pc.utf8_normalize(cells.filter(odd), "NFKC")
    for written_as, plain in _RESPELLINGS:
        rest = pc.replace_substring_regex(rest, written_as, plain)
    values[odd] = read(rest)
    return values


def dates(cells: Cells, order: str) -> np.ndarray:
    """Texts read as days since 1970, in UTC if they name a zone; NaN for all that are no date."""
    days = np.full(len(cells), np.nan)
    dated = matches(cells, _DATE)
    year_first = dated & matches(cells, r"^\d{4}")
    days[year_first] = _days(cells.filter(year_first), "ISO8601")
    left = np.flatnonzero(dated & np.isnan(days))
    spaced = pc.replace_substring_regex(cells.take(left), r"[-/., ]+", " ")
    # One column rarely holds more than a form or two, so a few of its cells choose them.
    examples = spaced[:: max(1, len(left) // 50)].to_pylist()
    for day in ("%Y %m %d", *_DAYS[order], *_NAMED_MONTHS):
        for form in (day + clock for clock in _CLOCKS):
            if any(_fits(example, form) for example in examples):
                days[left] = np.where(np.isnan(days[left]), _days(spaced, form), days[left])
    return days


def _fits(example: str, form: str) -> bool:
    try:
        return bool(datetime.strptime(example, form))
    except ValueError:
        return False


def _days(cells: Cells, form: str) -> np.ndarray:
    moments = pd.to_datetime(cells.to_pandas(), format=form, errors="coerce", utc=True)
    return (
        moments.dt.tz_localize(None).to_numpy("M8[ms]") - np.datetime64(0, "ms")
    ) / np.timedelta64(1, "D")


def fold(name: str) -> str:
    """A column's name less its case and spacing."""
    return " ".join(_compose(name).casefold().split())


def natural(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sort key under which x2 comes before x10."""
    pieces = re.split(r"([0-9]+)", fold(name))
    return [(len(p), p) if i % 2 else p for i, p in enumerate(pieces)], name
