from dataclasses import replace

import numpy as np
import pytest
import torch

from raydib.data.dataset import Features, Split
from raydib.dib import engine, feed, plan
from raydib.errors import TrainingError
from raydib.method import Work

VARIANTS = {
    "paper": {"recipe": "paper", "first_epochs": 12, "later_epochs": 8},
    "fast": {},
    "relearning": {"later_epochs": 6},
    "residual": {"layer_type": "residual"},
    "frozen": {"freeze": True, "insert_at": 1},
    "frozen and augmented": {"freeze": True, "shift": 1, "batch_norm": True, "first_epochs": 6},
    "no layer": {"layer_type": "none", "freeze": True},
    "dense": {"insert_at": 4, "transfer": "below", "batch_norm": True, "later_epochs": 2},
    "even kernel": {"layer_kernel": 2, "layer_width": 5, "patience": 2},
}


def assert_same_weights(first, second):
    assert first.weights.keys() == second.weights.keys()
    for name, array in first.weights.items():
        np.testing.assert_array_equal(array, second.weights[name], err_msg=name)


@pytest.mark.parametrize("settings", VARIANTS.values(), ids=VARIANTS)
def test_every_prefix_learns_and_predicts_what_it_stored(trained, digits, device, settings):
    chain = trained(device=device, **settings)
    assert chain[-1].report["ensemble_accuracy"] > 0.7
    staged = list(engine.staged(chain, device, 1)(digits.validation.features))
    np.testing.assert_allclose(staged, [stage.validation for stage in chain], atol=1e-5)
    for rounds, stage in enumerate(chain, 1):
        predicted = engine.predictor(chain[:rounds], device, 1)(digits.validation.features)
        np.testing.assert_allclose(predicted, stage.validation, atol=1e-5)
        hits = predicted.argmax(axis=1) == digits.validation.labels
        assert hits.mean() == stage.report["ensemble_accuracy"]


def test_a_model_gives_the_same_probabilities_on_a_cpu(trained, digits, device):
    chain = trained(device=device)
    predicted = engine.predictor(chain, "cpu", 1)(digits.validation.features)
    np.testing.assert_allclose(predicted, chain[-1].validation, atol=2e-5)


@pytest.mark.parametrize("rows", [0, 1, 5000])
def test_any_number_of_rows_is_predicted(trained, digits, rows):
    chain, picked = trained(rounds=2), np.arange(rows) % 200
    predicted = engine.predictor(chain, "cpu", 1)(digits.validation.features.take(picked))
    np.testing.assert_allclose(predicted, chain[-1].validation[picked], atol=1e-5)


@pytest.mark.parametrize("round_", [0, 1])
@pytest.mark.parametrize(
    "settings",
    [{"recipe": "paper"}, {"shift": 1, "flip": True, "batch_norm": True}, {"freeze": True}],
    ids=["paper", "augmented", "frozen"],
)
def test_a_round_goes_on_from_a_shorter_one(
    steps, trained, digits, shelf, device, settings, round_
):
    settings = {"transfer": "all", "insert_at": 3} | settings
    parents = trained(rounds=1, **settings)[:round_]
    length = ["first_epochs", "later_epochs"][round_]
    short, long = (steps(**settings | {length: epochs})[round_] for epochs in (3, 6))
    assert short.trunk == long.trunk
    kept = shelf(short.fork)
    engine.train(short.spec, parents, Work(digits, device, snapshots=kept))
    kept.snapshot = replace(kept.snapshot, seconds=1000.0)
    resumed = engine.train(long.spec, parents, Work(digits, device, snapshots=kept))
    alone = engine.train(long.spec, parents, Work(digits, device))
    assert resumed.seconds > 1000
    if device == "cpu":
        assert_same_weights(resumed, alone)
        np.testing.assert_array_equal(resumed.validation, alone.validation)
        assert resumed.report == alone.report
    else:  # a GPU's sums are not ordered
        assert np.abs(resumed.validation - alone.validation).mean() < 0.01


