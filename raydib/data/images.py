"""Sets of image files: listed, decoded once, in parallel, and then read from the cache."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path

import numpy as np
from PIL import Image

from raydib.data.cache import cached
from raydib.data.decoding import (
    UNREADABLE,
    Faults,
    Item,
    decode_into,
    decode_into_file,
    open_image,
    usual_shape,
)
from raydib.data.pixels import THREADS, Shape
from raydib.data.source import Progress
from raydib.digest import digest
from raydib.errors import InputError

SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".bmp",
    ".gif",
    ".webp",
    ".tif",
    ".tiff",
    ".ppm",
    ".pgm",
    ".avif",
)
_DECODER_VERSION = 1
_THUMBNAIL_BYTES = 4_000
_WORTH_PROCESSES = 20_000  # images that repay starting them


@dataclass(frozen=True)
class ImageFiles:
    items: Sequence[Item]
    origin: str  # the folder or table that lists them
    start: int = 0  # rows of a stream that came before
    _stored: dict[Shape, np.ndarray] = field(default_factory=dict)

    def usual_shape(self, rows: np.ndarray) -> Shape:
        def sample() -> Iterator[Image.Image]:
            for row in rows[np.linspace(0, len(rows) - 1, min(len(rows), 100)).astype(int)]:
                with suppress(*UNREADABLE), open_image(self.items[row]) as image:
                    yield image

        return usual_shape(sample())

    def decode(self, shape: Shape) -> np.ndarray:
        images = np.empty((len(self.items), *shape), np.uint8)
        self._share(self._threads(), lambda items, row: decode_into(images[row:], items, row), None)
        return images

    def stored(self, shape: Shape, progress: Progress | None = None) -> np.ndarray:
        """A record for each image, of its `pixels` and their `key`, mapped from the cache."""

        def fill(records: np.memmap) -> None:
            pool = self._threads()
            if len(self.items) >= _WORTH_PROCESSES and THREADS > 1:
                # Unlike multiprocessing, loky neither forks nor runs the user's script again.
                from joblib.externals.loky import ProcessPoolExecutor

                pool = ProcessPoolExecutor(THREADS, env={"OPENBLAS_NUM_THREADS": "1"})
            self._share(pool, partial(decode_into_file, Path(str(records.filename))), progress)

        if shape not in self._stored:
            record = np.dtype([("key", np.uint64), ("pixels", np.uint8, shape)])
            slot = digest(self.origin, shape)
            self._stored[shape] = cached(slot, self._version(), (len(self.items),), record, fill)
        return self._stored[shape]

    def _threads(self) -> Executor:
        """One thread for thumbnails, where more would only fight over the interpreter."""
        sample = self.items[:: len(self.items) // 8 + 1]
        with suppress(OSError, ValueError):
            sizes = (len(i) if isinstance(i, bytes) else Path(i).stat().st_size for i in sample)
            if max(sizes) < _THUMBNAIL_BYTES:
                return ThreadPoolExecutor(1)
        return ThreadPoolExecutor(THREADS)

    def _share(
        self,
        pool: Executor,
        decode: Callable[[Sequence[Item], int], Faults],
        progress: Progress | None,
    ) -> None:
        total = len(self.items)
        step = min(512, total // 64 + 1)
        starts = range(0, total, step)
        faults: Faults = {}
        with pool:
            blocks = pool.map(decode, (self.items[row : row + step] for row in starts), starts)
            for start, found in zip(starts, blocks, strict=True):
                faults |= found
                if progress:
                    progress("Decoding images", min(start + step, total), total)
        if faults:
            raise self._unreadable(faults)

    def _version(self) -> str:
        """Changes with any file. The status time catches an edit that restores size and date."""
        paths = [item for item in self.items if isinstance(item, str)]
        contents = [item for item in self.items if isinstance(item, bytes)]
        try:
            stamps = map(attrgetter("st_size", "st_mtime_ns", "st_ctime_ns"), map(os.stat, paths))
            status = np.fromiter(chain.from_iterable(stamps), np.int64)
        except OSError as error:
            raise self._unreadable(
                {self.items.index(error.filename): str(error.strerror)}
            ) from None
        return digest(_DECODER_VERSION, status, os.fsencode("\0".join(paths)), *contents)

    def _unreadable(self, faults: Faults) -> InputError:
        def name(row: int) -> str:
            item = self.items[row]
            return (
                item if isinstance(item, str) else f"{self.origin}, data row {self.start + row + 1}"
            )

        first, *rest = sorted(faults)
        others = f"; nor can {len(rest):,} more: {', '.join(map(name, rest[:5]))}" if rest else ""
        return InputError(
            f"the image {name(first)} cannot be read ({faults[first]}): mend or remove it{others}"
        )


def image_files(folder: Path, notes: list[str] | None = None) -> list[str]:
    """Every image below a folder, by name and with a folder's own files first, less hidden ones."""
    found: list[str] = []
    others: list[str] = []

    def visit(path: str, above: tuple[str, ...]) -> None:
        if (real := os.path.realpath(path)) in above:  # a link back up
            return
        with os.scandir(path) as entries:
            shown = [entry for entry in entries if not is_hidden(entry.name)]
        files = sorted([entry.path for entry in shown if not entry.is_dir()])
        images = [file for file in files if file[-5:].lower().endswith(SUFFIXES)]
        found.extend(images)
        others.extend(set(files).difference(images) if len(images) < len(files) else ())
        for child in sorted(entry.path for entry in filter(os.DirEntry.is_dir, shown)):
            visit(child, (*above, real))

    visit(str(folder), ())
    if others and notes is not None:
        notes.append(
            f"Skipped {len(others):,} file(s) of no known image type, such as {min(others)}."
        )
    return found


def is_hidden(name: str) -> bool:
    return name[0] == "." or name in ("__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini")
