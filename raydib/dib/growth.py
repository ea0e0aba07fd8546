"""A round's network before it trains: what it inherits, and what starts afresh."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from raydib.dib.modules import build, load
from raydib.method import Arrays, Json, Stage


def inherited(chain: Sequence[Stage]) -> Arrays:
    """All weights of the chain's last member. A stage stores only the layers that it trained."""
    return {name: array for stage in chain for name, array in stage.weights.items()}


def grow(spec: Json, chain: Sequence[Stage]) -> tuple[nn.Sequential, nn.Sequential]:
    """The frozen layers, if any, and the layers that train."""
    frozen, transfer = spec.get("frozen", 0), spec.get("transfer")
    lower = build(spec, stop=frozen).eval().requires_grad_(False)
    upper = build(spec, start=frozen, pretrained=transfer != "all")
    if transfer is None:
        return lower, upper
    copied = chain[-1].spec["layers"][: spec["below"] if transfer == "below" else None]
    names = {layer["name"] for layer in copied}
    tensors = lower.state_dict() | upper.state_dict()
    load({n: t for n, t in tensors.items() if n.partition(".")[0] in names}, inherited(chain))
    added = spec["layers"][spec["below"]]
    if transfer == "all" and added["name"] not in names and not added["residual"]:
        _make_identity(upper.get_submodule(added["name"]).map)
    return lower, upper


@torch.no_grad()
def _make_identity(layer: Any) -> None:
    """Exact behind a ReLU, whose outputs the new layer's own ReLU leaves as they are."""
    layer.bias.zero_()
    layer.weight.zero_()
    centre = [(side - 1) // 2 for side in layer.weight.shape[2:]]
    layer.weight[(..., *centre)].copy_(torch.eye(len(layer.weight)))
