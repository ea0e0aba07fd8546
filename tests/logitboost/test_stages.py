import json
import os
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raydib.chain.fit import extend, fit
from raydib.errors import InputError
from raydib.logitboost import engine, grower, team, workspace
from raydib.method import Work
from tests.logitboost.problems import accuracy, mixed, predict, specs, train

CODES = ["shared", "ecoc", "one-vs-rest"]
SAMPLED = {"row_sample": 0.5, "column_sample": 0.5}


def stored(stage):
    """As it comes back from a run folder."""
    weights = {name: array.copy() for name, array in stage.weights.items()}
    for array in weights.values():
        array.flags.writeable = False
    spec, info = json.loads(json.dumps([stage.spec, stage.info]))
    return replace(stage, weights=weights, spec=spec, info=info)


def assert_same_trees(one, other):
    for name in ("moves", "values", "gains"):
        joined = [
            np.concatenate([stage.weights[name] for stage in chain]) for chain in (one, other)
        ]
        np.testing.assert_array_equal(*joined)


@settings(max_examples=15)
@given(
    ends=st.sets(st.integers(1, 74), max_size=3),
    code=st.sampled_from(CODES),
    warm=st.booleans(),
    prior=st.sampled_from([{}, {"prior_use": "loss", "prior_weight": 0.2}]),
)
def test_any_blocks_equal_one_block_whether_or_not_the_process_goes_on(ends, code, warm, prior):
    data = mixed(120)
    spec = specs(data, rounds=1, code=code, **SAMPLED, **prior)[0]
    whole = fit([spec | {"end": 75}], Work(data))
    chain, work, marks = [], Work(data), [0, *sorted(ends), 75]
    for start, end in pairwise(marks):
        stage = engine.train(
            spec | {"start": start, "end": end}, chain, work if warm else Work(data)
        )
        chain = extend(chain, stored(stage))
    assert_same_trees(chain, whole)
    np.testing.assert_array_equal(chain[-1].validation, whole[-1].validation)


def test_trials_that_take_turns_in_one_process_do_not_mix():
    data = mixed()
    work, plans = Work(data), [specs(data, rounds=16, bins=bins) for bins in (4, 8, 16, 32, 4)]
    chains = [[] for _ in plans]
    for stage in range(3):
        for chain, plan in zip(chains, plans, strict=True):
            chain.append(engine.train(plan[stage], chain, work))
    for chain, plan in zip(chains, plans, strict=True):
        assert_same_trees(chain, fit(plan, Work(data)))


@pytest.mark.parametrize("code", CODES)
def test_threads_change_nothing(code, monkeypatch):
    data = mixed(17_000, columns=20)
    alone = train(data, rounds=3, code=code, leaves=12, **SAMPLED)
    for module in (team, grower):
        monkeypatch.setattr(module, "MIN_SHARE", 2000)
    shared = train(data, threads=3, rounds=3, code=code, leaves=12, **SAMPLED)
    assert_same_trees(alone, shared)
    np.testing.assert_array_equal(
        predict(shared, data.validation.features, 3), alone[-1].validation
    )


def test_trees_are_the_same_when_histograms_do_not_fit_in_memory(monkeypatch):
    data = mixed()
    roomy = train(data, rounds=4, leaves=30)
    monkeypatch.setattr(workspace, "_HISTOGRAM_BYTES", 0)
    assert_same_trees(train(data, rounds=4, leaves=30), roomy)


def test_a_stage_holds_the_validation_probabilities_of_the_ensemble_so_far():
    data = mixed()
    chain = train(data, rounds=20)
    staged = engine.staged(chain, "cpu", 1)(data.validation.features)
    for count, probabilities in enumerate(staged, 1):
        np.testing.assert_array_equal(probabilities, chain[count - 1].validation)
        np.testing.assert_array_equal(
            probabilities, predict(chain[:count], data.validation.features)
        )
    assert count == len(chain) == 4
    assert chain[-1].report["ensemble_accuracy"] == accuracy(chain, data.validation) > 0.7
    assert chain[-1].state == {}


