"""The defaults of each recipe. Those of `fast` come from `benchmarks/dib_ablations.py`."""

import math

from raydib.method import Json, Task

PAPER: Json = {
    "first_epochs": 20,
    "optimizer": "adam",
    "learning_rate": 1e-3,
    "schedule": "constant",
    "batch_size": 128,
    "weight_decay": 0.0,
    "label_smoothing": 0.0,
    "batch_norm": False,
    "shift": 0,
    "flip": False,
    "keep_epoch": "best",
    "precision": "float32",
    "shrinkage": 1.0,
    "first_sample": "bootstrap",
    "later_sample": "bootstrap",
    "later_epochs": 10,
    "layer_type": "plain",
    "layer_kernel": 3,
    "transfer": "below",
    "freeze": False,
}
FAST: Json = PAPER | {
    "first_epochs": 10,
    "optimizer": "muon",
    "learning_rate": 1e-2,
    "schedule": "decay",
    "weight_decay": 0.05,
    "label_smoothing": 0.05,
    "batch_norm": True,
    "keep_epoch": "last",
    "precision": "mixed",
    "shrinkage": 0.25,
    "first_sample": "all",
    "later_sample": "all",
    "later_epochs": 6,
}
RECIPES = {"paper": PAPER, "fast": FAST}
_EPOCHS_TO_RELEARN = 6  # what the layers above need to catch up, if they start afresh


def defaults(given: Json, task: Task, backbone: bool) -> Json:
    """Some defaults of `fast` depend on the data, and on the settings that were given."""
    if given["recipe"] == "paper":
        return PAPER
    batch = given.get("batch_size") or _batch_size(task)
    values = FAST | {"batch_size": batch}
    if image := task.layout.image:
        values["shift"] = min(image[:2]) // 24
        # Weights fade over about five epochs, however many steps those take.
        values["weight_decay"] = round(min(0.4, 20 * batch / task.rows), 3)
    else:  # products this small gain less from bfloat16 than the casts cost
        values["precision"] = "float32"
    own = ":" in given["network"]
    brief = (FAST | given)["later_epochs"] < _EPOCHS_TO_RELEARN
    if brief or own or backbone or not image:
        values["transfer"] = "all"
    if backbone and given["pretrained"] != "none":
        values |= {"optimizer": "adam", "learning_rate": 5e-4, "weight_decay": 0.05}
    elif own or given.get("optimizer") == "adam":  # the full rate needs Muon and normalisation
        values["learning_rate"] = 5e-3
    return values


def _batch_size(task: Task) -> int:
    """Few rows need small batches to get enough steps; many rows run faster in large ones."""
    size = 2 ** min(8, max(4, round(math.log2(task.rows / 40))))
    if task.layout.image or task.layout.words:
        return size
    # On columns alone a step costs mostly the optimiser's time, and 400 an epoch are enough.
    return max(size, 2 ** min(11, math.floor(math.log2(task.rows / 400))))


def insertion_point(values: Json, base: list[Json], points: list[int]) -> int:
    """The highest place among the maps, as in the paper.

    Where `fast` starts the layers above afresh it goes one pooling lower: members differ more.
    """
    pooled = [at for at in points if base[at - 1]["type"] == "pool"]
    if values["recipe"] == "fast" and values["transfer"] == "below" and len(pooled) > 1:
        return pooled[-2]
    maps = [at for at in points if math.prod(base[at]["before"][1:]) > 1]
    return (maps or points)[-1]
