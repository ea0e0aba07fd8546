"""DIB against the best single network that trains for as long.

    python benchmarks/dib_single.py --data FOLDER --workers 2

Both use `recipe: fast` on the `small` network, with the same augmentation and schedule, and each
is represented by the settings with the lowest mean validation error. `single` gets as many epochs
as fill DIB's measured time. `grown` is a single network with the layers of DIB's last member.
"""

import json
import math

import dib_common as common
import pandas as pd

from raydib.dib.networks import BUILT_IN, conv

DIB = {
    "rounds": 4,
    "first_epochs": 20,
    "later_epochs": 20,
    "transfer": "below",
    "layer_type": "plain",
    "insert_at": 4,
    "layer_width": 32,
}
TUNING = [{"weight_decay": 0.4}, {"weight_decay": 0.8}]
PROBE_EPOCHS = 8


def main() -> None:
    parser = common.arguments(__doc__)
    parser.add_argument(
        "--dib", type=json.loads, default={}, help="other settings for DIB, as JSON"
    )
    parser.add_argument("--tuning", type=json.loads, default=TUNING, help="a JSON list of settings")
    options = parser.parse_args()
    dib, small = DIB | options.dib, BUILT_IN["small"]
    added, at = [conv(dib["layer_width"])] * (dib["rounds"] - 1), dib["insert_at"]
    rivals = {
        "single": {"method": "single", "network": "small"},
        "grown": {
            "method": "single",
            "network": "grown",
            "networks": {"grown": [*small[:at], *added, *small[at:]]},
        },
    }

    def jobs(name: str, dataset: str, settings: dict, tuning: list[dict]) -> list[dict]:
        return [
            {
                "dataset": dataset,
                "name": name,
                "tuned": json.dumps(tuned),
                "seed": seed,
                "settings": settings | tuned,
            }
            for tuned in tuning
            for seed in range(options.seeds)
        ]

    first = [
        job
        for d in options.datasets
        for job in jobs("dib", d, {"network": "small"} | dib, options.tuning)
    ]
    for name, settings in rivals.items():  # short runs that tell what an epoch takes
        probe = settings | {"first_epochs": PROBE_EPOCHS}
        first = [job for d in options.datasets for job in jobs(name, d, probe, [{}])] + first
    results = common.run_all(common.train, options, first)
    seconds, second = results.groupby(["dataset", "name"]).seconds.median(), []
    for dataset in options.datasets:
        for name, settings in rivals.items():
            # A probe also scores its rows once, which is worth about half an epoch.
            epochs = math.ceil(
                (PROBE_EPOCHS + 0.5) * seconds[dataset, "dib"] / seconds[dataset, name]
            )
            second += jobs(name, dataset, settings | {"first_epochs": epochs}, options.tuning)
    results = pd.concat(
        [results[results.name == "dib"], common.run_all(common.train, options, second)]
    )

    table = []
    for dataset, rows in results.groupby("dataset", sort=False):
        for name, runs in rows.groupby("name", sort=False):
            tuned = runs.groupby("tuned").validation.mean().idxmin()
            best = runs[runs.tuned == tuned]
            if name == "dib":
                ours = best.test.mean()
            table.append(
                {
                    "data": dataset,
                    "method": name,
                    "tuned to": tuned,
                    "seconds": f"{best.seconds.median():.1f}",
                }
                | {"test error, %": common.spread(best.test)}
                | {"DIB's errors": "" if name == "dib" else f"{ours / best.test.mean() - 1:+.1%}"}
            )
    common.print_table(table)


if __name__ == "__main__":
    main()
