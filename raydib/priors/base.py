"""What all sources of prior knowledge share: class names, columns and checked probabilities."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from raydib.data.rows import Rows
from raydib.errors import InputError, suggest
from raydib.method import Json

if TYPE_CHECKING:
    import pandas as pd

# No class is ever ruled out, so a prior's zeros cannot give an infinite loss.
FLOOR = 1e-6
# How far a row's sum may be from 1: enough for probabilities rounded to two decimals.
TOLERANCE = 0.025


class Prior(Protocol):
    @property
    def read(self) -> tuple[str, ...] | None:
        """The raw columns that it needs; None for all of them."""

    def probabilities(self, rows: Rows) -> np.ndarray:
        """(n, classes) float32, positive, with rows that sum to 1."""

    def to_json(self) -> Json:
        """Its content, never a path or code. `sources.restore` is the way back."""


def class_index(name: object, classes: Sequence[str], where: str) -> int:
    """A class by its name, or by the number or truth value that YAML or NumPy made of it."""
    text = str(name)
    if text in classes:
        return classes.index(text)
    alike = [index for index, known in enumerate(classes) if _value(known) == _value(text)]
    if len(alike) != 1:
        raise InputError(f"{where}: the data has no class {text!r}; {suggest(text, classes)}")
    return alike[0]


def _value(text: str) -> object:
    try:
        return float(text)
    except ValueError:
        return text.lower() if text.lower() in ("true", "false") else text


def column(rows: Rows, name: str, where: str) -> pd.Series:
    if rows.table is None:
        raise InputError(f"{where}: needs a table, and these rows have no columns; use prior.file")
    if name not in rows.table:
        raise InputError(
            f"{where}: the {rows.source} has no column {name!r}; {suggest(name, rows.table)}"
        )
    return rows.table[name]


def numbers(cells: pd.Series, positions: np.ndarray, where: str) -> np.ndarray:
    """A column as floats, with NaN for its gaps."""
    import pandas as pd

    values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    for row in np.flatnonzero(np.isnan(values) & cells.notna().to_numpy())[:1]:
        raise InputError(
            f"{where}: row {positions[row] + 1}, column {cells.name!r}: "
            f"{cells.iloc[row]!r} is not a number"
        )
    return values


def by_class(
    values: np.ndarray, names: Sequence[Any], classes: Sequence[str], where: str
) -> np.ndarray:
    """Named columns in the order of the classes. Of two classes, one implies the other."""
    found = [class_index(name, classes, where) for name in names]
    if len(classes) == 2 and len(found) == 1:
        values, found = np.hstack([values, 1 - values]), [found[0], 1 - found[0]]
    for index in np.flatnonzero(np.bincount(found, minlength=len(classes)) != 1)[:1]:
        raise InputError(
            f"{where}: class {classes[index]!r} has {found.count(index)} columns of "
            "probabilities; give exactly one for each class"
        )
    return values[:, np.argsort(found)]


def checked(
    values: np.ndarray, positions: np.ndarray, classes: Sequence[str], where: str
) -> np.ndarray:
    """A user's probabilities for the rows at `positions`, refused unless that is what they are."""
    if values.shape != (len(positions), len(classes)):
        raise InputError(
            f"{where}: the shape is {values.shape}; give {len(positions)} rows and a column for "
            f"each of {len(classes)} classes"
        )
    for row, index in np.argwhere(~((values >= -FLOOR) & (values <= 1 + FLOOR)))[:1]:
        found = "a gap" if np.isnan(values[row, index]) else f"{values[row, index]:g}"
        raise InputError(
            f"{where}: row {positions[row] + 1}, class {classes[index]!r}: {found} is not a "
            "probability; give a number from 0 to 1"
        )
    sums = values.sum(axis=1)
    for row in np.flatnonzero(np.abs(sums - 1) > TOLERANCE)[:1]:
        raise InputError(
            f"{where}: row {positions[row] + 1} sums to {sums[row]:g}; "
            "a row's probabilities must sum to 1"
        )
    return floored(values)


def floored(values: np.ndarray) -> np.ndarray:
    values = np.maximum(values, FLOOR, dtype=np.float32)
    return values / values.sum(axis=1, keepdims=True)
