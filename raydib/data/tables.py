"""Table files as batches of cells. Text stays text here, so that labels keep their spelling."""

import csv
import io
import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from raydib.data.cells import fold, text
from raydib.data.columns import infer
from raydib.data.limits import check_columns
from raydib.data.source import Source, listing
from raydib.errors import InputError, suggest
from raydib.space.data import Reading

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".psv"), "text"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}
_HEAD = 100  # rows in which the separator and the header are looked for
_BATCH = 16_384
_BLOCK = 1 << 22  # bytes; also the longest row that is sure to be read


def table_format(path: Path) -> str | None:
    if path.suffix.lower() in _COMPRESSIONS:
        return "text" if _FORMATS.get(path.with_suffix("").suffix.lower()) == "text" else None
    return _FORMATS.get(path.suffix.lower())


def read_table(
    path: Path, reading: Reading, expected: Collection[str] = (), notes: list[str] | None = None
) -> Iterator[pa.Table]:
    """The rows below the header, less empty ones. `expected` names help to find the header."""
    known = {fold(name) for name in expected}
    try:
        if table_format(path) == "parquet":
            yield from _parquet(path)
        elif table_format(path) == "workbook":
            yield from map(_filled, _workbook(path, reading, known, [] if notes is None else notes))
        else:
            yield from map(_filled, _delimited(path, reading, known))
    except (UnicodeError, pa.ArrowException, OSError, csv.Error) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise InputError(
                f"{path} is not {reading.encoding} text: save it as UTF-8, or set "
                "`data.encoding` (cp1252 and utf-16 are common from Windows)"
            ) from None
        raise InputError(f"{path} cannot be read as a table: {str(error)[:200]}") from None


def read_whole(files: list[Path], reading: Reading, expected: Collection[str] = ()) -> Source:
    """One table from one file or from its shards, whose columns match by name."""
    notes: list[str] = []
    batches = [batch for file in files for batch in read_table(file, reading, expected, notes)]
    name = str(files[0]) + (f" (and {len(files) - 1} more)" if files[1:] else "")
    if not sum(map(len, batches)):
        raise InputError(f"{name} has no rows below its header")
    headers = {frozenset(batch.column_names) for batch in batches}
    if odd := frozenset.union(*headers) - frozenset.intersection(*headers):
        raise InputError(f"{name}: only some of the files have {listing(sorted(odd))}")
    try:
        table = pa.concat_tables(batches, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"{name}: the files do not fit together: {error}") from None
    return Source(name, len(table), table, notes=notes)


def read_frame(path: Path, expected: Collection[str] = ()) -> pd.DataFrame:
    """A table with its columns of numbers as floats, and all others as text."""
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    source = read_whole([path], Reading(), expected)
    frame = {}
    for name in source.plain_names:
        column, values = infer(source, name, Reading())
        frame[name] = values if column.kind == "number" else text(source.column(name)).to_pandas()
    return pd.DataFrame(frame)


def _parquet(path: Path) -> Iterator[pa.Table]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        schema = file.schema_arrow
        names = column_names(schema.names, str(path))
        # Hugging Face stores a label as an index, with the names in the file's metadata.
        about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        features = about.get("info", {}).get("features", {})
        nested = any(pa.types.is_nested(kind) or kind == pa.binary() for kind in schema.types)
        for batch in file.iter_batches(256 if nested else 4 * _BATCH):
            columns = batch.columns
            for place, name in enumerate(schema.names):
                if isinstance(feature := features.get(name), dict) and "names" in feature:
                    codes = pc.if_else(pc.less(columns[place], 0), None, columns[place])
                    columns[place] = pa.array(feature["names"]).take(codes)
            yield pa.table(columns, names)


