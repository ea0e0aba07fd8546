"""Each setting of `recipe: fast` changed alone, scored on validation data only.

    python benchmarks/dib_ablations.py --data FOLDER --part member --held 10000
    python benchmarks/dib_ablations.py --data FOLDER --part boosting --base '{"rounds": 5}'

`--only` picks variants, `--base` changes settings in all of them, and `--variants` gives others.
"""

import json
from functools import partial

import dib_common as common

VARIANTS = {
    "member": [
        {},
        {"optimizer": "adam"},
        *({"learning_rate": rate} for rate in (0.003, 0.02)),
        *({"schedule": schedule} for schedule in ("constant", "one-cycle")),
        *({"weight_decay": decay} for decay in (0, 0.05, 0.8)),
        *({"label_smoothing": share} for share in (0, 0.2)),
        *({"shift": pixels} for pixels in (0, 2)),
        {"flip": True},
        {"batch_norm": False},
        {"precision": "float32"},
        {"keep_epoch": "best"},
    ],
    "boosting": [
        {},
        *({"shrinkage": shrinkage} for shrinkage in (0, 1)),
        {"first_sample": "bootstrap"},
        {"later_sample": "bootstrap"},
        *({"layer_type": kind} for kind in ("residual", "none")),
        {"transfer": "all"},
        {"transfer": "all", "layer_type": "residual"},
        {"transfer": "all", "freeze": True},
        {"freeze": True},
        {"insert_at": 4},
    ],
}


def main() -> None:
    parser = common.arguments(__doc__)
    parser.add_argument("--part", choices=VARIANTS, default="member")
    parser.add_argument("--base", type=json.loads, default={}, help="settings, as JSON")
    parser.add_argument("--variants", type=json.loads, help="a JSON list of settings")
    parser.add_argument("--only", nargs="+", help="keep the variants that name these settings")
    options = parser.parse_args()
    variants = options.variants or VARIANTS[options.part]
    variants = [v for v in variants if not options.only or not v or set(v) & set(options.only)]
    base = {"network": "small", "method": "single" if options.part == "member" else "dib"}
    jobs = [
        {"dataset": dataset, "seed": seed, "settings": base | options.base | variant}
        | {"name": ", ".join(f"{key}: {value}" for key, value in variant.items()) or "fast"}
        for seed in range(options.seeds)
        for variant in variants
        for dataset in options.datasets
    ]
    results = common.run_all(partial(common.train, test=False), options, jobs)
    common.print_table(
        [
            {"variant": name, "seconds": f"{rows.seconds.median():.2f}"}
            | {d: common.spread(rows.validation[rows.dataset == d]) for d in options.datasets}
            for name, rows in results.groupby("name", sort=False)
        ]
    )


if __name__ == "__main__":
    main()
