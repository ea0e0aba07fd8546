"""What each of the search's tactics adds, by replaying a whole recorded grid. A simulation.

    python benchmarks/search_levers.py --data FOLDER --recording RUN [--dataset mnist]

The grid is trained into RUN unless it is there. Each variant then searches it on two pretend
workers; the figure is the time until it holds 97% of the whole grid's hypervolume, and until it
is within a quarter of a point of the grid's best accuracy.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
import optuna
import pandas as pd
from dib_common import print_table
from search_common import hypervolume, image_files, points, reached
from search_replay import Recording, Simulation

import raydib
from raydib.search.proposer import Levers
from raydib.search.samplers import Study
from raydib.space.search import SearchSpec
from raydib.store.tables import front

GRID = {
    "network": "small",
    "rounds": 4,
    "first_epochs": [2, 3, 5, 8, 12],
    "later_epochs": [1, 2, 4],
    "insert_at": [2, 4],
    "layer_width": [16, 32],
    "layer_kernel": [1, 3],
}
VARIANTS = {
    "defaults": {},
    "no sharing of stages": {"share": False},
    "last rounds only": {"levers": Levers(every_candidate=False)},
    "no grafting on good roots": {"levers": Levers(reuse_roots=False)},
    "no cheap trials first": {"levers": Levers(cheap_first=False)},
    "no pruning": {"prune": False},
    "random sampler": {"sampler": "random"},
    "GP sampler": {"gp": True},
}


def simulate(recording: Recording, seed: int, variant: dict, until: float) -> Simulation:
    spec = SearchSpec(seed=seed, **{k: variant[k] for k in variant.keys() & {"sampler", "prune"}})
    options = {key: variant[key] for key in variant.keys() & {"levers", "share"}}
    make = Study._make
    if variant.get("gp"):
        make = lambda _, kind, seed: optuna.samplers.GPSampler(seed=seed, n_startup_trials=6)  # noqa: E731
    with patch.object(Study, "_make", make):
        simulation = Simulation(recording, recording.problem, spec, 2, **options)
    simulation.result = simulation.run(until)
    return simulation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--recording", type=Path, required=True)
    parser.add_argument("--dataset", default="fashion-mnist")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--variants", nargs="+", default=list(VARIANTS))
    options = parser.parse_args()
    if not options.recording.exists():
        options.recording.mkdir()
        data = image_files(options.data, options.dataset, options.recording)
        space = {"data": data, "methods": {"dib": GRID}, "search": {"sampler": "grid"}}
        raydib.search(space, options.recording, quiet=True)
    recording = Recording(options.recording)
    whole = simulate(recording, 0, {"sampler": "grid"}, np.inf).result
    reference = points(whole).max(axis=0)
    volume, best = hypervolume(whole, reference), whole["accuracy"].max()
    members = set(front(whole.assign(prior_weight=0), "accuracy", "train_seconds")["candidate"])
    goals = {
        "hypervolume": lambda found: hypervolume(found, reference) >= 0.97 * volume,
        "accuracy": lambda found: found["accuracy"].max() >= best - 0.0025,
    }
    until, rows = whole["at"].max() / 2, []
    for name in options.variants:
        results = []
        for seed in range(options.seeds):
            done = simulate(recording, seed, VARIANTS[name], until)
            times = {goal: min(reached(done.result, met), until) for goal, met in goals.items()}
            pruned = [r for r in done.planner.ledger.records.values() if r.status == "pruned"]
            links = (done.links[record.trial][len(record.visits) :] for record in pruned)
            cut = sum(any(link.key in members for link in rest) for rest in links)
            results.append(times | {"pruned": len(pruned), "cut": cut})
        table = pd.DataFrame(results)
        row = {"variant": name}
        for goal in goals:
            row[f"{goal}, median s"] = f"{table[goal].median():.1f}"
            row[f"{goal}, mean s"] = f"{table[goal].mean():.1f}"
        row["pruned trials that held a front member"] = (
            f"{table['cut'].sum()} of {table['pruned'].sum()}"
        )
        rows.append(row)
        print(row, flush=True)
    print(f"The whole grid takes {2 * until:.0f} s, and times are capped at half of that.")
    print_table(rows)


if __name__ == "__main__":
    main()
