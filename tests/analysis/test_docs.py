"""The manual's examples run, and it lists every column."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import pytest

import raydib as package
from raydib.registry import METHODS

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def run(digits, tmp_path, monkeypatch):
    shutil.copytree(digits.folder.name, tmp_path / "runs/quickstart")
    monkeypatch.chdir(tmp_path)
    return package.open_run("runs/quickstart")


def test_every_column_is_listed(digits):
    listed = set(re.findall(r"`(\w+)`", (DOCS / "tables.md").read_text("utf-8")))
    settings = {name for method in METHODS.values() for name in method.settings.model_fields}
    assert {*digits.trials, *digits.candidates, *digits.rounds, *settings} - listed == set()


def test_the_pandas_queries(run, monkeypatch):
    monkeypatch.chdir(run.folder.name)
    names, answers = {}, []
    for block in blocks("tables.md", "python"):
        *statements, last = ast.parse(block).body
        exec("\n".join(map(ast.unparse, statements)), names)
        answers.append(eval(ast.unparse(last), names))
    best, grid, saved = answers
    assert list(best["method"]) == ["dib", "logitboost"]
    assert best["accuracy"].max() == run.front["accuracy"].max()
    assert grid.shape == (2, 2)
    assert 0 < saved < 1


def test_the_duckdb_queries(run, monkeypatch):
    duckdb = pytest.importorskip("duckdb")
    package.evaluate(run)
    monkeypatch.chdir(run.folder.name)
    cheapest, gains, overstated = (duckdb.sql(q).fetchall() for q in blocks("tables.md", "sql"))
    front = run.front
    near = front[front["accuracy"] >= front["accuracy"].max() - 0.01]
    assert cheapest[0][0] == near["candidate"].iloc[0]
    assert [rounds for rounds, _ in gains] == [2, 3]
    assert [row[0] for row in overstated] == list(front["candidate"])[::-1]


def test_the_examples_of_choosing(run, raydib):
    for name in ("cpu", "gpu"):
        shutil.copytree(run.folder.name, f"runs/{name}")
    for line in "".join(blocks("analysis.md", "sh")).splitlines():
        assert raydib(*shlex.split(line, comments=True)[1:])
    names = {}
    exec(*blocks("analysis.md", "python"), names)
    assert len(names["study"].trials) == len(run.trials)
    assert names["ties"]["best"].any()
