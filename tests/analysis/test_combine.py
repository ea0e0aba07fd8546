import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raydib as package
from raydib.analysis.greedy import Option, blend, greedy, loss
from raydib.analysis.predictions import Predictions
from raydib.analysis.run import Run, open_run
from raydib.errors import InputError
from raydib.metrics import METRICS, score
from raydib.store.tables import CANDIDATE_COLUMNS, publish
from tests.analysis.runs import Builder
from tests.support import run_inline


@pytest.fixture
def siblings(build):
    """Three ensembles that share a dear first round and err on different rows."""
    root = build.wrong_on(range(150)), 10.0
    for start in (0, 30, 60):
        build.trial("dib", root, (build.wrong_on(range(start, start + 30)), 1.0))
    return build.open()


def test_members_that_err_apart_mend_each_other(siblings):
    found = siblings.combine()
    row = found.row
    assert (row["method"], row["accuracy"], row["refit_accuracy"]) == ("combine", 1, 1)
    assert found.alone <= 0.9
    assert sum(found.members.values()) == pytest.approx(1)
    assert row[list(CANDIDATE_COLUMNS)].isna().pipe(lambda s: set(s.index[s])) == {"trial", "stage"}
    assert siblings.verdict().best["candidate"] == row["candidate"]
    assert list(siblings.select()["tied"])[-2:] == [False, True]


def test_a_shared_stage_is_paid_for_once(siblings):
    row = siblings.combine(max_seconds=12).row
    assert (row["train_seconds"], row["rounds"], row["accuracy"]) == (12, 3, 1)


def test_cheap_members_are_tried_although_the_best_one_fills_the_budget(build):
    build.trial("dib", (build.wrong_on(range(10)), 4.0))
    for start in (0, 50):
        build.trial("logitboost", (build.wrong_on(range(start, start + 50)), 1.0))
    row = build.open().combine(max_seconds=4).row
    assert (row["train_seconds"], row["accuracy"]) == (2, 1)


def test_no_gain_is_claimed_from_noise(tmp_path):
    """With so many guessers to pick from, a shortlist made on all rows would score about 60%."""
    random = np.random.default_rng(0)
    build = Builder(tmp_path, labels=random.integers(2, size=200), classes="ab")
    for _ in range(400):
        build.trial("logitboost", (np.float32(random.dirichlet([1, 1], 200)), 1.0))
    row = build.open().combine().row
    assert row["refit_accuracy"] > 0.65
    assert row["accuracy"] == pytest.approx(0.5, abs=0.07)


def test_a_rows_own_label_has_no_say_in_its_held_out_prediction(tmp_path):
    random = np.random.default_rng(0)
    guesses = np.float32(random.dirichlet([1, 1], (80, 20)))
    labels, held_out = random.integers(2, size=20), []
    for name, label in enumerate((0, 1)):
        build = Builder(tmp_path / str(name), labels=np.r_[label, labels[1:]], classes="ab")
        for q in guesses:
            build.trial("logitboost", (q, 1.0))
        run = build.open()
        held_out.append(Predictions(run.folder).scored(run.combine().row))
    assert np.array_equal(held_out[0][0], held_out[1][0])
    assert not np.array_equal(*held_out)


@given(st.integers(0, 1000), st.floats(3, 12), st.sampled_from(list(METRICS)))
def test_greedy_keeps_its_budget_and_never_loses_to_one_member(seed, budget, metric):
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=30)
    options = [
        Option(random.dirichlet([1, 1, 1], 30), {f"root{k % 2}": 2.0, f"tip{k}": random.random()})
        for k in range(8)
    ]
    shares = greedy(options, labels, metric, budget, 6)
    paid = {
        k: v for o, share in zip(options, shares, strict=True) if share for k, v in o.stages.items()
    }
    assert sum(paid.values()) <= budget
    assert shares.sum() == pytest.approx(1)
    each = [option.probabilities for option in options]
    assert loss(metric, blend(each, shares), labels) <= min(loss(metric, q, labels) for q in each)


def test_a_combination_outlasts_the_tables_and_is_not_repeated(siblings):
    name = siblings.combine().row["candidate"]
    assert siblings.combine().row["candidate"] == name
    publish(siblings.folder)
    assert list(siblings.candidates.query("method == 'combine'")["candidate"]) == [name]


def test_nothing_is_added_when_no_average_helps(build, raydib):
    build.trial("dib", (build.wrong_on(range(9)), 1.0), (build.wrong_on([]), 1.0))
    run = build.open()
    assert "nothing was added" in raydib("combine", build.path)
    assert len(run.candidates) == 2


def test_members_share_one_hardware(build):
    build.trial("dib", (build.wrong_on(range(30)), 1.0))
    build.trial("dib", (build.wrong_on(range(30, 60)), 1.0), hardware="H100")
    assert len(build.open().combine().members) == 1


def test_what_cannot_be_combined_is_refused(siblings, tmp_path):
    with pytest.raises(InputError, match="the fastest takes 10 s"):
        siblings.combine(max_seconds=5)
    with pytest.raises(InputError, match="give 2 to"):
        siblings.combine(steps=1)
    with pytest.raises(InputError, match="no candidate to combine"):
        Builder(tmp_path / "empty").open().combine()
    shutil.rmtree(siblings.folder.files.local / "stages")
    with pytest.raises(InputError, match="predictions are missing"):
        siblings.combine()


def test_a_real_combination_is_evaluated_and_reported(digits, tmp_path, raydib):
    run = open_run(shutil.copytree(digits.folder.name, tmp_path / "run"))
    assert "Cross-fitted accuracy" in raydib("combine", run.folder.name)
    (row,) = run.candidates.query("method == 'combine'").itertuples()
    tested = package.evaluate(run, row.candidate).iloc[0]
    assert tested["test_accuracy"] == pytest.approx(row.accuracy, abs=0.15)
    assert row.candidate in Path(run.report()).read_text("utf-8")


def test_stored_predictions_give_back_every_score_under_a_prior(tmp_path):
    random = np.random.default_rng(0)
    y = random.integers(3, size=400)
    x = y[:, None] + random.normal(0, 1.5, (400, 6))
    prior = 0.6 * np.eye(3)[np.where(random.random(400) < 0.6, y, (y + 1) % 3)] + 0.4 / 3
    space = {
        "data": {"validation": 0.5},
        "methods": {
            "logitboost": {"rounds": 8, "leaves": [2, 4, 8], "prior_weight": ["auto", 0.3]}
        },
        "search": {"sampler": "grid", "prune": False},
    }
    run = Run(run_inline(space, tmp_path / "run", data=(x, y), prior=prior))
    predictions, (labels, known) = Predictions(run.folder), run.folder.truth
    found = run.combine()
    assert run.candidates["refit_accuracy"].count() > 1
    for _, row in run.candidates.iterrows():
        stored = score(predictions.scored(row), labels)
        assert stored == pytest.approx(row[list(stored)].to_dict())
    exported = sum(
        share
        * (
            (1 - row["prior_weight"]) * predictions.stage(row["stage"])
            + row["prior_weight"] * known
        )
        for row, share in run.folder.members(found.row)
    )
    assert score(exported, labels)["accuracy"] == found.row["refit_accuracy"]
    curve = run.figures()["mixing"].data[0]
    assert curve.y[-1] == score(known, labels)["accuracy"]
