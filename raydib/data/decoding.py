"""One image file to pixels. Worker processes import this, so it stays light."""

import io
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps

from raydib.data.pixels import Shape, image_keys, resize

Item = str | bytes  # a path, or a file's content
Faults = dict[int, str]  # why each unreadable row is so

# Named, so that no file can lead Pillow to a format that it hands to another program.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF", "PPM", "AVIF")
_GREY = ("1", "L", "LA", "I", "I;16", "I;16B", "F")
_DEFAULT_SIDE = 64
_ONE_READ = 1 << 15
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, KeyError, Image.DecompressionBombError)


def decode_into(images: np.ndarray, items: Sequence[Item], start: int) -> Faults:
    """Fills `images`, which are a set's rows from `start` on."""
    faults = {}
    for row, item in enumerate(items):
        try:
            images[row] = _decode(item, images.shape[1:])
        except Image.UnidentifiedImageError:
            faults[start + row] = "not an image"
        except UNREADABLE as error:
            faults[start + row] = getattr(error, "strerror", None) or str(error)
    return faults


def decode_into_file(path: Path, items: Sequence[Item], start: int) -> Faults:
    """The same for a file of records, which hold each image's key too."""
    records = np.load(path, mmap_mode="r")
    block = np.zeros(len(items), records.dtype)
    faults = decode_into(block["pixels"], items, start)
    block["key"] = image_keys(block["pixels"])
    with path.open("r+b") as file:  # one write is faster than a fault for each mapped page
        file.seek(records.offset + start * records.itemsize)
        file.write(block.data)
    return faults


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


def open_image(item: Item) -> Image.Image:
    return Image.open(item if isinstance(item, str) else io.BytesIO(item), formats=_FORMATS)


def _content(item: Item) -> bytes:
    if isinstance(item, bytes):
        return item
    # Half the system calls of `open`, which cost a thumbnail as much as decoding it.
    file = os.open(item, os.O_RDONLY)
    try:
        content = os.read(file, _ONE_READ)
    finally:
        os.close(file)
    return content if len(content) < _ONE_READ else Path(item).read_bytes()


def _decode(item: Item, shape: Shape) -> np.ndarray:
    content = _content(item)
    # A JPEG that needs no turning or resizing skips Pillow, whose set-up outlasts a small decode.
    if content.startswith(b"\xff\xd8") and b"Exif" not in content:
        with suppress(ValueError):
            height, width, colours, _ = simplejpeg.decode_jpeg_header(content)
            if (height, width) == shape[:2] and colours in ("YCbCr", "Gray"):
                return simplejpeg.decode_jpeg(content, "GRAY" if shape[2] == 1 else "RGB")
    with open_image(content) as image:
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
