"""The public data sets that a space can name."""

import gzip
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from raydib.data.arrays import from_python, npz_parts
from raydib.data.cache import cache_folder, writing
from raydib.data.source import Parts, Progress, Source
from raydib.errors import InputError

_TORCHVISION = {
    "mnist": "MNIST",
    "fashion-mnist": "FashionMNIST",
    "cifar10": "CIFAR10",
    "cifar100": "CIFAR100",
}


def named_parts(name: str, progress: Progress | None) -> Parts:
    if name == "digits":
        return Parts(_digits)
    # Kept as plain arrays, so that only the first run pays for importing torchvision.
    path = cache_folder() / f"{name}.npz"
    if not path.exists():
        if progress:
            progress(f"Fetching {name}", 0, 1)
        with writing(path) as draft:
            np.savez(draft, allow_pickle=False, **_fetch(name))
        if progress:
            progress(f"Fetching {name}", 1, 1)
    return npz_parts(path)


def _digits() -> Source:
    """Read from scikit-learn's file, as importing the package takes a second."""
    package = find_spec("sklearn")
    assert package and package.origin
    with gzip.open(Path(package.origin).parent / "datasets" / "data" / "digits.csv.gz") as file:
        rows = np.loadtxt(file, delimiter=",").astype(np.uint8)
    return from_python(rows[:, :-1].reshape(-1, 8, 8), rows[:, -1], "digits")


def _fetch(name: str) -> dict[str, np.ndarray]:
    from http.client import HTTPException

    from torchvision import datasets

    root = cache_folder() / "torchvision"
    arrays = {}
    for part in ("train", "test"):
        try:
            data = getattr(datasets, _TORCHVISION[name])(root, train=part == "train", download=True)
        except (RuntimeError, OSError, HTTPException) as error:
            raise InputError(
                f"data.name: {name} could not be downloaded ({' '.join(str(error).split())[:99]}): "
                f"check the connection, put torchvision's files in {root}, "
                "or set `data.path` to a copy"
            ) from None
        labels = np.asarray(data.targets)
        arrays[f"x_{part}"] = np.asarray(data.data)
        arrays[f"y_{part}"] = labels if name == "mnist" else np.array(data.classes)[labels]
    return arrays
