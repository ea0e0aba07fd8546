"""Image files to uint8 arrays: decoded once, in parallel, and then read from the cache."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps

from raydib.data.cache import cached
from raydib.data.pixels import Shape, image_keys, resize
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
# Named, so that no file can lead Pillow to a format that it hands to another program.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF", "PPM", "AVIF")
_GREY = ("1", "L", "LA", "I", "I;16", "I;16B", "F")
_DEFAULT_SIDE = 64
_DECODER_VERSION = 1
_UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, KeyError, Image.DecompressionBombError)


@dataclass(frozen=True)
class ImageFiles:
    items: Sequence[str | bytes]  # paths, or the files' content
    origin: str  # the folder or table that lists them
    start: int = 0  # rows of a stream that came before
    _stored: dict[Shape, np.ndarray] = field(default_factory=dict)

    def usual_shape(self, rows: np.ndarray) -> Shape:
        def sample() -> Iterator[Image.Image]:
            for row in rows[np.linspace(0, len(rows) - 1, min(len(rows), 100)).astype(int)]:
                with suppress(*_UNREADABLE), _open(self.items[row]) as image:
                    yield image

        return usual_shape(sample())

    def decode(
        self, shape: Shape, out: np.ndarray | None = None, progress: Progress | None = None
    ) -> np.ndarray:
        total = len(self.items)
        images = np.empty((total, *shape), np.uint8) if out is None else np.asarray(out)
        faults: dict[int, Exception] = {}

        def decode_rows(rows: range) -> int:
            for row in rows:
                try:
                    images[row] = _decode(self.items[row], shape)
                except _UNREADABLE as error:
                    faults[row] = error
            return rows.stop

        step = min(256, total // 64 + 1)
        blocks = [range(row, min(row + step, total)) for row in range(0, total, step)]
        # Threads pay where decoding outweighs Python's share of the work; on thumbnails they
        # only fight over the interpreter.
        with ThreadPoolExecutor(min(16, os.cpu_count() or 1) if self._heavy() else 1) as pool:
            for done in pool.map(decode_rows, blocks):
                if progress:
                    progress("Decoding images", done, total)
        if faults:
            raise self._unreadable(faults)
        return images

    def stored(self, shape: Shape, progress: Progress | None = None) -> np.ndarray:
        """A record for each image, of its `pixels` and their `key`, mapped from the cache."""

        def fill(records: np.ndarray) -> None:
            records["key"] = image_keys(self.decode(shape, records["pixels"], progress))

        if shape not in self._stored:
            record = np.dtype([("key", np.uint64), ("pixels", np.uint8, shape)])
            slot = digest(self.origin, shape)
            self._stored[shape] = cached(slot, self._version(), (len(self.items),), record, fill)
        return self._stored[shape]

    def _version(self) -> str:
        """Changes with any file. The status time catches an edit that restores size and date."""
        stamps: list[int] = []
        for row, item in enumerate(self.items):
            if isinstance(item, str):
                try:
                    status = os.stat(item)  # noqa: PTH116 (pathlib would double a cached load)
                except (OSError, ValueError) as error:
                    raise self._unreadable({row: error}) from None
                stamps += status.st_size, status.st_mtime_ns, status.st_ctime_ns
        paths = os.fsencode("\0".join(item for item in self.items if isinstance(item, str)))
        contents = (item for item in self.items if isinstance(item, bytes))
        return digest(_DECODER_VERSION, np.array(stamps, np.int64), paths, *contents)

    def _heavy(self) -> bool:
        with suppress(*_UNREADABLE):
            sample = self.items[:: len(self.items) // 8 + 1]
            return any(len(_content(item)) > 8_000 for item in sample)
        return False

    def _unreadable(self, faults: dict[int, Exception]) -> InputError:
        def name(row: int) -> str:
            item = self.items[row]
            return (
                item if isinstance(item, str) else f"{self.origin}, data row {self.start + row + 1}"
            )

        first, *rest = sorted(faults)
        reason = getattr(faults[first], "strerror", None) or str(faults[first])
        if isinstance(faults[first], Image.UnidentifiedImageError):
            reason = "not an image"
        others = f"; nor can {len(rest):,} more: {', '.join(map(name, rest[:5]))}" if rest else ""
        return InputError(
            f"the image {name(first)} cannot be read ({reason}): replace or remove it{others}"
        )


def usual_shape(images: Iterable[Image.Image]) -> Shape:
    """The median upright size, scaled down to the default; in colour if any image is."""
    shapes = []
    for image in images:
        turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in (
            5,
            6,
            7,
            8,
        )
        size = image.size if turned else image.size[::-1]
        shapes.append((*size, 1 if image.mode in _GREY else 3))
    height, width, _ = np.median(shapes or [(1, 1, 1)], axis=0)
    scale = min(1, _DEFAULT_SIDE / max(height, width))
    channels = max((shape[2] for shape in shapes), default=1)
    return max(1, round(height * scale)), max(1, round(width * scale)), channels


def _open(item: str | bytes) -> Image.Image:
    return Image.open(item if isinstance(item, str) else io.BytesIO(item), formats=_FORMATS)


def _content(item: str | bytes) -> bytes:
    if isinstance(item, bytes):
        return item
    with io.FileIO(item) as file:
        return file.readall()


def _decode(item: str | bytes, shape: Shape) -> np.ndarray:
    content = _content(item)
    # A JPEG that needs no turning or resizing skips Pillow, whose set-up outlasts a small decode.
    if content.startswith(b"\xff\xd8") and b"Exif" not in content:
        with suppress(ValueError):
            height, width, colours, _ = simplejpeg.decode_jpeg_header(content)
            if (height, width) == shape[:2] and colours in ("YCbCr", "Gray"):
                return simplejpeg.decode_jpeg(content, "GRAY" if shape[2] == 1 else "RGB")
    with _open(content) as image:
        image.draft(None, (2 * max(shape[:2]),) * 2)  # lets a large JPEG decode at a fraction
        return from_pillow(image, shape)


def from_pillow(image: Image.Image, shape: Shape) -> np.ndarray:
    """Upright, on white where it is transparent, and stretched to the shape."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    pixels = np.asarray(image.convert("L" if shape[2] == 1 else "RGB"))
    return resize(np.atleast_3d(pixels), shape)


def image_files(folder: Path, notes: list[str] | None = None) -> list[str]:
    """Every image below a folder, in a fixed order, less hidden files and folders."""
    found: list[str] = []
    others: list[str] = []

    def visit(path: str, above: tuple[str, ...]) -> None:
        if (real := os.path.realpath(path)) in above:  # a link back up
            return
        with os.scandir(path) as entries:
            listed = sorted((e.path, e.is_dir()) for e in entries if not is_hidden(e.name))
        for child, is_folder in listed:
            if is_folder:
                visit(child, (*above, real))
            else:
                (found if child.lower().endswith(SUFFIXES) else others).append(child)

    visit(str(folder), ())
    if others and notes is not None:
        notes.append(
            f"Skipped {len(others):,} file(s) of no known image type, such as {others[0]}."
        )
    return found


def is_hidden(name: str) -> bool:
    return name[0] == "." or name in ("__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini")
