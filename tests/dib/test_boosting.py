import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raydib.dib import boosting, engine

LABELS = np.array([0, 1])
H = np.array([[0.7, 0.2, 0.1], [0.5, 0.3, 0.2]])


def test_m2_against_a_case_worked_by_hand():
    log_d = boosting.first_distribution(LABELS, 3, None)
    np.testing.assert_allclose(np.exp(log_d), [[0, 0.25, 0.25], [0.25, 0, 0.25]])
    epsilon, alpha, log_factor = boosting.m2(log_d, H, LABELS)
    # 1 − h(y_i) + h(y) is 0.5, 0.4, 1.2 and 0.9, so ε = ½ · ¼ · 3 and β = 0.375 / 0.625.
    assert epsilon == pytest.approx(0.375)
    assert alpha == pytest.approx(np.log(1 / 0.6))
    # ½(1 + h(y_i) − h(y)) is 0.75, 0.8, 0.4 and 0.55.
    d = np.array([[0, 0.6**0.75, 0.6**0.8], [0.6**0.4, 0, 0.6**0.55]])
    log_d = boosting.reweighted(log_d, log_factor, shrinkage=1)
    np.testing.assert_allclose(np.exp(log_d), d / d.sum())
    np.testing.assert_allclose(boosting.row_weights(log_d), [0.4616, 0.5384], atol=1e-4)


def test_a_member_no_better_than_chance_has_no_vote_and_leaves_d():
    log_d = boosting.first_distribution(LABELS, 3, np.array([1, 3], np.float32))
    epsilon, alpha, log_factor = boosting.m2(log_d, H[:, ::-1], LABELS)
    assert epsilon > 0.5 and alpha == 0
    np.testing.assert_allclose(boosting.reweighted(log_d, log_factor, 1), log_d)
    assert boosting.shares([0.0, 0.0]) == [0.5, 0.5]
    assert boosting.shares([0.0, 3.0, 1.0]) == [0, 0.75, 0.25]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 99), st.integers(2, 6), st.sampled_from([0.0, 1.0, 1000.0]))
def test_d_stays_a_distribution_however_good_the_members(seed, classes, skill):
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=20)
    log_d = boosting.first_distribution(labels, classes, None)
    for _ in range(100):
        h = random.dirichlet(np.ones(classes), 20) + skill * np.eye(classes)[labels]
        _, alpha, log_factor = boosting.m2(log_d, h / (1 + skill), labels)
        log_d = boosting.reweighted(log_d, log_factor, 1)
        assert 0 <= alpha < np.inf
    assert np.exp(log_d).sum() == pytest.approx(1)
    assert np.array_equal(np.isinf(log_d), np.eye(classes, dtype=bool)[labels])


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(0, 9), min_size=1, max_size=40).filter(any))
def test_rows_are_drawn_by_weight(counts):
    weights, random = np.array(counts) / sum(counts), np.random.default_rng(0)
    drawn = np.bincount(boosting.spread(weights, random), minlength=len(weights))
    assert np.all(np.abs(drawn - weights * len(weights)) < 1)
    assert np.all(weights[boosting.bootstrap(weights, random)] > 0)


def test_a_bootstrap_sample_holds_two_thirds_of_the_rows():
    sample = boosting.bootstrap(np.full(10_000, 1e-4), np.random.default_rng(0))
    assert len(sample) == 10_000
    assert len(np.unique(sample)) / 10_000 == pytest.approx(1 - 1 / np.e, abs=0.01)


def test_a_chain_follows_the_papers_listing(trained, digits):
    chain, y = trained(recipe="paper", first_epochs=10, later_epochs=5), digits.train.labels
    d = (1 - np.eye(10)[y]) / (9 * len(y))
    for stage in chain:
        h = stage.state["h"]
        right = h[np.arange(len(y)), y][:, None]
        epsilon = 0.5 * np.sum(d * (1 - right + h))
        beta = epsilon / (1 - epsilon)
        assert stage.report["epsilon"] == pytest.approx(epsilon)
        assert stage.report["vote_weight"] == pytest.approx(np.log(1 / beta))
        assert stage.report["effective_sample_size"] == pytest.approx(1 / np.sum(d.sum(1) ** 2))
        d = d * beta ** (0.5 * (1 + right - h))
        d /= d.sum()
    votes = [stage.report["vote_weight"] for stage in chain]
    expected = np.average([stage.state["h"] for stage in chain], axis=0, weights=votes)
    predicted = engine.predictor(chain, "cpu", 1)(digits.train.features)
    np.testing.assert_allclose(predicted, expected, atol=1e-5)
