"""Test errors that are known from elsewhere: letter at its best, satellite under classic settings.

python benchmarks/logitboost_accuracy.py --data FOLDER    # about half a minute
"""

import argparse
from pathlib import Path

import numpy as np
from logitboost_data import load

from raydib import LogitBoostClassifier

# Chosen on validation rows taken from the training rows.
LETTER = {"rounds": 1500, "leaves": 48, "learning_rate": 0.15, "l2": 10, "l2_floor": 1e-6}
# Friedman, Hastie and Tibshirani's algorithm: no shrinkage, sampling or penalty.
CLASSIC = {
    "code": "one-vs-rest",
    "learning_rate": 1,
    "max_step": 4,
    "l2": 0,
    "l2_floor": 0,
    "min_leaf": 0,
    "trim": 0,
    "row_sample": 1,
    "column_sample": 1,
    "bins": 255,
}
# By leaves and rounds, from the PyPI package logitboost 0.7.
REFERENCE = {
    2: {20: 0.133, 50: 0.121, 100: 0.113, 200: 0.112},
    8: {20: 0.107, 50: 0.095, 100: 0.091, 200: 0.092},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    print("| Data | Settings | Test error | Reference |\n|---|---|---|---|")
    letter = load("letter", args.data)
    for label, settings in [("defaults", {}), ("tuned", LETTER)]:
        models = (LogitBoostClassifier(random_state=seed, **settings) for seed in range(args.seeds))
        errors = [
            letter.error(m.fit(letter.x, letter.y).predict_proba(letter.test_x)) for m in models
        ]
        spread = f"{np.mean(errors):.4f} ({min(errors):.4f} to {max(errors):.4f})"
        print(f"| letter | {label} | {spread} | |", flush=True)
    satellite = load("satellite", args.data)
    for leaves, reference in REFERENCE.items():
        model = LogitBoostClassifier(200, leaves=leaves, random_state=0, **CLASSIC)
        staged = model.fit(satellite.x, satellite.y).staged_predict_proba(satellite.test_x)
        errors = dict(enumerate(map(satellite.error, staged), 1))
        for rounds, known in reference.items():
            label = f"classic, {leaves} leaves, {rounds} rounds"
            print(f"| satellite | {label} | {errors[rounds]:.4f} | {known} |", flush=True)


if __name__ == "__main__":
    main()
