"""Loading: CIFAR-10's files against torchvision's ImageFolder, and tables as they grow.

    python benchmarks/loading.py --data FOLDER [--only images|tables] [--rows 1000000 10000000]

FOLDER holds cifar10/{train,test}/CLASS/*.jpg. Each timing is of a fresh process, after its imports,
with the files in the system's page cache. raydib's covers all that a search needs: listing,
decoding, finding copies, splitting and fingerprints. ImageFolder's covers listing and one pass.
"""

import argparse
import multiprocessing
import os
import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np


def image_folder(folder: Path, workers: int | None) -> float:
    """Batches of tensors, as training takes them. With `None`, a bare pass that makes none."""
    from torch.utils.data import DataLoader
    from torchvision.datasets import ImageFolder
    from torchvision.transforms import ToTensor

    multiprocessing.set_start_method("fork", force=True)  # the workers' imports are not timed
    start = time.perf_counter()
    for part in ("train", "test"):
        images = ImageFolder(folder / part, None if workers is None else ToTensor())
        for _ in images if workers is None else DataLoader(images, 256, num_workers=workers):
            pass
    return time.perf_counter() - start


def raydib(path: Path, cache: str) -> tuple[float, float]:
    """Seconds, and the peak megabytes beyond those of the imports."""
    from raydib.data.load import load
    from raydib.space.data import DataSpec

    os.environ["XDG_CACHE_HOME"] = cache
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start = time.perf_counter()
    load(DataSpec(path=path), 0).test()
    seconds = time.perf_counter() - start
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def write_table(path: Path, rows: int) -> None:
    """Sixteen columns of numbers (one with gaps), two of counts, two of categories, a label."""
    import pyarrow as pa
    from pyarrow import csv

    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, rows, 100_000):
            size = min(100_000, rows - start)
            columns = {f"x{i}": pa.array(rng.normal(size=size).round(4)) for i in range(15)}
            columns["gappy"] = pa.array(rng.random(size).round(3), mask=rng.random(size) < 0.1)
            columns |= {f"count{i}": pa.array(rng.poisson(20, size)) for i in range(2)}
            for name, levels in ("city", 200), ("plan", 4), ("label", 10):
                names = pa.array([f"{name}-{level}" for level in range(levels)])
                columns[name] = names.take(rng.integers(0, levels, size))
            csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=not start))


def fresh(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result = pool.submit(function, *arguments).result()
    print(function.__name__, *arguments, "->", result, flush=True)
    return result


def images(folder: Path, repeats: int, workers: int) -> list[str]:
    times: dict[str, list[float]] = {}
    for _ in range(repeats):
        for count in dict.fromkeys([0, workers, None]):
            name = "bare pass" if count is None else f"DataLoader with {count} workers"
            times.setdefault(f"ImageFolder, {name}", []).append(fresh(image_folder, folder, count))
        with tempfile.TemporaryDirectory() as cache:
            for name in ("raydib, first run", "raydib, second run"):
                times.setdefault(name, []).append(fresh(raydib, folder, cache)[0])
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    first, second = medians["raydib, first run"], medians["raydib, second run"]
    return [
        "| 60,000 images | Seconds | Over raydib's first run | Over its second |",
        "|---" * 4 + "|",
        *(f"| {k} | {s:.2f} | {s / first:.1f}x | {s / second:.1f}x |" for k, s in medians.items()),
    ]


def tables(sizes: list[int], repeats: int) -> list[str]:
    lines = [
        "| Rows | CSV, MB | Seconds | Peak MB | Seconds a million rows | MB a million rows |",
        "|---" * 6 + "|",
    ]
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "table.csv"
            fresh(write_table, path, rows)
            seconds, peak = np.median([fresh(raydib, path, folder) for _ in range(repeats)], axis=0)
            lines.append(
                f"| {rows:,} | {path.stat().st_size / 2**20:,.0f} | {seconds:.1f} | {peak:,.0f} "
                f"| {seconds * 1e6 / rows:.2f} | {peak * 1e6 / rows:,.0f} |"
            )
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", choices=["images", "tables"])
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--workers", type=int, default=os.cpu_count(), help="of the DataLoader")
    options = parser.parse_args()
    reports = []
    if options.only != "tables":
        reports.append(images(options.data / "cifar10", options.repeats, options.workers))
    if options.only != "images":
        reports.append(tables(options.rows, options.repeats))
    print("", *("\n".join(report) + "\n" for report in reports), sep="\n", flush=True)


if __name__ == "__main__":
    main()
