"""Kills a grid search at random moments, resumes it each time, and compares with a calm one.

    python benchmarks/search_faults.py [--kills 50]

Most kills fall while stages are being trained, and every fifth anywhere from the command's start.
The victim is the driver, its whole process group, or the workers and then the driver.
"""

import argparse
import contextlib
import json
import os
import random
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from dib_common import print_table
from search_common import RAYDIB

from raydib.store.run import RunFolder

SPACE = {
    "data": {"name": "digits"},
    "methods": {
        "dib": {
            "recipe": ["paper", "fast"],
            "rounds": 4,
            "first_epochs": [4, 8],
            "later_epochs": [1, 2],
            "layer_width": [8, 16, 32],
            "layer_kernel": [1, 3],
        },
        "logitboost": {"rounds": [60, 100], "leaves": [4, 8, 16], "learning_rate": [0.1, 0.2, 0.3]},
    },
    "search": {"sampler": "grid"},
}


def stages(run: Path) -> dict[str, int]:
    return {file.name: file.stat().st_mtime_ns for file in run.glob("stages/*.json")}


def scores(run: Path) -> set[tuple]:
    table = RunFolder(run).table("candidates", ["candidate", "accuracy", "log_loss"])
    return set(table.itertuples(index=False))


def kill(driver: subprocess.Popen, rng: random.Random) -> None:
    how = rng.choice(["driver", "group", "workers", "term"])
    family = psutil.Process(driver.pid).children(recursive=True)
    for process in family if how == "workers" else ():
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.nice() > 0:  # Ray lowers the priority of its workers alone
                process.kill()
    number = signal.SIGTERM if how == "term" else signal.SIGKILL
    (os.killpg if how == "group" else os.kill)(driver.pid, number)
    driver.wait()
    _, alive = psutil.wait_procs(family, timeout=30)
    if any(process.status() != psutil.STATUS_ZOMBIE for process in alive):
        raise RuntimeError(f"left behind: {alive}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    options, rng = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        space, calm, run = (Path(folder, name) for name in ("space.json", "calm", "run"))
        space.write_text(json.dumps(SPACE))
        quiet = {"stdout": subprocess.DEVNULL}
        subprocess.run([*RAYDIB, "search", space, "--out", calm], check=True, **quiet)
        command = [*RAYDIB, "search", space, "--out", run, "--resume"]
        seen: dict[str, int] = {}
        kills = repeated = lost = 0
        for count in range(options.kills + 1):
            driver = subprocess.Popen(command, process_group=0, **quiet)
            if count < options.kills:
                while count % 5 and len(stages(run)) == len(seen) and driver.poll() is None:
                    time.sleep(0.02)
                time.sleep(rng.uniform(0, 0.4 if count % 5 else 5))
                if driver.poll() is None:
                    kill(driver, rng)
                    kills += 1
            if driver.wait() not in (0, -9, -15, 143):
                raise RuntimeError(f"raydib ended with status {driver.returncode}")
            now = stages(run)
            lost += len(seen.keys() - now.keys())
            repeated += sum(now[name] != seen[name] for name in seen.keys() & now.keys())
            seen = now
            print(f"kill {kills}: {len(now)} of {len(stages(calm))} stages", flush=True)
        trials = RunFolder(run).table("trials")
        result = {
            "kills": kills,
            "trials": f"{(trials['status'] == 'complete').sum()} complete of {len(trials)}",
            "candidates": len(scores(run)),
            "differing from the calm run": len(scores(run) ^ scores(calm)),
            "finished stages lost": lost,
            "repeated": repeated,
        }
        print_table([result])


if __name__ == "__main__":
    main()
