from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from raydib.analysis.run import Run
from raydib.cli import app
from tests.analysis.runs import Builder
from tests.support import run_inline


@pytest.fixture
def build(tmp_path):
    return Builder(tmp_path / "run")


@pytest.fixture
def ladder(build):
    """Four candidates on the front, of which the last two are tied, and one beaten."""
    (poor,) = build.trial("logitboost", (build.wrong_on(range(90)), 1.0), leaves=2)
    fair, close, best = build.trial(
        "dib",
        (build.wrong_on(range(60)), 2.0),
        (build.wrong_on(range(33)), 2.0),
        (build.wrong_on(range(30)), 4.0),
    )
    (beaten,) = build.trial("logitboost", (build.wrong_on(range(70)), 3.0), leaves=8)
    names = {"poor": poor, "fair": fair, "close": close, "best": best, "beaten": beaten}
    return SimpleNamespace(run=build.open(), path=build.path, **names)


@pytest.fixture(scope="session")
def digits(tmp_path_factory):
    """A real search over both engines. Tests leave its tables as they are."""
    space = {
        "data": {"name": "digits", "rows": 500, "validation": 0.4, "test": 0.2},
        "networks": {"tiny": [{"type": "dense", "width": 16}, {"type": "dense", "width": 16}]},
        "methods": {
            "dib": {
                "network": "tiny",
                "rounds": 3,
                "first_epochs": [1, 2],
                "later_epochs": [1, 2],
                "insert_at": [1, 2],
                "layer_width": [8, 16],
            },
            "logitboost": {"rounds": 8, "leaves": [2, 8], "learning_rate": [0.1, 0.4]},
        },
        "search": {"sampler": "grid", "prune": False},
    }
    return Run(run_inline(space, tmp_path_factory.mktemp("digits") / "run"))


@pytest.fixture
def raydib():
    """Runs a command, and returns what it printed."""

    def call(*words):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return call
