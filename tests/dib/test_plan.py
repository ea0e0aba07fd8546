import json
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from raydib.data.dataset import Layout
from raydib.dib import plan, shapes
from raydib.dib.modules import build
from raydib.dib.schedule import rates
from raydib.errors import InputError
from raydib.method import Task
from raydib.space.network import Layer

MNIST, CIFAR = Task(Layout(10, (28, 28, 1)), 50_000), Task(Layout(10, (32, 32, 3)), 40_000)


def dib(task=MNIST, **given):
    return plan.DIB.plan(plan.DIB.settings(**given), task)


@pytest.mark.parametrize(
    ("network", "task", "millions", "digits"),
    [
        ("paper-mnist", MNIST, 2.3, 1),
        ("paper-cifar", CIFAR, 5.4, 1),
        ("paper-nin", MNIST, 0.35, 2),
        (
            "paper-all-cnn",
            CIFAR,
            9.8,
            1,
        ),  # the text says 9.4, which its list of layers does not give
    ],
)
def test_the_papers_networks_have_its_parameter_counts(network, task, millions, digits):
    spec = dib(task, network=network, recipe="paper")[0].spec
    count = sum(parameter.numel() for parameter in build(spec).parameters())
    assert count == shapes.total(spec["layers"], "parameters")
    assert round(count / 1e6, digits) == millions


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.tuples(st.integers(1, 150), st.integers(1, 150), st.integers(1, 4)),
    st.sampled_from(["paper", "fast"]),
    st.booleans(),
    st.integers(1, 4),
    st.data(),
)
def test_arithmetic_agrees_with_pytorch_for_any_image(image, recipe, batch_norm, kernel, data):
    task = Task(Layout(3, image), 100)
    at = data.draw(st.sampled_from(plan.DIB.every["insert_at"](plan.DIB.settings(), task)))
    chosen = {"recipe": recipe, "batch_norm": batch_norm, "layer_kernel": kernel, "insert_at": at}
    spec = dib(task, rounds=3, layer_width=5, **chosen)[-1].spec
    assert spec == json.loads(json.dumps(spec))
    x = torch.zeros(2, *shapes.input_shape(task.layout))
    for layer, block in zip(spec["layers"], build(spec), strict=True):
        x = block(x)
        assert list(x.shape[1:]) == layer["after"]
        assert sum(parameter.numel() for parameter in block.parameters()) == layer["parameters"]


def test_methods_share_round_zero_wherever_the_work_is_the_same():
    def first(method, **given):
        return method.plan(method.settings(network="small", **given), MNIST)[0]

    growth = {"insert_at": 2, "layer_width": 7, "later_epochs": 1, "shrinkage": 0.7, "rounds": 2}
    assert first(plan.DIB, **growth) == first(plan.ADABOOST) == first(plan.SINGLE)
    paper = {"recipe": "paper"}
    assert first(plan.DIB, **paper) == first(plan.ADABOOST, **paper) != first(plan.SINGLE, **paper)
    assert first(plan.DIB, first_sample="all", **paper) == first(plan.SINGLE, **paper)


def test_settings_without_effect_are_left_out():
    assert dib(rounds=3) == dib(rounds=5, prior_weight=0.5)[:3]
    assert dib(layer_type="none", layer_width=3, layer_kernel=5) == dib(layer_type="none")
    table = Task(Layout(2, categories=(0, 4)), 100)
    assert dib(table, shift=3, flip=True, layer_kernel=5) == dib(table)
    first, second = dib(rounds=2)
    assert {"insert_at", "later_epochs"} <= second.settings.keys() - first.settings.keys()


@pytest.mark.parametrize("schedule", ["constant", "decay"])
@pytest.mark.parametrize("epochs", [1, 2, 5, 12])
def test_a_round_agrees_with_any_longer_one_up_to_its_fork(schedule, epochs):
    short, long = (dib(schedule=schedule, first_epochs=n)[0] for n in (epochs, 13))
    assert short.fork == (epochs if schedule == "constant" else epochs // 2)
    for epoch in range(short.fork):
        assert rates(short.spec, epoch, 7).tolist() == rates(long.spec, epoch, 7).tolist()


@pytest.mark.parametrize(
    ("task", "given", "message"),
    [
        (MNIST, {"network": "smal"}, "did you mean 'small'"),
        (MNIST, {"network": "small", "insert_at": 6}, "insert_at: .* choose from 1, 2, 3, 4, 5"),
        (Task(Layout(10, (8, 8, 1)), 99), {"network": "small"}, "layer 3 has a kernel of 5.* 2×2"),
        (Task(Layout(2, categories=(0,)), 99), {"network": "small"}, "layer 1 is a conv"),
        (
            Task(Layout(2, (999, 999, 3)), 99),
            {"network": "paper-cifar"},
            "the limit is 1,000,000,000",
        ),
    ],
)
def test_what_cannot_be_trained_is_refused(task, given, message):
    with pytest.raises(InputError, match=message):
        dib(task, **given)


@pytest.mark.parametrize(
    ("layer", "message"),
    [({"type": "conv"}, "needs a width"), ({"type": "pool", "width": 2}, "has no width")],
)
def test_a_layers_keys_must_suit_its_type(layer, message):
    with pytest.raises(ValidationError, match=message):
        Layer(**layer)


def test_describe_lists_shapes_and_insertion_points():
    lines = plan.describe(plan.DIB.settings(network="small", recipe="paper"), MNIST)
    assert lines[5].split() == ["pool", "2×2", "32×4×4", "0", "<-", "insert_at:", "4"]
    assert lines[-1].split() == ["total", "80,202"]


def test_planning_imports_no_pytorch():
    code = "import sys, raydib.dib.plan; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("name", ["mnist", "cifar10", "cifar100", "nin", "all-cnn"])
def test_each_of_the_papers_experiments_can_be_planned(name):
    from raydib.space.file import Space

    space = Space.load(f"paper-{name}")
    task = MNIST if space.data.name == "mnist" else CIFAR
    single, adaboost, grown = (
        method.plan(method.settings(**space.methods[key]), task)
        for key, method in [("single", plan.SINGLE), ("adaboost", plan.ADABOOST), ("dib", plan.DIB)]
    )
    assert (len(single), len(adaboost), len(grown)) == (1, 10, 10)
    assert adaboost[0] == grown[0]
    added = len(grown[-1].spec["layers"]) - len(grown[0].spec["layers"])
    assert added == (0 if name == "all-cnn" else 9)


def test_fast_starts_the_upper_layers_afresh_only_with_time_to_relearn_them():
    brief, long = (dib(network="small", later_epochs=m)[1].settings for m in (2, 6))
    assert (brief["transfer"], brief["insert_at"]) == ("all", 4)
    assert (long["transfer"], long["insert_at"]) == ("below", 2)


@pytest.mark.parametrize(
    ("layout", "rows", "batch"),
    [
        (Layout(2, categories=(0, 3)), 300, 16),
        (Layout(2, categories=(0, 3)), 100_000, 256),
        (Layout(2, categories=(0, 3)), 420_000, 1024),
        (Layout(2, categories=(0, 3)), 10_000_000, 2048),
        (Layout(2, words=500), 10_000_000, 256),
        (MNIST.layout, 10_000_000, 256),
    ],
)
def test_only_large_tables_without_text_get_large_batches(layout, rows, batch):
    assert {step.spec["batch_size"] for step in dib(Task(layout, rows))} == {batch}
