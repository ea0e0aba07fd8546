"""A small table with a useful prior, and searches over it."""

import numpy as np
import pandas as pd

from tests.support import run_inline

NAMES = ["=1+1", "NA", "-1"]
KEYWORDS = {"=1+1": ["sum"], "NA": ["gap"], "-1": ["minus"]}
NETWORK = {"first_epochs": 3, "network": "tiny"}
METHODS = {
    "logitboost": {"rounds": 10, "leaves": 4},
    "dib": {**NETWORK, "rounds": 3, "later_epochs": 1},
    "adaboost": {**NETWORK, "rounds": 2},
    "single": {**NETWORK, "first_epochs": 4},
}


def table(rows, seed, telling=True):
    """Only held-out rows are `telling`: they hold the keywords, which no model can then learn."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=rows)
    hints = np.array(["sum", "gap", "minus"])[labels]
    notes = np.where(telling & (rng.random(rows) < 0.6), hints, rng.choice(["so", "well"], rows))
    columns = {
        "x": (labels + rng.normal(size=rows)).round(4),
        "colour": rng.choice(["red", "green"], rows),
        "note": notes,
        "label": np.array(NAMES)[labels],
    }
    return pd.DataFrame(columns)


def known(rows):
    """The keywords' prior, as a function."""
    hints = np.array([rows["note"] == word for word in ("minus", "sum", "gap")]).T + 0.05
    return pd.DataFrame(hints / hints.sum(axis=1, keepdims=True), columns=["-1", "=1+1", "NA"])


def search(folder, methods, prior=None, function=None, seed=0, **data):
    for place, name in enumerate(["train", "validation", "test"]):
        table(150, place, telling=place > 0).to_csv(folder / f"{name}.csv", index=False)
    files = {"path": "train.csv", "validation": "validation.csv", "test": "test.csv"}
    data = {key: str(folder / name) for key, name in files.items()} | {"text": ["note"]} | data
    space = {
        "data": data,
        "networks": {"tiny": [{"type": "dense", "width": 8}]},
        "prior": prior,
        "methods": methods,
        "search": {"sampler": "grid", "prune": False, "seed": seed},
        "resources": {"cpu": 1},
    }
    return run_inline(space, folder / "run", prior=function)


def accuracy(model, file, **options):
    labels = pd.read_csv(file, dtype=str, keep_default_na=False)["label"].to_numpy()
    return np.mean(model.predict(file, **options) == labels)


def promised(row):
    return row["accuracy"] if pd.isna(row["refit_accuracy"]) else row["refit_accuracy"]
