"""Data that arrives as arrays: Python objects, .npz files and IDX folders."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from raydib.data.cells import Cells
from raydib.data.limits import check_columns
from raydib.data.pixels import Shape, channels_last
from raydib.data.source import Parts, Source, part_of
from raydib.data.tables import column_names
from raydib.errors import InputError

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_DAMAGED = (OSError, ValueError, EOFError, KeyError, IndexError, zipfile.BadZipFile, zlib.error)


def from_python(x: Any, y: Any = None, name: str = "the data") -> Source:
    """A DataFrame, an array of rows or images, or a list of texts, with its labels."""
    if isinstance(x, pd.DataFrame):
        names = column_names(x.columns, name)
        table = pa.table([_cells(x.iloc[:, place]) for place in range(len(names))], names)
        source = Source(name, len(x), table, origin="frame")
    else:
        source = _from_array(as_array(x, name), name)
    if y is None:
        return source
    y = np.asarray(y, object) if isinstance(y, list | tuple) else as_array(y, name)
    if y.ndim == 2 and y.shape[1] > 1 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all():
        y = y.argmax(axis=1)
    if y.shape not in ((source.size,), (source.size, 1)):
        raise InputError(
            f"{name}: {source.size:,} rows need one label each, not labels of shape {y.shape}"
        )
    return replace(source, labels=_cells(y.reshape(-1)))


def as_array(x: Any, name: str) -> np.ndarray:
    if hasattr(x, "toarray"):
        raise InputError(f"{name} is a sparse matrix: give a dense array, or the texts themselves")
    try:
        texts = isinstance(x, list | tuple) and any(isinstance(item, str) for item in x)
        return np.asarray(
            x.detach().cpu() if hasattr(x, "detach") else x, object if texts else None
        )
    except ValueError:
        raise InputError(f"{name}: the rows differ in shape: bring them to one size") from None


def _from_array(x: np.ndarray, name: str) -> Source:
    if x.ndim in (3, 4) and x.dtype.kind in "biuf":
        return Source(name, len(x), images=channels_last(x), origin="array")
    if x.ndim == 1 and x.dtype.kind in "OUST":
        return Source(name, len(x), pa.table({"text": _cells(x)}), origin="array")
    if x.ndim != 2 or x.dtype.kind in "cV":
        raise InputError(
            f"{name} is {x.dtype} of shape {x.shape}: give (rows, columns), "
            "(rows, height, width[, channels]), a DataFrame or a list of texts"
        )
    check_columns(x.shape[1], name)
    table = pa.table({f"x{place}": _cells(column) for place, column in enumerate(x.T)})
    return Source(name, len(x), table, origin="array")


def _cells(values: np.ndarray | pd.Series) -> Cells:
    if isinstance(values, np.ndarray):
        kind = {"S": str, "T": object}.get(values.dtype.kind)
        values = values.astype(kind or values.dtype.newbyteorder("="), copy=False)
    try:
        cells = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # mixed types
        cells = pa.array([None if pd.isna(value) is True else str(value) for value in values])
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def is_dataset(x: Any) -> bool:
    """Whether this is a torch Dataset, without importing PyTorch."""
    return any(
        base.__module__.startswith("torch.utils.data") and base.__name__ == "Dataset"
        for base in type(x).__mro__
    )


def dataset_batches(
    dataset: Any, size: int, shape: Shape | None = None
) -> Iterator[tuple[list[Any], list[Any]]]:
    """Inputs and labels (None where there are none) of a torch Dataset's items."""
    items = (
        iter(dataset)
        if hasattr(dataset, "__iter__")
        else (dataset[row] for row in range(len(dataset)))
    )
    while batch := list(islice(items, size)):
        inputs, labels = [], []
        for item in batch:
            pair: Any = (*item, None) if isinstance(item, tuple | list) else (item, None)
            x, y = pair[:2]
            if hasattr(x, "getexif"):
                from raydib.data.decoding import from_pillow, usual_shape

                shape = shape or usual_shape([x])
                x = from_pillow(x, shape)
            inputs.append(x if isinstance(x, str) else as_array(x, "the Dataset"))
            labels.append(y.tolist() if hasattr(y, "tolist") else y)
        yield inputs, labels


