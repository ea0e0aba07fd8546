"""Small generated problems, and short ways to train on them."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from raydib.chain.fit import fit
from raydib.data.dataset import Dataset, Features, Layout, Split
from raydib.logitboost import engine
from raydib.logitboost.plan import LogitBoostSettings, plan
from raydib.method import Task, Work


def mixed(rows=300, classes=5, seed=0, columns=10):
    """Numbers with gaps, a categorical column and words, with weights and a prior."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(2 * rows) % classes
    x = rng.normal(size=(classes, columns))[y] + 1.5 * rng.normal(size=(len(y), columns))
    x[:, -1] = (y + rng.integers(0, 3, len(y))) % 6
    x[:, ::3][rng.random(x[:, ::3].shape) < 0.1] = np.nan
    words = (rng.random((len(y), 30)) < 0.3 * rng.random((classes, 30))[y]) * rng.integers(
        1, 3, (len(y), 30)
    )
    features = Features(
        columns=x.astype(np.float32),
        words=sparse.csr_array(words.astype(np.float32)),
        prior=rng.dirichlet(np.ones(classes), len(y)).astype(np.float32),
    )
    split = Split(features, y, rng.uniform(1, 3, len(y)).astype(np.float32))
    layout = Layout(classes, categories=(0,) * (columns - 1) + (6,), words=30)
    return Dataset(layout, split.take(slice(rows)), split.take(slice(rows, None)))


def table(x, y, categories=None):
    layout = Layout(int(y.max()) + 1, categories=categories or (0,) * x.shape[1])
    return Dataset(layout, Split(Features(columns=x.astype(np.float32)), y), None)


def specs(data, seed=0, **settings):
    task = Task(data.layout, len(data.train), seed, prior="fingerprint")
    return [step.spec for step in plan(LogitBoostSettings(**settings), task)]


def train(data, threads=1, **settings):
    return fit(specs(data, **settings), Work(data, threads=threads))


def predict(chain, features, threads=1):
    return engine.predictor(chain, "cpu", threads)(features)


def accuracy(chain, split):
    return np.mean(predict(chain, split.features).argmax(axis=1) == split.labels)


def with_train(data, **changes):
    return replace(data, train=replace(data.train, **changes))