def test_a_snapshot_of_the_last_epoch_is_the_whole_round(steps, digits, shelf):
    spec, work = steps(recipe="paper")[0].spec, Work(digits, snapshots=shelf(2))
    first, again = engine.train(spec, [], work), engine.train(spec, [], work)
    assert_same_weights(first, again)
    assert first.report == again.report


def test_a_warm_process_trains_the_same_ensemble(steps, trained, digits):
    work = Work(digits)
    for _ in range(2):
        chain = []
        for step in steps(batch_norm=True):
            chain.append(engine.train(step.spec, chain, work))
    assert_same_weights(chain[-1], trained(batch_norm=True)[-1])


def test_the_seed_matters_and_the_callers_streams_are_left_alone(trained, digits):
    before = torch.get_rng_state(), torch.get_num_threads()
    first, second = trained(rounds=1), trained(rounds=1, seed=1)
    engine.predictor(first, "cpu", 2)(digits.validation.features)
    assert not np.array_equal(first[0].validation, second[0].validation)
    assert torch.equal(before[0], torch.get_rng_state()) and before[1] == torch.get_num_threads()


def test_the_best_epoch_is_kept(trained):
    wild = {"recipe": "paper", "learning_rate": 0.05}
    lasts = [
        trained(plan.SINGLE, first_epochs=n, keep_epoch="last", **wild)[0] for n in range(1, 9)
    ]
    best = int(np.argmax([stage.report["member_accuracy"] for stage in lasts]))
    (stage,) = trained(plan.SINGLE, first_epochs=8, **wild)
    assert stage.report["best_epoch"] == best + 1
    assert_same_weights(stage, lasts[best])


def test_patience_ends_a_member_and_an_ensemble(steps, trained):
    settings = {"recipe": "paper", "first_epochs": 500, "patience": 2, "rounds": 1}
    (stage,) = trained(**settings)
    assert (
        stage.flops == steps(**settings | {"first_epochs": stage.report["best_epoch"] + 2})[0].flops
    )
    chain = trained(rounds=50, round_patience=2)
    accuracies = [stage.report["ensemble_accuracy"] for stage in chain]
    assert chain[-1].last and np.argmax(accuracies) == len(chain) - 3


def test_training_needs_no_validation_split(trained, digits):
    chain = trained(
        data=replace(digits, validation=None), recipe="paper", patience=1, round_patience=1
    )
    assert [stage.report["best_epoch"] for stage in chain] == [2, 1, 1]
    assert chain[-1].validation is None and chain[-1].report["ensemble_accuracy"] is None


@pytest.mark.parametrize("recipe", ["paper", "fast"])
def test_rows_of_no_weight_have_no_say(trained, digits, recipe):
    weights = (np.arange(300) % 3).astype(np.float32)
    images = np.where(weights[:, None, None, None] > 0, digits.train.features.images, np.uint8(255))
    spoiled = Split(Features(images=images), np.where(weights > 0, digits.train.labels, 0), weights)
    clean = trained(
        data=replace(digits, train=replace(digits.train, weights=weights)), recipe=recipe
    )
    assert_same_weights(clean[-1], trained(data=replace(digits, train=spoiled), recipe=recipe)[-1])
    assert clean[0].report["effective_sample_size"] == pytest.approx(300**2 / 500)


def test_divergence_fails_with_a_reason(trained, device):
    with pytest.raises(TrainingError, match=r"round 0 diverged at a learning rate of 1e\+30"):
        trained(device=device, learning_rate=1e30)


def test_kept_activations_train_the_same_network(trained, monkeypatch):
    settings = {"freeze": True, "precision": "float32", "optimizer": "adam"}
    kept = trained(**settings)
    monkeypatch.setattr(feed, "ACTIVATION_BYTES", 0)
    np.testing.assert_allclose(trained(**settings)[-1].validation, kept[-1].validation, atol=1e-3)


def test_a_failed_allocation_on_the_cpu_fails_with_a_reason(steps, digits):
    spec = steps()[0].spec | {"batch_size": 2**56}  # beyond any address space
    with pytest.raises(TrainingError, match="round 0 ran out of memory"):
        engine.train(spec, [], Work(digits))
