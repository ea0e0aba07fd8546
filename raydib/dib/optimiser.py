"""AdamW and Muon, with all their state on the device so that a CUDA graph can hold a step.

`torch.optim` is not used: its first call imports the compiler, which takes seconds.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn

from raydib.method import Json

MOMENTUM = 0.9
NEWTON_SCHULZ_STEPS = 3


def orthogonalised(matrices: Tensor) -> Tensor:
    """Each matrix with its singular values pushed towards 1 (Jordan et al. 2024, Muon)."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (torch.linalg.vector_norm(x, dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x.mT if tall else x


def _matrix(tensor: Tensor) -> Tensor:
    """A view with a row for each output. The order of the columns does not matter to Muon."""
    return (tensor if tensor.is_contiguous() else tensor.movedim(1, -1)).view(len(tensor), -1)


class Optimiser:
    def __init__(self, network: nn.Module, spec: Json, dtype: torch.dtype) -> None:
        parameters = [p for p in network.parameters() if p.requires_grad]
        device = parameters[0].device
        self.parameters, self.decay, self.dtype = parameters, spec["weight_decay"], dtype
        self.rate = torch.zeros((), device=device)
        self.steps = torch.zeros((), device=device)

        hidden = [p for p in parameters if p.ndim > 1][:-1] if spec["optimizer"] == "muon" else []
        by_shape: dict[tuple[int, ...], list[Tensor]] = defaultdict(list)
        for p in hidden:  # a thin matrix gains nothing, and a vocabulary's costs too much
            if min(shape := _matrix(p).shape) >= 16 and max(shape) <= 8192:
                by_shape[shape].append(p)
        self.muon = [(ps, torch.zeros(len(ps), *s, device=device)) for s, ps in by_shape.items()]
        taken = {id(p) for ps in by_shape.values() for p in ps}
        self.adam = [
            (p, torch.zeros_like(p), torch.zeros_like(p)) for p in parameters if id(p) not in taken
        ]

    def state(self) -> dict[str, Tensor]:
        moments = [m for _, *both in self.adam for m in both] + [m for _, m in self.muon]
        return {"optimiser.steps": self.steps} | {
            f"optimiser.{i}": m for i, m in enumerate(moments)
        }

    @torch.no_grad()
    def step(self) -> None:
        for p in self.parameters:
            if p.grad is None:  # a user's network may leave some weights unused
                p.grad = torch.zeros_like(p)
        self.steps += 1
        self._adam()
        for alike, momentum in self.muon:
            self._muon(alike, momentum)
        for p in self.parameters:
            p.grad = None

    def _adam(self) -> None:
        for decay in {0.0, self.decay}:
            group = [
                (p, p.grad, m, v) for p, m, v in self.adam if self.decay * (p.ndim > 1) == decay
            ]
            if not group:
                continue
            ps, grads, means, squares = map(list, zip(*group, strict=True))
            torch._fused_adamw_(
                *(ps, grads, means, squares, [], [self.steps] * len(ps)),
                lr=self.rate if self.rate.is_cuda else self.rate.item(),
                beta1=MOMENTUM,
                beta2=0.999,
                weight_decay=decay,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )

    def _muon(self, alike: list[Tensor], momentum: Tensor) -> None:
        """Matrices of one shape, as one batch."""
        grads = torch.stack([_matrix(p.grad) for p in alike])  # type: ignore[arg-type]
        momentum.lerp_(grads, 1 - MOMENTUM)
        updates = orthogonalised(grads.lerp_(momentum, MOMENTUM).to(self.dtype)).float()
        scale = 0.2 * max(momentum.shape[1:]) ** 0.5  # the size of Adam's steps, so one rate serves
        kept = 1 - self.decay * self.rate
        for p, update in zip(alike, updates, strict=True):
            _matrix(p).mul_(kept).addcmul_(update, self.rate, value=-scale)
