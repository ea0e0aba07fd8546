"""A prior from conditions on a table's columns. They are data, and never run as code."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from raydib.data.rows import Rows
from raydib.errors import InputError
from raydib.method import Json
from raydib.priors.base import class_index, column, numbers
from raydib.priors.evidence import clue, naive_bayes
from raydib.space.prior import Condition, Rule

if TYPE_CHECKING:
    import pandas as pd

_BOUNDS = {
    "above": operator.gt,
    "below": operator.lt,
    "at_least": operator.ge,
    "at_most": operator.le,
}


class RulePrior:
    def __init__(self, rules: Sequence[Rule], classes: Sequence[str]) -> None:
        self.read = tuple(dict.fromkeys(name for rule in rules for name in rule.when))
        self._rules = {f"prior.rules.{number}": rule for number, rule in enumerate(rules)}
        clues = []
        for where, rule in self._rules.items():
            favoured = {class_index(name, classes, f"{where}.then") for name in rule.then}
            if len(favoured) == len(classes):
                raise InputError(f"{where}.then: it names every class; leave one out")
            clues.append(clue(favoured, len(classes), rule.confidence))
        self._clues = np.stack(clues)

    def probabilities(self, rows: Rows) -> np.ndarray:
        return naive_bayes(self._holds(rows).T, self._clues)

    def idle(self, rows: Rows) -> list[str]:
        """The rules that hold for none of these rows."""
        each = zip(self._rules, self._holds(rows), strict=True)
        return [where for where, holds in each if not holds.any()]

    def _holds(self, rows: Rows) -> np.ndarray:
        holds = np.ones((len(self._rules), len(rows.positions)), bool)
        cells: dict[str, pd.Series] = {}
        for number, (where, rule) in enumerate(self._rules.items()):
            for name, condition in rule.when.items():
                if name not in cells:
                    cells[name] = _as_trained(column(rows, name, where), rows.categories.get(name))
                for passed in _tests(condition, cells[name], rows.positions, where):
                    holds[number] &= np.asarray(passed, bool)
        return holds

    def to_json(self) -> Json:
        return {"rules": [rule.model_dump(exclude_none=True) for rule in self._rules.values()]}


def _as_trained(cells: pd.Series, categories: Sequence[str] | None) -> pd.Series:
    """A cell in another letter case is the category that the model takes it for."""
    if not categories:
        return cells
    import pyarrow as pa

    from raydib.data.cells import places_in_any_case

    texts = cells.dropna().unique().tolist()
    places = places_in_any_case(pa.chunked_array([texts], pa.large_string()), categories)
    return cells.map(
        {t: categories[p] if p >= 0 else t for t, p in zip(texts, places, strict=True)}
    )


def _tests(
    condition: Condition, cells: pd.Series, positions: np.ndarray, where: str
) -> Iterator[pd.Series | np.ndarray]:
    yield cells.isna() if condition.missing else cells.notna()
    if condition.equals:
        yield _among(cells, condition.equals)
    if condition.not_equals:
        yield ~_among(cells, condition.not_equals)
    if condition.contains:
        yield _folded(cells).str.contains(condition.contains.casefold(), regex=False)
    for name, compare in _BOUNDS.items():
        if (bound := getattr(condition, name)) is not None:
            yield compare(numbers(cells, positions, where), bound)


def _folded(cells: pd.Series) -> pd.Series:
    return cells.astype("string").fillna("").str.casefold()


def _among(cells: pd.Series, values: Sequence[bool | float | str]) -> np.ndarray:
    """Text matches by its spelling and a number by its value, whichever way the cell was read."""
    import pandas as pd

    found = np.array(cells.isin([value for value in values if isinstance(value, str)]))
    if truths := [str(value).lower() for value in values if isinstance(value, bool)]:
        found |= _folded(cells).isin(truths).to_numpy()
    numeric = pd.api.types.is_numeric_dtype(cells)
    if wanted := [value for value in values if numeric or not isinstance(value, str)]:
        have, want = (
            pd.to_numeric(part, errors="coerce").to_numpy(float, na_value=np.nan)
            for part in (cells, pd.Series(wanted, dtype=object))
        )
        found |= np.isin(have, want)
    return found
