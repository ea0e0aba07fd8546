import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydib.data.dataset import Layout
from raydib.errors import InputError
from raydib.logitboost.plan import LogitBoostSettings, plan
from raydib.method import Task


def steps(classes=10, rows=5000, prior=None, **settings):
    task = Task(Layout(classes, categories=(0,) * 20), rows, prior=prior)
    return plan(LogitBoostSettings(**settings), task)


@given(st.integers(1, 100_000), st.integers(1, 100_000))
def test_a_longer_chain_shares_all_but_the_last_stage_of_a_shorter(one, other):
    short, long = (steps(rounds=rounds) for rounds in sorted([one, other]))
    assert short[:-1] == long[: len(short) - 1]
    assert [step.spec["start"] for step in long] == [0, *(step.rounds for step in long[:-1])]
    assert long[-1].rounds == max(one, other)


def test_specs_leave_out_what_has_no_effect():
    assert steps(prior="a", prior_weight=0.3) == steps()
    assert steps(classes=2, code="ecoc", code_choice="random") == steps(
        classes=2, code="one-vs-rest"
    )
    assert steps(code="one-vs-rest", code_choice="random") == steps(code="one-vs-rest")
    assert not {"rounds", "prior_weight", "prior_use", "patience"} & set(steps()[0].settings)


@given(st.integers(2, 1000), st.integers(1, 10**7))
def test_defaults_are_valid_and_share_stages_with_the_same_values_spelt_out(classes, rows):
    chain = steps(classes, rows)
    assert steps(classes, rows, rounds=chain[-1].rounds, **chain[0].settings) == chain


def test_the_loss_puts_the_prior_and_its_weight_in_the_spec():
    step = steps(prior="a", prior_use="loss", prior_weight=0.3)[0]
    assert (step.spec["prior"], step.spec["prior_weight"]) == ("a", 0.3)
    assert step.settings["prior_use"] == "loss"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"prior_use": "loss", "prior_weight": 0.3}, "prior_use: loss needs a prior"),
        ({"prior_use": "loss", "prior": "a"}, "prior_weight: auto cannot"),
        ({"rows": 10**8}, "at most 50,000,000 rows"),
        ({"classes": 1001}, "1,000 classes"),
    ],
)
def test_what_cannot_be_trained_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        steps(**given)
