"""How soon raydib has the front that a plain Ray Tune and Optuna search ends with.

    python benchmarks/search_race.py --data FOLDER [--datasets mnist] [--seeds 0 1 2]

The baseline is credited with every round of every trial. Hypervolume is of validation error against
log training seconds, up to the baseline's worst error and longest time. Test accuracies are of each
side's most accurate ensemble: the baseline's at its end, and raydib's at the moment it drew level.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from dib_common import IMAGES, print_table
from search_common import hypervolume, image_files, ours, plain, points, reached
from search_plain import test_scores

import raydib

SPACE = {
    "network": "small",
    "rounds": 5,
    "first_epochs": {"low": 4, "high": 20},
    "later_epochs": {"low": 1, "high": 5},
    "insert_at": [2, 4],
    "layer_width": [16, 32, 64],
    "layer_kernel": [1, 3],
}


def best(found: pd.DataFrame) -> pd.Series:
    return found.sort_values(["accuracy", "train_seconds"], ascending=[False, True]).iloc[0]


def race(options: argparse.Namespace, dataset: str, seed: int, folder: Path) -> list[dict]:
    data = image_files(options.data, dataset, folder, fresh=dataset != "fashion-mnist")
    search = {"seed": seed, "time_limit": options.seconds}
    base, wall = plain(
        {"data": data, "methods": {"dib": SPACE}, "search": search}, folder / "plain"
    )
    reference, winner = points(base).max(axis=0), best(base)
    volume = hypervolume(base, reference)
    goals = {
        "hypervolume": lambda found: hypervolume(found, reference) >= volume,
        "accuracy": lambda found: bool((found["accuracy"] >= winner["accuracy"] - 1e-6).any()),
    }
    shared = {
        "dataset": dataset,
        "seed": seed,
        "plain_seconds": wall,
        "plain_trials": base["name"].nunique(),
        "plain_validation": winner["accuracy"],
        "plain_test": test_scores(data, folder / "plain", winner["name"], winner["rounds"]),
    }
    rows = []
    for recipe in options.recipes:
        space = {"data": data, "methods": {"dib": SPACE | {"recipe": recipe}}}
        space["search"] = search | {"time_limit": options.patience}
        found, _ = ours(space, folder / recipe, lambda f: all(goal(f) for goal in goals.values()))
        moments = {name: reached(found, goal) for name, goal in goals.items()}
        chosen = best(found[found["at"] <= moments["accuracy"]])
        tested = raydib.evaluate(folder / recipe, [chosen["candidate"]]).iloc[0]
        rows.append(
            shared
            | {f"{name}_seconds": moment for name, moment in moments.items()}
            | {"recipe": recipe, "validation": chosen["accuracy"], "test": tested["test_accuracy"]}
        )
        print(json.dumps(rows[-1]), flush=True)
    return rows


def summary(results: pd.DataFrame) -> list[dict]:
    def gain(rows: pd.DataFrame, goal: str) -> str:
        ratios = rows["plain_seconds"] / rows[f"{goal}_seconds"]
        each = ", ".join(f"{ratio:.1f}" if ratio else "no" for ratio in ratios)
        return f"{ratios.median():.1f}x ({each})" if np.median(ratios) else f"not reached ({each})"

    return [
        {
            "data": dataset,
            "recipe": recipe,
            "hypervolume, sooner by": gain(rows, "hypervolume"),
            "best accuracy, sooner by": gain(rows, "accuracy"),
            "test, plain": f"{rows['plain_test'].median():.2%}",
            "test, raydib": f"{rows['test'].median():.2%}",
        }
        for (dataset, recipe), rows in results.groupby(["dataset", "recipe"], sort=False)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--datasets", nargs="+", default=IMAGES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--recipes", nargs="+", default=["fast", "paper"])
    parser.add_argument("--seconds", type=float, default=300, help="of the baseline's search")
    parser.add_argument("--patience", type=float, default=150, help="the most that raydib gets")
    options = parser.parse_args()
    rows = []
    for seed in options.seeds:
        for dataset in options.datasets:
            with tempfile.TemporaryDirectory() as folder:
                rows += race(options, dataset, seed, Path(folder))
    print_table(summary(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
