import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from raydib.metrics import METRICS, score
from raydib.priors.mixture import fit_weight, mix


def guesses(labels, skill, rng, sharpness=1.0, classes=5):
    scores = sharpness * (skill * np.eye(classes)[labels] + rng.normal(size=(len(labels), classes)))
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)


def test_mix_by_hand():
    q, prior = np.float32([[0.8, 0.2]]), np.float32([[0.0, 1.0]])
    np.testing.assert_allclose(mix(q, prior, 0.25), [[0.6, 0.4]], rtol=1e-6)
    assert mix(q, prior, 0.25).dtype == np.float32
    assert (mix(q, prior, 0.0) == q).all()
    assert (mix(q, prior, 1.0) == prior).all()


@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
def test_the_weight_maximises_the_likelihood(metric):
    rng = np.random.default_rng(0)
    labels = rng.integers(5, size=2000)
    q, prior = guesses(labels, 1.5, rng, 3), guesses(labels, 1.5, rng, 2)
    best = minimize_scalar(lambda w: score(mix(q, prior, w), labels)["log_loss"], bounds=(0, 1))
    fitted = fit_weight(q, prior, labels, metric)
    assert fitted.weight == pytest.approx(best.x, abs=1e-3)
    assert score(fitted.held_out, labels)["accuracy"] > score(q, labels)["accuracy"] + 0.05


def test_a_row_does_not_choose_its_own_weight():
    # The prior wins on every row but the first, which alone holds the weight below 1.
    labels = np.zeros(20, int)
    q, prior = np.tile([0.4, 0.6], (20, 1)), np.tile([0.9, 0.1], (20, 1))
    q[0], prior[0] = (1, 0), (0, 1)
    fitted = fit_weight(q, prior, labels)
    assert fitted.weight < 0.95
    assert fitted.held_out[0] == pytest.approx([0.001, 0.999])


def test_the_model_breaks_the_ties_of_a_far_better_prior():
    labels = np.ones(20, int)
    q, prior = np.tile([0.6, 0.4], (20, 1)), np.tile([0.1, 0.9], (20, 1))
    q[0], prior[0] = (0.4, 0.6), (0.5, 0.5)
    assert mix(q, prior, fit_weight(q, prior, labels).weight).argmax(axis=1).all()


def test_a_wrong_prior_that_only_softens_the_model_gets_no_weight():
    rng = np.random.default_rng(1)
    labels = rng.integers(5, size=2000)
    q, prior = guesses(labels, 2, rng, 8), guesses((labels + 1) % 5, 1, rng)
    assert fit_weight(q, prior, labels, "log_loss").weight > 0.05
    fitted = fit_weight(q, prior, labels)
    assert fitted.weight == 0
    assert fitted.held_out is q


@pytest.mark.parametrize(("elsewhere", "kept"), [(0.55, True), (0.05, False)])
def test_one_lucky_row_admits_only_a_prior_that_beats_a_uniform_one(elsewhere, kept):
    # The model is sure on 99 rows and wrong on 20 of them; the prior mends the last row alone.
    true = np.c_[[*[1.0] * 79, *[0.0] * 20, 0.499], [*[elsewhere] * 79, *[0.55] * 20, 1.0]]
    q, prior = (np.c_[column, 1 - column] for column in true.T)
    assert (fit_weight(q, prior, np.zeros(100, int)).weight > 0) == kept


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6), st.integers(1, 60), st.floats(0, 200), st.sampled_from(list(METRICS)))
def test_fitting_never_scores_below_the_model_alone(seed, rows, sharpness, metric):
    rng = np.random.default_rng(seed)
    labels = rng.integers(5, size=rows)
    q, prior = guesses(labels, 1, rng, sharpness), guesses(labels, rng.normal(1, 2), rng, sharpness)
    fitted = fit_weight(q, prior, labels, metric)
    assert 0 <= fitted.weight <= 1
    np.testing.assert_allclose(fitted.held_out.sum(axis=1), 1, atol=1e-5)
    before, after = (METRICS[metric] * score(p, labels)[metric] for p in (q, fitted.held_out))
    assert after < before if fitted.weight else after == before
