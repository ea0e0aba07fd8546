"""LogitBoost's settings, their defaults, and its chain of stages. Imports no Numba."""

import math
from typing import Annotated, Literal

from pydantic import Field

from raydib.data.limits import MAX_CLASSES
from raydib.errors import InputError
from raydib.method import Json, Method, Step, Task
from raydib.space.base import Settings

VERSION = 1
MAX_ROWS = 50_000_000  # histograms count in 32 bits
_Share = Annotated[float, Field(gt=0, le=1)]


class LogitBoostSettings(Settings):
    """A setting left at `None` adapts to the data."""

    rounds: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """Boosting rounds. The probabilities are updated once a round."""
    leaves: Annotated[int, Field(ge=2, le=4096)] | None = None
    """The most leaves of a tree; 2 gives stumps."""
    learning_rate: _Share = 0.3
    """Shrinkage: the share of each Newton step that is taken."""
    code: Literal["shared", "ecoc", "one-vs-rest"] = "shared"
    """A round's trees: one for all classes, one per ±1 code column, or one per class."""
    code_choice: Literal["random", "confusion"] = "confusion"
    """How ±1 columns are drawn: at random, or to part the classes that are being confused."""
    max_step: Annotated[float, Field(gt=0, le=16)] = 2.0
    """Leaf values are clipped to this size, before shrinkage."""
    l2: Annotated[float, Field(ge=0, le=1e6)] | None = None
    """Added to each leaf's curvature, in rows of mean curvature."""
    l2_floor: Annotated[float, Field(ge=0, le=1e6)] | None = None
    """Also added to each leaf's curvature. Unlike `l2`, it does not shrink as the loss does."""
    min_leaf: Annotated[float, Field(ge=0, le=1e9)] | None = None
    """The least curvature of a leaf, in rows of mean curvature."""
    trim: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """A tree's fit leaves out rows whose gradient is below this share of the mean."""
    row_sample: _Share | None = None
    """Below 1, a tree is grown on at most this share of the rows, drawn by gradient."""
    column_sample: _Share | None = None
    """The share of the columns, pixels or words that each tree may split on."""
    bins: Annotated[int, Field(ge=2, le=255)] | None = None
    """The most bins for the values of a numeric column."""
    class_weight: Literal["balanced"] | None = None
    """`balanced` gives every class the same total weight."""
    patience: Annotated[int, Field(ge=1)] | None = None
    """Stop once neither validation loss nor error has improved for this many rounds."""
    prior_use: Literal["mixture", "loss"] = "mixture"  # type: ignore[assignment]
    """`mixture` mixes the prior in after training; `loss` trains towards it."""


def _width(task: Task) -> int:
    layout = task.layout
    return math.prod(layout.image) if layout.image else len(layout.categories) + layout.words


def _clip(value: float, low: float, high: float) -> float:
    return float(f"{min(max(value, low), high):.2g}")


def _default_rounds(task: Task) -> int:
    rounds = 40 if task.rows < 1000 else 120
    return rounds if task.layout.classes == 2 else rounds * 5 // 2


