"""DIB against the best single network that trains for as long.

    python benchmarks/dib_single.py --data FOLDER --held 10000 --workers 2 --datasets cifar10

Both use `recipe: fast` on the `small` network, with the same augmentation and schedule. Each tries
ten settings on one seed, and the one with the lowest validation error is run on fresh seeds.
`single` gets as many epochs as fill the chosen DIB's measured time. `grown` is a single network
with the layers of that DIB's last member, and the settings chosen for `single`.
"""

import itertools
import json
import math

import dib_common as common

from raydib.dib.networks import BUILT_IN, conv

SMALL = BUILT_IN["small"]
DIB = {"network": "small", "rounds": 4, "first_epochs": 20, "later_epochs": 20, "insert_at": 4}
DIB |= {"transfer": "below", "layer_type": "plain", "layer_width": 32}
LOW = {"insert_at": 2, "layer_type": "none"}
WIDE = {"insert_at": 2, "layer_width": 48, "rounds": 3}
TUNING = {
    "dib": [
        {},
        {"weight_decay": 0.8},
        {"layer_width": 96, "weight_decay": 0.6},
        {"transfer": "all", "weight_decay": 0.6},
        LOW,
        LOW | {"weight_decay": 0.8},
        LOW | {"freeze": True, "rounds": 5, "weight_decay": 0.6},
        WIDE | {"first_epochs": 6, "later_epochs": 20},
        WIDE | {"first_epochs": 6, "later_epochs": 20, "weight_decay": 0.8},
        {"insert_at": 2, "first_epochs": 8, "later_epochs": 16, "weight_decay": 0.6},
    ],
    "single": [
        *({"weight_decay": decay} for decay in (0.2, 0.4, 0.8)),
        *({"batch_norm": False, "weight_decay": decay} for decay in (0.3, 0.6)),
        *({"learning_rate": 0.005, "weight_decay": decay} for decay in (0.8, 1.6)),
        *({"learning_rate": 0.02, "weight_decay": decay} for decay in (0.2, 0.4)),
        {"label_smoothing": 0.2, "weight_decay": 0.6},
    ],
}
PROBE_EPOCHS = 6


def grown(dib: dict) -> dict:
    added = [conv(dib["layer_width"])] * (dib["rounds"] - 1) if dib["layer_type"] != "none" else []
    layers = [*SMALL[: dib["insert_at"]], *added, *SMALL[dib["insert_at"] :]]
    return {"method": "single", "network": "grown", "networks": {"grown": layers}}


def main() -> None:
    parser = common.arguments(__doc__)
    parser.add_argument("--tries", type=int, default=10, help="settings tried by each method")
    options = parser.parse_args()
    datasets, fresh = options.datasets, range(1, options.seeds + 1)

    def run(*groups: tuple) -> dict:
        """Each group is a name, its settings by data set, the changes to try, and seeds."""
        jobs = [
            {"dataset": dataset, "name": name, "tuned": json.dumps(tuned), "seed": seed}
            | {"settings": settings[dataset] | tuned}
            for name, settings, tries, seeds in groups
            for tuned in tries[: options.tries]
            for seed in seeds
            for dataset in datasets
        ]
        return dict(iter(common.run_all(common.train, options, jobs).groupby(["name", "dataset"])))

    def winners(results: dict, name: str) -> dict:
        runs = {dataset: results[name, dataset] for dataset in datasets}
        return {d: json.loads(rows.tuned[rows.validation.idxmin()]) for d, rows in runs.items()}

    tried = run(("dib", dict.fromkeys(datasets, DIB), TUNING["dib"], [0]))
    tuned = {"dib": winners(tried, "dib")}
    dib = {d: DIB | tuned["dib"][d] for d in datasets}
    rivals = {
        "single": {d: {"method": "single", "network": "small"} for d in datasets},
        "grown": {d: grown(dib[d]) for d in datasets},
    }
    short = [{"first_epochs": PROBE_EPOCHS}]
    results = run(
        ("dib", dib, [{}], fresh), *((name, rivals[name], short, fresh) for name in rivals)
    )
    for name, settings in rivals.items():
        for d in datasets:  # a probe also scores its rows once, which is worth about an epoch
            ratio = results["dib", d].seconds.median() / results[name, d].seconds.median()
            settings[d]["first_epochs"] = math.ceil((PROBE_EPOCHS + 1) * ratio)
    tuned["single"] = tuned["grown"] = winners(
        run(("single", rivals["single"], TUNING["single"], [0])), "single"
    )
    final = {name: {d: rivals[name][d] | tuned[name][d] for d in datasets} for name in rivals}
    results |= run(*((name, final[name], [{}], fresh) for name in rivals))

    table = []
    for d, name in itertools.product(datasets, tuned):
        runs = results[name, d]
        change = results["dib", d].test.mean() / runs.test.mean() - 1
        table.append(
            {"data": d, "method": name, "chosen": json.dumps(tuned[name][d])}
            | {"seconds": f"{runs.seconds.median():.1f}", "test error, %": common.spread(runs.test)}
            | {"DIB's errors": f"{change:+.1%}"}
        )
    common.print_table(table)


if __name__ == "__main__":
    main()
