"""Arrays kept between runs under the user's cache folder. Deleting it loses nothing."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from raydib.errors import InputError

_UNUSED_SECONDS = 30 * 86_400


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "raydib"


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path` once it is whole."""
    draft = path.with_name(f"draft-{os.urandom(8).hex()}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot write to {path.parent} ({error.strerror}): "
            "point XDG_CACHE_HOME at a folder with room"
        ) from None


def cached(
    slot: str,
    version: str,
    shape: tuple[int, ...],
    dtype: np.dtype,
    fill: Callable[[np.memmap], None],
) -> np.ndarray:
    """A memory-mapped array that `fill` writes once. A new version evicts the slot's old one."""
    path = cache_folder() / "images" / f"{slot}-{version}.npy"
    with suppress(OSError, ValueError, EOFError):  # absent or cut short
        path.chmod(path.stat().st_mode)  # marks it as used, and leaves its date alone
        return np.load(path, mmap_mode="r")
    with writing(path) as draft:
        _evict(path.parent, slot)
        array = np.lib.format.open_memmap(draft, "w+", dtype, shape)
        if hasattr(os, "posix_fallocate"):  # a full disk under a mapping would kill the process
            with draft.open("r+b") as file:
                os.posix_fallocate(file.fileno(), 0, draft.stat().st_size)
        fill(array)
        array.flush()
    return np.load(path, mmap_mode="r")


def _evict(folder: Path, slot: str) -> None:
    for path in folder.glob("*.npy"):
        with suppress(OSError):
            if path.name.startswith(slot) or time.time() - path.stat().st_ctime > _UNUSED_SECONDS:
                path.unlink()
