"""A run as seen from Python."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from raydib.analysis.results import Results, read_table
from raydib.analysis.selection import select
from raydib.store.run import RunFolder

Location = str | os.PathLike[str]


class Run:
    """Every attribute is read when it is asked for, so a `Run` follows a running search."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder

    @property
    def trials(self) -> pd.DataFrame:
        return read_table(self.folder, "trials")

    @property
    def candidates(self) -> pd.DataFrame:
        return read_table(self.folder, "candidates")

    @property
    def front(self) -> pd.DataFrame:
        """The candidates that no other beats, cheapest first."""
        return read_table(self.folder, "pareto")

    @property
    def rounds(self) -> pd.DataFrame:
        return read_table(self.folder, "rounds")

    @property
    def evaluation(self) -> pd.DataFrame:
        """Test scores. Empty until `raydib evaluate` has run."""
        return read_table(self.folder, "evaluation")

    def __repr__(self) -> str:
        return f"Run({self.folder.name!r})"


def open_run(location: Location) -> Run:
    """Open a run folder, finished or not. Nothing in it is executed."""
    return Run(RunFolder.open(location))
