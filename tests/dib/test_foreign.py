import sys

import numpy as np
import pytest
import torch

from raydib.dib import engine, plan
from raydib.errors import InputError
from raydib.method import Task

SOURCE = """
from torch import nn

class Flat(nn.Module):
    def forward(self, x):
        return x.view(len(x), -1)

def net(shape, classes):
    return nn.Sequential(
        nn.Conv2d(shape[0], 8, 3), nn.LeakyReLU(0.1, inplace=True), Flat(), nn.LazyLinear(classes)
    )

def whole(shape, classes):
    return type("Whole", (nn.Sequential,), {})(nn.Flatten(), nn.Linear(64, classes))

def narrow(shape, classes):
    return nn.Sequential(Flat(), nn.Linear(64, 3))

def broken(shape, classes):
    return nn.Linear(5, classes)
"""
PARTS = """
from torch import nn

SLOPE = 0.1

class Twice(nn.Module):
    def forward(self, x):
        return x * 2
"""
USES = """
from parts import *

def net(shape, classes):
    return nn.Sequential(Twice(), nn.LeakyReLU(SLOPE), nn.Flatten(), nn.Linear(64, classes))
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own.py").write_text(SOURCE)
    yield tmp_path / "own.py"
    sys.modules.pop("own", None)


@pytest.mark.parametrize(
    "settings",
    [
        {"network": "own:net", "insert_at": 1, "freeze": True},
        {"network": "own:net", "recipe": "paper", "learning_rate": 0.01, "layer_width": 3},
        {"network": "own:whole"},
    ],
    ids=str,
)
def test_the_users_network_is_boosted(module, trained, digits, device, settings):
    chain = trained(device=device, first_epochs=5, **settings)
    assert chain[-1].report["ensemble_accuracy"] > 0.8
    predicted = engine.predictor(chain, device, 1)(digits.validation.features)
    np.testing.assert_allclose(predicted, chain[-1].validation, atol=1e-5)


def test_edited_code_gives_other_stages(module, steps):
    before = steps(network="own:net")[0].spec
    module.write_text(SOURCE.replace("0.1", "0.25"))
    del sys.modules["own"]
    assert steps(network="own:net")[0].spec != before


@pytest.mark.parametrize(("old", "new"), [("SLOPE = 0.1", "SLOPE = 0.25"), ("x * 2", "x * 2.5")])
def test_edits_to_an_imported_file_count_and_its_place_does_not(
    tmp_path, monkeypatch, steps, old, new
):
    specs = []
    for at, text in enumerate([PARTS, PARTS, PARTS.replace(old, new)]):
        (folder := tmp_path / str(at)).mkdir()
        (folder / "parts.py").write_text(text)
        (folder / "uses.py").write_text(USES)
        monkeypatch.syspath_prepend(folder)
        specs.append(steps(network="uses:net")[0].spec)
        del sys.modules["parts"], sys.modules["uses"]
    assert specs[0] == specs[1] != specs[2]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent:net", "put absent.py"),
        ("own:nett", "no attribute 'nett'"),
        ("own:narrow", "gives 3 values a row"),
        ("own:broken", "cannot be multiplied"),
    ],
)
def test_a_faulty_network_is_refused_before_training(module, steps, name, message):
    with pytest.raises(InputError, match=message):
        steps(network=name)


def test_a_backbone_starts_from_its_file_and_predicts_without_it(tmp_path, trained, digits, device):
    from torchvision.models import mobilenet_v3_small

    weights, path = mobilenet_v3_small().state_dict(), tmp_path / "weights.pth"
    torch.save(weights, path)
    settings = {"network": "mobilenet_v3_small", "pretrained": path}
    assert "insert_at: 13" in "".join(
        plan.describe(plan.DIB.settings(**settings), Task(digits.layout, 300))
    )
    quick = {"rounds": 2, "first_epochs": 1, "batch_size": 150, "learning_rate": 1e-9}
    chain = trained(device=device, freeze=True, **settings, **quick)
    np.testing.assert_allclose(
        chain[0].weights["base0.1.0.weight"], weights["features.0.0.weight"], atol=1e-6
    )
    path.write_text("not weights")
    predicted = engine.predictor(chain, device, 1)(digits.validation.features)
    np.testing.assert_allclose(predicted, chain[-1].validation, atol=1e-5)
    with pytest.raises(InputError, match="pretrained: cannot load"):
        trained(**settings)
