"""The stated limits on data. Input beyond one is refused before the work that it would cost."""

from raydib.errors import InputError
from raydib.space.data import MAX_IMAGE_SIDE

MAX_CLASSES = 1_000
MAX_COLUMNS = 10_000
MAX_CHANNELS = 16
MAX_CATEGORIES = 1_000  # of one column; rarer values count as gaps


def check_columns(count: int, where: str) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{where} has {count:,} columns and the limit is {MAX_COLUMNS:,}: "
            "select or project them first"
        )


def check_classes(classes: int, rows: int, where: str) -> None:
    if classes > MAX_CLASSES or classes > max(20, 0.7 * rows):
        raise InputError(
            f"{where} has {classes:,} different labels in {rows:,} rows; the limit is "
            f"{MAX_CLASSES:,} classes, most with several rows. raydib predicts classes, not "
            "quantities: check `data.label`, or bin a numeric target"
        )


def check_image(shape: tuple[int, ...], where: str) -> None:
    if max(shape[:2]) > MAX_IMAGE_SIDE or shape[2] > MAX_CHANNELS or 0 in shape:
        raise InputError(
            f"{where}: images of {' x '.join(map(str, shape))} are outside the limit of "
            f"{MAX_IMAGE_SIDE} pixels a side and {MAX_CHANNELS} channels: set `data.image_size`"
        )
