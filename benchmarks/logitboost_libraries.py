"""raydib, LightGBM and XGBoost behind one interface, with the same knobs to tune.

A library is made from a problem and knob positions. `train(start, end)` adds rounds, and bins the
data on its first call; `scores()` gives the test rows' scores so far, and is never timed.
"""

import lightgbm
import numpy as np
import xgboost
from logitboost_data import Problem
from scipy import sparse

import raydib.logitboost.stages  # noqa: F401  (loads the kernels before any clock starts)
from raydib.data.dataset import Dataset, Features, Layout, Split
from raydib.logitboost import engine
from raydib.logitboost.plan import LogitBoostSettings, plan
from raydib.logitboost.predictor import Ensemble
from raydib.method import Task, Work

# A knob is a ladder of values. Where units differ, each library has its own ladder.
_COMMON = {
    "rate": (0.05, 0.1, 0.2, 0.3, 0.5, 0.8),
    "leaves": (2, 4, 8, 16, 32, 64, 128, 256),
    "columns": (0.05, 0.1, 0.2, 0.5, 1.0),
    "rows": (0.05, 0.1, 0.2, 0.4, 1.0),
    "bins": (4, 16, 64, 255),
    "clip": (1.0, 2.0, 4.0, 16.0),
}


class Raydib:
    KNOBS = _COMMON | {
        "l2": (0.1, 1, 10, 100),
        "min_leaf": (1, 5, 20, 100),
        "special": (
            {"code_choice": "random"},
            {"code_choice": "confusion"},
            {"code": "one-vs-rest"},
        ),
    }

    def __init__(self, problem: Problem, knob: dict, threads: int, seed: int) -> None:
        self.problem, self.chain, self.scored = problem, [], None
        self.settings = LogitBoostSettings(
            rounds=1,
            learning_rate=knob["rate"],
            leaves=knob["leaves"],
            column_sample=knob["columns"],
            row_sample=knob["rows"],
            bins=knob["bins"],
            max_step=knob["clip"],
            l2=knob["l2"],
            min_leaf=knob["min_leaf"],
            **knob["special"],
        )
        words = problem.x.shape[1] if sparse.issparse(problem.x) else 0
        layout = Layout(problem.classes, problem.image, problem.categories, words)
        self.spec = plan(self.settings, Task(layout, len(problem.y), seed))[0].spec
        train = Split(self._features(problem.x), problem.y)
        self.work = Work(Dataset(layout, train, None), threads=threads)

    def _features(self, x) -> Features:
        if self.problem.image:
            return Features(images=x.reshape(-1, *self.problem.image))
        return Features(words=sparse.csr_array(x)) if sparse.issparse(x) else Features(columns=x)

    def train(self, start: int, end: int) -> None:
        spec = self.spec | {"start": start, "end": end}
        self.chain.append(engine.train(spec, self.chain, self.work))

    def scores(self) -> np.ndarray:
        if self.scored is None:
            self.scored = Ensemble(self.chain, 1).start(self._features(self.problem.test_x))
        self.scored.add(Ensemble([self.chain[0], self.chain[-1]], 1).forests[-1])
        return self.scored.probabilities()


class LightGBM:
    KNOBS = _COMMON | {
        "l2": (0, 0.01, 1, 10),
        "min_leaf": (1, 5, 20, 100),
        "special": (None, "use_quantized_grad", "extra_trees"),
    }

    def __init__(self, problem: Problem, knob: dict, threads: int, seed: int) -> None:
        self.problem, self.total, self.done = problem, 0.0, 0
        self.params = {
            "objective": "binary" if problem.classes == 2 else "multiclass",
            "num_class": 1 if problem.classes == 2 else problem.classes,
            "learning_rate": knob["rate"],
            "num_leaves": knob["leaves"],
            "feature_fraction": knob["columns"],
            "max_bin": knob["bins"],
            "max_delta_step": knob["clip"],
            "lambda_l2": knob["l2"],
            "min_data_in_leaf": knob["min_leaf"],
            "min_data_per_group": knob["min_leaf"],
            "num_threads": threads,
            "seed": seed,
            "verbose": -1,
        }
        if knob["columns"] < 1:  # its own choice of layout does not allow for column sampling
            self.params["force_col_wise"] = True
        if knob["special"]:
            self.params[knob["special"]] = True
        if knob["rows"] < 1:
            half = knob["rows"] / 2
            self.params |= {"data_sample_strategy": "goss", "top_rate": half, "other_rate": half}

    def train(self, start: int, end: int) -> None:
        if not start:
            categorical = np.flatnonzero(self.problem.categories).tolist()
            data = lightgbm.Dataset(
                self.problem.x, self.problem.y, categorical_feature=categorical, params=self.params
            )
            self.booster = lightgbm.Booster(self.params, data)
        for _ in range(start, end):
            self.booster.update()

    def scores(self) -> np.ndarray:
        rounds = self.booster.current_iteration()
        if rounds > self.done:
            self.total = self.total + self.booster.predict(
                self.problem.test_x,
                self.done,
                raw_score=True,
                num_threads=self.params["num_threads"],
            )
        self.done = rounds
        return self.total


class XGBoost:
    KNOBS = _COMMON | {
        "l2": (0, 0.01, 1, 10),
        "min_leaf": (0.001, 0.03, 0.3, 3),
        "special": ("one_output_per_tree", "multi_output_tree"),
    }

    def __init__(self, problem: Problem, knob: dict, threads: int, seed: int) -> None:
        self.problem, self.test = problem, None
        self.params = {
            "objective": "binary:logistic" if problem.classes == 2 else "multi:softprob",
            "eta": knob["rate"],
            "grow_policy": "lossguide",
            "max_depth": 0,
            "max_leaves": knob["leaves"],
            "colsample_bytree": knob["columns"],
            "subsample": knob["rows"],
            "sampling_method": "gradient_based" if knob["rows"] < 1 else "uniform",
            "max_bin": knob["bins"],
            "max_delta_step": knob["clip"],
            "lambda": knob["l2"],
            "min_child_weight": knob["min_leaf"],
            "nthread": threads,
            "seed": seed,
        }
        if problem.classes > 2:
            self.params |= {"num_class": problem.classes, "multi_strategy": knob["special"]}
        self.matrix = {"nthread": threads}
        if any(problem.categories):
            kinds = ["c" if count else "q" for count in problem.categories]
            self.matrix |= {"feature_types": kinds, "enable_categorical": True}

    def train(self, start: int, end: int) -> None:
        if not start:
            self.data = xgboost.QuantileDMatrix(
                self.problem.x, self.problem.y, max_bin=self.params["max_bin"], **self.matrix
            )
            self.booster = xgboost.Booster(self.params, [self.data])
        for index in range(start, end):
            self.booster.update(self.data, index)

    def scores(self) -> np.ndarray:
        if self.test is None:
            self.test = xgboost.DMatrix(self.problem.test_x, **self.matrix)
        return self.booster.predict(self.test, output_margin=True)


LIBRARIES = {"lightgbm": LightGBM, "xgboost": XGBoost, "raydib": Raydib}
