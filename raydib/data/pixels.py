"""Arrays of images, whatever they were decoded from."""

import hashlib
import os
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from raydib.data.cache import cached
from raydib.digest import digest
from raydib.errors import InputError

Shape = tuple[int, int, int]  # height, width, channels
THREADS = min(8, len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1)
_BLOCK_BYTES = 1 << 26


def channels_last(images: np.ndarray) -> np.ndarray:
    """Images as (n, height, width, channels), also from PyTorch's order or with no channels."""
    if images.ndim == 3:
        return images[..., None]
    first, last = images.shape[1], images.shape[3]
    channels_first = (first in (1, 3) and last not in (1, 3)) or first < min(
        last, images.shape[2], 5
    )
    return images.transpose(0, 2, 3, 1) if channels_first and last != 1 else images


def are_bytes(images: np.ndarray) -> bool:
    """Whether the values are whole numbers from 0 to 255, whatever their type."""
    if images.dtype == np.uint8:
        return True
    return all(
        0 <= block.min() <= block.max() <= 255 and not (block % 1).any()
        for block in np.array_split(images, min(len(images), images.nbytes // _BLOCK_BYTES + 1))
    )


def conform(images: np.ndarray, shape: Shape, dtype: str, where: str) -> np.ndarray:
    """Images in a model's size and type. Values are never rescaled: their scale is unknown."""
    if images.shape[3] != shape[2]:
        raise InputError(
            f"{where}: images have {images.shape[3]} channel(s), but {shape[2]} in training"
        )
    if dtype == "uint8" and not are_bytes(images):
        raise InputError(f"{where}: give whole pixel values from 0 to 255, as in training")
    if dtype != "uint8" and images.dtype == np.uint8:
        raise InputError(
            f"{where}: training was on scaled pixel values, not bytes: "
            "give an array scaled in the same way"
        )
    images = images.astype(dtype, copy=False)
    if dtype != "uint8" and not np.isfinite(images).all():
        row = np.isfinite(images).all(axis=(1, 2, 3)).argmin()
        raise InputError(f"{where}: image {row + 1} holds NaN or infinity: mend or remove it")
    if images.shape[1:] != shape:
        return np.stack([resize(image, shape) for image in images])
    return images if images.flags.c_contiguous else np.ascontiguousarray(images)


def resize(image: np.ndarray, shape: Shape) -> np.ndarray:
    if image.shape == shape:
        return image
    from PIL import Image

    colour = image.dtype == np.uint8 and shape[2] == 3
    planes = [image] if colour else image.transpose(2, 0, 1)
    size = shape[1], shape[0]
    resized = (Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR) for plane in planes)
    return np.dstack([np.asarray(plane) for plane in resized])


def image_keys(images: Iterable[np.ndarray]) -> np.ndarray:
    """64 bits of each image's hash, to find copies and to fingerprint a split."""
    keys = b"".join(hashlib.sha256(image.tobytes()).digest()[:8] for image in images)
    return np.frombuffer(keys, np.uint64)


def gather(records: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Some cached images as one array, which stays on disk if it would crowd memory."""
    pixels = np.asarray(records["pixels"])
    shape = (len(rows), *pixels.shape[1:])

    def fill(out: np.ndarray) -> None:
        def copy(start: int) -> None:
            out[start : start + 128] = pixels[rows[start : start + 128]]

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(copy, range(0, len(rows), 128)))

    if len(rows) * pixels[0].nbytes > psutil.virtual_memory().available / 4:
        return cached(digest(shape, records["key"][rows]), "split", shape, pixels.dtype, fill)
    fill(images := np.empty(shape, pixels.dtype))
    return images
