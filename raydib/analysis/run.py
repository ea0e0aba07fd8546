"""A run as seen from Python."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from raydib.analysis.results import Results, read_table
from raydib.analysis.selection import select
from raydib.store.files import Location
from raydib.store.run import RunFolder

if TYPE_CHECKING:
    import optuna
    from plotly.graph_objects import Figure

    from raydib.analysis.combine import Combined
    from raydib.analysis.verdict import Verdict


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

    def select(
        self,
        *,
        max_seconds: float | None = None,
        min_accuracy: float | None = None,
        method: str | Sequence[str] = (),
        metric: str | None = None,
        cost: str | None = None,
    ) -> pd.DataFrame:
        """The front within limits, with `low`, `high`, `best`, `tied` and `p_value` added."""
        return select(Results(self.folder, metric, cost), max_seconds, min_accuracy, _many(method))

    def verdict(self, *, metric: str | None = None, cost: str | None = None) -> Verdict:
        """What to pick, and how far to trust it. Print it for the report's opening sentences."""
        from raydib.analysis.verdict import decide

        return decide(Results(self.folder, metric, cost))

    def figures(self, *, metric: str | None = None, cost: str | None = None) -> dict[str, Figure]:
        """The report's figures by name: those that this run has the data for."""
        from raydib.analysis.figures import draw
        from raydib.analysis.verdict import decide

        results = Results(self.folder, metric, cost)
        return draw(results, decide(results))

    def report(
        self,
        *others: Run | Location,
        out: Location | None = None,
        metric: str | None = None,
        cost: str | None = None,
    ) -> str:
        """Write the offline page, which compares this run with any others. Returns its place."""
        from raydib.analysis.report import write_report

        first = Results(self.folder, metric, cost)
        folders = [run.folder if isinstance(run, Run) else RunFolder.open(run) for run in others]
        return write_report([first, *(Results(f, first.metric, first.cost) for f in folders)], out)

    def combine(
        self, *, max_seconds: float | None = None, steps: int = 20, method: str | Sequence[str] = ()
    ) -> Combined:
        """Average candidates across trials, and add the result to the run as a candidate."""
        from raydib.analysis.combine import combine

        return combine(Results(self.folder), max_seconds, steps, _many(method))

    def to_optuna(self, storage: str | None = None, name: str | None = None) -> optuna.Study:
        """The trials as a study with two objectives. Give `storage` for Optuna's dashboard."""
        from raydib.analysis.study import to_study

        return to_study(Results(self.folder), storage, name)

    def _repr_html_(self) -> str:
        from raydib.analysis.report import notebook_view

        return notebook_view(Results(self.folder))

    def __repr__(self) -> str:
        return f"Run({self.folder.name!r})"


def _many(method: str | Sequence[str]) -> Sequence[str]:
    return [method] if isinstance(method, str) else method


def open_run(location: Location) -> Run:
    """Open a run folder, finished or not. Nothing in it is executed."""
    return Run(RunFolder.open(location))
