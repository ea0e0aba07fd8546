"""How soon `recipe: fast` reaches the accuracy of `recipe: paper` and of TorchEnsemble.

    python benchmarks/dib_fast.py --data FOLDER --rivals paper --workers 2
    python benchmarks/dib_fast.py --data FOLDER --rivals torchensemble --workers 2

All train the `small` network. `fast` runs at several lengths, and is represented by the shortest
whose mean validation error is at most the rival's. TorchEnsemble is represented by whichever of
its methods and learning rates has the lowest on the first seed. Test errors choose nothing.
"""

import argparse
import contextlib
import io

import dib_common as common
import dib_plain as plain
import numpy as np
import pandas as pd
import torch

from raydib.data.dataset import Split

# N, M and rounds.
LENGTHS = [(1, 1, 2), (2, 1, 2), (3, 1, 2), (4, 2, 2), (6, 2, 2), (8, 2, 3), (12, 4, 3)]
# Members, and the epochs that `fit` is given: 48 in all for each.
TORCHENSEMBLE = {"SnapshotEnsemble": (4, 48), "Voting": (3, 16), "GradientBoosting": (3, 16)}


def torchensemble(options: argparse.Namespace, dataset: str, seed: int, settings: dict) -> dict:
    import torchensemble as library

    data, test = common.load(options.data, dataset, options.rows, options.held)
    members, epochs = TORCHENSEMBLE[settings["kind"]]
    torch.set_num_threads(1)
    torch.manual_seed(seed)

    class Network(torch.nn.Sequential):  # given a class, the library starts each member afresh
        def __init__(self) -> None:
            super().__init__(*plain.network("small", data))

    model = getattr(library, f"{settings['kind']}Classifier")(
        estimator=Network, n_estimators=members, cuda=options.device != "cpu"
    )
    model.set_optimizer("Adam", lr=settings["rate"])
    if settings["kind"] != "SnapshotEnsemble":  # which has a cosine schedule of its own
        model.set_scheduler("CosineAnnealingLR", T_max=epochs)
    batches = plain.loader(data, options.device)
    torch.optim.Adam(Network().parameters())  # the first one imports for seconds
    start = plain.now(options.device)
    with contextlib.redirect_stdout(io.StringIO()):
        model.fit(batches, epochs=epochs, log_interval=10**6, save_model=False)
    seconds = plain.now(options.device) - start

    def error(split: Split) -> float:
        chunks = plain.tensors(split, data).tensors[0].split(500)
        return common.error(np.concatenate([model.predict(x) for x in chunks]), split)

    return {"seconds": seconds, "validation": error(data.validation), "test": error(test)}


def train(options: argparse.Namespace, dataset: str, seed: int, settings: dict) -> dict:
    function = torchensemble if "kind" in settings else common.train
    return function(options, dataset, seed, {"network": "small"} | settings)


def main() -> None:
    rivals = {
        "paper": {"paper": {"recipe": "paper"}},
        "torchensemble": {
            f"{kind} at {rate}": {"kind": kind, "rate": rate}
            for kind in TORCHENSEMBLE
            for rate in (1e-3, 4e-3)
        },
    }
    parser = common.arguments(__doc__)
    parser.add_argument("--rivals", nargs="+", default=list(rivals), choices=rivals)
    parser.add_argument("--precision", default="mixed", help="of fast; the rivals use float32")
    options = parser.parse_args()
    fast = {
        f"{n}/{m} × {rounds}": {
            "first_epochs": n,
            "later_epochs": m,
            "rounds": rounds,
            "precision": options.precision,
        }
        for n, m, rounds in LENGTHS
    }

    def jobs(entrants: dict, datasets: list[str], seeds: range) -> list[dict]:
        return [
            {"dataset": dataset, "name": name, "seed": seed, "settings": settings}
            for name, settings in entrants.items()
            for seed in seeds
            for dataset in datasets
        ]

    entrants = {name: s for rival in options.rivals for name, s in rivals[rival].items()}
    first = common.run_all(train, options, jobs(entrants, options.datasets, range(1)))
    rest, chosen = [], {}
    for dataset, rows in first.set_index("name").groupby("dataset", sort=False):
        chosen[dataset] = [rows.validation[list(rivals[r])].idxmin() for r in options.rivals]
        rest += jobs(
            {name: entrants[name] for name in chosen[dataset]}, [dataset], range(1, options.seeds)
        )
    rest += jobs(fast, options.datasets, range(options.seeds))
    results = pd.concat([first, common.run_all(train, options, rest)])
    table = []
    for dataset, rows in results.groupby("dataset", sort=False):
        runs = rows.groupby("name")
        errors, seconds = runs.validation.mean(), runs.seconds.median()
        for best in chosen[dataset]:
            ours = next((name for name in fast if errors[name] <= errors[best]), None)
            shown = ours or list(fast)[-1]
            table.append(
                {
                    "data": dataset,
                    "rival": best,
                    "its test error, %": common.spread(runs.get_group(best).test),
                }
                | {
                    "its seconds": f"{seconds[best]:.1f}",
                    "fast, N/M × rounds": ours or "not reached",
                }
                | {"test error, %": common.spread(runs.get_group(shown).test)}
                | {
                    "seconds": f"{seconds[shown]:.1f}",
                    "sooner": f"{seconds[best] / seconds[shown]:.1f}×",
                }
            )
    common.print_table(table)


if __name__ == "__main__":
    main()
