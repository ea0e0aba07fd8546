"""Data, runs and tables that the network benchmarks share. None of them needs Ray."""

import argparse
import gzip
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from logitboost_data import load as load_table
from PIL import Image

from raydib.data.dataset import Dataset, Features, Layout, Split
from raydib.dib import engine, plan
from raydib.digest import digest
from raydib.method import Task, Work

IMAGES = ["mnist", "fashion-mnist", "cifar10"]
METHODS = {"dib": plan.DIB, "adaboost": plan.ADABOOST, "single": plan.SINGLE}


def arguments(doc: str, rows: int = 6000, datasets: list[str] = IMAGES) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="holds mnist.npz, fashion-mnist/ and cifar10/")
    add("--datasets", nargs="+", default=datasets)
    add("--rows", type=int, default=rows, help="training rows; of images, at most 30,000")
    add("--held", type=int, default=2000, help="validation rows; of images, at most 10,000")
    add("--seeds", type=int, default=3)
    add("--device", default="cpu")
    add("--workers", type=int, default=1, help="runs at once, of one thread each")
    add("--log", type=Path, help="also write each result to this file, as a line of JSON")
    return parser


def _idx(path: Path, header: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)


def _cifar(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    decoded = Path(tempfile.gettempdir()) / f"raydib-benchmark-{digest(str(folder.resolve()))}.npz"
    if not decoded.exists():
        files = sorted(folder.glob("*/*.jpg"))
        files = [files[at] for at in np.random.default_rng(0).permutation(len(files))[:40_000]]
        labels = np.unique([file.parent.name for file in files], return_inverse=True)[1]
        np.savez(decoded, x=[np.asarray(Image.open(file)) for file in files], y=labels)
    with np.load(decoded) as arrays:
        return arrays["x"], arrays["y"]


def _images(folder: Path, name: str, part: str) -> Split:
    if name == "cifar10":
        x, y = _cifar(folder / name / part)
    elif name == "mnist":
        with np.load(folder / "mnist.npz") as arrays:
            order = np.random.default_rng(0).permutation(len(arrays[f"y_{part}"]))
            x, y = arrays[f"x_{part}"][order], arrays[f"y_{part}"][order]
    else:
        stem = folder / name / {"train": "train", "test": "t10k"}[part]
        x = _idx(Path(f"{stem}-images-idx3-ubyte.gz"), 16).reshape(-1, 28, 28)
        y = _idx(Path(f"{stem}-labels-idx1-ubyte.gz"), 8)[: len(x)]
    return Split(Features(images=x.reshape(*x.shape[:3], -1)), y.ravel().astype(np.int64))


@cache
def load(folder: Path, name: str, rows: int, held: int) -> tuple[Dataset, Split]:
    """Training and validation rows from the published training set, and the published test set.

    `million-2` and `million-10` are generated. Any other name is a numeric table in `tables/`, of
    which a fifth each validates and tests.
    """
    if name in IMAGES:
        known, test = _images(folder, name, "train"), _images(folder, name, "test")
        layout = Layout(10, image=known.features.images.shape[1:])
        train, validation = known.take(slice(rows)), known.take(slice(30_000, 30_000 + held))
        return Dataset(layout, train, validation), test
    if name.startswith("million-"):
        made = load_table(name, folder)
        known = Split(Features(columns=made.x), made.y)
        train, validation = known.take(slice(-held)), known.take(slice(-held, None))
        layout, test = Layout(made.classes, categories=made.categories), made.test_x
        dataset = Dataset(layout, train.take(slice(rows)), validation)
        return dataset, Split(Features(columns=test), made.test_y)
    table = pd.read_csv(folder / "tables" / f"{name}.csv").sample(frac=1, random_state=0)
    classes, labels = np.unique(table.pop("label"), return_inverse=True)
    known, fifth = Split(Features(columns=table.to_numpy(np.float32)), labels), len(table) // 5
    layout = Layout(len(classes), categories=(0,) * table.shape[1])
    train = known.take(slice(2 * fifth, 2 * fifth + rows))
    return Dataset(layout, train, known.take(slice(fifth))), known.take(slice(fifth, 2 * fifth))


def error(probabilities: np.ndarray, split: Split) -> float:
    return 100 * float(np.mean(probabilities.argmax(axis=1) != split.labels))


def train(
    options: argparse.Namespace, dataset: str, seed: int, settings: dict, test: bool = True
) -> dict:
    """An ensemble's seconds, and errors in percent. `settings` may hold `method` and `networks`."""
    data, test_split = load(options.data, dataset, options.rows, options.held)
    method = METHODS[settings.get("method", "dib")]
    fields = method.settings.model_fields
    chosen = method.settings(**{name: value for name, value in settings.items() if name in fields})
    work, chain = Work(data, options.device, cache=_cache(dataset)), []
    for step in method.plan(
        chosen, Task(data.layout, len(data.train), seed, settings.get("networks", {}))
    ):
        chain.append(engine.train(step.spec, chain, work))
        if chain[-1].last:
            break
    result = {
        "seconds": sum(stage.seconds for stage in chain),
        "validation": error(chain[-1].validation, data.validation),
        "best_epoch": chain[-1].report["best_epoch"],
        "rounds": [stage.report | {"seconds": stage.seconds} for stage in chain],
    }
    if test:
        result["test"] = error(
            engine.predictor(chain, options.device, 1)(test_split.features), test_split
        )
    return result


@cache
def _cache(dataset: str) -> dict:
    return {}


def _attempt(function: Callable[..., dict], options: argparse.Namespace, job: dict) -> dict:
    try:
        return job | function(options, job["dataset"], job["seed"], job["settings"])
    except RuntimeError as failure:  # one variant's divergence must not end a long benchmark
        return job | {"failure": str(failure)}


def _results(
    function: Callable[..., dict], options: argparse.Namespace, jobs: list[dict]
) -> Iterator[dict]:
    if options.workers == 1:
        yield from (_attempt(function, options, job) for job in jobs)
        return
    with ProcessPoolExecutor(options.workers, get_context("spawn")) as pool:
        yield from pool.map(_attempt, [function] * len(jobs), [options] * len(jobs), jobs)


def run_all(
    function: Callable[..., dict], options: argparse.Namespace, jobs: Iterable[dict]
) -> pd.DataFrame:
    """A row for each job, which holds a `dataset`, a `name`, a `seed` and `settings`."""
    for dataset in options.datasets:  # decoded once, before any worker needs it
        load(options.data, dataset, options.rows, options.held)
    rows = []
    for row in _results(function, options, list(jobs)):
        rows.append(row)
        shown = {key: value for key, value in row.items() if key not in ("settings", "rounds")}
        print(*(f"{v:.2f}" if isinstance(v, float) else v for v in shown.values()), flush=True)
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps(row), file=log)
    return pd.DataFrame(rows)


def spread(values: pd.Series) -> str:
    """The mean and the standard deviation over seeds."""
    return f"{values.mean():.2f} ± {values.std():.2f}"


def print_table(rows: list[dict]) -> None:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    print("\n" + "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), flush=True)
