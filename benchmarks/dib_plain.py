"""The rivals' side of the network benchmarks: plain PyTorch, as a competent user writes it."""

import time

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from raydib.data.dataset import Dataset, Split
from raydib.dib.networks import BUILT_IN


def network(name: str, data: Dataset) -> nn.Sequential:
    """A built-in network of convolutions, poolings and dense layers."""
    layers: list[nn.Module] = []
    for layer in BUILT_IN[name]:
        if layer["type"] == "conv":
            padding = 0 if layer.get("padding") == "valid" else layer["kernel"] // 2
            layers += [nn.LazyConv2d(layer["width"], layer["kernel"], padding=padding), nn.ReLU()]
        elif layer["type"] == "pool":
            layers.append(nn.MaxPool2d(2))
        else:
            layers += [nn.Flatten(), nn.LazyLinear(layer["width"]), nn.ReLU()]
        if layer.get("dropout"):
            layers.append(nn.Dropout(layer["dropout"]))
    model = nn.Sequential(*layers, nn.LazyLinear(data.layout.classes))
    height, width, channels = data.layout.image
    model(torch.zeros(1, channels, height, width))
    return model


def tensors(split: Split, data: Dataset) -> TensorDataset:
    """Converted and standardised once, so that the loader has nothing left to do but batch."""
    x = torch.tensor(split.features.images).permute(0, 3, 1, 2).contiguous().float()
    known = data.train.features.images
    return TensorDataset((x - known.mean()) / known.std(), torch.tensor(split.labels))


def loader(data: Dataset, device: str) -> DataLoader:
    return DataLoader(tensors(data.train, data), 128, shuffle=True, pin_memory=device != "cpu")


def now(device: str) -> float:
    if device != "cpu":
        torch.cuda.synchronize()
    return time.perf_counter()
