"""Predictions as CSV, in which no cell is a formula."""

import csv
import io
import re
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import WriteOptions, write_csv

_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")


def as_text(cell: str) -> str:
    """An apostrophe before what a spreadsheet would work out. `-1`, `+1`, `-` and `+` are safe."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


class PredictionWriter:
    """The columns are `prediction`, a probability for each class, and those that are kept."""

    def __init__(
        self, out: BinaryIO, classes: Sequence[str], kept: Sequence[str], verbatim: bool
    ) -> None:
        self._out = out
        self._verbatim = verbatim
        self.marked: str | None = None  # a cell that got an apostrophe
        self._classes = pa.array(self._cells(classes))
        self._header = ["prediction", *self._cells([*classes, *kept])]
        self._started = False

    def _cells(self, cells: Sequence[str]) -> list[str]:
        written = list(cells if self._verbatim else map(as_text, cells))
        changed = (cell for cell, safe in zip(cells, written, strict=True) if cell != safe)
        self.marked = self.marked or next(changed, None)
        return written

    def write(self, probabilities: np.ndarray, kept: Sequence[pd.Series] = ()) -> None:
        self._start()
        texts = [self._classes.take(probabilities.argmax(axis=1))]
        for cells in kept:
            spelled = pa.array(cells, from_pandas=True).cast(pa.string()).fill_null("")
            texts.append(pa.array(self._cells(spelled.to_pylist()), pa.string()))
        columns = [texts[0], *np.ascontiguousarray(probabilities.T), *texts[1:]]
        # Arrow quotes all text or none, and bare names are kinder to shell tools.
        quoted = any(pc.any(pc.match_substring_regex(each, '[,"\r\n]')).as_py() for each in texts)
        options = WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
        write_csv(pa.table(columns, names=self._header), self._out, options)

    def finish(self) -> None:
        self._start()
        self._out.flush()

    def _start(self) -> None:
        """The header waits for the first rows, so that refused input leaves the output empty."""
        if not self._started:
            line = io.StringIO()
            csv.writer(line).writerow(self._header)
            self._out.write(line.getvalue().removesuffix("\r\n").encode() + b"\n")
        self._started = True
