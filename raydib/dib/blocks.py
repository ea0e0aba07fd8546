"""Modules that PyTorch lacks, or that are faster on a CPU than its own."""

from typing import Any

import torch
from torch import Tensor, nn


class Flatten(nn.Module):
    """In channels-last order, which moves no data."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.permute(0, 2, 3, 1).flatten(1)


class GlobalPool(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return maps.mean((2, 3))


class Dropout(nn.Dropout):
    """On a CPU, cuts each random word into four draws: PyTorch's own spends a word on each."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or input.device.type != "cpu":
            return super().forward(input)
        words = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16).as_strided(input.shape, input.stride())
        kept = draws >= min(round(self.p * 2**16), 2**16 - 1) - 2**15
        return input * kept.view(torch.uint8).to(input.dtype).mul_(1 / (1 - self.p))


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class MaxPool(nn.MaxPool2d):
    """On a CPU, 2×2 windows as two element-wise maxima: PyTorch's own writes 64-bit indices."""

    def forward(self, input: Tensor) -> Tensor:
        halves = (
            self.kernel_size == self.stride == 2 and input.shape[2] % 2 == input.shape[3] % 2 == 0
        )
        if not halves or input.device.type != "cpu" or torch.compiler.is_compiling():
            return super().forward(input)
        return _Halve.apply(_Halve.apply(input, 2), 3)


def _pairs(maps: Tensor, axis: int) -> tuple[Tensor, ...]:
    return maps.unflatten(axis, (-1, 2)).unbind(axis + 1)


class _Halve(torch.autograd.Function):
    """The larger of each two neighbours along an axis."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, axis: int) -> Tensor:
        first, second = _pairs(maps, axis)
        larger = torch.maximum(first, second)
        if ctx.needs_input_grad[0]:
            ctx.first_won = torch.ge(first, second, out=torch.empty_like(larger))
            ctx.shape, ctx.axis = maps.shape, axis
        return larger

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        whole = torch.empty(ctx.shape, dtype=grad.dtype, memory_format=torch.channels_last)
        first, second = _pairs(whole, ctx.axis)
        torch.sub(grad, torch.mul(grad, ctx.first_won, out=first), out=second)
        return whole, None
