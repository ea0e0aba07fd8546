"""What each of the search's tactics adds, by replaying a whole recorded grid. A simulation.

    python benchmarks/search_levers.py --data FOLDER --recording RUN --grid cifar10

The grid is trained into RUN unless it is there. Each variant then searches it on two pretend
workers; the figures are the mean seconds until it has a candidate, until it holds 97% of the whole
grid's hypervolume, and until it is within a quarter of a point of the grid's best accuracy.

The slow `--variants "GP sampler"` runs only when named. Set OMP_NUM_THREADS=1 for it, since the
seeds run in parallel.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import optuna
import pandas as pd
from dib_common import print_table
from search_common import hypervolume, image_files, points, reached, table_files
from search_replay import Recording, Simulation

import raydib
from raydib.search.proposer import Levers
from raydib.search.samplers import Study
from raydib.space.search import SearchSpec
from raydib.store.tables import front

DIB = {
    "network": "small",
    "rounds": 4,
    "first_epochs": [2, 3, 5, 8, 12],
    "later_epochs": [1, 2, 4],
    "insert_at": [2, 4],
    "layer_width": [16, 32],
    "layer_kernel": [1, 3],
}
TREES = {
    "rounds": 400,
    "leaves": [4, 8, 16, 32, 64, 128],
    "learning_rate": [0.03, 0.06, 0.12, 0.25, 0.5],
    "column_sample": [0.25, 0.5, 1.0],
    "min_leaf": [1, 10],
}
GRIDS = {
    "fashion-mnist": (partial(image_files, name="fashion-mnist"), {"dib": DIB}),
    "paper": (
        partial(image_files, name="fashion-mnist"),
        {"dib": DIB | {"recipe": "paper", "first_epochs": [4, 8, 12, 16, 20]}},
    ),
    "cifar10": (
        partial(image_files, name="cifar10", rows=2000),
        {"dib": DIB | {"rounds": 8, "first_epochs": [2, 5, 10, 20, 40]}},
    ),
    "letter": (partial(table_files, name="letter"), {"logitboost": TREES}),
}
VARIANTS = {
    "defaults": {},
    "no sharing of stages": {"share": False},
    "no grafts": {"levers": Levers(grafts=False)},
    "no cheap trials first": {"levers": Levers(cheap_first=False)},
    "no pruning": {"prune": False},
    "random sampler": {"sampler": "random"},
    "GP sampler": {"gp": True},
}


def simulate(recording: Recording, seed: int, variant: dict, *limits) -> Simulation:
    spec = SearchSpec(seed=seed, **{k: variant[k] for k in variant.keys() & {"sampler", "prune"}})
    options = {key: variant[key] for key in variant.keys() & {"levers", "share"}}
    make = Study._make
    if variant.get("gp"):
        make = lambda _, kind, seed: optuna.samplers.GPSampler(seed=seed, n_startup_trials=6)  # noqa: E731
    with patch.object(Study, "_make", make):
        simulation = Simulation(recording, recording.problem, spec, 2, **options)
    simulation.result = simulation.run(*limits)
    return simulation


@cache
def whole_grid(folder: Path) -> tuple[Recording, pd.DataFrame]:
    recording = Recording(folder)
    return recording, simulate(recording, 0, {"sampler": "grid"}, np.inf).result


def one_search(folder: Path, variant: str, seed: int) -> dict:
    recording, whole = whole_grid(folder)
    reference, until = points(whole).max(axis=0), whole["at"].max() / 2
    volume, best = hypervolume(whole, reference), whole["accuracy"].max()
    members = set(front(whole.assign(prior_weight=0), "accuracy", "train_seconds")["candidate"])
    goals = {
        "first candidate": lambda found: len(found) > 0,
        "hypervolume": lambda found: hypervolume(found, reference) >= 0.97 * volume,
        "accuracy": lambda found: found["accuracy"].max() >= best - 0.0025,
    }
    done = simulate(
        recording,
        seed,
        VARIANTS[variant],
        until,
        lambda found: all(met(found) for met in goals.values()),
    )
    pruned = [r for r in done.planner.ledger.records.values() if r.status == "pruned"]
    links = (done.links[record.trial][len(record.visits) :] for record in pruned)
    cut = sum(any(link.key in members for link in rest) for rest in links)
    times = {goal: min(reached(done.result, met), until) for goal, met in goals.items()}
    return times | {"pruned": len(pruned), "cut": cut}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--recording", type=Path, required=True)
    parser.add_argument("--grid", choices=GRIDS, default="fashion-mnist")
    parser.add_argument("--seeds", type=int, default=60)
    parser.add_argument("--variants", nargs="*", default=list(VARIANTS)[:-1])
    options = parser.parse_args()
    if not options.recording.exists():
        options.recording.mkdir()
        files, methods = GRIDS[options.grid]
        data = files(options.data, folder=options.recording)
        space = {"data": data, "methods": methods, "search": {"sampler": "grid"}}
        raydib.search(space, options.recording, quiet=True)
    whole, rows = whole_grid(options.recording)[1]["at"].max(), []
    print(f"The whole grid takes {whole:.0f} s, and times are capped at half of that.")
    with ProcessPoolExecutor() as pool:
        for name in options.variants:
            search = partial(one_search, options.recording, name)
            table = pd.DataFrame(pool.map(search, range(options.seeds)))
            row = {"variant": name}
            for goal in table.columns.drop(["pruned", "cut"]):
                row[goal] = f"{table[goal].mean():.3g} ± {table[goal].sem():.2g}"
            cut, pruned = table["cut"].sum(), table["pruned"].sum()
            rows.append(row | {"pruned trials that held a front member": f"{cut} of {pruned}"})
            print(rows[-1], flush=True)
    if rows:
        print_table(rows)


if __name__ == "__main__":
    main()
