"""Every method and engine by name. Stored files hold these names, never a path to code."""

from importlib import import_module
from typing import cast

from raydib.dib.plan import ADABOOST, DIB, SINGLE
from raydib.errors import InputError
from raydib.logitboost.plan import LOGITBOOST
from raydib.method import Engine, Json, Method

METHODS: dict[str, Method] = {
    "dib": DIB,
    "logitboost": LOGITBOOST,
    "adaboost": ADABOOST,
    "single": SINGLE,
}
_ENGINES = {"network": "raydib.dib.engine", "trees": "raydib.logitboost.engine"}


def engine(spec: Json) -> Engine:
    if spec["engine"] not in _ENGINES:
        raise InputError(f"unknown engine {spec['engine']!r}: upgrade raydib")
    return cast(Engine, import_module(_ENGINES[spec["engine"]]))


def best_device(engine_name: str) -> str:
    """Where an engine runs in this process. Trees do not import PyTorch to find out."""
    if engine_name != "network":
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"
