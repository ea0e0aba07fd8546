import csv
import io
import json
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydib.analysis.run import open_run
from raydib.errors import InputError
from raydib.metrics import METRICS
from raydib.store.tables import front
from tests.analysis.runs import Builder

# Few distinct values, so that equal scores and equal costs are common.
POINTS = st.lists(
    st.tuples(st.integers(0, 6), st.integers(1, 6), st.sampled_from("ab")), max_size=30
)


@given(POINTS, st.sampled_from(list(METRICS)))
def test_the_front_equals_brute_force(points, metric):
    table = pd.DataFrame(points, columns=[metric, "train_seconds", "hardware"])
    table = table.assign(candidate=[f"c{k}" for k in range(len(table))], prior_weight=0.0)

    def beats(a, b):
        return a != b and a[2] == b[2] and METRICS[metric] * (a[0] - b[0]) <= 0 and a[1] <= b[1]

    expected = {point for point in points if not any(beats(other, point) for other in points)}
    found = front(table, metric, "train_seconds")
    assert sorted(found.iloc[:, :3].itertuples(index=False, name=None)) == sorted(expected)
    assert found["train_seconds"].is_monotonic_increasing


def test_ties_come_from_the_rows_on_which_two_candidates_differ(ladder):
    rows = ladder.run.select()
    assert list(rows["candidate"]) == [ladder.poor, ladder.fair, ladder.close, ladder.best]
    assert list(rows["tied"]) == [False, False, True, True]
    assert list(rows["best"]) == [False, False, False, True]
    assert rows["p_value"][2] == pytest.approx(2 / 2**3)
    assert ((rows["low"] < rows["accuracy"]) & (rows["accuracy"] < rows["high"])).all()


def test_a_small_gap_counts_if_it_is_all_one_way(build):
    build.trial("dib", (build.wrong_on(range(36)), 1.0), (build.wrong_on(range(30)), 1.0))
    worse, better = build.open().select().itertuples()
    assert worse.high > better.accuracy
    assert not worse.tied


def test_limits_apply_before_the_front_is_taken(ladder):
    def names(**limits):
        return list(ladder.run.select(**limits)["candidate"])

    assert names(method="logitboost") == [ladder.poor, ladder.beaten]
    assert names(max_seconds=4) == [ladder.poor, ladder.fair, ladder.close]
    assert names(min_accuracy=0.89) == [ladder.close, ladder.best]
    assert names(min_accuracy=0.95) == []
    assert names(cost="train_flops") == [ladder.beaten, ladder.fair, ladder.close, ladder.best]
    assert ladder.run.select(metric="log_loss")["log_loss"].is_monotonic_decreasing


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"method": "dbi"}, "did you mean 'dib'"),
        ({"metric": "logloss"}, "did you mean 'log_loss'"),
        ({"cost": "money"}, "choose from train_seconds"),
        ({"min_accuracy": 90}, "write 90% as 0.9"),
        ({"max_seconds": float("nan")}, "positive number"),
    ],
)
def test_bad_limits_are_refused(ladder, limits, message):
    with pytest.raises(InputError, match=message):
        ladder.run.select(**limits)


def test_each_hardware_has_its_own_front_and_best(build, raydib):
    build.trial("dib", (build.wrong_on(range(60)), 9.0))
    build.trial("dib", (build.wrong_on(range(10)), 1.0), hardware="H100")
    assert build.open().select()["best"].tolist() == [True, True]
    assert "A front for each hardware" in raydib("front", build.path)


def test_tables_alone_give_a_front_without_ties(ladder, raydib):
    shutil.rmtree(ladder.path / "stages")
    assert ladder.run.select()["tied"].isna().all()
    assert "Ties are unknown" in raydib("front", ladder.path)


def test_a_run_follows_its_search(build):
    run = open_run(build.path)
    assert run.front.empty and run.trials.empty and "accuracy" in run.candidates
    build.trial("dib", (build.wrong_on([]), 1.0))
    build.open()
    assert len(run.front) == len(run.trials) == len(run.rounds) == 1


def test_what_is_no_run_or_is_damaged_is_refused(ladder, tmp_path):
    with pytest.raises(InputError, match="no run here"):
        open_run(tmp_path)
    (ladder.path / "pareto.parquet").write_text("cut short")
    with pytest.raises(InputError, match=r"pareto\.parquet cannot be read"):
        ladder.run.select()


def test_the_table_marks_ties_and_fits_80_columns(ladder, digits, raydib):
    lines = {line.split()[0]: line for line in raydib("front", ladder.path).splitlines() if line}
    assert "90.00% *" in lines[ladder.best]
    assert "89.00% =" in lines[ladder.close]
    assert "80.00%  " in lines[ladder.fair]
    table = raydib("front", digits.folder.name).split("\n\n")[0]
    assert max(map(len, table.splitlines())) <= 80
    assert all(name in table for name in digits.front["candidate"])
    assert "…" not in table


def test_json_and_csv_carry_exact_values_and_test_scores(ladder, raydib):
    tested = pd.DataFrame({"candidate": [ladder.best], "test_accuracy": [0.875]})
    ladder.run.folder.write_table("evaluation", tested)
    rows = json.loads(raydib("front", ladder.path, "--json"))
    assert [row["test_accuracy"] for row in rows] == [None, None, None, 0.875]
    assert [row["tied"] for row in rows] == [False, False, True, True]
    assert [row["log_loss"] for row in rows] == list(ladder.run.front["log_loss"])
    assert rows[0]["leaves"] == 2 and rows[1]["leaves"] is None
    table = pd.read_csv(io.StringIO(raydib("front", ladder.path, "--csv")))
    assert list(table["candidate"]) == [row["candidate"] for row in rows]
    assert "87.50%" in raydib("front", ladder.path)


def test_an_empty_front_says_why(build, raydib):
    assert "No candidate yet" in raydib("front", build.path)
    assert json.loads(raydib("front", build.path, "--json")) == []
    build.trial("dib", (build.wrong_on(range(30)), 2.0))
    build.open()
    assert "fastest trains in 2 s" in raydib("front", build.path, "--max-seconds", 1)


def test_users_text_stays_text(tmp_path, raydib):
    build = Builder(tmp_path / "my run; $(true)")
    build.trial("dib", (build.wrong_on(range(9)), 1.0), network="=1+1")
    (best,) = build.trial("dib", (build.wrong_on([]), 2.0), network="[/b]\x1b[2J")
    build.open()
    shown = raydib("front", build.path)
    assert "network=[/b] [2J" in shown
    command = shown.splitlines()[-1].removeprefix("Next: ")
    assert shlex.split(command)[:4] == ["raydib", "export", str(build.path), best]
    first = next(csv.DictReader(io.StringIO(raydib("front", build.path, "--csv"))))
    assert first["network"] == "'=1+1"


def test_front_imports_nothing_heavy(ladder):
    script = (
        "import sys; from raydib.cli import app; app(sys.argv[1:], standalone_mode=False);"
        "print({'ray', 'torch', 'numba', 'optuna', 'scipy', 'plotly'} & set(sys.modules))"
    )
    words = [sys.executable, "-c", script, "front", ladder.path, "--csv"]
    assert subprocess.check_output(words, text=True).splitlines()[-1] == "set()"
