"""Scores, costs and settings as people read them, alike in the terminal and on the page."""

import math
import shlex
from typing import Any

import pandas as pd

from raydib.store.tables import CANDIDATE_COLUMNS

NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "train_seconds": "training time",
    "train_flops": "training FLOPs",
    "predict_seconds": "prediction time a row",
}
_DURATIONS = ((3600.0, "h"), (60.0, "min"), (1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_PREFIXES = ((1e18, "E"), (1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
# What `Run.select` adds to a candidate's row, besides the columns of `evaluation.parquet`.
JUDGED_COLUMNS = ("low", "high", "best", "tied", "p_value")


def score(metric: str, value: float) -> str:
    return f"{value:.4f}" if metric == "log_loss" else f"{value:.2%}"


def gap(metric: str, value: float) -> str:
    return f"{abs(value):.4f}" if metric == "log_loss" else f"{abs(value) * 100:.2f} points"


def time_unit(value: float) -> tuple[float, str]:
    """The unit that suits this many seconds, and its size. 90 s reads better than 1.5 min."""
    fits = (unit for unit in _DURATIONS if value >= unit[0] * (2 if unit[0] > 1 else 1))
    return next(fits, (1.0, "s"))


def seconds(value: float) -> str:
    size, name = time_unit(value)
    return f"{setting(value / size)} {name}"


def cost(name: str, value: float) -> str:
    if name != "train_flops":
        return seconds(value)
    size, prefix = next((unit for unit in _PREFIXES if value >= unit[0]), (1.0, ""))
    return f"{setting(value / size)} {prefix}FLOP"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def setting(value: Any) -> str:
    if pd.api.types.is_bool(value):
        return str(value).lower()  # as in a search space
    if isinstance(value, float) and math.isfinite(value):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)


def setting_columns(candidates: pd.DataFrame) -> list[str]:
    """The columns that hold settings, for rows that have them."""
    known = {*CANDIDATE_COLUMNS, *JUDGED_COLUMNS} - {"prior_weight"}
    own = (name for name in candidates.columns if name not in known)
    return [name for name in own if candidates[name].notna().any()]


def command(*words: object) -> str:
    return shlex.join(["raydib", *map(str, words)])


def export_command(run: str, candidate: str) -> str:
    return command("export", run, candidate, "--out", "model")
