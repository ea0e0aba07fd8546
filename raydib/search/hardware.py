"""What each method's trials run on. It is fixed before any trial is placed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from raydib.errors import InputError
from raydib.registry import METHODS
from raydib.space.file import Space


@dataclass(frozen=True)
class Node:
    """A machine that the cluster has, or that its autoscaler can add."""

    cpu: float
    gpu: float = 0.0
    accelerator: str | None = None
    cuda: bool = True  # whether PyTorch can use its GPUs


@dataclass(frozen=True)
class Seat:
    cpu: float = 1.0
    gpu: float = 0.0
    pinned: str | None = None
    accelerator: str | None = None  # None when training runs on the CPU

    @property
    def threads(self) -> int:
        return max(1, int(self.cpu))

    @property
    def device(self) -> str:
        return "cuda" if self.accelerator else "cpu"

    @property
    def label(self) -> str:
        threads = f"{self.threads} thread{'s' * (self.threads > 1)}"
        if self.accelerator:
            share = "" if self.gpu == 1 else f" shared ({self.gpu:g})"
            return f"{self.accelerator}{share}, {threads}"
        return f"CPU{f' shared ({self.cpu:g})' if self.cpu < 1 else ''}, {threads}"

    def room(self, nodes: Iterable[Node]) -> int:
        """How many such trials the nodes hold at once."""
        return sum(
            int(min(node.cpu / self.cpu, node.gpu / self.gpu if self.gpu else node.cpu / self.cpu))
            for node in nodes
            if self.pinned in (None, node.accelerator)
        )


def seats(space: Space, nodes: Sequence[Node]) -> dict[str, Seat]:
    """For every method, searched or not, so that adding one to a run keeps its profile."""
    found = {method: _seat(space, method, nodes) for method in METHODS}
    for method in space.methods:
        if not (seat := found[method]).room(nodes):
            kind = f" of type {seat.pinned}" if seat.pinned else ""
            have = dict.fromkeys(
                f"{node.cpu:g} CPUs and {node.gpu:g} {node.accelerator or 'GPU'}s" for node in nodes
            )
            raise space.refusal(
                ("resources",),
                f"a {method} trial asks for {seat.cpu:g} CPUs and {seat.gpu:g} GPUs{kind}, and the "
                f"cluster's nodes have {'; '.join(have)}",
            )
    return found


def _seat(space: Space, method: str, nodes: Sequence[Node]) -> Seat:
    share = space.resources.of(method)
    cpu = share.cpu or 1.0
    with_gpu = [n for n in nodes if n.gpu and share.accelerator in (None, n.accelerator)]
    gpu = float(bool(with_gpu or share.accelerator)) if share.gpu is None else share.gpu
    if not (gpu and METHODS[method].wants_gpu):
        return Seat(cpu)
    if not all(node.cuda for node in with_gpu):
        if any(node.cuda for node in with_gpu):
            raise InputError("PyTorch sees the GPUs of some nodes only; install its CUDA build")
        return Seat(cpu, gpu, share.accelerator)
    kinds = sorted({node.accelerator for node in with_gpu if node.accelerator})
    if len(kinds) > 1 and method in space.methods and space.search.cost != "train_flops":
        raise space.refusal(
            ("resources",),
            f"the cluster mixes {' and '.join(kinds)}, whose times do not compare; set "
            f"`accelerator: {kinds[0]}` here, or `cost: train_flops` under `search`",
        )
    return Seat(cpu, gpu, share.accelerator, " or ".join(kinds) or "GPU")


def profile(seated: Mapping[str, Seat]) -> str:
    groups: dict[str, list[str]] = {}
    for method, seat in seated.items():
        groups.setdefault(seat.label, []).append(method)
    if len(groups) == 1:
        return next(iter(groups))
    return "; ".join(f"{', '.join(methods)}: {label}" for label, methods in groups.items())


def vacant(
    seated: Mapping[str, Seat],
    busy: Mapping[str, int],
    nodes: Sequence[Node],
    left: Collection[str],
) -> list[str]:
    """Of the methods with work `left`, those for which the cluster has room now."""
    cpu = sum(node.cpu for node in nodes) - sum(seated[m].cpu * n for m, n in busy.items())
    gpu = sum(node.gpu for node in nodes) - sum(seated[m].gpu * n for m, n in busy.items())
    # An idle GPU is the dearer waste, so CPU methods leave it the cores that it needs.
    owed = max((int(gpu / seated[m].gpu) * seated[m].cpu for m in left if seated[m].gpu), default=0)

    def fits(seat: Seat) -> bool:
        alike = sum(count for method, count in busy.items() if seated[method] == seat)
        spare = cpu if seat.gpu else cpu - owed
        return alike < seat.room(nodes) and seat.cpu <= spare + 1e-9 and seat.gpu <= gpu + 1e-9

    found = [method for method in left if fits(seated[method])]
    # With nothing running, anything may go: this is also how an empty cluster learns to grow.
    return found if any(busy.values()) else list(left)