def _workbook(
    path: Path, reading: Reading, known: set[str], notes: list[str]
) -> Iterator[pa.Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        if reading.sheet and len(names) > 1:
            if reading.sheet not in names:
                mend = suggest(reading.sheet, names)
                raise InputError(f"{path} has no sheet {reading.sheet!r} (`data.sheet`): {mend}")
            names = [reading.sheet]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheet = max(sheets, key=lambda s: s.height * s.width)
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    if len(names) > 1:
        notes.append(f"Read {sheet.name!r}, the largest sheet; `data.sheet` picks another.")
    rows = (
        [_spelled(cell, reading.decimal or ".") for cell in row]
        for row in (sheet.iter_rows() if sheet.height else ())
    )
    head = list(islice(rows, _HEAD))
    place = _header(head, known, path)
    yield from _batches(chain(head[place + 1 :], rows), column_names(head[place], str(path)), path)


def _spelled(cell: Any, mark: str) -> str:
    """A workbook's cell as text."""
    if not isinstance(cell, float):
        return str(cell)
    return str(int(cell)) if cell.is_integer() else repr(cell).replace(".", mark)


def _delimited(path: Path, reading: Reading, known: set[str]) -> Iterator[pa.Table]:
    from pyarrow import csv as arrow_csv

    def stream() -> pa.NativeFile:
        return pa.input_stream(str(path), _COMPRESSIONS.get(path.suffix.lower()))

    def records(separator: str) -> Iterator[tuple[list[str], int]]:
        encoding = "utf-8-sig" if reading.encoding == "utf-8" else reading.encoding
        with io.TextIOWrapper(stream(), encoding, newline="") as lines:
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            yield from ((row, reader.line_num) for row in reader if any(map(str.strip, row)))

    csv.field_size_limit(max(csv.field_size_limit(), _BLOCK))
    heads = {separator: list(islice(records(separator), _HEAD)) for separator in ",\t;|"}
    separator = max(heads, key=lambda s: _fit([row for row, _ in heads[s]], known, path))
    head = [row for row, _ in heads[separator]]
    place = _header(head, known, path)
    # Some programs end every row but the header with a separator.
    spare = (
        1
        if head[place + 1 :] and all(row[len(head[place]) :] == [""] for row in head[place + 1 :])
        else 0
    )
    names = column_names(head[place] + [""] * spare, str(path))
    skip = heads[separator][place][1]
    with io.TextIOWrapper(stream(), reading.encoding) as lines:
        spaced = f"{separator} " in next(islice(lines, skip - 1, None))
    if spaced:  # Arrow's reader takes a quote after a space for text
        yield from _batches(
            (row for row, _ in islice(records(separator), place + 1, None)), names, path
        )
        return
    if len(head) == place + 1:
        return

    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.strip(f"{separator} \t\x1a"):
            return "skip"
        ragged.append(_ragged(path, row.text, row.actual_columns, len(names)))
        return "error"

    try:
        with stream() as file:
            for batch in arrow_csv.open_csv(
                file,
                arrow_csv.ReadOptions(
                    column_names=names,
                    skip_rows=skip,
                    block_size=_BLOCK,
                    encoding=reading.encoding,
                    use_threads=False,
                ),
                arrow_csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            ):
                yield pa.Table.from_batches([batch])
    except pa.ArrowInvalid as error:
        raise (ragged[0] if ragged else error) from None


def _fit(rows: list[list[str]], known: set[str], path: Path) -> tuple[int, ...]:
    """How well a separator fits: by the known names in the header, then by rows as wide as it."""
    header, *below = rows[_header(rows, known, path) :] if rows else [[]]
    widths = (len(header), len(header) + 1) if len(header) > 1 else (1,)
    regular = sum(len(row) in widths for row in below)
    found = len(known.intersection(map(fold, header)))
    return found, len(header) > 1 and 2 * regular >= len(below), regular, len(header)


def _header(rows: list[list[str]], known: set[str], path: Path) -> int:
    """The first row with the most known names, or else the first about as full as any."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"{path} is empty")
    found = [len(known.intersection(map(fold, row))) for row in rows]
    usual = int(np.median([count for count in filled if count]))
    full = [count >= max(min(usual, 2), 0.75 * usual) for count in filled]
    return max(
        range(len(rows)),
        key=lambda row: (found[row] * (2 * filled[row] > usual or found[row] > 1), full[row], -row),
    )


def column_names(header: Iterable[object], where: str) -> list[str]:
    names = [
        " ".join(str(name).split()) or f"unnamed {place}" for place, name in enumerate(header, 1)
    ]
    check_columns(len(names), where)
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{where}: two columns are called {twice[0]!r}: the table needs one header row, "
            "with a different name for each column"
        )
    return names


def _batches(rows: Iterator[list[str]], names: list[str], path: Path) -> Iterator[pa.Table]:
    while batch := list(islice(rows, _BATCH)):
        for row in batch:
            if len(row) != len(names):
                raise _ragged(path, ", ".join(row), len(row), len(names))
        columns = zip(*batch, strict=True)
        yield pa.table(
            [pa.array([cell or None for cell in cells], pa.string()) for cells in columns], names
        )


def _ragged(path: Path, row: str, cells: int, columns: int) -> InputError:
    return InputError(
        f"{path}: the row {row[:60]!r} has {cells} cells but the header has {columns}: "
        "mend or delete it, and put quotes around cells that hold the separator"
    )


def _filled(table: pa.Table) -> pa.Table:
    """The rows in which something is written. In a lone column, an empty cell is a row."""
    if table.num_columns == 1:
        return table
    filled = np.zeros(len(table), bool)
    for column in table.itercolumns():
        filled |= pc.invert(pc.utf8_is_space(column)).fill_null(False).to_numpy()
        if filled.all():
            return table
    return table.filter(filled)
