"""What a search decides and records. The real worker runs in this process."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from raydib.errors import InputError, RunError
from raydib.search.hardware import Node
from raydib.search.worker import Worker
from tests.support import InlineRunner, run_inline

DIGITS = {"name": "digits", "rows": 300}
TREES = {"rounds": 8, "leaves": [2, 4, 8], "learning_rate": [0.1, 0.3]}


def space(methods, data=DIGITS, **search):
    return {"data": data, "methods": methods, "search": search}


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
def test_a_finite_space_is_used_up_without_a_repeat(tmp_path, sampler):
    methods = {"logitboost": TREES | {"leaves": {"low": 2, "high": 7}}}
    run = run_inline(space(methods, sampler=sampler, trials=50), tmp_path)
    trials = run.table("trials")
    assert len(trials) == len(trials.drop_duplicates(["leaves", "learning_rate"])) == 12
    assert run.budget().exhausted


def test_settings_without_effect_make_no_new_trial(tmp_path):
    methods = {"dib": {"rounds": 1, "first_epochs": 1, "layer_width": [8, 16], "insert_at": "any"}}
    assert len(run_inline(space(methods), tmp_path).table("trials")) == 1


def test_the_tables_of_two_methods(tmp_path):
    dib = {"rounds": 3, "first_epochs": 2, "later_epochs": 1, "layer_width": [8, 16]}
    methods = {"dib": dib, "single": {"first_epochs": 2}, "logitboost": TREES}
    runner = InlineRunner()
    run_inline(space(methods, sampler="grid"), tmp_path, runner=runner)
    trials, candidates, front, rounds = (
        pd.read_parquet(tmp_path / f"{name}.parquet")
        for name in ("trials", "candidates", "pareto", "rounds")
    )
    assert len(runner.trained) == len(set(runner.trained)) == len(candidates)
    assert (trials["status"] == "complete").all() and str(trials["finished_at"].dt.tz) == "UTC"
    assert trials["leaves"].dtype == candidates["layer_width"].dtype == "Int64"

    networks = candidates[candidates["method"] != "logitboost"].set_index("rounds")
    assert sorted(networks.index) == [1, 2, 2, 3, 3]
    assert networks.loc[1, "method"] == "single" and pd.isna(networks.loc[1, "layer_width"])
    for row in networks.loc[3].itertuples():  # its time is its stages', shared or not
        own = rounds[rounds["trial"] == row.trial]
        assert row.train_seconds == pytest.approx(own["seconds"].sum())
    assert trials["spent_seconds"].sum() == pytest.approx(
        rounds.drop_duplicates("stage")["seconds"].sum()
    )
    assert front["train_seconds"].is_monotonic_increasing
    assert front["accuracy"].is_monotonic_increasing
    assert front["accuracy"].iloc[-1] == candidates["accuracy"].max()


def test_test_labels_cannot_change_any_result(tmp_path):
    x, y = load_digits(return_X_y=True)
    methods = {"logitboost": TREES, "dib": {"rounds": 2, "first_epochs": 1, "later_epochs": 1}}
    found = []
    for name, labels in ("true", y[300:400]), ("false", np.arange(100) % 17):
        file = tmp_path / f"{name}.npz"
        np.savez(file, x_train=x[:300], y_train=y[:300], x_test=x[300:400], y_test=labels)
        run = run_inline(space(methods, {"path": file}, sampler="grid"), tmp_path / name)
        table = run.table("candidates", ["candidate", "accuracy", "log_loss"])
        found.append(table.sort_values("candidate", ignore_index=True))
    pd.testing.assert_frame_equal(*found)


def test_mixing_weights_train_nothing(tmp_path):
    x, y = load_digits(return_X_y=True)
    methods = {"logitboost": {"rounds": 4, "prior_weight": {"low": 0, "high": 1, "step": 0.25}}}
    runner, prior = InlineRunner(), lambda rows: np.full((len(rows), 10), 0.1)
    run = run_inline(space(methods, {}), tmp_path, (x, y), prior, runner=runner)
    assert len(runner.trained) == 1 and len(run.table("trials")) == 5
    assert set(run.table("candidates")["prior_weight"]) >= {0, 0.25, 0.5, 0.75, 1}


def test_a_trial_that_diverges_fails_alone(tmp_path):
    single = {"first_epochs": 2, "recipe": "paper", "learning_rate": [1e-3, 1e30]}
    trials = run_inline(space({"single": single}), tmp_path / "some").table("trials")
    assert dict(zip(trials["learning_rate"], trials["status"], strict=True)) == {
        1e-3: "complete",
        1e30: "failed",
    }
    assert trials["error"].str.contains("diverged").any()
    with pytest.raises(RunError, match="every trial failed"):
        run_inline(space({"single": single | {"learning_rate": 1e30}}), tmp_path / "all")


def test_hopeless_trials_are_pruned_and_the_best_is_not(tmp_path):
    trees = {"rounds": 64, "leaves": [2, 3, 4, 8], "learning_rate": [1e-4, 1e-3, 0.3]}
    options = {"data": {"name": "digits"}, "sampler": "grid", "cost": "train_flops"}
    whole = run_inline(space({"logitboost": trees}, **options), tmp_path / "whole")
    pruned = run_inline(space({"logitboost": trees}, **options, prune=True), tmp_path / "pruned")
    assert set(whole.table("trials")["status"]) == {"complete"}
    assert "pruned" in set(pruned.table("trials")["status"])
    assert pruned.table("pareto")["accuracy"].max() == whole.table("pareto")["accuracy"].max()


def test_folds_score_every_row_once(tmp_path):
    methods = {"logitboost": {"rounds": 16}, "dib": {"rounds": 2, "first_epochs": 2}}
    run = run_inline(space(methods, DIGITS | {"folds": 3}), tmp_path)
    assert len(run.truth[0]) == 300
    assert 0.6 < run.table("pareto")["accuracy"].max() < 1  # a leak would score 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"methods": {"dib": {"insert_at": [1, 40]}}}, r"methods.dib.insert_at: .* above 40"),
        ({"methods": {"dib": {"prior_weight": 0.5}}}, "there is no prior"),
        ({"methods": {"dib": {"rounds": "any"}}}, "list the choices"),
        ({"data": {"path": "absent.csv"}}, "absent.csv"),
        ({"data": DIGITS | {"validation": 0}}, "rows to score on"),
        ({"resources": {"cpu": 64}}, "asks for 64 CPUs .* nodes have 2 CPUs"),
        ({"resources": {"gpu": 1}}, "and 1 GPUs"),
    ],
)
def test_a_refusal_leaves_no_run_behind(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        run_inline(space({"dib": {}}) | change, tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_run_is_never_overwritten(tmp_path):
    run_inline(space({"logitboost": TREES}, trials=1), tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
    with pytest.raises(InputError, match="already holds a run"):
        run_inline(space({"logitboost": TREES}), tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.*")} == before


def test_mixed_gpus_are_refused_unless_pinned(tmp_path):
    runner = InlineRunner([Node(2, 1, "A100"), Node(2, 1, "T4")])
    with pytest.raises(InputError, match="mixes A100 and T4"):
        run_inline(space({"dib": {}}), tmp_path, runner=runner)


def test_a_quick_method_leaves_trials_for_a_slow_one(tmp_path):
    class SlowNetworks(InlineRunner):
        def run(self, dispatcher, supplies, space, tick):
            worker, stuck = Worker(supplies), dispatcher.next(["dib"])
            while job := dispatcher.next(dispatcher.left()):  # all DIB trials share their root
                assert job.method == "logitboost"
                for report in worker.run(job):
                    dispatcher.hear(job.trial, report)
            for report in worker.run(stuck):
                dispatcher.hear(stuck.trial, report)
            super().run(dispatcher, supplies, space, tick)

    dib = {"rounds": 2, "first_epochs": 1, "later_epochs": 1, "layer_width": {"low": 4, "high": 32}}
    methods = {"dib": dib, "logitboost": {"rounds": 4, "leaves": {"low": 2, "high": 40}}}
    run = run_inline(space(methods, trials=8), tmp_path, runner=SlowNetworks())
    assert run.table("trials")["method"].value_counts().to_dict() == {"logitboost": 5, "dib": 3}


def test_proposals_that_waited_give_way_to_the_sampler_and_none_is_lost(tmp_path):
    waiting = []

    class Crowded(InlineRunner):
        def run(self, dispatcher, supplies, space, tick):
            first = dispatcher.next(["dib"])
            assert dispatcher.next(["dib"]) is None  # every other one needs the same root
            waiting.append(dispatcher._queued["dib"])
            for report in Worker(supplies).run(first):
                dispatcher.hear(first.trial, report)
            waiting.append(dispatcher._queued["dib"])
            super().run(dispatcher, supplies, space, tick)

    dib = {"rounds": 2, "first_epochs": 1, "later_epochs": 1, "layer_width": {"low": 4, "high": 9}}
    run = run_inline(space({"dib": dib}), tmp_path, runner=Crowded())
    assert waiting == [5, 0]
    assert sorted(run.table("trials")["layer_width"]) == [4, 5, 6, 7, 8, 9]


def test_grafts_keep_workers_busy_behind_a_shared_trunk_within_their_share(tmp_path):
    started = []

    class Cluster(InlineRunner):
        def run(self, dispatcher, supplies, space, tick):
            first = dispatcher.next(["dib"])
            reports = Worker(supplies).run(first)
            dispatcher.hear(first.trial, next(reports))  # its root exists, and no other
            while job := dispatcher.next(["dib"]):
                started.append(job.values["first_epochs"] == first.values["first_epochs"])

    dib = {"rounds": 2, "later_epochs": 1, "shrinkage": {"low": 0.0, "high": 1.0}}
    dib |= {"recipe": "paper", "first_epochs": {"low": 1, "high": 1000, "log": True}}
    run_inline(space({"dib": dib}, trials=400), tmp_path, runner=Cluster())
    # One worker goes on along the trunk. Few others drew the stored root by chance.
    assert started.count(False) == 1
    assert 100 <= started.count(True) < 300
