import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from raydib.analysis.statistics import interval, optimism, paired_p, wilson
from raydib.metrics import row_scores


@given(st.integers(0, 400), st.integers(0, 400), st.integers(0, 50))
def test_the_paired_test_on_hits_is_mcnemars(wins, losses, draws):
    first = np.repeat([1.0, 0.0, 1.0], [wins, losses, draws + 1])
    second = np.repeat([0.0, 1.0, 1.0], [wins, losses, draws + 1])
    exact = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
    assert paired_p(first, second) == pytest.approx(exact, rel=1e-6)


def test_the_paired_test_on_losses_errs_at_its_level():
    random = np.random.default_rng(0)
    draws = random.exponential(size=(2000, 2, 200))
    assert np.mean([paired_p(*pair) < 0.05 for pair in draws]) == pytest.approx(0.05, abs=0.015)
    assert paired_p(draws[0, 0], draws[0, 0] * 1.01) < 1e-6  # only pairing can see so small a gap


@given(st.integers(1, 5000), st.floats(0, 1))
def test_wilson_agrees_with_scipy(rows, share):
    hits = round(share * rows)
    expected = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert wilson(hits / rows, rows) == pytest.approx(tuple(expected), abs=1e-9)


def test_the_interval_of_balanced_accuracy_heeds_a_rare_class():
    random = np.random.default_rng(0)
    labels = np.repeat([0, 1], [980, 20])
    covered = []
    for _ in range(500):
        guesses = np.where(random.random(1000) < 0.8, labels, 1 - labels)
        scores = row_scores("balanced_accuracy", np.eye(2)[guesses], labels)
        low, high = interval("balanced_accuracy", scores, labels)
        covered.append(low <= 0.8 <= high)
    assert np.mean(covered) > 0.92


def test_optimism_finds_the_luck_of_a_winner_among_equals():
    errors = np.float32(np.random.default_rng(0).random((10, 200, 1000)) < 0.1)
    actual = np.mean([0.1 - each.mean(axis=1).min() for each in errors])
    assert actual > 0.02
    assert np.mean([optimism(each) for each in errors]) == pytest.approx(actual, rel=0.2)


def test_a_clear_winner_is_not_flattered():
    errors = np.float32(np.random.default_rng(0).random((5, 1000)).T < [0.1, 0.3, 0.3, 0.3, 0.3]).T
    assert optimism(errors) < 0.002
