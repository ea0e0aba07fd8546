"""From a path or a Python object to its sources: the one place that tells the forms apart."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from raydib.data import arrays
from raydib.data.cells import is_text
from raydib.data.images import SUFFIXES, ImageFiles, image_files, is_hidden
from raydib.data.named import named_parts
from raydib.data.source import Parts, Progress, Source, listing, part_of
from raydib.data.tables import read_whole, table_format
from raydib.errors import InputError, suggest
from raydib.space.data import DataSpec

LABEL_NAMES = ("label", "class", "target")
FORMS = "an image folder, an IDX folder, an .npz file, or a CSV, TSV, Parquet or Excel table"


def open_data(spec: DataSpec, given: Any, progress: Progress | None) -> Parts:
    if given is not None:
        return Parts(partial(_given, given, spec))
    if spec.name:
        return named_parts(spec.name, progress)
    if spec.path is None:
        raise InputError(f"data: give a `path` ({FORMS}) or a `name`")
    return open_path(spec.path, spec)


def open_path(path: Path, spec: DataSpec) -> Parts:
    form, files = identify(path)
    if form == "npz":
        return arrays.npz_parts(path)
    if form == "idx":
        return arrays.idx_parts(files)
    if form == "tables":
        shards: dict[str, list[Path]] = {}
        for file in files:
            shards.setdefault(part_in(file) or "train", []).append(file)
        found = {part: partial(_table, group, spec) for part, group in shards.items()}
        return arrays.make_parts(found, f"{path} has no table called train")
    if form != "folder":
        raise InputError(f"{path} holds no labels: give {FORMS}")
    with accessing(path):
        return _folder_parts(path)


def _folder_parts(path: Path) -> Parts:
    """Subfolders are classes, unless they are splits. A class may well be called train."""
    folders = sorted(
        child for child in path.iterdir() if child.is_dir() and not is_hidden(child.name)
    )
    named = {part_of(folder.name): folder for folder in folders}
    parts = {part: folder for folder in folders if (part := part_in(folder))}
    parts |= {part: folder for part, folder in named.items() if part}
    unused = [folder.name for folder in folders if folder not in parts.values()]
    if "train" not in parts or (
        unused
        and (len(parts) == 1 or not any(child.is_dir() for child in parts["train"].iterdir()))
    ):
        return Parts(partial(_image_folder, path, []))
    notes = [f"Passed over {listing(unused)}, beside the train folder."] if unused else []
    found = {
        part: partial(_image_folder, folder, notes if part == "train" else [])
        for part, folder in parts.items()
    }
    return arrays.make_parts(found, "")


def identify(path: Path) -> tuple[str, list[Path]]:
    """The form of the data at a path, with the files that hold it if they are tables or IDX."""
    with accessing(path):
        if not path.exists():
            beside = [child.name for child in path.parent.glob("*")]
            raise InputError(
                f"{path} does not exist" + (f": {suggest(path.name, beside)}" if beside else "")
            )
        if not path.is_dir():
            return _file_form(path), [path]
        children = sorted(child for child in path.iterdir() if not is_hidden(child.name))
        if files := [child for child in children if arrays.is_idx(child)]:
            return "idx", files
        tables = [child for child in children if table_format(child) and child.is_file()]
        if tables and not any(
            child.is_dir() or child.suffix.lower() in SUFFIXES for child in children
        ):
            if any(map(part_in, tables)):
                return "tables", [table for table in tables if part_in(table)]
            if shards := [table for table in tables if table_format(table) == "parquet"]:
                return "tables", shards
            raise InputError(f"{path} is a folder of tables: name one, such as {tables[0].name}")
        return "folder", []


def _file_form(path: Path) -> str:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device: save the data to a file first")
    if table_format(path):
        return "tables"
    if suffix in SUFFIXES:
        return "image"
    if suffix in (".npz", ".npy"):
        return suffix[1:]
    if arrays.is_idx(path):
        return "idx"
    raise InputError(f"{path} is of no known type: give {FORMS} (unpack an archive first)")


@contextmanager
def accessing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or path} cannot be read: {error.strerror}") from None


def part_in(path: Path) -> str | None:
    """The split in a name such as train-00000-of-00002.parquet or churn_test.csv."""
    return next(filter(None, map(part_of, re.split(r"[-_. ]", path.name))), None)


def _given(given: Any, spec: DataSpec) -> Source:
    if arrays.is_dataset(given):
        return arrays.from_dataset(given)
    pair = isinstance(given, tuple | list) and len(given) == 2
    source = arrays.from_python(*given) if pair else arrays.from_python(given)
    if source.origin == "frame":
        return with_images(_with_labels(source, spec), spec.image, Path.cwd())
    if source.labels is None:
        raise InputError("the data has no labels: give (x, y), a DataFrame or a torch Dataset")
    return source


def _table(files: list[Path], spec: DataSpec) -> Source:
    expected = [spec.label, *spec.text] if spec.label else LABEL_NAMES
    source = _with_labels(read_whole(files, spec, expected), spec)
    return with_images(source, spec.image, files[0].parent)


def _with_labels(source: Source, spec: DataSpec) -> Source:
    """Moves the label column out of the table."""
    assert source.table is not None
    if source.labels is not None:
        label = source.find(spec.label) if spec.label else None
        return replace(source, table=source.table.drop_columns([label] if label else []))
    if spec.label:
        label = source.require(spec.label, " (`data.label`)")
    elif not (label := next(filter(None, map(source.find, LABEL_NAMES)), None)):
        raise InputError(
            f"{source.name}: name the label column with `data.label`; "
            f"its header holds {listing(source.names, 12)}"
        )
    return replace(
        source, table=source.table.drop_columns([label]), labels=source.column(label), label=label
    )


def with_images(source: Source, column: str | None, folder: Path) -> Source:
    """Takes a table's images from the named column, or from the first that holds some."""
    assert source.table is not None
    table = source.table
    if column:
        column = source.require(column, " (`data.image`)")
    elif not (column := next((n for n in source.names if _holds_images(table[n], folder)), None)):
        return source
    items: list[str | bytes] = []
    for row, cell in enumerate(table[column].to_pylist()):
        item = (cell.get("bytes") or cell.get("path")) if isinstance(cell, dict) else cell
        if not item or not isinstance(item, str | bytes):
            raise InputError(
                f"{source.where(row)}: {column!r} holds no image: mend or delete the row"
            )
        items.append(_image_path(item, folder) if isinstance(item, str) else item)
    if not is_text(table[column]):
        table = table.drop_columns([column])
    return replace(
        source, table=table, images=ImageFiles(items, source.name, source.start), image=column
    )


