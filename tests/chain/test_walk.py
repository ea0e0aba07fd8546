from dataclasses import replace

import numpy as np
import pytest

from raydib.chain import snapshots
from raydib.chain.fit import fit
from raydib.chain.problem import prepare
from raydib.chain.walk import Walker
from raydib.dib import engine
from raydib.method import Work
from raydib.search.hardware import Seat
from raydib.search.worker import Blueprint, Job
from raydib.space.file import Space
from raydib.store.files import Folder
from raydib.store.stages import StageStore

DIB = {"rounds": 3, "first_epochs": 6, "later_epochs": 2}


@pytest.fixture(scope="module")
def problem():
    return prepare(Space.load({"data": {"name": "digits", "rows": 300}, "methods": {"dib": {}}}))


@pytest.fixture
def walk(problem, tmp_path):
    seats = dict.fromkeys(["dib", "logitboost"], Seat())
    blueprint = Blueprint(problem.task, "data", seats, {"first_epochs": [3, 6]})

    def walk(method="dib", **values):
        links = blueprint.links_with_forks(Job(0, method, values))
        # A new walker each time: nothing but the store is carried over.
        return list(Walker(StageStore(Folder(tmp_path)), Work(problem.dataset)).walk(links))

    return walk


def alone(problem, method, values):
    return fit([step.spec for step in problem.steps(method, values)], Work(problem.dataset))[-1]


def trained(reached):
    return [len(each.manifests) - 1 for each in reached if each.spent is not None]


@pytest.mark.parametrize("recipe", ["paper", "fast"])
@pytest.mark.parametrize("lengths", [(3, 6), (6, 3)])
def test_an_ensemble_from_shared_stages_equals_one_trained_alone(problem, walk, recipe, lengths):
    values = DIB | {"recipe": recipe, "first_epochs": lengths[1]}
    walk(**values | {"first_epochs": lengths[0], "rounds": 1})
    (root,) = walk(**values | {"rounds": 1})
    assert root.spent < root.manifests[0].seconds  # it began at the other's snapshot
    assert trained(walk(**values | {"layer_width": 8})) == [1, 2]
    assert trained(walk(**values | {"rounds": 2})) == [1]
    reached = walk(**values)
    assert trained(reached) == [2]
    np.testing.assert_array_equal(reached[-1].validation, alone(problem, "dib", values).validation)


def test_a_longer_logitboost_goes_on_from_a_shorter(problem, walk):
    shorter = walk("logitboost", rounds=20)
    longer = walk("logitboost", rounds=40)
    assert trained(longer)[0] == len(shorter) - 1
    expected = alone(problem, "logitboost", {"rounds": 40}).validation
    np.testing.assert_array_equal(longer[-1].validation, expected)


def test_only_snapshots_that_the_space_can_ask_for_are_kept(walk, tmp_path):
    walk(**DIB, recipe="paper")
    assert [file.suffix for file in (tmp_path / "snapshots").iterdir()] == [".3"]


def test_a_preempted_round_goes_on_from_its_last_epoch(problem, walk, monkeypatch, tmp_path):
    values, epochs = {"rounds": 1, "first_epochs": 8, "schedule": "one-cycle"}, []
    save = snapshots.StoredSnapshots.save

    def save_then_die(self, snapshot):
        save(self, snapshot)
        epochs.append(snapshot.epoch)
        if snapshot.epoch == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(snapshots, "INTERVAL_SECONDS", 0)
    monkeypatch.setattr(snapshots.StoredSnapshots, "save", save_then_die)
    with pytest.raises(KeyboardInterrupt):
        walk(**values)
    (reached,) = walk(**values)
    assert epochs == list(range(1, 9))
    np.testing.assert_array_equal(reached.validation, alone(problem, "dib", values).validation)
    assert not list((tmp_path / "snapshots").iterdir())


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize("part", ["weights.*", "state.*", "validation.*", "json"])
def test_a_damaged_stage_is_trained_again(problem, walk, tmp_path, part):
    key = walk(**DIB | {"rounds": 2})[1].manifests[-1].key
    flip_a_bit(next((tmp_path / "stages").glob(f"{key}.{part}")))
    reached = walk(**DIB)
    assert trained(reached) == [1, 2]
    np.testing.assert_array_equal(reached[-1].validation, alone(problem, "dib", DIB).validation)


def test_a_stage_that_comes_out_otherwise_takes_its_descendants_with_it(
    walk, tmp_path, monkeypatch
):
    before = walk(**DIB)[-1].manifests
    (tmp_path / "stages" / f"{before[0].key}.json").unlink()
    train = engine.train

    def as_on_a_gpu(spec, chain, work):
        stage = train(spec, chain, work)
        return replace(stage, validation=np.nextafter(stage.validation, 0))

    monkeypatch.setattr(engine, "train", as_on_a_gpu)
    reached = walk(**DIB)
    assert trained(reached) == [0, 1, 2]
    assert not {each.version for each in before} & {each.version for each in reached[-1].manifests}
