"""How kernels are compiled: once, for the types they are annotated with, and cached on disk.

Importing a module compiles or loads its kernels, so no compilation can fall inside a timing.
Kernels release the GIL and allocate nothing, which spares them Numba's reference counting.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_type_hints

import numba
import numpy as np
from numba import types

from raydib.digest import digest

Bytes = Annotated[np.ndarray, types.uint8[::1]]
Bytes2 = Annotated[np.ndarray, types.uint8[:, ::1]]
Flags = Annotated[np.ndarray, types.boolean[::1]]
Floats = Annotated[np.ndarray, types.float32[::1]]
Floats2 = Annotated[np.ndarray, types.float32[:, ::1]]
Floats3 = Annotated[np.ndarray, types.float32[:, :, ::1]]
Doubles3 = Annotated[np.ndarray, types.float64[:, :, ::1]]
Ints = Annotated[np.ndarray, types.int32[::1]]
Ints2 = Annotated[np.ndarray, types.int32[:, ::1]]
Offsets = Annotated[np.ndarray, types.int64[::1]]
Octets = Annotated[np.ndarray, types.uint64[::1]]
# Indices are unsigned, or Numba would test each one for counting from the end.
Indices = Annotated[np.ndarray, types.uint32[::1]]
Leaves = Annotated[np.ndarray, types.uint16[::1]]
Leaves2 = Annotated[np.ndarray, types.uint16[:, ::1]]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_njit: Any = partial(numba.njit, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)
# Numba's cache watches only a kernel's own file, but kernels inline code from their neighbours.
_SOURCES = digest(*(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def _argument_types(owner: Any) -> tuple[Any, ...]:
    hints = get_type_hints(owner, include_extras=True)
    return tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")


def _numba_type(hint: Any) -> Any:
    if hasattr(hint, "__metadata__"):
        return hint.__metadata__[0]
    if issubclass(hint, tuple):
        return types.BaseTuple.from_types(_argument_types(hint), hint)
    return {int: types.int64, float: types.float64, bool: types.boolean}[hint]


def kernel(function: _Function) -> _Function:
    """A compiled function that Python calls."""
    function.__qualname__ += f"_{_SOURCES[:8]}"  # names the cache file
    return _njit([_argument_types(function)], cache=True, nogil=True)(function)


def inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that only kernels call. It is compiled and cached as part of them."""
    return _njit(no_cpython_wrapper=True)(function)


@inner
def uniform(key: int, counter: int) -> float:
    """A random number in [0, 1) that depends on its arguments alone, not on earlier draws."""
    bits = np.uint64(key + counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.int64(bits >> np.uint64(40)) * 2.0**-24


def random_key(seed: int, number: int, tree: int, stream: int) -> int:
    """Where one random stream of one tree of round `number` starts. Keys lie far apart."""
    mixed = seed * 0x2545F4914F6CDD1D + number * 0x1B873593CC9E2D51 + tree * 0x27D4EB2F165667C5
    return (mixed + stream * 0x0D6E8FEB86659FD9) % 2**62