def _defaults(task: Task) -> Json:
    rows, layout, width = max(task.rows, 1), task.layout, max(_width(task), 1)
    leaves = _clip(0.6 * math.sqrt(rows), 12, 128)
    # A leaf must be able to hold just one class, however few rows a class has.
    min_leaf = min(_clip(rows / 2000, 8, 100), _clip(rows / layout.classes / 2, 0.5, 100))
    most_columns = 0.5 if rows < 2000 and width > 4 else 1.0
    most_bins = 16 if layout.image else 64 if width > 200 else 255
    chosen = {
        "leaves": int(leaves),
        "l2": _clip(rows / 2000, 1, 100),
        "l2_floor": _clip(200 / rows, 0.001, 0.1),
        "min_leaf": 0.5 if rows < 100 else min_leaf,
        "row_sample": _clip(7 / rows**0.3, 0.05, 1),
        "column_sample": _clip(4 / math.sqrt(width), 0.05, most_columns),
        "bins": min(max(rows // 16, 32), most_bins),
    }
    if layout.words > len(layout.categories):  # each word speaks of few rows
        columns = max(chosen["column_sample"], 0.3)
        chosen |= {
            "leaves": int(min(leaves, 32)),
            "l2": 1.0,
            "min_leaf": 0.5,
            "column_sample": columns,
        }
    return chosen


def resolve(settings: LogitBoostSettings, task: Task) -> Json:
    """The settings that have an effect on this task, with defaults filled in."""
    given = settings.model_dump(exclude={"rounds", "prior_weight"}, exclude_none=True)
    chosen = _defaults(task) | given
    if task.layout.classes == 2:  # every code has the same single column
        del chosen["code"]
    if task.layout.classes <= 4 or settings.code == "one-vs-rest":
        del chosen["code_choice"]
    if settings.prior_use == "mixture":
        del chosen["prior_use"]
    return chosen


def _prior_in_loss(settings: LogitBoostSettings, task: Task) -> Json:
    if settings.prior_use == "mixture":
        return {}
    if task.prior is None:
        raise InputError("prior_use: loss needs a prior; add one, or use prior_use: mixture")
    if settings.prior_weight == "auto":
        raise InputError(
            "prior_weight: auto cannot be fitted under prior_use: loss, where each weight is a "
            "new run; give a number, a list or a range"
        )
    return {"prior": task.prior, "prior_weight": settings.prior_weight}


def ladder(rounds: int) -> list[int]:
    """Where stages end: 4, 8, 16, 24, 32, 48, 64, 96 and so on, then `rounds`."""
    rungs = [4, 8, *(base << doubling for doubling in range(14) for base in (16, 24))]
    return [*(rung for rung in rungs if rung < rounds), rounds]


def trees_per_round(code: str, classes: int) -> int:
    return {"shared": 1, "ecoc": min(4, classes - 1), "one-vs-rest": classes}[code]


def round_flops(spec: Json, task: Task) -> float:
    """Arithmetic of a round, before trimming: histograms at half of each level, and the update."""
    layout = task.layout
    touched = (_width(task) - layout.words) * spec["column_sample"] + min(layout.words, 30)
    histograms = 4 * touched * spec["row_sample"] * (1 + math.log2(spec["leaves"] / 2) / 2)
    trees = trees_per_round(spec.get("code", "shared"), layout.classes)
    return trees * task.rows * (histograms + spec["leaves"] + 8 * layout.classes)


def plan(settings: LogitBoostSettings, task: Task) -> list[Step]:
    if task.layout.classes > MAX_CLASSES or task.rows > MAX_ROWS:
        raise InputError(
            f"LogitBoost takes at most {MAX_ROWS:,} rows and {MAX_CLASSES:,} classes, and this has "
            f"{task.rows:,} and {task.layout.classes:,}; sample the rows or merge classes"
        )
    chosen = resolve(settings, task)
    spec = {"engine": "trees", "version": VERSION, "seed": task.seed}
    spec |= chosen | _prior_in_loss(settings, task)
    classes, code = task.layout.classes, chosen.get("code", "shared")
    trees = trees_per_round(code, classes)
    dense = _width(task) - task.layout.words
    memory = task.rows * (2 * dense + 4 * classes + 2 * trees + 96) + (64 << 20)
    round_bytes = trees * chosen["leaves"] * (20 + 4 * (classes if code == "shared" else 1))
    ends = ladder(settings.rounds or _default_rounds(task))
    return [
        Step(
            spec=spec | {"start": start, "end": end},
            rounds=end,
            settings=chosen,
            flops=(end - start) * round_flops(spec, task),
            memory_bytes=memory + end * round_bytes,
            disk_bytes=(end - start) * round_bytes,
        )
        for start, end in zip([0, *ends[:-1]], ends, strict=True)
    ]


def describe(settings: LogitBoostSettings, task: Task) -> list[str]:
    last = plan(settings, task)[-1]
    chosen = {"rounds": last.rounds} | last.settings
    return [", ".join(f"{name} {value}" for name, value in chosen.items())]


LOGITBOOST = Method(settings=LogitBoostSettings, plan=plan, describe=describe)
