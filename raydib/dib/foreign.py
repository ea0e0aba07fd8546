"""Networks that are code and not data: the user's `module:function`, and torchvision's."""

import inspect
import pickle
import re
import sys
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from raydib.data.dataset import Layout
from raydib.dib import shapes
from raydib.digest import digest
from raydib.errors import InputError
from raydib.method import Json

_LIBRARIES = {"torch", "torchvision", *sys.stdlib_module_names}


class Colour(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        return images.expand(-1, 3, -1, -1)


def instantiate(spec: Json, pretrained: bool) -> list[nn.Module]:
    """The foreign layers of a spec, in order."""
    if "module" in spec:
        return _own(
            _function(spec["module"]), spec["layers"][0]["before"], spec["layout"]["classes"]
        )
    return _backbone(spec["backbone"], spec["pretrained"] if pretrained else "none")


def survey(name: str, pretrained: str | None, layout: Layout) -> Json:
    """A spec's fitted `layers`, and the keys from which `instantiate` makes them."""
    if pretrained is None:
        return _survey_own(name, _function(name), layout)
    if layout.image is None or layout.image[2] not in (1, 3):
        raise InputError(f"network: {name} takes grey or RGB images; use network: auto")
    if pretrained in ("imagenet", "none"):
        return _survey_backbone(name, pretrained, layout, None)
    if not Path(pretrained).is_file():
        raise InputError(f"pretrained: {pretrained} is not a file; give imagenet, none or a file")
    return _survey_backbone(name, pretrained, layout, Path(pretrained).stat().st_mtime_ns)


@lru_cache(maxsize=32)
def _survey_own(name: str, function: Callable[..., Any], layout: Layout) -> Json:
    shape = shapes.input_shape(layout)
    try:
        with torch.random.fork_rng([]):
            modules = _own(function, shape, layout.classes)
            source, layers = _fingerprint(name, function, modules), _trace(modules, shape)
    except Exception as error:  # the user's code may raise anything
        raise InputError(
            f"network: {name}({tuple(shape)}, {layout.classes}) must be in a file, and give a "
            f"module that takes such rows: {type(error).__name__}: {error}"
        ) from error
    if layers[-1]["after"] != [layout.classes] or not shapes.total(layers, "parameters"):
        raise InputError(
            f"network: {name} gives {shapes.spelled(layers[-1]['after'])} values a row; it must "
            f"have weights, and give a score for each of the {layout.classes} classes"
        )
    return {"layers": layers, "module": name, "source": source}


def _fingerprint(name: str, function: Callable[..., Any], modules: list[nn.Module]) -> str:
    """The network as it prints, and the text of the user's files that define it. No paths."""
    network = nn.Sequential(*modules)
    classes = {base for module in network.modules() for base in type(module).__mro__}
    files = {
        name.partition(":")[0],
        *(getattr(x, "__module__", "torch") for x in (function, *classes)),
    }
    own = sorted(file for file in files if file.partition(".")[0] not in _LIBRARIES)
    printed = re.sub(r" at 0x\w+", "", repr(network))
    return digest(printed, [inspect.getsource(import_module(file)) for file in own])


@lru_cache(maxsize=32)
def _survey_backbone(name: str, pretrained: str, layout: Layout, modified: int | None) -> Json:
    shape = shapes.input_shape(layout)
    with torch.random.fork_rng([]):
        layers = _trace(_backbone(name, pretrained), shape)
    head = shapes.complete([{"type": "global_pool", "name": "pool"}], layout.classes, False)
    source = {"source": digest(Path(pretrained).read_bytes())} if modified is not None else {}
    layers = shapes.fit_shapes(layers + head, shape)
    return {"layers": layers, "backbone": name, "pretrained": pretrained, **source}


def _function(name: str) -> Callable[..., Any]:
    module, _, function = name.partition(":")
    try:
        return getattr(import_module(module), function)
    except Exception as error:  # importing runs the user's code
        raise InputError(
            f"network: cannot load {name} ({type(error).__name__}: {error}); put {module}.py, "
            f"with a function {function}(shape, classes), beside the space or on PYTHONPATH"
        ) from error


def _own(function: Callable[..., Any], shape: list[int], classes: int) -> list[nn.Module]:
    network = function(tuple(shape), classes)
    if not isinstance(network, nn.Module):
        raise TypeError(f"it returned {type(network).__name__}")
    if any(map(nn.parameter.is_lazy, network.state_dict(keep_vars=True).values())):
        network.eval()(torch.zeros(2, *shape))
    # A subclass may have a forward of its own, so only a plain Sequential can be cut.
    return list(network) if type(network) is nn.Sequential else [network]


def _backbone(name: str, pretrained: str) -> list[nn.Module]:
    from torchvision.models import get_model, get_model_weights

    model = get_model(name)
    try:
        if pretrained == "imagenet":
            model.load_state_dict(
                get_model_weights(name)["DEFAULT"].get_state_dict(check_hash=True)
            )
        elif pretrained.endswith(".safetensors"):
            model.load_state_dict(load_file(pretrained))
        elif pretrained != "none":
            model.load_state_dict(torch.load(pretrained, "cpu", weights_only=True))
    except (
        OSError,
        EOFError,
        RuntimeError,
        TypeError,
        pickle.PickleError,
        SafetensorError,
    ) as error:
        cause = str(error).partition("\n")[0][:120]
        raise InputError(
            f"pretrained: cannot load {pretrained} into {name} ({cause}); "
            f"give a file with the state_dict of torchvision's {name}, or pretrained: none"
        ) from error
    if hasattr(model, "features"):
        stem, *stages = model.features
    else:
        stem = nn.Sequential(model.conv1, model.bn1, model.relu, model.maxpool)
        stages = [model.layer1, model.layer2, model.layer3, model.layer4]
    return [nn.Sequential(Colour(), stem), *stages]


@torch.no_grad()
def _trace(modules: list[nn.Module], shape: list[int]) -> list[Json]:
    """Fitted layers, measured on two rows of zeros. Only convolutions and products are counted."""
    macs: list[int] = []

    def count(module: Any, inputs: object, output: Tensor) -> None:
        macs.append(module.weight[0].numel() * output.numel() // 2)

    for module in nn.ModuleList(modules).eval().modules():
        if isinstance(module, nn.Conv1d | nn.Conv2d | nn.Linear):
            module.register_forward_hook(count)
    x, layers = torch.zeros(2, *shape), []
    for index, module in enumerate(modules):
        macs.clear()
        before, x = list(x.shape[1:]), module(x)
        layers.append(
            {
                "name": f"base{index}",
                "type": "foreign",
                "index": index,
                "label": type(module).__name__,
            }
            | {"before": before, "after": list(x.shape[1:]), "macs": sum(macs)}
            | {"parameters": sum(parameter.numel() for parameter in module.parameters())}
        )
    return layers
