"""The paper's Tables 1 to 3: a single network, AdaBoost.M2 and DIB, all with `recipe: paper`.

    python benchmarks/dib_paper.py --data FOLDER --network small --workers 2
    python benchmarks/dib_paper.py --data FOLDER --rows 8000 --precision mixed --device cuda

Ten rounds with N/M = 20/10. Without `--network`, each data set gets the paper's network for it.
"""

import dib_common as common

NETWORKS = {"mnist": "paper-mnist", "cifar10": "paper-cifar"}
# Test error in percent, the best epoch of round 10, and hours.
PUBLISHED = {
    "mnist": {"single": (0.68, "", ""), "adaboost": (0.63, 14, 4), "dib": (0.55, 3, 1)},
    "cifar10": {"single": (25.10, "", ""), "adaboost": (23.57, 18, 9), "dib": (19.37, 4, 3)},
}


def main() -> None:
    parser = common.arguments(__doc__, datasets=list(NETWORKS))
    parser.add_argument("--network")
    parser.add_argument("--precision", default="float32")
    options = parser.parse_args()
    shared = {"recipe": "paper", "precision": options.precision}
    jobs = [
        {"dataset": dataset, "name": method, "seed": seed}
        | {"settings": shared | {"method": method, "network": options.network or NETWORKS[dataset]}}
        for seed in range(options.seeds)
        for dataset in options.datasets
        for method in PUBLISHED[dataset]
    ]
    table = []
    results = common.run_all(common.train, options, jobs)
    for (dataset, method), rows in results.groupby(["dataset", "name"], sort=False):
        error, epoch, hours = PUBLISHED[dataset][method]
        table.append(
            {"data": dataset, "method": method}
            | {"test error, %": common.spread(rows.test), "published error": error}
            | {"best epoch": f"{rows.best_epoch.median():g}", "published epoch": epoch}
            | {"seconds": f"{rows.seconds.median():.1f}", "published hours": hours}
        )
    common.print_table(table)


if __name__ == "__main__":
    main()
