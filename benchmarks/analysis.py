"""How long the commands that read a run take when it is large.

    python benchmarks/analysis.py [--trials 10000] [--keep RUN] [--only front status]

The run is made up: its scores follow a formula with noise, and go through the store's own writers.
Each trial has ten candidates. Stage files, which would fill 8 GB, are written only for the trials
that the commands open: those near the top or on a front. No data is read, so --data is ignored.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from raydib import __version__
from raydib.digest import digest
from raydib.method import Stage
from raydib.store.records import Budget, Description, TrialRecord, Visit, now
from raydib.store.run import RunFolder
from raydib.store.tables import front, publish

ROWS, CLASSES, STAGES = 2000, 10, 10
HARDWARE = "CPU, 1 thread"
COMMANDS = {
    "help": (["--help"], 0.3),
    "status": (["status", "RUN"], 1.5),
    "front": (["front", "RUN"], 1.5),
    "filtered": (["front", "RUN", "--method", "dib", "--max-seconds", "60"], 1.5),
    "report": (["report", "RUN"], 15),
}


def made_up_trial(number: int, random: np.random.Generator) -> TrialRecord:
    def choice(*values):
        return values[random.integers(len(values))]

    method = choice("dib", "dib", "adaboost", "logitboost")
    settings = {"learning_rate": float(10 ** random.uniform(-3, -0.5))}
    if method == "logitboost":
        settings |= {"leaves": choice(2, 8, 32, 64), "code": choice("ecoc", "one-vs-rest")}
        effort, rounds = settings["leaves"] / 16, [4 << k for k in range(STAGES)]
    else:
        settings |= {"network": "small", "first_epochs": int(random.integers(2, 41))}
        effort, rounds = settings["first_epochs"], list(range(1, STAGES + 1))
    if method == "dib":
        settings |= {"later_epochs": int(random.integers(1, 9)), "insert_at": choice(1, 2, 3, 4)}
        settings |= {"layer_width": choice(16, 32, 64), "layer_kernel": choice(1, 3)}
    record = TrialRecord(number, method, settings, HARDWARE, digest(number), "complete")
    floor = 0.08 + 0.02 * abs(np.log10(settings["learning_rate"]) + 2) + 0.01 * random.random()
    seconds = effort * random.lognormal(-1, 0.3)
    for place, members in enumerate(rounds, 1):
        error = floor + 0.15 / (1 + effort * place) ** 0.7 + random.normal(0, 0.003)
        accuracy, key = round((1 - error) * ROWS) / ROWS, digest(number, place)
        row = settings | {
            "candidate": f"c{key[:11]}",
            "rounds": members,
            "prior_weight": 0.0,
            "accuracy": accuracy,
            "balanced_accuracy": accuracy,
            "log_loss": 3 * error,
            "train_seconds": seconds * place,
            "train_flops": 1e10 * effort * place,
            "predict_seconds": 1e-5 * place,
            "hardware": HARDWARE,
            "found_at": record.started_at,
            "search_seconds": 2.0 * number + 0.2 * place,
            "stage": key,
        }
        spent = seconds * (place > 1)
        record.visits.append(Visit(key, key, seconds, spent, members, {}, [row]))
        record.spent_seconds += spent
    record.finished_at = now()
    if number % 100 == 99:
        record.status, record.error = "failed", f"training diverged in epoch {number % 7}"
    return record


def write_stages(run: RunFolder, record: TrialRecord, labels: np.ndarray) -> None:
    random, parent = np.random.default_rng(record.trial), None
    for visit in record.visits:
        # Later rows are harder, so that candidates err alike, as real ones do.
        order = np.argsort(np.arange(ROWS) + random.normal(0, 150, ROWS))
        guesses = labels.copy()
        guesses[order[round(visit.candidates[0]["accuracy"] * ROWS) :]] += 1
        q = np.float32(0.01 + 0.9 * np.eye(CLASSES)[guesses % CLASSES])
        parent = run.stages.write(visit.key, parent, Stage({}, {}, {}, q, visit.seconds, 0.0))


def build(folder: Path, trials: int) -> None:
    run, random = RunFolder(folder), np.random.default_rng(0)
    classes, rows = list(map(str, range(CLASSES))), {"train": 50_000, "validation": ROWS}
    objectives = "accuracy", "train_seconds"
    run.describe(
        Description({}, {}, None, {}, HARDWARE, [], classes, rows, *objectives, __version__)
    )
    run.write_budget(Budget(trials=trials, elapsed=2.0 * trials))
    labels = random.integers(CLASSES, size=ROWS)
    run.write_truth(labels, None)
    records = [made_up_trial(number, random) for number in range(trials)]
    for record in records:
        run.write_record(record)
    publish(run, records)
    table = run.table("candidates")
    opened = set(table.nlargest(400, "accuracy")["trial"])
    for _, kind in table.groupby(["method", table["rounds"] == 1]):
        opened |= set(front(kind, *objectives)["trial"])
    for number in opened:
        write_stages(run, records[number], labels)


def seconds_of(words: list[str]) -> float:
    start = time.perf_counter()
    command = Path(sys.executable).with_name("raydib")
    subprocess.run([command, *words], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", help="ignored")
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="build the run here, or reuse the one here")
    parser.add_argument("--only", nargs="*", choices=COMMANDS, default=list(COMMANDS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch) / "run"
        if not RunFolder(folder).holds_run():
            build(folder, options.trials)
        run = RunFolder.open(folder)
        sizes = (len(run.table(name, [])) for name in ("trials", "candidates", "pareto"))
        print("{:,} trials, {:,} candidates, {} on the front\n".format(*sizes), flush=True)
        print("| Command | Median seconds | Range | Target |\n|---|---|---|---|", flush=True)
        for words, target in map(COMMANDS.get, options.only):
            typed = [str(folder) if word == "RUN" else word for word in words]
            times = [seconds_of(typed) for _ in range(options.repeats)]
            print(
                f"| `raydib {' '.join(words)}` | {statistics.median(times):.2f} "
                f"| {min(times):.2f} to {max(times):.2f} | {target} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
