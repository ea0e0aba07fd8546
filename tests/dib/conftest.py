import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import load, save
from sklearn.datasets import load_digits

from raydib.data.dataset import Dataset, Features, Layout, Split
from raydib.dib import engine, plan
from raydib.method import Snapshots, Task, Work

TINY = [
    {"type": "conv", "width": 16},
    {"type": "pool"},
    {"type": "conv", "width": 16},
    {"type": "dense", "width": 32, "dropout": 0.2},
]
GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=GPU)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def digits():
    x, y = load_digits(return_X_y=True)
    rows = Split(Features(images=x.astype(np.uint8).reshape(-1, 8, 8, 1)), y)
    rows = rows.take(np.random.default_rng(0).permutation(len(y)))
    return Dataset(Layout(10, image=(8, 8, 1)), rows.take(slice(300)), rows.take(slice(300, 500)))


def stored(record, *arrays):
    """A stage or a snapshot as a run folder gives it back."""
    changes = {"info": json.loads(json.dumps(record.info))}
    for field in arrays:
        changes[field] = load(save(getattr(record, field)))
        for array in changes[field].values():
            array.flags.writeable = False
    return replace(record, **changes)


class Shelf(Snapshots):
    """Keeps the snapshot of one epoch."""

    def __init__(self, epoch):
        self.epoch, self.snapshot = epoch, None

    def latest(self):
        return self.snapshot

    def due(self, epoch):
        return epoch == self.epoch

    def save(self, snapshot):
        self.snapshot = stored(snapshot, "arrays")


@pytest.fixture
def shelf():
    return Shelf


@pytest.fixture
def steps(digits):
    def steps(method=plan.DIB, data=digits, seed=0, **settings):
        short = {
            "network": "tiny",
            "first_epochs": 2,
            "later_epochs": 1,
            "rounds": 3,
            "batch_size": 32,
        }
        if method is plan.SINGLE:
            del short["rounds"]
        short = {k: v for k, v in short.items() if k in method.settings.model_fields}
        task = Task(data.layout, len(data.train), seed, {"tiny": TINY})
        return method.plan(method.settings(**short | settings), task)

    return steps


@pytest.fixture
def trained(steps, digits):
    """A chain whose stages each start in a fresh `Work`, from parents that have been stored."""

    def trained(method=plan.DIB, data=digits, device="cpu", **settings):
        chain = []
        for step in steps(method, data, **settings):
            stage = engine.train(json.loads(json.dumps(step.spec)), chain, Work(data, device))
            chain.append(stored(stage, "weights", "state"))
            if stage.last:
                break
        return chain

    return trained
