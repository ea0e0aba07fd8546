"""The Parquet tables, derived from the trial records."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from raydib.method import Json
from raydib.metrics import METRICS
from raydib.store.records import Combination, TrialRecord
from raydib.store.run import RunFolder

_TIME = "datetime64[ms, UTC]"
# The columns that each table has even when it is empty. Any other is a setting or a report.
TRIAL_COLUMNS = {
    "trial": "int64",
    "method": "string",
    "status": "string",
    "error": "string",
    "spent_seconds": "float64",
    "saved_seconds": "float64",
    "started_at": _TIME,
    "finished_at": _TIME,
    "node": "string",
    "hardware": "string",
}
CANDIDATE_COLUMNS = {
    "candidate": "string",
    "trial": "Int64",
    "method": "string",
    "rounds": "int64",
    "prior_weight": "float64",
    "accuracy": "float64",
    "balanced_accuracy": "float64",
    "log_loss": "float64",
    "refit_accuracy": "float64",
    "train_seconds": "float64",
    "train_flops": "float64",
    "predict_seconds": "float64",
    "hardware": "string",
    "found_at": _TIME,
    "search_seconds": "float64",
    "stage": "string",
}
ROUND_COLUMNS = {
    "trial": "int64",
    "method": "string",
    "rounds": "int64",
    "stage": "string",
    "seconds": "float64",
    "spent_seconds": "float64",
}


def front(candidates: pd.DataFrame, metric: str, cost: str) -> pd.DataFrame:
    """The candidates that none beats on the same hardware, cheapest first. Of equals, one."""
    loss = candidates[metric].to_numpy(float) * METRICS[metric]
    # Among equals the simplest model wins, and the id makes the choice repeatable.
    ties = candidates["candidate"].to_numpy(str), candidates["prior_weight"].to_numpy(float)
    order = np.lexsort((*ties, loss, candidates[cost].to_numpy(float)))
    profiles = pd.factorize(candidates["hardware"])[0][order]
    keep = np.zeros(len(order), dtype=bool)
    for profile in np.unique(profiles):
        losses = loss[order[profiles == profile]]
        keep[profiles == profile] = losses < np.r_[np.inf, np.minimum.accumulate(losses)[:-1]]
    return candidates.iloc[order[keep]].reset_index(drop=True)


def publish(run: RunFolder, records: Sequence[TrialRecord] | None = None) -> pd.DataFrame:
    """Replace the tables, and return the front."""
    records = run.records() if records is None else records
    candidates = _typed(_candidates(records, run.combinations()), CANDIDATE_COLUMNS)
    best = front(candidates, run.description.metric, run.description.cost)
    run.write_table("trials", _typed(map(_trial, records), TRIAL_COLUMNS))
    run.write_table("rounds", _typed(_rounds(records), ROUND_COLUMNS))
    run.write_table("candidates", candidates)
    run.write_table("pareto", best)
    return best


def _trial(record: TrialRecord) -> Json:
    saved = sum(max(visit.seconds - visit.spent, 0.0) for visit in record.visits)
    own = {name: getattr(record, name, saved) for name in TRIAL_COLUMNS}
    # Null for `auto` keeps the column numeric.
    weight = {"prior_weight": None} if record.settings.get("prior_weight") == "auto" else {}
    return {**record.settings, **weight, **own}


def _rounds(records: Iterable[TrialRecord]) -> Iterable[Json]:
    for record in records:
        for visit in record.visits:
            own = (record.trial, record.method, visit.rounds, visit.key, visit.seconds, visit.spent)
            yield {**visit.report, **dict(zip(ROUND_COLUMNS, own, strict=True))}


def _candidates(records: Iterable[TrialRecord], combinations: list[Combination]) -> list[Json]:
    rows: dict[str, Json] = {}
    for record in records:
        for visit in record.visits:
            for row in visit.candidates:
                earlier = rows.get(row["candidate"])
                if earlier is None:
                    rows[row["candidate"]] = {**row, "trial": record.trial, "method": record.method}
                elif record.method == "single" != earlier["method"]:
                    # Where round 0 is one plain network, the front should say so.
                    earlier.update(trial=record.trial, method=record.method)
    return [*rows.values(), *(each.row for each in combinations if _stands(each, rows))]


def _stands(combination: Combination, rows: Mapping[str, Json]) -> bool:
    """A member that was found after the combination has been trained again, and differs."""
    made = pd.Timestamp(combination.row["found_at"])
    members = (rows.get(name) for name in combination.members)
    return all(row and pd.Timestamp(row["found_at"]) <= made for row in members)


def _typed(rows: Iterable[Json], fixed: Mapping[str, str]) -> pd.DataFrame:
    # Objects first: a column of whole numbers with gaps must not pass through floats.
    table = pd.DataFrame(list(rows), dtype=object)
    table = table.reindex(columns=[*fixed, *sorted(set(table.columns) - set(fixed))])
    return pd.DataFrame({name: _column(table[name], fixed.get(name)) for name in table.columns})


def _column(values: pd.Series, dtype: str | None) -> pd.Series:
    if dtype == _TIME:
        return pd.to_datetime(values, utc=True, format="ISO8601").astype(_TIME)
    kinds = {"integer": "Int64", "boolean": "boolean", "string": "string", "mixed": "string"}
    kinds["mixed-integer"] = "string"
    return values.astype(dtype or kinds.get(pd.api.types.infer_dtype(values), "float64"))
