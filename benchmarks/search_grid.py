"""The same 16-point grid of the paper's DIB under raydib and under plain Ray Tune, unpruned.

python benchmarks/search_grid.py --data FOLDER
"""

import argparse
import tempfile
from pathlib import Path

from dib_common import print_table
from search_common import GRID, image_files, ours, plain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds fashion-mnist/")
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    rows = []
    for seed in range(options.repeats):
        with tempfile.TemporaryDirectory() as folder:
            space = {
                "data": image_files(options.data, "fashion-mnist", Path(folder)),
                "methods": {"dib": GRID},
                "search": {"sampler": "grid", "prune": False, "seed": seed},
            }
            for name, run in (("plain Ray Tune", plain), ("raydib", ours)):
                found, wall = run(space, Path(folder, run.__name__))
                whole = found[found["rounds"] == GRID["rounds"]]
                rows.append(
                    {
                        "search": name,
                        "seed": seed,
                        "ensembles": len(whole),
                        "wall seconds": f"{wall:.1f}",
                        "first result after": f"{found['at'].min():.1f}",
                        "mean accuracy": f"{whole['accuracy'].mean():.2%}",
                        "mean train seconds": f"{whole['train_seconds'].mean():.1f}",
                    }
                )
                print(rows[-1], flush=True)
    print_table(rows)


if __name__ == "__main__":
    main()
