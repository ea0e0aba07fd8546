"""What the benchmarks of whole searches share. Each search is a command, timed from its start."""

import bisect
import json
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import moocore
import numpy as np
import pandas as pd
from dib_common import load
from logitboost_data import load as load_table

from raydib.store.run import RunFolder

RAYDIB = [sys.executable, "-m", "raydib"]
GRID = {
    "network": "small",
    "recipe": "paper",
    "rounds": 4,
    "first_epochs": [6, 12],
    "later_epochs": [1, 2],
    "insert_at": [2, 4],
    "layer_width": [16, 32],
    "layer_kernel": 3,
}


def image_files(data: Path, name: str, folder: Path, rows: int = 6000, fresh: bool = False) -> dict:
    """A `data:` section for `rows` training images, 2,000 more and the published test set.

    `fresh` images are ones on which no default was chosen.
    """
    dataset, test = load(data, name, 30_000 if fresh else rows, 2000)
    train, validation = dataset.train, dataset.validation
    if fresh:
        train, validation = train.take(slice(-rows, None)), train.take(slice(20_000, 22_000))
    section = {"repeats": "keep"}
    for key, split in (("path", train), ("validation", validation), ("test", test)):
        section[key] = str(folder.absolute() / f"{name}-{key}.npz")
        np.savez(section[key], x=split.features.images, y=split.labels)
    return section


def table_files(data: Path, name: str, folder: Path, seed: int = 0) -> dict:
    """The same for a table, whose validation rows `seed` draws from its training rows."""
    whole = load_table(name, data)
    tuning = whole.for_tuning(seed)
    section = {"repeats": "keep"}
    for key, x, y in (
        ("path", tuning.x, tuning.y),
        ("validation", tuning.test_x, tuning.test_y),
        ("test", whole.test_x, whole.test_y),
    ):
        section[key] = str(folder.absolute() / f"{name}-{key}.npz")
        np.savez(section[key], x=x, y=y)
    return section


def _written(space: dict, out: Path) -> Path:
    file = out.with_suffix(".json")
    file.write_text(json.dumps(space))
    return file


def plain(space: dict, out: Path) -> tuple[pd.DataFrame, float]:
    """The baseline's ensembles, one for each round of each trial, and its wall time."""
    script, began = Path(__file__).with_name("search_plain.py"), time.time()
    with out.with_suffix(".log").open("w") as log:
        command = [sys.executable, script, _written(space, out), out]
        subprocess.run(command, check=True, stdout=log, stderr=log)
    wall = time.time() - began
    found = pd.concat(pd.read_json(f, lines=True, dtype={"name": str}) for f in out.glob("*.jsonl"))
    return found.assign(at=found["at"] - began).reset_index(drop=True), wall


def ours(
    space: dict, out: Path, enough: Callable[[pd.DataFrame], bool] | None = None
) -> tuple[pd.DataFrame, float]:
    """raydib's candidates and wall time. It is stopped once they are `enough`."""
    began = time.time()

    def candidates() -> pd.DataFrame:
        found = RunFolder(out).table("candidates")
        return found.assign(at=found["found_at"].astype("int64") / 1000 - began)

    command = [*RAYDIB, "search", _written(space, out), "--out", out]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while enough and process.poll() is None:
            time.sleep(2)
            if (out / "candidates.parquet").exists() and enough(candidates()):
                process.send_signal(signal.SIGINT)
                break
    if process.returncode not in (0, 130):
        raise RuntimeError(f"raydib ended with status {process.returncode}")
    return candidates(), time.time() - began


def points(found: pd.DataFrame) -> np.ndarray:
    return np.c_[1 - found["accuracy"], np.log(found["train_seconds"])]


def hypervolume(found: pd.DataFrame, reference: np.ndarray) -> float:
    """Of error against log seconds."""
    return moocore.hypervolume(points(found), ref=reference) if len(found) else 0.0


def reached(found: pd.DataFrame, good: Callable[[pd.DataFrame], bool]) -> float:
    """The first moment at which the candidates so far are `good`, or infinity."""
    moments = np.unique(found["at"])
    place = bisect.bisect_left(moments, True, key=lambda at: good(found[found["at"] <= at]))
    return float(moments[place]) if place < len(moments) else np.inf
