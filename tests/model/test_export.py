import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import raydib
from raydib import InputError, export, load_model
from raydib.chain.fit import fit
from raydib.chain.problem import prepare, reopen
from raydib.method import Work
from raydib.model import folder
from raydib.registry import engine
from raydib.space.file import Space
from raydib.store.records import Combination, now
from raydib.store.run import RunFolder
from raydib.store.tables import publish
from tests.model import runs
from tests.support import run_inline

TREES = {"logitboost": runs.METHODS["logitboost"]}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Every method, with candidates at weight 0, at a fixed weight and at a fitted one."""
    home = tmp_path_factory.mktemp("all")
    methods = {name: {**each, "prior_weight": 0.3} for name, each in runs.METHODS.items()}
    methods["logitboost"]["prior_use"] = ["mixture", "loss"]
    runs.search(home, methods, {"keywords": runs.KEYWORDS})
    return home


def candidates(home):
    return raydib.open_run(home / "run").candidates


@pytest.mark.parametrize("method", runs.METHODS)
def test_every_candidate_reproduces_its_row(home, tmp_path, method):
    rows = candidates(home).query("method == @method")
    assert {0, 0.3} < set(rows["prior_weight"])
    assert rows["refit_accuracy"].notna().any()
    for _, row in rows.iterrows():
        model = load_model(export(home / "run", row["candidate"], out=tmp_path / row["candidate"]))
        assert runs.accuracy(model, home / "validation.csv") == runs.promised(row)


def test_a_combination_is_its_members_at_their_shares(home, tmp_path):
    run = RunFolder.open(shutil.copytree(home / "run", tmp_path / "run"))
    rows = candidates(home).query("prior_weight == 0.3")
    chosen = pd.concat([rows.query("method == 'dib'"), rows.query("prior_use == 'loss'").tail(1)])
    shares = dict(zip(chosen["candidate"], np.arange(1, len(chosen) + 1.0), strict=True))
    shares = {name: share / sum(shares.values()) for name, share in shares.items()}
    row = {"candidate": "both", "method": "combine", "rounds": 1, "prior_weight": 0.0}
    row |= {"accuracy": 0.1, "train_seconds": 9.0, "hardware": run.description.hardware}
    row["found_at"] = now()
    run.write_combination(Combination(row, shares))
    publish(run)

    def answer(name):
        return load_model(export(run, name, out=tmp_path / name)).predict_proba(home / "test.csv")

    expected = sum(share * answer(name) for name, share in shares.items())
    np.testing.assert_allclose(answer("both"), expected, atol=1e-6)
    stored = json.loads((tmp_path / "both/model.json").read_text())
    assert len(stored["stages"]) < sum(map(len, stored["chains"]))
    tested = raydib.evaluate(run.name, "both")["test_accuracy"].item()
    assert tested == runs.accuracy(load_model(tmp_path / "both"), home / "test.csv")


def test_the_choice_of_candidate(home, tmp_path):
    rows = candidates(home)
    seconds, accuracy = rows["train_seconds"].median(), rows["accuracy"].median()

    def chosen(name, **limits):
        return export(home / "run", out=tmp_path / name, **limits).provenance["candidate"]

    assert chosen("best")["candidate"] == raydib.open_run(home / "run").front["candidate"].iloc[-1]
    within = rows[rows["train_seconds"] <= seconds]["accuracy"].max()
    assert chosen("quick", max_seconds=seconds)["accuracy"] == pytest.approx(within)
    cheapest = rows[rows["accuracy"] >= accuracy]["train_seconds"].min()
    assert chosen("cheap", min_accuracy=accuracy)["train_seconds"] == pytest.approx(cheapest)
    with pytest.raises(InputError, match="the fastest takes"):
        chosen("none", max_seconds=0)
    with pytest.raises(InputError, match="the highest is"):
        chosen("none", min_accuracy=90)


def test_nothing_is_overwritten_or_left_half_written(home, tmp_path, monkeypatch):
    (tmp_path / "notes.txt").write_text("mine")
    for taken in tmp_path, tmp_path / "notes.txt":
        with pytest.raises(InputError, match="exists already"):
            export(home / "run", out=taken)
    monkeypatch.setattr(folder, "pack", lambda arrays: sys.exit())
    with pytest.raises(SystemExit):
        export(home / "run", out=tmp_path / "model")
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_a_model_of_trees_stands_alone(tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    (work / "words.yaml").write_text(json.dumps(runs.KEYWORDS))
    run = runs.search(work, TREES, {"keywords": str(work / "words.yaml")})
    row = export(run, out=tmp_path / "model").provenance["candidate"]
    shutil.move(work / "validation.csv", tmp_path)
    shutil.rmtree(work)
    assert row["prior_weight"] > 0
    assert str(tmp_path) not in (tmp_path / "model/model.json").read_text()
    code = (
        "import raydib, sys; print(*raydib.load_model('model').predict('validation.csv'));"
        "assert not {'ray', 'torch', 'optuna'} & set(sys.modules)"
    )
    names = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert np.mean(runs.table(150, 1)["label"] == names) == pytest.approx(row["refit_accuracy"])


@pytest.mark.parametrize("method", ["logitboost", "dib"])
def test_cleaned_weights_are_trained_again(home, tmp_path, method):
    run = RunFolder.open(shutil.copytree(home / "run", tmp_path / "run"))
    run.stages.clean(keep=())
    row = candidates(home).query("method == @method").iloc[-1]
    exported = export(run, row["candidate"], out=tmp_path / "model")
    assert exported.provenance["retrained_accuracy"] == runs.promised(row)
    assert runs.accuracy(load_model(exported), home / "validation.csv") == runs.promised(row)


def test_after_folds_the_model_is_fitted_on_all_rows(tmp_path):
    run = runs.search(tmp_path, {"logitboost": {"rounds": 8}}, folds=3, validation=None)
    row = run.table("candidates").iloc[-1]
    model = load_model(export(run, row["candidate"], out=tmp_path / "model"))
    problem = reopen(run)
    assert len(problem.dataset.train) == 150
    chain = fit([each.spec for each in run.lineage(row["stage"])], Work(problem.dataset))
    expected = engine(chain[0].spec).predictor(chain, "cpu", 1)(problem.dataset.train.features)
    np.testing.assert_array_equal(model.predict_proba(tmp_path / "train.csv"), expected)


def test_images_from_python(tmp_path):
    digits = load_digits()
    x, y = digits.images[:300], digits.target[:300]
    space = {"methods": {"single": {"first_epochs": 4}}, "resources": {"cpu": 1}}
    model = load_model(export(run_inline(space, tmp_path / "run", (x, y)), out=tmp_path / "model"))
    assert model.classes == list("0123456789")
    assert np.mean(model.predict(x) == y.astype(str)) > 0.7
    assert model.predict_proba(x[:0]).shape == (0, 10)


@pytest.mark.parametrize("way", ["function", "file"])
def test_a_prior_that_cannot_be_stored_must_come_again(tmp_path, way):
    files = {}
    for place, name in enumerate(["data", "validation"]):
        files[name] = str(tmp_path / f"{name}.prior.csv")
        runs.known(runs.table(150, place, place > 0)).to_csv(files[name], index=False)
    given = {"function": runs.known} if way == "function" else {"prior": {"file": files}}
    exported = export(runs.search(tmp_path, TREES, **given), out=tmp_path / "model")
    model, rows = load_model(exported), tmp_path / "validation.csv"
    assert exported.needs_prior
    with pytest.raises(InputError, match="--prior FILE"):
        model.predict(rows)
    expected = pytest.approx(exported.provenance["candidate"]["refit_accuracy"])
    for prior in runs.known, files["validation"], runs.known(runs.table(150, 1)):
        assert runs.accuracy(model, rows, prior=prior) == expected
    for count in 149, 151:
        with pytest.raises(InputError, match=f"{count} rows, but the input has"):
            model.predict(rows, prior=np.full((count, 3), 1 / 3))


def test_an_exported_model_is_a_prior_for_a_search_with_more_classes(home, tmp_path):
    old = load_model(export(home / "run", out=tmp_path))
    rows = runs.table(90, 3)
    rows.loc[:20, "label"] = "0 new"
    problem = prepare(Space.load({"methods": TREES}), rows, old)
    classes, train = list(problem.loaded.schema.classes), problem.loaded.train
    found = problem.dataset.train.features.prior[:, [classes.index(name) for name in old.classes]]
    np.testing.assert_allclose(found, old.predict_proba(rows)[train.positions], atol=1e-5)


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        ("model.json", lambda b: b.replace(b'"format": 1', b'"format": 9'), "9.*upgrade raydib"),
        ("model.json", lambda b: b[:100], "model.json is damaged"),
        ("model.json", lambda b: b.replace(b'"chains"', b'"chain"'), "model.json is damaged"),
        ("weights.safetensors", lambda b: b[:-1] + bytes([b[-1] ^ 1]), "safetensors is missing or"),
    ],
)
def test_a_spoiled_model_is_refused(home, tmp_path, file, spoil, message):
    export(home / "run", out=tmp_path)
    (tmp_path / file).write_bytes(spoil((tmp_path / file).read_bytes()))
    with pytest.raises(InputError, match=message):
        load_model(tmp_path)


def test_the_users_module_is_imported_only_when_allowed(tmp_path, monkeypatch):
    (tmp_path / "own_network.py").write_text(
        "from torch import nn\n"
        "def make(shape, classes):\n"
        "    return nn.Sequential(nn.Linear(shape[0], 8), nn.ReLU(), nn.Linear(8, classes))\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    run = runs.search(tmp_path, {"single": {"network": "own_network:make", "first_epochs": 1}})
    row = export(run, out="model", allow_module=True).provenance["candidate"]
    del sys.modules["own_network"]
    sys.path.remove(str(tmp_path))
    # Even if run.json does not admit to the module, its trials and stages name it.
    run.description.space["methods"] = {"single": {}}
    for action in lambda: load_model("model"), lambda: export(run, out="other"):
        with pytest.raises(InputError, match=r"own_network:make.*--allow-module"):
            action()
    with pytest.raises(InputError, match="--allow-module"):
        raydib.evaluate("run")
    assert "own_network" not in sys.modules
    assert str(tmp_path) not in sys.path
    model = load_model("model", allow_module=True)
    assert runs.accuracy(model, "validation.csv") == pytest.approx(row["accuracy"])


def test_onnx_with_a_prior_gives_the_models_probabilities(home, tmp_path):
    import onnxruntime

    row = candidates(home).query("method == 'dib' and prior_weight == 0.3").iloc[-1]
    model = load_model(export(home / "run", row["candidate"], out=tmp_path, onnx=True))
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    (inputs,) = model.onnx_inputs(home / "test.csv")
    expected = model.predict_proba(home / "test.csv")
    np.testing.assert_allclose(session.run(None, inputs)[0], expected, atol=1e-5)
    trees = candidates(home).query("method == 'logitboost'")["candidate"].iloc[0]
    with pytest.raises(InputError, match="has trees"):
        export(home / "run", trees, out=tmp_path / "trees", onnx=True)


@pytest.mark.parametrize("method", ["dib", "logitboost"])
def test_distilling_gives_one_network_and_reports_both(home, tmp_path, method):
    rows = candidates(home).query("method == @method and refit_accuracy.notna()")
    row = rows.iloc[-1]
    exported = export(home / "run", row["candidate"], out=tmp_path, distill=True)
    report = exported.provenance["distilled"]
    assert report["ensemble"]["accuracy"] == row["refit_accuracy"]
    found = runs.accuracy(load_model(exported), home / "validation.csv")
    assert report["network"]["accuracy"] == found > row["refit_accuracy"] - 0.1
    assert len(json.loads((tmp_path / "model.json").read_text())["stages"]) == 1