def test_validation_rows_do_not_change_the_trees_and_the_seed_does():
    data = mixed()
    chain = train(data, rounds=8)
    assert_same_trees(chain, train(replace(data, validation=None), rounds=8))
    assert not np.array_equal(chain[-1].validation, train(data, rounds=8, seed=1)[-1].validation)


def test_rows_are_binned_once_but_every_first_stage_pays_for_it():
    data = mixed()
    work = Work(data)
    fit(specs(data, rounds=1, bins=16), work)
    work.cache["trees.bins"][16] = replace(work.cache["trees.bins"][16], seconds=1000.0)
    first, second = fit(specs(data, rounds=8, bins=16, leaves=3), work)
    assert first.seconds > 1000 > second.seconds


def test_patience_ends_the_chain_at_the_same_round_however_the_blocks_fall():
    data = mixed()
    plan = specs(data, rounds=2000, patience=7)
    chain = fit(plan, Work(data))
    rounds = chain[-1].report["rounds"]
    assert chain[-1].last and not any(stage.last for stage in chain[:-1])
    assert 8 < rounds == chain[-1].info["best"]["round"] + 7 < 500
    assert_same_trees(chain, fit([plan[0] | {"end": 2000}], Work(data)))
    np.testing.assert_array_equal(chain[-1].validation, train(data, rounds=rounds)[-1].validation)


def test_patience_needs_validation_rows():
    with pytest.raises(InputError, match="patience"):
        train(replace(mixed(), validation=None), patience=3)


def test_a_model_trained_on_its_prior_refuses_rows_without_one():
    data = mixed()
    chain = train(data, rounds=2, prior_use="loss", prior_weight=0.0)
    with pytest.raises(InputError, match="need their prior"):
        predict(chain, replace(data.validation.features, prior=None))


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("moves", (0, 1), 5000),
        ("moves", (0, 2), 40),
        ("moves", (0, 2), -1),
        ("move_starts", 1, 10**9),
        ("leaf_starts", 1, 0),
        ("values", 0, np.nan),
        ("bins_starts", 1, -5),
        ("bins_column", 0, 10),
    ],
)
def test_stored_trees_that_point_outside_their_arrays_are_refused(name, place, value):
    data = mixed()
    first, second = specs(data, rounds=8)
    chain = fit([first], Work(data))
    chain[0].weights[name][place] = value
    with pytest.raises(ValueError, match=r"damaged|grown on"):
        predict(chain, data.validation.features)
    if not name.startswith("bins"):  # training finds its own
        with pytest.raises(ValueError, match="damaged"):
            engine.train(second, chain, Work(data))


def test_stored_arrays_that_are_cut_short_and_rows_of_another_shape_are_refused():
    data = mixed()
    (stage,), rows = train(data, rounds=2), data.validation.features
    for name, array in stage.weights.items():
        with pytest.raises(ValueError, match=r"damaged|grown on"):
            predict([replace(stage, weights=stage.weights | {name: array[:-1]})], rows)
    for changes in (
        {"words": None},
        {"words": rows.words[:, 1:]},
        {"columns": rows.columns[:, 1:]},
    ):
        with pytest.raises(InputError, match="grown on"):
            predict([stage], replace(rows, **changes))


def test_each_layer_imports_only_what_it_needs_and_starts_no_thread_pool():
    script = """
import sys
import raydib.logitboost.plan, raydib.logitboost.engine
assert "numba" not in sys.modules
import raydib.logitboost.predictor
assert "raydib.logitboost.grower" not in sys.modules
import torch
torch.set_num_threads(3)
from numba.np.ufunc import parallel
from tests.logitboost.problems import mixed, train
train(mixed(20_000), threads=2, rounds=2)
assert not parallel._is_initialized and torch.get_num_threads() == 3
"""
    root = os.pathsep.join(sys.path)
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"PYTHONPATH": root}
    )
