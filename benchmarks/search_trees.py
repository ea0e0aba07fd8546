"""How soon a LogitBoost search has the best accuracy of an Optuna search over LightGBM.

    python benchmarks/search_trees.py --data FOLDER

Both get two cores and the same rows, and stop early on the validation rows. LightGBM is credited
with its best round, and raydib with its best stage. raydib is timed from the command's start, and
may search for as long as LightGBM did.
"""

import argparse
import tempfile
import time
from pathlib import Path

import lightgbm
import optuna
from dib_common import print_table
from logitboost_data import load
from search_common import ours, reached, table_files

import raydib
from raydib.logitboost.plan import ladder

SPACE = {
    "rounds": 1000,
    "patience": 50,
    "leaves": {"low": 4, "high": 256, "log": True},
    "learning_rate": {"low": 0.02, "high": 0.5, "log": True},
    "column_sample": {"low": 0.2, "high": 1.0},
    "min_leaf": {"low": 1, "high": 50, "log": True},
}


def rival(tuning, whole, seed: int, trials: int) -> dict:
    began, models, at_rungs = time.time(), {}, []

    def objective(trial: optuna.Trial) -> float:
        settings = {
            "num_leaves": trial.suggest_int("leaves", 4, 256, log=True),
            "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.5, log=True),
            "feature_fraction": trial.suggest_float("column_sample", 0.2, 1.0),
            "min_data_in_leaf": trial.suggest_int("min_leaf", 1, 50, log=True),
        }
        fixed = {"objective": "multiclass", "num_class": whole.classes, "metric": "multi_error"}
        history = {}
        model = lightgbm.train(
            settings | fixed | {"num_threads": 1, "verbose": -1, "seed": seed},
            lightgbm.Dataset(tuning.x, tuning.y),
            1000,
            valid_sets=[lightgbm.Dataset(tuning.test_x, tuning.test_y)],
            callbacks=[
                lightgbm.early_stopping(50, verbose=False),
                lightgbm.record_evaluation(history),
            ],
        )
        models[trial.number], errors = model, history["valid_0"]["multi_error"]
        at_rungs.extend(1 - errors[rung - 1] for rung in ladder(len(errors)))
        return 1 - model.best_score["valid_0"]["multi_error"]

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, trials, n_jobs=2)
    return {
        "seconds": time.time() - began,
        "validation": study.best_value,
        "at rungs": max(at_rungs),
        "test": 1 - whole.error(models[study.best_trial.number].predict(whole.test_x)),
    }


def race(options: argparse.Namespace, name: str, seed: int, folder: Path) -> dict:
    whole = load(name, options.data)
    tuning = whole.for_tuning(seed)
    data = table_files(options.data, name, folder, seed)
    base = rival(tuning, whole, seed, options.trials)

    def good(found, goal: str = "validation") -> bool:
        return bool((found["accuracy"] >= base[goal] - 1e-9).any())

    search = {"seed": seed, "time_limit": base["seconds"]}
    space = {"data": data, "methods": {"logitboost": SPACE}, "search": search}
    found, _ = ours(space, folder / "run", good)
    moment = reached(found, good)
    best = found[found["at"] <= moment].nlargest(1, "accuracy").iloc[0]
    tested = raydib.evaluate(folder / "run", [best["candidate"]])["test_accuracy"].iloc[0]
    return {
        "data": name,
        "seed": seed,
        "LightGBM s": f"{base['seconds']:.1f}",
        "raydib s": f"{moment:.1f}",
        "sooner by": f"{base['seconds'] / moment:.1f}x",
        "validation": f"{base['validation']:.2%} / {best['accuracy']:.2%}",
        "test": f"{base['test']:.2%} / {tested:.2%}",
        "LightGBM at raydib's stage ends": f"{base['at rungs']:.2%}",
        "raydib has that after, s": f"{reached(found, lambda f: good(f, 'at rungs')):.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--datasets", nargs="+", default=["letter", "satellite"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--trials", type=int, default=40)
    options, rows = parser.parse_args(), []
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    for name in options.datasets:
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                rows.append(race(options, name, seed, Path(folder)))
            print(rows[-1], flush=True)
    print_table(rows)


if __name__ == "__main__":
    main()