def from_dataset(dataset: Any) -> Source:
    x, y = next(dataset_batches(dataset, 1 << 62), ([], []))
    names = getattr(dataset, "classes", None)  # torchvision's own data sets name theirs
    if (
        names
        and not getattr(dataset, "target_transform", None)
        and set(map(type, y)) == {int}
        and 0 <= min(y) <= max(y) < len(names)
    ):
        y = [names[label] for label in y]
    return from_python(x, y, "the Dataset")


def npz_parts(path: Path, labelled: bool = True) -> Parts:
    keys = {key.lower(): key for key in _npz(path, None)}

    def read(x: str, y: str) -> Source:
        if labelled and y not in keys:
            raise InputError(f"{path} holds {keys[x]} but no labels: add {y}")
        return from_python(
            _npz(path, keys[x]), _npz(path, keys[y]) if labelled else None, str(path)
        )

    found = {
        part_of(key[2:]): partial(read, key, f"y{key[1:]}") for key in keys if key.startswith("x_")
    }
    if "x" in keys:
        found["train"] = partial(read, "x", "y")
    elif not labelled and len(keys) == 1:
        found["train"] = partial(read, next(iter(keys)), "")
    return make_parts(
        found,
        f"{path} holds {', '.join(keys.values()) or 'nothing'}: save the arrays as x and y, "
        "or as x_train, y_train, x_test and y_test",
    )


def make_parts(found: Mapping[Any, Callable[[], Source]], complaint: str) -> Parts:
    """A lone part is the data itself, whatever it is called."""
    found = {part: read for part, read in found.items() if part}
    if len(found) == 1:
        return Parts(*found.values())
    if "train" not in found:
        raise InputError(complaint)
    return Parts(found["train"], found.get("validation"), found.get("test"))


def _npz(path: Path, key: str | None) -> Any:
    try:
        with np.load(path, allow_pickle=False) as file:
            return file.files if key is None else file[key]
    except (*_DAMAGED, TypeError):
        raise InputError(
            f"{path} is damaged or holds pickled objects, which are never loaded: "
            "save plain arrays with numpy.savez (labels as numbers or with astype(str))"
        ) from None


def read_npy(path: Path) -> np.ndarray:
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except _DAMAGED:
        raise InputError(f"{path} is damaged or holds pickled objects") from None


def is_idx(path: Path) -> bool:
    return bool(re.search(r"images[-.]idx\d-\w+(\.gz)?$", path.name)) and path.is_file()


def idx_parts(files: list[Path], labelled: bool = True) -> Parts:
    def read(path: Path) -> Source:
        labels = path.with_name(re.sub(r"images([-.])idx\d", r"labels\1idx1", path.name))
        return from_python(_idx(path), _idx(labels) if labelled else None, str(path))

    found: dict[str | None, Any] = {}
    for path in sorted(files, reverse=True):  # an unpacked file wins over its .gz
        part = next(filter(None, map(part_of, path.name.split("-"))), "train")
        found[part] = partial(read, path)
    return make_parts(found, f"{files[0].parent} has no train-images-idx3-ubyte file")


def _idx(path: Path) -> np.ndarray:
    if not path.exists():
        raise InputError(f"{path} is missing: IDX images need their labels beside them")
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        shape = np.frombuffer(content, ">u4", content[3], 4)
        return np.frombuffer(content, _IDX_TYPES[content[2]], offset=4 + shape.nbytes).reshape(
            shape
        )
    except _DAMAGED:
        raise InputError(f"{path} is cut short or is no IDX file: fetch it again") from None
