import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from raydib import InputError, export, load_model
from raydib.chain import recall
from raydib.model.evaluate import evaluate
from raydib.search.reseed import reseed
from raydib.store.run import RunFolder
from tests.model import runs
from tests.support import InlineRunner

TREES = {"logitboost": {**runs.METHODS["logitboost"], "row_sample": 0.5}}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("evaluated")
    runs.search(home, {**TREES, "dib": runs.METHODS["dib"]}, {"keywords": runs.KEYWORDS})
    return home


@pytest.fixture
def run(home, tmp_path):
    return RunFolder.open(shutil.copytree(home / "run", tmp_path / "run"))


def test_scores_are_those_of_the_exported_models(home, run, tmp_path):
    names = run.table("candidates")["candidate"].tolist()
    scores = evaluate(run, names)
    assert scores["candidate"].tolist() == names
    for row in scores.itertuples():
        model = load_model(export(run, row.candidate, out=tmp_path / row.candidate))
        assert row.test_accuracy == runs.accuracy(model, home / "test.csv")
        bounds = binomtest(round(150 * row.test_accuracy), 150).proportion_ci(method="wilson")
        assert (row.test_accuracy_low, row.test_accuracy_high) == pytest.approx(bounds)


def test_the_front_is_scored_and_left_as_it_was(run):
    before = {name: run.files.read(name) for name in run.files.sizes()}
    scores = evaluate(run)
    assert scores["candidate"].tolist() == run.table("pareto")["candidate"].tolist()
    assert set(run.table("evaluation")["candidate"]) == set(scores["candidate"])
    assert before == {name: run.files.read(name) for name in before}


def test_a_chain_is_trained_once_for_all_its_prefixes(run, monkeypatch):
    names = run.table("candidates")["candidate"].tolist()
    expected = evaluate(run, names)["test_accuracy"]
    run.stages.clean(keep=())
    fits, fit = [], recall.fit
    monkeypatch.setattr(recall, "fit", lambda *given: fits.append(given) or fit(*given))
    assert evaluate(run, names)["test_accuracy"].equals(expected)
    assert len(fits) == 2  # one of trees and one of networks


def test_seeds_give_the_mean_and_spread_of_other_searches(run, tmp_path):
    last = "method == 'logitboost' and rounds == 10 and prior_weight == 0"
    name = run.table("candidates").query(last)["candidate"].item()
    row = evaluate(run, name, seeds=2, retrain=partial(reseed, runner=InlineRunner())).iloc[0]
    found = []
    for seed in 1, 2:
        (folder := tmp_path / str(seed)).mkdir()
        other = runs.search(folder, TREES, seed=seed)
        twin = other.table("candidates").query(last)["candidate"].item()
        found.append(evaluate(other, twin)["test_accuracy"].item())
    assert row["seed_accuracy_mean"] == pytest.approx(np.mean(found))
    assert row["seed_accuracy_std"] == pytest.approx(np.std(found, ddof=1))
    assert row["seed_seconds_mean"] > 0

    evaluate(run)  # dear results outlive a later, plain evaluation
    kept = run.table("evaluation").set_index("candidate").loc[name]
    assert (kept["seeds"], kept["seed_accuracy_mean"]) == (2, row["seed_accuracy_mean"])


def test_test_rows_can_come_later_and_are_never_mixed(home, tmp_path):
    run = runs.search(tmp_path, TREES, test=None)
    with pytest.raises(InputError, match=r"no test split.*--test"):
        evaluate(run)
    first, second = run.table("candidates")["candidate"][:2]
    assert evaluate(run, first, test=home / "test.csv")["test_rows"].item() == 150
    pd.concat([runs.table(40, 9), runs.table(150, 0, False)[:5]]).to_csv(
        tmp_path / "new.csv", index=False
    )
    scores = evaluate(run, second, test=tmp_path / "new.csv")
    assert "5 test row" in " ".join(scores.attrs["notes"])
    assert run.table("evaluation")[["candidate", "test_rows"]].to_numpy().tolist() == [[second, 40]]


def test_other_training_data_is_refused(tmp_path):
    run = runs.search(tmp_path, TREES)
    runs.table(150, 7).to_csv(tmp_path / "train.csv", index=False)
    with pytest.raises(InputError, match="not what this run was trained on"):
        evaluate(run)
