"""The engine against the plain implementation.

The tolerance covers float32 odds and gradients rounded to 28 bits of their sum. Rows have unequal
weights and leaves are not tiny, so no two different splits tie.
"""

import numpy as np
import pytest
from scipy import sparse

from raydib.data.dataset import Dataset, Features, Layout, Split
from tests.logitboost import plain
from tests.logitboost.problems import predict, specs, train

EXACT = {"trim": 0, "row_sample": 1, "column_sample": 1, "bins": 255, "code_choice": "random"}
SETTINGS = EXACT | {"rounds": 5, "leaves": 5, "min_leaf": 6.5, "l2": 2, "max_step": 1.5}


def problem(classes, categorical=False):
    rng = np.random.default_rng(classes)
    y = rng.permutation(80) % classes
    x = (rng.normal(size=(classes, 4))[y] + rng.normal(size=(80, 4))).round(1).astype(np.float32)
    x[rng.random(80) < 0.2, 1] = np.nan
    if categorical:
        x[:, 3] = np.where(
            rng.random(80) < 0.7, 2 * rng.integers(0, 2, 80) + y, rng.integers(0, 4, 80)
        )
    prior = rng.dirichlet(3 * np.ones(classes), 80).astype(np.float32)
    split = Split(Features(columns=x, prior=prior), y, rng.uniform(1, 2, 80).astype(np.float32))
    return Dataset(Layout(classes, categories=(0, 0, 0, 4 * categorical)), split, None)


def check(data, x, **settings):
    rows, settings = data.train, SETTINGS | settings
    categories = data.layout.categories or (0,) * x.shape[1]
    spec, classes = specs(data, **settings)[-1], data.layout.classes
    expected = plain.logitboost(
        spec, x, categories, rows.labels, classes, rows.weights, rows.features.prior
    )
    assert np.ptp(expected, axis=0).min() > 0.1
    np.testing.assert_allclose(predict(train(data, **settings), rows.features), expected, atol=2e-5)


@pytest.mark.parametrize("prior", [{}, {"prior_use": "loss", "prior_weight": 0.3}])
@pytest.mark.parametrize(
    ("classes", "code"),
    [(2, "ecoc"), (3, "one-vs-rest"), (5, "ecoc"), (3, "shared"), (10, "shared")],
)
def test_every_code_with_gaps_and_weights(classes, code, prior):
    data = problem(classes)
    check(data, data.train.features.columns, code=code, **prior)


def test_stumps_find_the_best_subset_of_categories():
    data = problem(2, categorical=True)
    check(data, data.train.features.columns, leaves=2, l2=0, l2_floor=0)


def test_sparse_zeros_are_a_side_of_their_own():
    data = problem(4)
    x = data.train.features.columns.copy()
    x[np.abs(x) < 0.6] = np.nan
    words = Features(words=sparse.csr_array(np.nan_to_num(x)))
    rows = Split(words, data.train.labels, data.train.weights)
    check(Dataset(Layout(4, words=4), rows, None), x)
