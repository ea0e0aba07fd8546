"""Priors whose probabilities the user has already: in columns, in a file, or from Python."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from raydib.data.arrays import read_npy
from raydib.data.rows import Rows
from raydib.data.tables import read_frame
from raydib.errors import InputError
from raydib.method import Json
from raydib.priors.base import by_class, checked, class_index, column, numbers


class ColumnPrior:
    def __init__(self, columns: Mapping[str, str] | Sequence[str], classes: Sequence[str]) -> None:
        if not isinstance(columns, Mapping):
            if not (names := _named_after(columns, classes)):
                raise InputError(
                    f"prior.columns: {', '.join(columns[:4])} do not name every class once; "
                    f"write `class: column` for each, as in {{{classes[0]}: {columns[0]}, ...}}"
                )
            columns = dict(zip(names, columns, strict=True))
        self.read = tuple(columns.values())
        self._names, self._classes = list(columns), classes
        by_class(np.empty((0, len(columns))), self._names, classes, "prior.columns")

    def probabilities(self, rows: Rows) -> np.ndarray:
        where = f"prior.columns, in the {rows.source}"
        cells = [column(rows, name, "prior.columns") for name in self.read]
        values = np.stack([numbers(each, rows.positions, where) for each in cells], axis=1)
        values = by_class(values, self._names, self._classes, where)
        return checked(values, rows.positions, self._classes, where)

    def to_json(self) -> Json:
        return {"columns": dict(zip(self._names, self.read, strict=True))}


def _named_after(columns: Sequence[str], classes: Sequence[str]) -> list[str] | None:
    """The class that each column is named after: `cat`, or `p_cat` if all begin with `p_`."""
    for cut in range(min(map(len, columns), default=0)):
        names = [name[cut:] for name in columns]
        if sorted(names) == sorted(classes) and len({name[:cut] for name in columns}) == 1:
            return names
    return None


class RowPrior:
    """A row of probabilities for each row of a source. It says nothing of any other rows."""

    read = ()

    def __init__(self, by_source: Mapping[str, Any], classes: Sequence[str]) -> None:
        self._given, self._classes = by_source, classes
        self._values: dict[str, np.ndarray] = {}

    def probabilities(self, rows: Rows) -> np.ndarray:
        values = self._of(rows.source)
        if rows.source_rows is not None:
            self.require_rows(rows.source, rows.source_rows)
        elif len(rows.positions) and rows.positions.max() >= len(values):
            self.require_rows(rows.source, "more")
        return values[rows.positions]

    def require_rows(self, source: str, count: int | str) -> None:
        if (own := len(self._of(source))) != count:
            raise InputError(
                f"{self._name(source)}: {own} rows, but the {source} has {count}; "
                "give one for each, in the same order"
            )

    def _name(self, source: str) -> str:
        given = self._given[source]
        return str(given) if isinstance(given, str | os.PathLike) else "the prior"

    def _of(self, source: str) -> np.ndarray:
        if source not in self._given:
            raise InputError(
                f"prior.file: the {source} rows have a source of their own, and need probabilities "
                f"of their own; give {{data: ..., {source}: ...}}"
            )
        if source not in self._values:
            given, where = self._given[source], self._name(source)
            if isinstance(given, str | os.PathLike):
                given = _read(Path(given), self._classes)
            values = _matrix(given, self._classes, where)
            self._values[source] = checked(values, np.arange(len(values)), self._classes, where)
        return self._values[source]

    def to_json(self) -> Json:
        return {"supplied": "file"}


def _read(path: Path, classes: Sequence[str]) -> Any:
    if path.suffix.lower() == ".npy" and path.is_file():
        return read_npy(path)
    return read_frame(path, expected=classes)


def _matrix(table: Any, classes: Sequence[str], where: str) -> np.ndarray:
    """An array in the order of the classes, or a DataFrame whose columns are named after them."""
    if hasattr(table, "iloc") and table.ndim == 2:
        # What `raydib predict` writes serves as a prior as it is.
        names = [name for name in table if name != "prediction" or name in classes]
        columns = [numbers(table[name], np.arange(len(table)), where) for name in names]
        values = np.reshape(columns, (len(names), len(table))).T
        return by_class(
            values, _named_after(list(map(str, names)), classes) or names, classes, where
        )
    try:
        return np.atleast_1d(np.asarray(table, float))
    except (TypeError, ValueError):
        raise InputError(f"{where}: give numbers, with a column for each class") from None


class FunctionPrior:
    """A function of the rows, or a fitted model. Being code, it is never stored."""

    read = None

    def __init__(self, given: Any, classes: Sequence[str], named: bool) -> None:
        self._given, self._classes, self._named = given, classes, named

    def probabilities(self, rows: Rows) -> np.ndarray:
        where = f"the prior, on the {rows.source}"
        answer = getattr(self._given, "predict_proba", self._given)(self._input(rows))
        names = getattr(self._given, "classes_", getattr(self._given, "classes", None))
        if names is not None:
            # A model that was fitted on other rows may know fewer classes, in another order.
            known = [class_index(name, self._classes, where) for name in names]
            values = np.zeros((len(answer), len(self._classes)))
            values[:, known] = answer
        else:
            values = _matrix(answer, self._classes, where)
        return checked(values, rows.positions, self._classes, where)

    def _input(self, rows: Rows) -> Any:
        """The rows in the form in which the user knows them."""
        if rows.features.images is not None or rows.table is None:
            return rows.features.images
        if hasattr(self._given, "feature_names_in_"):
            for name in self._given.feature_names_in_:
                column(rows, name, "the prior")
            return rows.table[list(self._given.feature_names_in_)]
        if list(rows.table) == ["text"] and not self._named:
            return rows.table["text"].fillna("").tolist()
        bare = hasattr(self._given, "n_features_in_") or not self._named
        return rows.table.to_numpy() if bare else rows.table

    def to_json(self) -> Json:
        return {"supplied": "function"}