def _image_path(cell: str, folder: Path) -> str:
    return os.path.join(folder, cell.strip().replace("\\", "/"))  # noqa: PTH118 (once a row)


def _holds_images(cells: pa.ChunkedArray, folder: Path) -> bool:
    if pa.types.is_struct(cells.type):
        return cells.type.get_field_index("bytes") >= 0
    if not is_text(cells):
        return False
    paths = [
        cell for cell in cells[:20].to_pylist() if cell and cell.strip().lower().endswith(SUFFIXES)
    ]
    return any(os.path.isfile(_image_path(path, folder)) for path in paths)  # noqa: PTH113


def _image_folder(folder: Path, notes: list[str]) -> Source:
    source = folder_source(folder, notes)
    assert source.table is not None
    pieces = pc.split_pattern(source.table["file"], os.sep, max_splits=1)
    in_folder = pc.greater(pc.list_value_length(pieces), 1)
    cells = pc.if_else(in_folder, pc.list_element(pieces, 0), None)
    return replace(source, labels=cells, notes=notes)


def folder_source(folder: Path, notes: list[str] | None = None) -> Source:
    folder = folder.absolute()
    with accessing(folder):
        files = image_files(folder, notes)
    if not files:
        raise InputError(f"{folder} holds no images: give {FORMS}")
    return files_source(files, folder)


def files_source(files: list[str], folder: Path) -> Source:
    """Images with a `file` column that gives their paths below the folder."""
    skip = len(str(folder).rstrip(os.sep)) + 1
    names = [file if file.isascii() else file.encode(errors="replace").decode() for file in files]
    table = pa.table({"file": pc.utf8_slice_codeunits(pa.array(names, pa.string()), skip)})
    return Source(str(folder), len(files), table, images=ImageFiles(files, str(folder)))
