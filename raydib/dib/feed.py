"""Batches of rows on the device: resident where they fit, and streamed where they do not."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from raydib.data.dataset import Features
from raydib.dib import shapes
from raydib.dib.device import autocast, exact
from raydib.method import Json

RESIDENT_SHARE = 0.25  # of a GPU's free memory
ACTIVATION_BYTES = 2**30  # the most that is kept of a frozen network's outputs
Parts = dict[str, Any]  # by row: tensors on the device, or arrays and sparse matrices on the host


def parts_of(features: Features) -> Parts:
    parts = {"images": features.images, "columns": features.columns, "words": features.words}
    return {name: part for name, part in parts.items() if part is not None and part.shape[1]}


def resident(parts: Parts, device: torch.device) -> Parts:
    """The parts, with those moved to a GPU that fit there. A CPU reads them where they lie."""
    if device.type != "cuda":
        return parts
    room = RESIDENT_SHARE * torch.cuda.mem_get_info(device)[0]
    return {
        name: torch.tensor(np.ascontiguousarray(part), device=device)
        if isinstance(part, np.ndarray) and part.nbytes < room
        else part
        for name, part in parts.items()
    }


def rows_at_once(spec: Json, device: torch.device) -> int:
    """The batch size of prediction: within a CPU's cache, or enough to fill a GPU."""
    values = 2**28 if device.type == "cuda" else 2**21
    return min(max(values // shapes.activations(spec["layers"]), 4), 4096)


@dataclass(frozen=True)
class Feed:
    """Rows, and the fixed computation between them and the layers that train."""

    parts: Parts
    front: Callable[..., Tensor]
    device: torch.device
    batch: int  # of prediction
    dtype: torch.dtype = torch.float32

    def __len__(self) -> int:
        return next(iter(self.parts.values())).shape[0]

    def fetch(self, rows: np.ndarray) -> dict[str, Tensor]:
        """These rows of the parts on the host, sent to the device without waiting for it."""
        fetched = {}
        for name, part in self.parts.items():
            if not isinstance(part, Tensor):
                dense = part[rows] if isinstance(part, np.ndarray) else part[rows].toarray()
                tensor = torch.from_numpy(np.ascontiguousarray(dense))
                if self.device.type == "cuda":
                    tensor = tensor.pin_memory()
                fetched[name] = tensor.to(self.device, non_blocking=True)
        return fetched

    def gather(self, rows: Tensor) -> dict[str, Tensor]:
        """These rows of the parts on the device."""
        return {n: p.index_select(0, rows) for n, p in self.parts.items() if isinstance(p, Tensor)}

    @contextmanager
    def precision(self) -> Iterator[None]:
        with autocast(self.device, self.dtype), exact():
            yield

    @torch.no_grad()
    def inputs(self, start: int, stop: int) -> Tensor:
        rows = torch.arange(start, stop, device=self.device)
        with self.precision():
            return self.front(**self.gather(rows), **self.fetch(np.arange(start, stop)))

    @torch.no_grad()
    def run(
        self, function: Callable[[Tensor], Tensor], shape: list[int], count: int | None = None
    ) -> Tensor:
        """`function` of the first `count` rows, or of all. Its result for a row has this shape."""
        count = len(self) if count is None else count
        results = torch.empty((count, *shape), device=self.device)
        with self.precision():
            for start in range(0, count, self.batch):
                stop = min(start + self.batch, count)
                results[start:stop] = function(self.inputs(start, stop))
        return results

    def each_shape(self) -> int:
        """The fewest rows whose batches have the sizes that those of all rows have."""
        return min(len(self), self.batch + len(self) % self.batch)

    def precomputed(self, shape: list[int]) -> "Feed":
        """The same inputs, computed once and kept, if they fit. Not for augmented rows."""
        if 4 * len(self) * prod(shape) > ACTIVATION_BYTES:
            return self
        kept = self.run(lambda x: x.movedim(1, -1), [*shape[1:], shape[0]])
        return replace(self, parts={"kept": kept}, front=lambda kept: kept.movedim(-1, 1))
