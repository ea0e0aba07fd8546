"""The values that a setting may take: one, a list of choices or a range."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import TypeAdapter, ValidationError

from raydib.errors import InputError, suggest
from raydib.space.base import Settings

GRID_POINTS = 5  # that a grid takes from a continuous range
MAX_CHOICES = 1000
_RANGE_KEYS = ("low", "high", "log", "step")


@dataclass(frozen=True)
class Choices:
    values: tuple[Any, ...]
    finite = True

    def __contains__(self, value: object) -> bool:
        return value in self.values

    def __str__(self) -> str:
        return ", ".join(map(str, self.values))

    def points(self) -> Sequence[Any]:
        return self.values

    def samples(self) -> Sequence[Any]:
        return self.values


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    step: float | None = None

    @property
    def integer(self) -> bool:
        return isinstance(self.low, int)

    @property
    def finite(self) -> bool:
        return self.integer or self.step is not None

    def __contains__(self, value: object) -> bool:
        if not isinstance(value, int | float) or not self.low <= value <= self.high:
            return False
        return not self.finite or math.isclose(value, self.snap(value))

    def __str__(self) -> str:
        scale = ", on a log scale" if self.log else f", by {self.step}" if self.step else ""
        return f"{self.low} to {self.high}{scale}"

    def snap(self, value: float) -> float:
        """The nearest value on a step, spelled alike however it was computed."""
        if not self.finite:
            return value
        step = self.step or 1
        return round(self.low + round((value - self.low) / step) * step, 12)

    def points(self) -> Sequence[Any]:
        """Every value, or a few of a continuous range."""
        if self.integer:
            return range(int(self.low), int(self.high) + 1, int(self.step or 1))
        if self.step:
            count = math.floor((self.high - self.low) / self.step + 1e-9) + 1
            return [self.snap(self.low + index * self.step) for index in range(count)]
        low, high = (math.log(self.low), math.log(self.high)) if self.log else (self.low, self.high)
        inner = (low + (high - low) * k / (GRID_POINTS - 1) for k in range(1, GRID_POINTS - 1))
        rounded = (float(f"{math.exp(x) if self.log else x:.6g}") for x in inner)
        return [self.low, *rounded, self.high]

    def samples(self) -> Sequence[Any]:
        """The values that stand for the range when a space is checked."""
        points = self.points()
        return points if len(points) <= 16 else [points[0], points[len(points) // 2], points[-1]]


Domain = Choices | Range


def parse(raw: Any, settings: type[Settings], name: str, folder: Path) -> Domain:
    check = _checker(settings, name, folder)
    if isinstance(raw, dict):
        return _range(raw, check)
    values = raw if isinstance(raw, list) else [raw]
    if not 1 <= len(values) <= MAX_CHOICES:
        raise InputError(f"give 1 to {MAX_CHOICES} choices, or a range such as {{low: 1, high: 8}}")
    return Choices(tuple(dict.fromkeys(map(check, values))))


def _range(raw: dict[Any, Any], check: Callable[[Any], Any]) -> Domain:
    for key in raw:
        if key not in _RANGE_KEYS:
            raise InputError(f"unknown key {key!r} in a range; {suggest(str(key), _RANGE_KEYS)}")
    if "low" not in raw or "high" not in raw:
        raise InputError("a range needs both `low` and `high`")
    low, high = check(raw["low"]), check(raw["high"])
    log, step = raw.get("log", False), raw.get("step")
    if {type(low), type(high)} not in ({int}, {float}):
        raise InputError("a range needs numbers; write other values as a list of choices")
    if low > high:
        raise InputError(f"`low` ({low}) is above `high` ({high})")
    if not isinstance(log, bool) or (log and (low <= 0 or step is not None)):
        raise InputError("`log` is true or false, and true needs `low` above 0 and no `step`")
    if step is not None and not (type(step) in (int, type(low)) and step > 0):
        raise InputError(f"`step` must be a positive {'whole ' if type(low) is int else ''}number")
    if step is not None and type(low) is float and (high - low) / step > MAX_CHOICES:
        raise InputError(f"over {MAX_CHOICES} steps; leave `step` out")
    domain = Range(low, high, log, step)
    last = domain.points()[-1]
    return Choices((low,)) if low == last else Range(low, last, log, step)


def _checker(settings: type[Settings], name: str, folder: Path) -> Callable[[Any], Any]:
    field = settings.model_fields[name]
    kind: Any = Annotated[field.annotation, *field.metadata, None]
    adapter: TypeAdapter[Any] = TypeAdapter(kind, config={"allow_inf_nan": False})

    def check(value: Any) -> Any:
        try:
            checked = adapter.validate_python(value, context={"folder": folder})
        except ValidationError as error:
            causes = dict.fromkeys(each["msg"].removeprefix("Input ") for each in error.errors())
            raise InputError(f"{value!r} {', or '.join(causes)}") from None
        if isinstance(value, bool) and not isinstance(checked, bool):
            raise InputError(f"{value!r} should be a number")
        return str(checked) if isinstance(checked, Path) else checked

    return check
