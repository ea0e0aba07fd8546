"""One look at a run: its tables as they stood, under one pair of objectives."""

from collections.abc import Mapping
from functools import cached_property

import pandas as pd

from raydib.analysis.predictions import Predictions
from raydib.errors import InputError, suggest
from raydib.metrics import COSTS, METRICS
from raydib.store import tables
from raydib.store.run import RunFolder

_COLUMNS: dict[str, Mapping[str, str]] = {
    "trials": tables.TRIAL_COLUMNS,
    "candidates": tables.CANDIDATE_COLUMNS,
    "pareto": tables.CANDIDATE_COLUMNS,
    "rounds": tables.ROUND_COLUMNS,
    "evaluation": {"candidate": "string", "test_accuracy": "float64"},
}


def read_table(folder: RunFolder, name: str) -> pd.DataFrame:
    """A table that has not been written yet is an empty one."""
    try:
        return folder.table(name)
    except FileNotFoundError:
        return pd.DataFrame(columns=list(_COLUMNS[name])).astype(dict(_COLUMNS[name]))
    except (ValueError, OSError) as error:
        mend = "evaluate" if name == "evaluation" else "resume"
        raise InputError(
            f"{folder.name}: {name}.parquet cannot be read ({error}); `raydib {mend}` rewrites it"
        ) from None


class Results:
    """Each table is read at most once, so that a running search cannot shift under a report."""

    def __init__(
        self, folder: RunFolder, metric: str | None = None, cost: str | None = None
    ) -> None:
        self.folder = folder
        self.metric = metric or folder.description.metric
        self.cost = cost or folder.description.cost
        for kind, name, known in (("metric", self.metric, METRICS), ("cost", self.cost, COSTS)):
            if name not in known:
                raise InputError(f"no {kind} is called {name!r}; {suggest(name, known)}")
        self.sign = METRICS[self.metric]
        self.predictions = Predictions(folder)

    @cached_property
    def candidates(self) -> pd.DataFrame:
        return read_table(self.folder, "candidates")

    @cached_property
    def trials(self) -> pd.DataFrame:
        return read_table(self.folder, "trials")

    @cached_property
    def rounds(self) -> pd.DataFrame:
        return read_table(self.folder, "rounds")

    @cached_property
    def evaluation(self) -> pd.DataFrame:
        return read_table(self.folder, "evaluation")

    @cached_property
    def hardware(self) -> str:
        """The latest profile that has a candidate."""
        profiles = self.candidates["hardware"]
        latest = self.folder.description.hardware
        return latest if profiles.empty or (profiles == latest).any() else profiles.iloc[-1]

    @cached_property
    def current(self) -> pd.DataFrame:
        """The candidates of that profile, best first, and of equals the cheapest."""
        return self.ranked(self.candidates[self.candidates["hardware"] == self.hardware])

    def ranked(self, candidates: pd.DataFrame) -> pd.DataFrame:
        order = [self.metric, self.cost, "prior_weight", "candidate"]
        return candidates.sort_values(order, ascending=[self.sign > 0, True, True, True])

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """The best candidate that each trial reached, whichever trial trained it first."""
        ranked = self.ranked(self.candidates).drop(columns=["trial", "method"])
        best = ranked.dropna(subset="stage").drop_duplicates("stage")
        reached = best.merge(self.rounds[["stage", "trial", "method"]], on="stage")
        return reached.drop_duplicates("trial").set_index("trial")
