import json
import subprocess
import sys

import pytest

from tests.search.commands import PIPES, raydib, write
from tests.support import run_inline

HEAVY = "{'ray', 'torch', 'optuna', 'numba'}"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    single = {"first_epochs": [1, 2], "recipe": "paper", "learning_rate": [1e-3, 1e30]}
    space = {"data": {"name": "digits", "rows": 200}, "methods": {"single": single}}
    return run_inline(space, tmp_path_factory.mktemp("run")).name


@pytest.mark.parametrize("command", ["--help", "front", "status", "clean"])
def test_light_commands_import_nothing_heavy(run, command):
    program = (
        "import atexit, sys, raydib.cli\n"
        f"atexit.register(lambda: print(sorted({HEAVY} & sys.modules.keys())))\n"
        "raydib.cli.main()"
    )
    done = subprocess.run([sys.executable, "-c", program, command, run], **PIPES)
    assert done.returncode == 0 and done.stdout.endswith("[]\n")


def test_status_counts_failures_by_cause(run):
    facts = json.loads(raydib("status", run, "--json").stdout)
    assert (facts["state"], facts["trials"]) == ("finished", {"complete": 2, "failed": 2})
    assert facts["saved_seconds"] > 0
    assert "Failed:    2 trials: " in raydib("status", run).stdout


def test_check_lists_insertion_points_and_estimates(tmp_path):
    done = raydib("check", "quickstart", cwd=tmp_path)
    assert done.returncode == 0
    for words in ("10 classes", "<- insert_at: 1", "a logitboost trial: ", "of disk"):
        assert words in done.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("search", "quickstrt"), "did you mean 'quickstart'"),
        (("search", "space.yaml"), "line 1: methods.dib.layer_widht"),
        (("search", "quickstart", "--time-limit", "soon"), "such as 90s"),
        (("search", "quickstart", "--trials", 0), "greater than or equal to 1"),
        (("search", "quickstart", "--out", "space.yaml"), "is a file"),
        (("search", "quickstart", "--address", "127.0.0.1:1"), "no Ray cluster answers"),
        (("resume", "nowhere"), "no run here"),
        (("status", "."), "no run here"),
    ],
)
def test_bad_input_is_one_line_and_status_2(tmp_path, words, message):
    write(tmp_path, {"data": {"name": "digits"}, "methods": {"dib": {"layer_widht": 3}}})
    done = raydib(*words, cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr
    assert len(done.stderr.splitlines()) == 1
