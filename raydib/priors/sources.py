"""From a space's `prior` section, a Python object or stored JSON to a `Prior`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from raydib.errors import InputError
from raydib.method import Json
from raydib.priors.base import Prior
from raydib.priors.given import ColumnPrior, FunctionPrior, RowPrior
from raydib.priors.keywords import KeywordPrior, read_keywords
from raydib.priors.rules import RulePrior
from raydib.space.prior import PriorSpec

__all__ = ["Prior", "build", "restore"]

_MENDS = {
    "file": "its prior came as a row of probabilities for each row of the data; give those for "
    "these rows with --prior FILE (in Python, prior=...)",
    "function": "its prior is a Python function or model, which is never stored; pass it again as "
    "prior=..., or give its probabilities for these rows with --prior FILE",
}


def build(
    spec: PriorSpec | None,
    given: Any,
    classes: Sequence[str],
    text: Sequence[str] = (),
    named: bool = True,
) -> Prior | None:
    """`given` is a function, a model or probabilities. `text` and `named` are the schema's."""
    if given is not None:
        return _from_python(given, classes, named, "data")
    if spec is None:
        return None
    if isinstance(spec.keywords, Path):
        words = read_keywords(spec.keywords)
        return KeywordPrior(words, spec.text or text, classes, str(spec.keywords))
    if spec.keywords:
        return KeywordPrior(spec.keywords, spec.text or text, classes)
    if spec.rules:
        return RulePrior(spec.rules, classes)
    if spec.columns:
        return ColumnPrior(spec.columns, classes)
    return _from_python(spec.file, classes, named, "data")


def restore(
    stored: Json, classes: Sequence[str], given: Any = None, named: bool = True, name: str = "model"
) -> Prior:
    """The prior that wrote `stored`, for new rows. `given` supplies what could not be stored."""
    if "supplied" in stored:
        if given is None:
            raise InputError(f"{name}: {_MENDS[stored['supplied']]}")
        return _from_python(given, classes, named, "input")
    if given is not None:
        raise InputError(f"{name}: it holds its own prior; do not give another")
    spec = PriorSpec.model_validate(stored)
    if spec.file or isinstance(spec.keywords, Path):
        raise InputError(f"{name}: its prior is damaged; export the model again")
    prior = build(spec, None, classes)
    assert prior is not None
    return prior


def _from_python(given: Any, classes: Sequence[str], named: bool, source: str) -> Prior:
    if callable(given) or hasattr(given, "predict_proba"):
        return FunctionPrior(given, classes, named)
    if isinstance(given, Mapping):
        return RowPrior(given, classes)
    if isinstance(given, os.PathLike) or hasattr(given, "__len__"):
        return RowPrior({source: given}, classes)
    raise InputError(
        f"prior: a {type(given).__name__} is not a function, a model with predict_proba "
        "or an array of probabilities"
    )
