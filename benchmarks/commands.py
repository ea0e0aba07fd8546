"""Every command and Python entry point, in the order of use, on small and large inputs.

    python benchmarks/commands.py --data FOLDER [--inputs soybean cifar10]

A command is timed whole. The Python calls share one fresh process, so an import falls on the first
call that needs it. The searches are short, to show what surrounds the training.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
from loading import write_table

import raydib

TREES = {"logitboost": {"rounds": 24, "leaves": [8, 16, 32, 64]}}
NETWORK = {"network": "small", "rounds": 2, "first_epochs": 1, "later_epochs": 1}
NETWORKS = {"dib": NETWORK | {"insert_at": 4, "layer_width": [8, 16, 24, 32]}}
INPUTS = ("soybean", "banking77", "million", "cifar10")


def prepare(name: str, data: Path, folder: Path) -> tuple[Path, Path]:
    """Writes the space. Returns the labelled data, and the rows to predict."""
    path = {
        "soybean": data / "tables/soybean.csv",
        "banking77": data / "text/banking77.csv",
        "million": folder / "million.csv",
        "cifar10": data / "cifar10",
    }[name]
    if name == "million":
        write_table(path, 1_000_000)
    images = name == "cifar10"
    space = {
        "data": {"path": str(path)} | ({} if images else {"test": 0.1}),
        "methods": NETWORKS if images else TREES,
        "search": {"sampler": "grid"},
    }
    (folder / "space.json").write_text(json.dumps(space))
    return path, path / "test" if images else path


def commands(path: Path, new: Path, folder: Path) -> dict[str, float]:
    from search_common import RAYDIB

    lines = {
        "init": ["init", path],
        "check": ["check", "space.json"],
        "search, 2 trials": ["search", "space.json", "--out", "run", "--trials", "2"],
        "resume, 2 more": ["resume", "run", "--trials", "4"],
        **{name: [name, "run"] for name in ("status", "front", "report", "combine", "evaluate")},
        "export": ["export", "run", "--out", "model"],
        "predict": ["predict", "model", new],
        "clean": ["clean", "run"],
    }
    seconds = {}
    for name, words in lines.items():
        began = time.perf_counter()
        subprocess.run([*RAYDIB, *words], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        seconds[f"`raydib` {name}"] = time.perf_counter() - began
    trained = raydib.open_run(folder / "run").trials["spent_seconds"].sum()
    return seconds | {"(training in those 4 trials, on 2 cores)": trained}


def calls(new: Path, folder: Path) -> dict[str, float]:
    seconds = {}

    def timed(name, call):
        began = time.perf_counter()
        result = call()
        seconds[f"`{name}`"] = time.perf_counter() - began
        return result

    out = folder / "python"
    timed("search", lambda: raydib.search(folder / "space.json", out, trials=2, quiet=True))
    timed("resume", lambda: raydib.resume(out, trials=4, quiet=True))
    run = raydib.open_run(out)
    timed("open_run().front", lambda: raydib.open_run(out).front)
    for name in ("select", "verdict", "figures", "report", "combine", "to_optuna"):
        timed(f"Run.{name}", getattr(run, name))
    timed("evaluate", lambda: raydib.evaluate(run))
    exported = timed("export", lambda: raydib.export(run, out=folder / "exported"))
    model = timed("load_model", lambda: raydib.load_model(exported))
    timed("Model.predict", lambda: model.predict(new))
    if new.is_file():
        x = pd.read_csv(new)
        y, row = x.pop("label"), x[:1]
        timed("Model.predict, one row", lambda: model.predict(row))
        if "text" not in x:  # the estimators take words as a matrix
            for kind, settings in (
                (raydib.LogitBoostClassifier, {"rounds": 24}),
                (raydib.DIBClassifier, {"rounds": 2, "first_epochs": 1, "later_epochs": 1}),
            ):
                fitted = kind(**settings, n_jobs=2)
                timed(f"{kind.__name__}.fit", lambda it=fitted: it.fit(x, y))
                timed(f"{kind.__name__}.predict", lambda it=fitted: it.predict(x))
    return seconds


def main() -> None:
    from dib_common import print_table  # imports PyTorch, which the timed process must do itself

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=INPUTS)
    options, columns = parser.parse_args(), {}
    for name in options.inputs:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            os.environ["XDG_CACHE_HOME"] = scratch
            path, new = prepare(name, options.data.absolute(), folder)
            columns[name] = commands(path, new, folder)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                columns[name] |= pool.submit(calls, new, folder).result()
        print(name, {key: round(value, 3) for key, value in columns[name].items()}, flush=True)
    table = pd.DataFrame(columns).map(
        lambda s: "" if pd.isna(s) else f"{s:.{1 + (s < 1) + (s < 0.1)}f}"
    )
    print_table(table.reset_index(names="Seconds").to_dict("records"))


if __name__ == "__main__":
    main()
