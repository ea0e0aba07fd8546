import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits

from raydib.chain.recall import Recall
from raydib.errors import InputError
from raydib.logitboost import engine
from raydib.search.launch import Launch
from raydib.store.run import RunFolder
from raydib.store.upkeep import clean
from tests.support import InlineRunner, resume_inline, run_inline


def space(data=None, trials=None, **trees):
    return {
        "data": data or {"name": "digits", "rows": 300},
        "methods": {"logitboost": {"rounds": 16, "leaves": [2, 4, 8], **trees}},
        "search": {"sampler": "grid", "trials": trials},
    }


def scores(run):
    return dict(run.table("candidates", ["candidate", "log_loss"]).itertuples(index=False))


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return scores(run_inline(space(), tmp_path_factory.mktemp("whole")))


class Dies(InlineRunner):
    def __init__(self, after):
        super().__init__()
        self.after = after

    def run(self, dispatcher, supplies, space, tick):
        super().run(dispatcher, supplies, space, lambda: len(self.trained) < self.after)


@pytest.mark.parametrize("after", [1, 3, 4, 8])
def test_a_stopped_search_goes_on_without_repeating(tmp_path, undisturbed, after):
    first, second = Dies(after), InlineRunner()
    run = run_inline(space(), tmp_path / "here", runner=first)
    assert "interrupted" in set(run.table("trials")["status"])
    run = resume_inline((tmp_path / "here").rename(tmp_path / "moved"), runner=second)
    assert scores(run) == undisturbed
    assert list(run.table("trials")["status"]) == ["complete"] * 3
    assert len(first.trained + second.trained) == len(undisturbed)


def test_limits_extend_a_finished_search(tmp_path, undisturbed):
    run_inline(space(trials=1), tmp_path)
    assert len(resume_inline(tmp_path).table("trials")) == 1
    assert len(resume_inline(tmp_path, trials=2).table("trials")) == 2
    assert scores(resume_inline(tmp_path, time_limit="1h")) == undisturbed


def test_a_time_limit_counts_over_launches(tmp_path):
    endless = space(learning_rate={"low": 0.01, "high": 1}) | {"search": {"time_limit": 0.5}}
    count = len(run_inline(endless, tmp_path).table("trials"))
    again = Launch(runner=InlineRunner()).search(endless, tmp_path, resume=True)
    assert len(again.table("trials")) == count
    longer = resume_inline(tmp_path, trials=count + 2).table("trials")
    assert len(longer) == count + 2 and "interrupted" not in set(longer["status"])


def test_a_wider_space_keeps_history_and_stages(tmp_path):
    first, second = InlineRunner(), InlineRunner()
    before = scores(run_inline(space(), tmp_path, runner=first))
    run = resume_inline(tmp_path, space(rounds=[16, 24], leaves=[8, 9]), runner=second)
    assert scores(run).items() > before.items()
    assert len(run.table("trials")) == 6
    assert not set(first.trained) & set(second.trained)


def test_a_narrower_space_drops_what_it_no_longer_holds(tmp_path):
    run_inline(space(), tmp_path, runner=Dies(1))
    trials = resume_inline(tmp_path, space(leaves=8)).table("trials")
    assert list(zip(trials["leaves"], trials["status"], strict=True)) == [
        (2, "pruned"),
        (8, "complete"),
    ]


def test_failed_trials_are_retried_on_request(tmp_path, monkeypatch, undisturbed):
    train = engine.train
    with monkeypatch.context() as patch:
        patch.setattr(engine, "train", lambda s, *a: 1 / 0 if s["leaves"] == 4 else train(s, *a))
        run_inline(space(), tmp_path)
    assert "ZeroDivisionError" in resume_inline(tmp_path).table("trials")["error"].dropna().item()
    run = resume_inline(tmp_path, retry_failed=True)
    assert scores(run) == undisturbed and run.table("trials")["error"].isna().all()


def test_moved_data_is_found_and_changed_data_refused(tmp_path):
    x, y = load_digits(return_X_y=True)
    np.savez(tmp_path / "old.npz", x=x[:300], y=y[:300])
    run_inline(space({"path": tmp_path / "old.npz"}, trials=1), tmp_path / "run")
    moved = (tmp_path / "old.npz").rename(tmp_path / "new.npz")
    with pytest.raises(InputError, match=r"old\.npz"):
        resume_inline(tmp_path / "run", trials=2)
    assert len(resume_inline(tmp_path / "run", trials=2, data=moved).table("trials")) == 2
    np.savez(moved, x=x[:300] + 1, y=y[:300])
    with pytest.raises(InputError, match=r"changed: .*training rows"):
        resume_inline(tmp_path / "run", trials=3)


@pytest.mark.parametrize("harm", [lambda file: file.write_bytes(b"?"), lambda file: file.unlink()])
def test_resuming_finds_a_damaged_stage(tmp_path, undisturbed, harm):
    run_inline(space(), tmp_path)
    file = min((tmp_path / "stages").glob("*.weights.*"))
    harm(file)
    runner = InlineRunner()
    assert scores(resume_inline(tmp_path, runner=runner)) == undisturbed
    assert runner.trained == [file.name.partition(".")[0]]


def test_scores_of_an_older_version_of_a_stage_are_redone(tmp_path, monkeypatch):
    before = run_inline(space(leaves=4, rounds=[10, 16]), tmp_path)
    old, root = scores(before), before.record(0).visits[0].key
    (tmp_path / "stages" / f"{root}.json").unlink()
    train = engine.train

    def as_on_a_gpu(*arguments):
        stage = train(*arguments)
        return replace(stage, validation=stage.validation * 0.9 + 0.01)

    monkeypatch.setattr(engine, "train", as_on_a_gpu)
    new = scores(resume_inline(tmp_path))
    assert new.keys() == old.keys() and all(new[name] != old[name] for name in old)


def test_another_profile_gets_its_own_front(tmp_path):
    run_inline(space(), tmp_path)
    run = resume_inline(tmp_path, space() | {"resources": {"cpu": 2}})
    assert set(run.table("pareto")["hardware"]) == {"CPU, 1 thread", "CPU, 2 threads"}


def test_cleaning_keeps_the_front_and_the_rest_can_be_trained_again(tmp_path):
    run = run_inline(space(learning_rate=[1e-4, 0.3]), tmp_path / "run")
    whole = Recall(RunFolder(shutil.copytree(tmp_path / "run", tmp_path / "copy")))
    assert clean(run) > 0
    recall, rows = Recall(run), run.table("candidates")
    assert all(recall.stored(key) for key in run.table("pareto")["stage"])
    gone = next(row for _, row in rows.iterrows() if not recall.stored(row["stage"]))
    np.testing.assert_equal(recall.chain(gone)[-1].weights, whole.chain(gone)[-1].weights)
    runner = InlineRunner()
    resume_inline(tmp_path / "run", runner=runner)
    assert not runner.trained


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match=r"format 99.*upgrade raydib"):
        resume_inline(tmp_path)
