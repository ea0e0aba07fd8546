"""Search boosted ensembles for the best accuracy per training second."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# The package `search` is imported first, so that the function of that name then takes its place.
import_module("raydib.search")

from raydib.api import evaluate, resume, search  # noqa: E402
from raydib.errors import InputError, RunError  # noqa: E402
from raydib.version import __version__  # noqa: E402

if TYPE_CHECKING:
    from raydib.analysis.run import Run, open_run
    from raydib.model.dib_classifier import DIBClassifier
    from raydib.model.export import export
    from raydib.model.load import load_model
    from raydib.model.logitboost_classifier import LogitBoostClassifier

__all__ = [
    "DIBClassifier",
    "InputError",
    "LogitBoostClassifier",
    "Run",
    "RunError",
    "__version__",
    "evaluate",
    "export",
    "load_model",
    "open_run",
    "resume",
    "search",
]

# Loaded on first use: each brings in pandas, scikit-learn or PyTorch.
_LAZY = {
    "DIBClassifier": "model.dib_classifier",
    "LogitBoostClassifier": "model.logitboost_classifier",
    "Run": "analysis.run",
    "export": "model.export",
    "load_model": "model.load",
    "open_run": "analysis.run",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'raydib' has no attribute {name!r}")
    return getattr(import_module(f"raydib.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
