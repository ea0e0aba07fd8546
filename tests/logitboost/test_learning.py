"""What the trees can learn, and the odd data that they must survive."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.datasets import load_digits

from raydib.data.dataset import Dataset, Features, Layout, Split
from raydib.errors import InputError
from raydib.logitboost.bins import apply_bins
from raydib.logitboost.codes import balanced_columns, damping
from raydib.logitboost.edges import find_bins
from raydib.logitboost.loss import draw_rows
from raydib.logitboost.team import ALONE
from tests.logitboost.problems import accuracy, mixed, predict, table, train, with_train


def binned(values, limit):
    features = Features(columns=values[:, None].astype(np.float32))
    bins = find_bins(features, Layout(2, categories=(0,)), limit)
    return apply_bins(bins, features, ALONE).dense[0].astype(int)


@given(arrays(np.float32, st.integers(1, 60)), st.integers(2, 70))
def test_bins_keep_order_and_tell_few_values_apart(values, limit):
    bins, known = binned(values, limit), ~np.isnan(values)
    assert ((bins > 0) == known).all()
    assert (np.diff(bins[known][np.argsort(values[known])]) >= 0).all()
    distinct, used = len(np.unique(values[known])), len(np.unique(bins[known]))
    assert used == distinct if distinct <= limit else 1 < used <= limit


def test_rare_values_in_a_long_tail_get_bins_of_their_own():
    rng = np.random.default_rng(0)
    values = np.concatenate([rng.normal(size=50_000), rng.normal(30, 1, 8), rng.normal(500, 9, 8)])
    bins = binned(values, 64)
    assert bins[:-16].max() < bins[-16:-8].min() <= bins[-16:-8].max() < bins[-8:].min()
    assert np.bincount(bins).max() < 2.5 * len(values) / 64


def test_rare_classes_in_long_tails_are_learnt_under_the_defaults():
    def rows(seed):
        rng = np.random.default_rng(seed)
        x = rng.standard_t(3, size=(40_000, 5))
        y = (x[:, 0] > 0.8) + 0
        y[x[:, 1] > 12], y[x[:, 2] < -12] = 2, 3
        return x, y

    x, y = rows(1)
    predicted = predict(train(table(*rows(0)), rounds=60), Features(columns=x)).argmax(axis=1)
    assert np.mean(predicted == y) > 0.997
    assert np.mean(predicted[y > 1] == y[y > 1]) > 0.8


@pytest.mark.parametrize("code", ["shared", "ecoc", "one-vs-rest"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_images_are_learnt_as_pixels(code, dtype):
    digits = load_digits()
    rows = Split(Features(images=digits.images[..., None].astype(dtype)), digits.target)
    data = Dataset(
        Layout(10, image=(8, 8, 1)), rows.take(slice(0, None, 2)), rows.take(slice(1, None, 2))
    )
    assert accuracy(train(data, code=code, rounds=80), data.validation) > 0.93


def test_a_column_may_have_more_categories_than_a_byte_holds():
    rng = np.random.default_rng(0)
    codes, truth = rng.integers(0, 700, 20_000), rng.integers(0, 3, 700)
    data = table(codes[:, None], truth[codes], categories=(700,))
    assert accuracy(train(data, rounds=60), data.train) > 0.995


def test_gaps_are_learnt_from_and_unforeseen_ones_follow_most_rows():
    x = np.arange(200.0)[:, None]
    gap = Features(columns=np.full((1, 1), np.nan, np.float32))
    for most in (x[:, 0] < 150, x[:, 0] >= 50):
        assert predict(train(table(x, most + 0), rounds=1, bins=255), gap)[0, 1] > 0.75
    x[:20] = np.nan
    assert predict(train(table(x, (x[:, 0] < 150) + 0)), gap)[0, 0] > 0.9


def test_words_are_never_made_dense():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 4, 20_000)
    words = np.column_stack([y, 4 + rng.integers(0, 200_000, (len(y), 3))])  # 16 GB if dense
    matrix = sparse.csr_array(
        (np.ones(words.size, np.float32), words.ravel(), np.arange(len(y) + 1) * 4)
    )
    data = Dataset(Layout(4, words=matrix.shape[1]), Split(Features(words=matrix), y), None)
    assert accuracy(train(data, rounds=3, leaves=4, column_sample=1), data.train) == 1


def test_class_weights_even_out_the_classes():
    data = table(np.zeros((100, 1)), (np.arange(100) < 10) + 0)
    assert predict(train(data), data.train.features)[0, 1] == pytest.approx(0.1, abs=1e-4)
    even = predict(train(data, class_weight="balanced"), data.train.features)
    assert even[0, 1] == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_scale_of_the_weights_does_no_harm(scale):
    data = mixed()
    scaled = with_train(data, weights=data.train.weights * np.float32(scale))
    assert accuracy(train(scaled), data.validation) > accuracy(train(data), data.validation) - 0.07


def test_weights_that_are_all_zero_are_refused():
    with pytest.raises(InputError, match="weight 0"):
        train(with_train(mixed(), weights=np.zeros(300, np.float32)))


def test_the_loss_leans_on_the_prior_by_its_weight():
    data = table(np.zeros((50, 1)), np.r_[1, np.zeros(49, int)])
    features = replace(data.train.features, prior=np.tile(np.float32([0, 1]), (50, 1)))
    chain = train(
        with_train(data, features=features), rounds=150, prior_use="loss", prior_weight=0.25
    )
    assert predict(chain, features)[0, 1] == pytest.approx(0.75 / 50 + 0.25, abs=1e-3)


@settings(max_examples=60)
@given(
    x=arrays(
        np.float32, st.tuples(st.integers(1, 40), st.integers(1, 10)), elements=st.floats(width=32)
    ),
    classes=st.integers(2, 9),
    code=st.sampled_from(["shared", "ecoc", "one-vs-rest"]),
    leaves=st.sampled_from([2, 7, 4096]),
    row_sample=st.sampled_from([1e-6, 0.5, 1]),
    penalty=st.sampled_from([0, 1e6]),
    as_words=st.booleans(),
)
def test_any_table_and_any_settings_give_probabilities(
    x, classes, code, leaves, row_sample, penalty, as_words
):
    features = Features(words=sparse.csr_array(x)) if as_words else Features(columns=x)
    layout = (
        Layout(classes, words=x.shape[1])
        if as_words
        else Layout(classes, categories=(0,) * x.shape[1])
    )
    rows = Split(features, np.arange(len(x)) % classes)
    extreme = {
        "learning_rate": 1,
        "max_step": 16,
        "l2": penalty,
        "l2_floor": penalty,
        "min_leaf": penalty,
    }
    chain = train(
        Dataset(layout, rows, rows),
        rounds=12,
        code=code,
        leaves=leaves,
        row_sample=row_sample,
        **extreme,
    )
    np.testing.assert_allclose(chain[-1].validation.sum(axis=1), 1, atol=1e-5)
    assert predict(chain, features.take(slice(0))).shape == (0, classes)


def test_drawn_rows_stand_for_all_rows_and_trimmed_ones_for_little():
    sizes = np.random.default_rng(0).random(100_000, np.float32) ** 4
    ones, rows, weights = np.ones_like(sizes), np.empty(len(sizes), np.uint32), np.empty_like(sizes)
    count, mass = draw_rows(sizes, ones, 0.0, 10_000, 1, rows, weights)
    assert 9000 < count < 10_500
    assert mass == pytest.approx(sizes.sum(), rel=0.03)
    count, mass = draw_rows(sizes, ones, 0.1 / len(sizes), np.inf, 1, rows, weights)
    np.testing.assert_array_equal(
        rows[:count], np.flatnonzero(sizes >= 0.1 * sizes.mean(dtype=float))
    )
    assert (weights[:count] == 1).all() and mass > 0.9 * sizes.sum()


@given(st.integers(2, 40), st.integers(0, 2**61), st.booleans())
def test_code_columns_are_balanced_and_differ_by_more_than_sign(classes, key, confused):
    confusion = np.random.default_rng(key).random((classes, classes)) ** 9 if confused else None
    columns = balanced_columns(classes, min(4, classes - 1), key, confusion)[:, :classes]
    assert (np.abs(columns) == 1).all() and (np.abs(columns.sum(axis=1)) <= 1).all()
    assert (np.abs(np.triu(columns @ columns.T, 1)) < classes).all()


def test_columns_from_the_confusion_part_the_confused_classes():
    pairs = np.kron(np.eye(6), np.ones((2, 2)))
    for key in range(0, 10**9, 10**8):
        column = balanced_columns(12, 1, key, pairs)[0, :12]
        assert (column[::2] == -column[1::2]).all()


def test_only_correlated_columns_are_damped():
    columns = np.float32([[1, 1, -1, -1], [1, -1, 1, -1], [-1, 1, -1, 1]])
    np.testing.assert_allclose(damping(columns), [1, 0.5, 0.5])
