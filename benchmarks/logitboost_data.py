"""The problems of the LogitBoost benchmarks, each as training, validation and test rows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GroupShuffleSplit, train_test_split

# name: (file, training rows in file order or None for a seeded split, columns to leave out)
TABLES = {
    "letter": ("letterrecognition", 16_000, []),
    "satellite": ("satellite", 4435, []),
    "soybean": ("soybean", 307, []),
    "vowel": ("vowel", 528, []),
    "breastcancer": ("breastcancer", None, ["Id"]),
    "housevotes": ("housevotes84", None, []),
    "sonar": ("sonar", None, []),
    "glass": ("glass", None, []),
}
PROBLEMS = [*TABLES, "banking77", "mnist", "million-2", "million-10"]


@dataclass(frozen=True)
class Problem:
    x: object  # an array, or a sparse matrix of words
    y: np.ndarray
    test_x: object
    test_y: np.ndarray
    categories: tuple[int, ...] = ()  # as in `Layout`
    image: tuple[int, int, int] | None = None
    groups: np.ndarray | None = None  # of the training rows, where the test rows have other groups

    @property
    def classes(self) -> int:
        return int(max(self.y.max(), self.test_y.max())) + 1

    def error(self, scores: np.ndarray) -> float:
        """Of scores by class for the test rows, or of a margin for the second of two classes."""
        predicted = scores > 0 if scores.ndim == 1 else scores.argmax(axis=1)
        return float(np.mean(predicted != self.test_y))

    def for_tuning(self, seed: int = 0) -> "Problem":
        """The training rows alone, up to a fifth of them standing in for the test rows."""
        if self.groups is None:
            size = min(len(self.y) // 5, 50_000)
            kept, held = train_test_split(np.arange(len(self.y)), test_size=size, random_state=seed)
        else:
            splitter = GroupShuffleSplit(1, test_size=0.2, random_state=seed)
            kept, held = next(splitter.split(self.x, groups=self.groups))
        x, y = self.x, self.y
        return Problem(x[kept], y[kept], x[held], y[held], self.categories, self.image)


def _table(name: str, folder: Path) -> Problem:
    file, train, dropped = TABLES[name]
    frame = pd.read_csv(folder / "tables" / f"{file}.csv")
    groups = frame.pop("V1").to_numpy()[:train] if name == "vowel" else None  # the speaker
    frame = frame.drop(columns=dropped)
    y = pd.factorize(frame.pop("label"), sort=True)[0]
    categories = [0] * frame.shape[1]
    for position, column in enumerate(frame):
        if name == "soybean" or not pd.api.types.is_numeric_dtype(frame[column]):
            codes, known = pd.factorize(frame[column], sort=True)
            frame[column], categories[position] = np.where(codes < 0, np.nan, codes), len(known)
    x = np.ascontiguousarray(frame.to_numpy(np.float32))
    if train is None:
        x, test_x, y, test_y = train_test_split(x, y, test_size=0.4, random_state=0, stratify=y)
        return Problem(x, y, test_x, test_y, tuple(categories))
    return Problem(x[:train], y[:train], x[train:], y[train:], tuple(categories), groups=groups)


def _generated(classes: int, rows: int = 1_000_000, test: int = 100_000) -> Problem:
    """40 columns, half of them noise and a quarter skewed. Labels are drawn from a softmax over
    a random network of the other half, whose units each read three columns."""
    rng = np.random.default_rng(classes)
    x = rng.standard_normal((rows + test, 40), np.float32)
    first = rng.standard_normal((20, 24), np.float32) * (rng.random((20, 24)).argsort(axis=0) < 3)
    second, bias = (
        rng.standard_normal((24, classes), np.float32),
        rng.standard_normal(24, np.float32),
    )
    y = np.empty(len(x), np.int64)
    for at in range(0, len(x), 50_000):
        hidden = np.tanh(x[at : at + 50_000, :20] @ first + bias)
        scores = 1.5 * (hidden - hidden.mean(axis=0)) @ second
        y[at : at + 50_000] = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    np.exp(x[:, ::4], out=x[:, ::4])
    return Problem(x[:rows], y[:rows], x[rows:], y[rows:], (0,) * 40)


def load(name: str, folder: Path) -> Problem:
    if name in TABLES:
        return _table(name, folder)
    if name == "banking77":
        frame = pd.read_csv(folder / "text" / "banking77.csv")
        y, train = pd.factorize(frame["label"], sort=True)[0], 10_003
        words = CountVectorizer(binary=True, min_df=2, dtype=np.float32).fit(frame["text"][:train])
        x = words.transform(frame["text"])
        return Problem(x[:train], y[:train], x[train:], y[train:])
    if name == "mnist":
        with np.load(folder / "mnist.npz") as file:
            x, test_x = (file[key].reshape(-1, 784) for key in ("x_train", "x_test"))
            y, test_y = (file[key].astype(np.int64).ravel() for key in ("y_train", "y_test"))
        return Problem(x, y, test_x, test_y, image=(28, 28, 1))
    return _generated(int(name.removeprefix("million-")))
