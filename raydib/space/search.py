"""The `search` and `resources` sections of a space."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from raydib.errors import suggest
from raydib.space.base import Section

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d+)?)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)\s*"


def seconds(duration: Any) -> Any:
    """Seconds from a number, or from text such as 90s, 15m or 1h30m."""
    if not isinstance(duration, str) or re.fullmatch(r"\d+(\.\d+)?", duration):
        return duration
    text = duration.strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError(f"{duration!r} is not a duration such as 90s, 15m or 2h")
    return sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(_PART, text))


Duration = Annotated[
    float, Field(gt=0), BeforeValidator(seconds), WithJsonSchema({"type": ["number", "string"]})
]


class SearchSpec(Section):
    trials: int | None = Field(default=None, ge=1, le=1_000_000)
    """How many trials to run. With no time limit either: a whole grid, or 40 trials."""
    time_limit: Duration | None = None
    """When to stop, such as 90s, 15m or 2h."""
    sampler: Literal["tpe", "random", "grid"] = "tpe"
    """How configurations are chosen."""
    prune: bool | None = None
    """Stop trials that cannot plausibly reach the front. By default, all but a grid do."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """Seeds the splits, the training and the sampler."""
    metric: Literal["accuracy", "balanced_accuracy", "log_loss"] = "accuracy"
    """The first objective, on the validation split."""
    cost: Literal["train_seconds", "train_flops", "predict_seconds"] = "train_seconds"
    """The second objective."""

    @property
    def prunes(self) -> bool:
        return self.sampler != "grid" if self.prune is None else self.prune


class Share(Section):
    """What one trial is given."""

    cpu: float | None = Field(default=None, gt=0)
    """Cores, and so threads. The default is 1."""
    gpu: float | None = Field(default=None, ge=0, le=1)
    """A GPU or a part of one. By default networks take one where the cluster has any."""
    accelerator: str | None = None
    """The GPU type to pin on a mixed cluster, by Ray's name for it, such as H100."""

    @property
    def threads(self) -> int:
        return max(1, int(self.cpu or 1))


class Resources(Share):
    """For every method; a method's name holds its exceptions."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Share] = Field(init=False)

    @model_validator(mode="before")
    @classmethod
    def _no_stray_values(cls, given: Any) -> Any:
        for key, value in given.items() if isinstance(given, dict) else ():
            if key not in cls.model_fields and not isinstance(value, dict | Share):
                raise ValueError(f"unknown key {key!r}; {suggest(str(key), cls.model_fields)}")
        return given

    def of(self, method: str) -> Share:
        own = self.__pydantic_extra__.get(method, Share()).model_dump(exclude_none=True)
        return Share(**{**{name: getattr(self, name) for name in Share.model_fields}, **own})
