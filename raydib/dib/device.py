"""What differs between a CPU and a GPU: precision, clocks, random streams and CUDA graphs."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch
from torch import Tensor

from raydib.errors import InputError


def resolve(name: str) -> torch.device:
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise InputError(f"device: {name!r} is not supported; use cpu, cuda or cuda:1")
    device = torch.device(name)
    if device.type != "cuda":
        return device
    if not torch.cuda.is_available():
        raise InputError(f"device {name}: PyTorch sees no GPU here; use the CPU")
    return torch.device(
        "cuda", torch.cuda.current_device() if device.index is None else device.index
    )


@contextmanager
def borrowed(device: torch.device, threads: int) -> Iterator[None]:
    """Use PyTorch, and leave its thread count and random streams as the caller had them."""
    gpus = [device.index] if device.type == "cuda" else []
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng(gpus), torch.cuda.device(gpus[0] if gpus else -1):
            yield
    finally:
        torch.set_num_threads(before)


def reseed(device: torch.device, *key: int) -> np.random.Generator:
    """Restart PyTorch's streams from the key, and give a NumPy stream of that key."""
    random = np.random.default_rng([part % 2**64 for part in key])
    seed = int(random.integers(2**63))
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    return random


def compute_type(device: torch.device, precision: str) -> torch.dtype:
    """bfloat16 only where it is native: emulated, it is several times slower than float32."""
    if precision == "float32":
        return torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    mixed = dtype == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=mixed, cache_enabled=False)


@contextmanager
def exact() -> Iterator[None]:
    """True float32 on a GPU, so that a model gives the same labels on any device."""
    before, torch.backends.cudnn.allow_tf32 = torch.backends.cudnn.allow_tf32, False
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = before


class Clock:
    """Adds up the time spent inside `with clock:`, a GPU's queued work included."""

    def __init__(self, device: torch.device) -> None:
        self.seconds = 0.0
        self._device = device

    def _now(self) -> float:
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)
        return time.perf_counter()

    def __enter__(self) -> None:
        self._start = self._now()

    def __exit__(self, *failure: object) -> None:
        self.seconds += self._now() - self._start


@cache
def _capture_stream(device: torch.device) -> torch.cuda.Stream:
    """Made once, since cuBLAS keeps a workspace for every stream it has seen."""
    return torch.cuda.Stream(device)


def graphed(step: Callable[..., None], example: dict[str, Tensor]) -> Callable[..., None]:
    """`step` as one CUDA graph, which replaces hundreds of launches. Runs it on `example` first."""
    inputs = {name: tensor.clone() for name, tensor in example.items()}
    graph, stream = torch.cuda.CUDAGraph(), _capture_stream(example["rows"].device)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step(**inputs)
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        step(**inputs)

    def replay(**batch: Tensor) -> None:
        for name, tensor in batch.items():
            inputs[name].copy_(tensor)
        graph.replay()

    return replay
