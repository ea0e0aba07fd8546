from dataclasses import replace

import numpy as np
import pytest
import torch

from raydib.dib import engine, feed, loop
from raydib.errors import TrainingError
from raydib.method import Work

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
STEADY = {"recipe": "paper", "keep_epoch": "last", "rounds": 1, "shift": 1}


def test_streamed_rows_train_what_resident_rows_do(trained, monkeypatch):
    (resident,) = trained(device="cuda", **STEADY)
    monkeypatch.setattr(feed, "RESIDENT_SHARE", 0)
    (streamed,) = trained(device="cuda", **STEADY)
    np.testing.assert_allclose(streamed.validation, resident.validation, atol=2e-3)


def test_a_graph_trains_what_plain_steps_do(trained, monkeypatch):
    (replayed,) = trained(device="cuda", **STEADY)
    monkeypatch.setattr(loop, "graphed", lambda step, example: step)
    (stepped,) = trained(device="cuda", **STEADY)
    np.testing.assert_allclose(stepped.validation, replayed.validation, atol=2e-3)


def test_no_member_stays_on_the_device(steps, digits):
    work, chain, held = Work(digits, "cuda"), [], []
    for step in steps(rounds=5):
        chain.append(engine.train(step.spec, chain, work))
        held.append(torch.cuda.memory_allocated())
    assert held[-1] <= held[0]


def test_running_out_of_memory_fails_one_stage_alone(steps, digits):
    spec = steps()[0].spec
    many = replace(digits, train=digits.train.take(np.arange(65_536) % 300))
    huge = steps(
        data=many,
        batch_size=65_536,
        layer_width=16_384,
        layer_kernel=1,
        insert_at=1,
        precision="float32",
    )[1].spec
    parent = engine.train(spec, [], Work(many, "cuda"))
    with pytest.raises(TrainingError, match="round 1 ran out of memory"):
        engine.train(huge, [parent], Work(many, "cuda"))
    assert engine.train(spec, [], Work(digits, "cuda")).report["member_accuracy"] > 0.5
