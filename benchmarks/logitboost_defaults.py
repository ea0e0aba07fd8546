"""Defaults against defaults: time, test error, peak memory and prediction time.

    python benchmarks/logitboost_defaults.py --data FOLDER    # about 10 minutes, on Linux

Each library runs as its scikit-learn classifier with no parameter but the threads and the seed, in
a process of its own. Memory is the growth of the peak resident size during `fit`. Small tables
give the median time and the mean error of nine seeds, after a fit that is not counted.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from logitboost_data import PROBLEMS, load

LIBRARIES = ("lightgbm", "xgboost", "raydib")


def classifier(library: str, **options):
    if library == "lightgbm":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(verbose=-1, **options)
    if library == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(enable_categorical=True, **options)
    from raydib import LogitBoostClassifier

    return LogitBoostClassifier(**options)


def as_given(x, categories: tuple[int, ...]):
    """Categorical columns are declared through a DataFrame, which all three understand."""
    if not any(categories):
        return x
    columns = {
        f"x{j}": pd.Categorical.from_codes(np.nan_to_num(x[:, j], nan=-1).astype(int), range(count))
        if count
        else x[:, j]
        for j, count in enumerate(categories)
    }
    return pd.DataFrame(columns)


def megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(name: str, library: str, args: argparse.Namespace) -> dict:
    problem, clock = (
        load(name, args.data),
        time.process_time if args.cpu_time else time.perf_counter,
    )
    x, test_x = (as_given(rows, problem.categories) for rows in (problem.x, problem.test_x))
    classifier(library, n_jobs=args.threads).fit(np.eye(4), [0, 1, 0, 1]).predict(np.eye(4))
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, runs = megabytes("VmRSS"), []
    for seed in range(9 if len(problem.y) < 2000 else 1):
        model = classifier(library, n_jobs=args.threads, random_state=seed)
        began = clock()
        model.fit(x, problem.y)
        fitted, memory = clock(), megabytes("VmHWM") - before
        probabilities = model.predict_proba(test_x)
        runs.append((fitted - began, clock() - fitted, problem.error(probabilities), memory))
    fit, predict, error, memory = np.array(runs).T
    return {
        "fit": np.median(fit),
        "error": error.mean(),
        "memory": memory[0],
        "predict": np.median(predict),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=PROBLEMS)
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=LIBRARIES)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    parser.add_argument("--only", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.only:
        print(json.dumps(measure(*args.only, args)))
        return
    print("| Problem | Library | Fit, s | Test error | Memory, MB | Predict, ms |")
    print("|---|---|---|---|---|---|")
    for name in args.problems:
        for library in args.libraries:
            command = [sys.executable, *sys.argv, "--only", name, library]
            got = json.loads(subprocess.check_output(command).splitlines()[-1])
            print(
                f"| {name} | {library} | {got['fit']:.3g} | {got['error']:.2%} "
                f"| {got['memory']:.0f} | {1000 * got['predict']:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
