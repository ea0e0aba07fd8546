import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from raydib import InputError, load_model
from raydib.cli import app
from raydib.model.spreadsheet import PredictionWriter, as_text
from tests.model import runs
from tests.support import run_inline


def raydib(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("commands")
    runs.search(home, {"logitboost": runs.METHODS["logitboost"]}, {"keywords": runs.KEYWORDS})
    assert "raydib predict" in raydib("export", home / "run", "--out", home / "model").stdout
    return home


def test_predict_writes_a_row_for_each_row_in_order(home, tmp_path):
    rows = runs.table(40_000, 5).assign(id=lambda table: "0" + table.index.astype(str))
    rows[["id", "note", "colour", "x"]].to_csv(tmp_path / "new.csv", index=False)
    result = raydib("predict", home / "model", tmp_path / "new.csv", "--keep", "id", "--verbatim")
    found = pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False)
    model = load_model(home / "model")
    assert list(found) == ["prediction", *model.classes, "id"]
    assert found["id"].tolist() == rows["id"].tolist()
    assert found["prediction"].tolist() == model.predict(rows).tolist()
    assert (found[model.classes].astype(np.float32) == model.predict_proba(rows)).all(axis=None)


def test_only_formulas_lose_their_spelling_and_the_user_is_told(home):
    result = raydib("predict", home / "model", home / "test.csv")
    header, *rows = csv.reader(io.StringIO(result.stdout))
    assert set(header[1:]) == {row[0] for row in rows} == {"'=1+1", "NA", "-1"}
    assert "--verbatim" in result.stderr


def test_input_without_rows_gives_the_header(home, tmp_path):
    (tmp_path / "none.csv").write_text("x,colour,note\n")
    assert raydib("predict", home / "model", tmp_path / "none.csv").stdout.count("\n") == 1


def test_what_a_spreadsheet_would_work_out():
    for safe in "-1", "+1", "-2.5e3", "-", "+", "A+", "a=b", "01", "":
        assert as_text(safe) == safe
    for formula in "=A1", "+ve", "-1+1", "@SUM(A1)", " =1", "\t1":
        assert as_text(formula) == f"'{formula}"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text('ab,;"\n\r é=\t', min_size=1, max_size=4), min_size=2, max_size=4))
def test_any_class_names_survive_the_csv(classes):
    out = io.BytesIO()
    PredictionWriter(out, classes, [], verbatim=True).write(np.eye(len(classes), dtype=np.float32))
    header, *rows = csv.reader(io.StringIO(out.getvalue().decode(), newline=""))
    assert header[1:] == [row[0] for row in rows] == classes


def test_evaluate_prints_the_front(home):
    output = raydib("evaluate", home / "run").stdout
    for row in pd.read_parquet(home / "run/evaluation.parquet").itertuples():
        assert f"{row.test_accuracy_low:.2%} to {row.test_accuracy_high:.2%}" in output
        assert row.candidate in output


def test_the_shipped_example_gains_from_its_prior(tmp_path):
    rows = run_inline("prior", tmp_path).table("candidates")
    alone = rows.query("prior_weight == 0")["accuracy"].max()
    assert rows["accuracy"].max() > alone + 0.05


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    """A model whose label needs the town and the month, trained on a cp1252 file."""
    folder, rng = tmp_path_factory.mktemp("windows"), np.random.default_rng(0)
    days = pd.to_datetime({"year": 2024, "month": rng.choice([2, 11], 300), "day": [2, 11] * 150})
    towns = rng.choice(["Zürich", "Genève", "Bern"], 300)
    rows = pd.DataFrame({"town": towns, "day": days, "label": towns + days.dt.month.astype(str)})
    rows.to_csv(folder / "train.csv", index=False, encoding="cp1252")
    data = {"path": str(folder / "train.csv"), "encoding": "cp1252"}
    run_inline({"data": data, "methods": {"logitboost": {"rounds": 20}}}, folder / "run")
    raydib("export", folder / "run", "--out", folder / "model")
    return folder / "model"


@pytest.mark.parametrize(
    ("text", "encoding", "mend"),
    [
        ("town,day\nZürich,2024-02-11\nGenève,2024-11-02\n", "utf-8", ()),
        ("Town,Day\nZÜRICH,2024-02-11\ngenève,2024-11-02\n", "utf-8", ()),
        ("town,day\nZürich,2024-02-11\nGenève,2024-11-02\n", "cp1252", ("--encoding", "cp1252")),
        (
            "town,day\nZürich,11/02/2024\nGenève,02/11/2024\n",
            "utf-8",
            ("--date-order", "day-first"),
        ),
        (
            "town,day\nZürich,02/11/2024\nGenève,11/02/2024\n",
            "utf-8",
            ("--date-order", "month-first"),
        ),
    ],
)
def test_a_later_file_is_read_rightly_or_refused_with_the_option_that_mends_it(
    windows, tmp_path, text, encoding, mend
):
    (tmp_path / "new.csv").write_text(text, encoding)
    if mend:
        with pytest.raises(InputError, match=mend[0]):
            raydib("predict", windows, tmp_path / "new.csv")
    found = pd.read_csv(io.StringIO(raydib("predict", windows, tmp_path / "new.csv", *mend).stdout))
    assert found["prediction"].tolist() == ["Zürich2", "Genève11"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_later_test_rows_are_read_in_their_own_encoding(windows, tmp_path, encoding):
    text = "town,day,label\nZürich,2024-02-12,Zürich2\nGenève,2024-11-03,Genève11\n"
    (tmp_path / "test.csv").write_text(text, encoding)
    command = ["evaluate", windows.parent / "run", "--test", tmp_path / "test.csv"]
    if encoding != "utf-8":
        with pytest.raises(InputError, match="--encoding"):
            raydib(*command)
        command += ["--encoding", encoding]
    assert "on 2 test rows" in raydib(*command).stdout


def test_a_rule_follows_a_category_into_another_case_unless_training_tells_them_apart(tmp_path):
    rows = pd.DataFrame({"genes": ["AA", "Aa", "aa", "Bb"] * 30, "label": ["x", "y", "y"] * 40})
    rows.to_csv(tmp_path / "train.csv", index=False)
    space = {
        "data": {"path": str(tmp_path / "train.csv"), "repeats": "keep"},
        "prior": {"rules": [{"when": {"genes": ["AA", "Bb"]}, "then": "x"}]},
        "methods": {"logitboost": {"rounds": 2, "prior_weight": 1.0}},
    }
    run = run_inline(space, tmp_path / "run")
    name = run.table("candidates").query("prior_weight == 1")["candidate"].iloc[0]
    raydib("export", tmp_path / "run", name, "--out", tmp_path / "model")
    (tmp_path / "new.csv").write_text("Genes,n\nAA,1\naa,2\nBb,3\nBB,4\n,5\n")
    printed = raydib("predict", tmp_path / "model", tmp_path / "new.csv", "--keep", "genes").stdout
    found = pd.read_csv(io.StringIO(printed))
    assert found["x"].tolist() == pytest.approx([0.9, 0.5, 0.9, 0.9, 0.5], abs=1e-4)
    assert found["genes"][3] == "BB"
