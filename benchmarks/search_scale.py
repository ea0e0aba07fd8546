"""The search at scale.

    python benchmarks/search_scale.py workers --recording RUN   # a simulation; see search_levers.py
    python benchmarks/search_scale.py driver                    # real Ray, 500 and 5,000 trials

`workers` counts from the moment that the first stage exists, over eight trials a worker. `driver`
also resumes the run at 1,000 trials, and times how soon a new stage is finished.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from dib_common import print_table
from search_common import RAYDIB
from search_replay import Recording, Simulation

from raydib.search.proposer import Levers
from raydib.space.search import SearchSpec
from raydib.store.run import RunFolder

WIDE = {
    "network": "small",
    "rounds": 6,
    "first_epochs": {"low": 4, "high": 20},
    "learning_rate": [0.003, 0.01, 0.03],
    "later_epochs": {"low": 1, "high": 8},
    "insert_at": [2, 4],
    "layer_width": [16, 24, 32, 48, 64],
    "layer_kernel": [1, 3, 5],
    "shrinkage": {"low": 0.0, "high": 1.0},
}
TINY = {
    "data": {"name": "digits", "rows": 200},
    "methods": {
        "logitboost": {
            "rounds": 8,
            "leaves": {"low": 2, "high": 16},
            "learning_rate": {"low": 0.01, "high": 1, "log": True},
        }
    },
}


def workers(recording: Recording, count: int, grafts: bool) -> dict:
    spec = SearchSpec(trials=8 * count)
    problem = recording.with_methods({"dib": WIDE})
    simulation = Simulation(recording, problem, spec, count, Levers(grafts=grafts))
    found = simulation.run(float("inf"))
    # Up to the start of the last trial: after it, idleness is for want of budget.
    began, ended = found["at"].min(), simulation.last_start
    busy = sum(max(min(b, ended) - max(a, began), 0) for a, b, _ in simulation.busy)
    times = Counter(key for *_, key in simulation.busy)
    again = sum((b - a) * (1 - 1 / times[key]) for a, b, key in simulation.busy)
    return {
        "simulated workers": count,
        "trials": spec.trials,
        "busy": f"{busy / count / (ended - began):.1%}",
        "work done twice": f"{again / sum(b - a for a, b, _ in simulation.busy):.1%}",
    }


def driver(folder: Path, trials: int) -> dict:
    (folder / "space.json").write_text(json.dumps(TINY))
    run, memory = folder / str(trials), 0
    command = [*RAYDIB, "search", folder / "space.json", "--out", run, "--trials", str(trials)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        samples = []
        while process.poll() is None:
            samples.append((time.time(), sum(process.cpu_times()[:2])))
            memory = max(memory, process.memory_info().rss)
            time.sleep(0.1)
    # The last 400 trials of either run, so that neither start-up nor early trials dilute it.
    ends = RunFolder(run).table("trials")["finished_at"].sort_values().astype("int64") / 1000
    window = [cpu for at, cpu in samples if ends.iloc[-400] <= at <= ends.iloc[-1]]
    return {
        "trials": trials,
        "driver ms a trial": f"{(window[-1] - window[0]) / 0.4:.1f}",
        "wall ms a trial": f"{(ends.iloc[-1] - ends.iloc[-400]) / 0.4:.1f}",
        "driver memory, MB": memory >> 20,
    }


def resumed(run: Path) -> float:
    began = time.time()
    subprocess.run([*RAYDIB, "resume", run, "--trials", "1001"], check=True, capture_output=True)
    return RunFolder(run).table("candidates")["found_at"].max().timestamp() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["workers", "driver"])
    parser.add_argument("--recording", type=Path)
    parser.add_argument("--sizes", nargs="+", type=int)
    parser.add_argument("--no-grafts", action="store_true")
    options = parser.parse_args()
    if options.what == "workers":
        recording = Recording(options.recording)
        for count in options.sizes or (8, 64, 512):
            print_table([workers(recording, count, not options.no_grafts)])
        return
    with tempfile.TemporaryDirectory() as folder:
        sizes = options.sizes or (500, 1000, 5000)
        print_table([driver(Path(folder), trials) for trials in sizes])
        if 1000 in sizes:
            print(
                f"Resumed at 1,000 trials, a new stage after {resumed(Path(folder, '1000')):.1f} s"
            )


if __name__ == "__main__":
    main()
