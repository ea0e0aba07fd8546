"""How far validation overstates a search's winner, and whether `combine` gains on the test split.

    python benchmarks/selection.py --data FOLDER [--tables satellite vowel] [--seeds 2] [--keep DIR]

FOLDER/tables/NAME.csv are UCI tables whose last column is `label`. Each is searched once for each
seed, which also draws the splits. A split can be easier than the test split for all candidates
alike; that luck is measured on 20 candidates drawn at random, and shown apart.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

import raydib
from raydib.store.tables import publish

# The share of each table that validates: 2,000 rows of the largest, and fewer of the others.
TABLES = {"letterrecognition": 0.1, "satellite": 0.15, "vowel": 0.2, "soybean": 0.25, "sonar": 0.25}
LOGITBOOST = {
    "rounds": 96,
    "leaves": {"low": 4, "high": 64, "log": True},
    "learning_rate": {"low": 0.1, "high": 0.6, "log": True},
    "column_sample": {"low": 0.2, "high": 1.0},
}


def measure(table: Path, seed: int, trials: int, out: Path) -> dict[str, float]:
    space = {
        "data": {
            "path": str(table),
            "label": "label",
            "validation": TABLES[table.stem],
            "test": 0.4,
        },
        "methods": {"logitboost": LOGITBOOST},
        "search": {"trials": trials, "seed": seed},
    }
    run = raydib.open_run(out) if out.exists() else raydib.search(space, out, quiet=True)
    for earlier in out.glob("combinations/*"):  # of a kept run
        earlier.unlink()
    publish(run.folder)
    verdict, candidates = run.verdict(), run.candidates
    best, cheapest = verdict.best, verdict.cheapest
    drawn = candidates[candidates["rounds"] >= 32].sample(20, random_state=0, replace=True)
    combined = run.combine().row
    names = {best["candidate"], cheapest["candidate"], combined["candidate"], *drawn["candidate"]}
    test = raydib.evaluate(run, sorted(names)).set_index("candidate")["test_accuracy"]
    tested = test[best["candidate"]]
    luck = drawn["accuracy"].mean() - test[drawn["candidate"]].mean()
    return {
        "Winner: validation": 100 * best["accuracy"],
        "test": 100 * tested,
        "Overstated": 100 * (best["accuracy"] - tested),
        "less the split's luck": 100 * (best["accuracy"] - tested - luck),
        "The report's estimate": 100 * verdict.optimism,
        "Cheapest tie: test gain": 100 * (test[cheapest["candidate"]] - tested),
        "its time ×": cheapest["train_seconds"] / best["train_seconds"],
        "Combined: test gain": 100 * (test[combined["candidate"]] - tested),
        "overstated less luck": 100 * (combined["accuracy"] - test[combined["candidate"]] - luck),
        "time ×": combined["train_seconds"] / best["train_seconds"],
    }


def print_row(name: str, cells) -> None:
    print("|", " | ".join([name, *cells]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--trials", type=int, default=60)
    parser.add_argument("--keep", type=Path, help="put the runs here, and reuse those already here")
    options = parser.parse_args()
    rows = []
    print("Accuracies in percent, and their differences in points.\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.tables:
            for seed in range(options.seeds):
                out = (options.keep or Path(scratch)) / f"{name}-{seed}"
                table = options.data.resolve() / "tables" / f"{name}.csv"
                rows.append(measure(table, seed, options.trials, out))
                if len(rows) == 1:
                    print_row("Search", rows[0])
                    print_row("---", ["---"] * len(rows[0]))
                print_row(f"{name}, seed {seed}", map("{:.2f}".format, rows[-1].values()))
    for how in ("mean", "median"):
        print_row(f"**{how}**", map("{:.2f}".format, pd.DataFrame(rows).agg(how)))


if __name__ == "__main__":
    main()
