"""Fitted layers as PyTorch modules. A weight's name starts with its layer's, in every round."""

from collections import OrderedDict
from math import prod

import torch
from torch import Tensor, nn

from raydib.dib import foreign
from raydib.dib.blocks import Dropout, Flatten, GlobalPool, MaxPool, Residual
from raydib.method import Arrays, Json


def build(
    spec: Json, start: int = 0, stop: int | None = None, pretrained: bool = False
) -> nn.Sequential:
    """Some consecutive layers of a spec's network, on the CPU and with fresh weights."""
    layers = spec["layers"][start:stop]
    has_foreign = any(layer["type"] == "foreign" for layer in layers)
    made = foreign.instantiate(spec, pretrained) if has_foreign else []
    blocks: OrderedDict[str, nn.Module] = OrderedDict()
    owed = False  # a ReLU commutes with max-pooling, and is cheaper after it
    for at, layer in enumerate(layers):
        if layer["type"] == "foreign":
            blocks[layer["name"]] = made[layer["index"]]
            continue
        relu = owed or layer.get("norm") or ("width" in layer and not layer.get("linear"))
        pooled = at + 1 < len(layers) and layers[at + 1]["type"] == "pool"
        owed = bool(relu and pooled and not layer.get("residual") and not layers[at + 1]["norm"])
        blocks[layer["name"]] = _block(layer, relu and not owed)
    network = nn.Sequential(blocks)
    if "module" not in spec:
        network.to(memory_format=torch.channels_last)
    return network


def _block(layer: Json, relu: bool) -> nn.Module:
    kind, before, norm = layer["type"], layer["before"], layer.get("norm", False)
    width = layer.get("width", before[0])
    parts: OrderedDict[str, nn.Module] = OrderedDict()
    if kind == "conv":
        kernel = layer["kernel"]
        padding = (kernel - 1) // 2 if layer["padding"] == "same" else 0
        if layer["padding"] == "same" and kernel % 2 == 0:
            parts["pad"] = nn.ZeroPad2d((0, 1, 0, 1))
        parts["map"] = nn.Conv2d(before[0], width, kernel, layer["stride"], padding, bias=not norm)
    elif kind == "dense":
        if len(before) == 3:
            parts["flatten"] = Flatten()
        parts["map"] = nn.Linear(prod(before), width, bias=not norm)
    else:
        parts["pool"] = (
            MaxPool(layer["kernel"], layer["stride"]) if kind == "pool" else GlobalPool()
        )
    if norm:
        parts["norm"] = nn.BatchNorm1d(width) if kind == "dense" else nn.BatchNorm2d(width)
    if relu:
        parts["relu"] = nn.ReLU(inplace=True)
    if layer.get("dropout"):
        parts["dropout"] = Dropout(layer["dropout"])
    if not layer.get("residual"):
        return nn.Sequential(parts)
    back = nn.Conv2d(width, before[0], 1) if kind == "conv" else nn.Linear(width, before[0])
    for parameter in back.parameters():  # so the block starts as the identity
        nn.init.zeros_(parameter)
    parts["back"] = back
    return Residual(parts)


def to_arrays(tensors: dict[str, Tensor]) -> Arrays:
    """Copies, in the plain order that safetensors stores."""
    plain = torch.contiguous_format
    return {
        name: t.detach().to("cpu", copy=True, memory_format=plain).numpy()
        for name, t in tensors.items()
    }


@torch.no_grad()
def load(tensors: dict[str, Tensor], arrays: Arrays) -> None:
    """In place, which keeps each tensor's memory format, and a CUDA graph's addresses."""
    for name, tensor in tensors.items():
        tensor.copy_(torch.tensor(arrays[name]).reshape(tensor.shape))
