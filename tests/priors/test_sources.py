import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from raydib.chain.problem import prepare
from raydib.data.dataset import Features
from raydib.data.rows import Rows
from raydib.errors import InputError
from raydib.priors.notes import notes
from raydib.priors.sources import build, restore
from raydib.space.file import Space
from raydib.space.prior import PriorSpec

CLASSES = ("ant", "bee", "cat")
UNIFORM = [1 / 3] * 3


def rows_of(**columns):
    table = pd.DataFrame(columns)
    return Rows(Features(), None, None, table, np.arange(len(table)), "data", len(table))


def answer(section, classes=CLASSES, python=None, **columns):
    spec = section and PriorSpec.model_validate(section)
    return build(spec, python, classes, ["note"]).probabilities(rows_of(**columns))


def close(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_keywords_by_hand():
    keywords = {"ant": ["hill", "small", "the"], "bee": ["small", "honey", "the"], "cat": ["the"]}
    notes = ["A HILL, a hill!", "small", "small honey", "the hills", None]
    both = np.array([0.45 * 0.05, 0.45 * 0.9, 0.1 * 0.05])
    expected = [[0.9, 0.05, 0.05], [0.45, 0.45, 0.1], both / both.sum(), UNIFORM, UNIFORM]
    close(answer({"keywords": keywords}, note=notes), expected)


@pytest.mark.parametrize(
    ("word", "holds", "lacks"),
    [
        ("ant hill", "an Ant  hill", "hill ant"),
        ("c++", "I write C++.", "I write C."),
        ("a.*b", "a.*b", "a and b"),
        ("straße", "STRASSE", "strass"),
        ("蚂蚁", "我看见蚂蚁了", "我看见了"),
        ("काम", "मेरा काम है", "मेरी कामना है"),
    ],
)
def test_what_counts_as_a_keyword(word, holds, lacks):
    close(answer({"keywords": {"ant": word}}, note=[holds, lacks]), [[0.9, 0.05, 0.05], UNIFORM])


def test_a_keywords_file_keeps_spellings_and_is_stored_by_content(tmp_path):
    file = tmp_path / "words.yaml"
    file.write_text("01: [007]\nno: [null]\n")
    classes = "01", "1", "no"
    stored = json.dumps(build(PriorSpec(keywords=file), None, classes, ["note"]).to_json())
    file.unlink()
    found = restore(json.loads(stored), classes).probabilities(rows_of(note=["007", "null", "7"]))
    close(found, [[0.9, 0.05, 0.05], [0.05, 0.05, 0.9], UNIFORM])


@pytest.mark.parametrize(
    ("condition", "cells", "fires"),
    [
        ({"above": 0.1}, [0.1, 0.2, np.nan], [0, 1, 0]),
        ({"at_least": 1, "below": 3}, [1, 2, 3], [1, 1, 0]),
        ({"at_most": 2}, ["2", "10", None], [1, 0, 0]),
        ({"above": 1_700_000_000}, [1_700_000_001.0, 1_700_000_000.0], [1, 0]),
        (16_777_217, [16_777_217.0, 16_777_216.0], [1, 0]),
        ("red", ["red", "Red", None], [1, 0, 0]),
        (["red", 2], ["red", "2", "blue"], [1, 1, 0]),
        ("01", ["01", "1"], [1, 0]),
        ("2", [2.0, 3.0], [1, 0]),
        (True, ["TRUE", "false", None], [1, 0, 0]),
        (False, [0.0, 1.0], [1, 0]),
        ({"not_equals": "red"}, ["red", "blue", None], [0, 1, 0]),
        ({"contains": "A.c"}, ["xa.Cx", "abc", None], [1, 0, 0]),
        ({"missing": True}, [1.0, np.nan], [0, 1]),
        ({"missing": False}, ["a", None], [1, 0]),
        ("__import__('os').abort()", ["a", "__import__('os').abort()"], [0, 1]),
    ],
)
def test_conditions(condition, cells, fires):
    found = answer({"rules": [{"when": {"x": condition}, "then": "cat"}]}, x=cells)
    close(found, [[0.05, 0.05, 0.9] if each else UNIFORM for each in fires])


def test_rules_combine_by_naive_bayes_and_survive_storage():
    rules = [
        {"when": {"legs": 6, "wings": {"above": 0}}, "then": "bee", "confidence": 0.8},
        {"when": {"legs": 6}, "then": ["ant", "bee"]},
    ]
    prior = build(PriorSpec(rules=rules), None, CLASSES)
    again = restore(json.loads(json.dumps(prior.to_json())), CLASSES)
    both = np.array([0.1 * 0.45, 0.8 * 0.45, 0.1 * 0.1])
    found = again.probabilities(rows_of(legs=[6, 6, 4], wings=[4, 0, 2]))
    close(found, [both / both.sum(), [0.45, 0.45, 0.1], UNIFORM])


def test_notes_give_the_reach_of_a_prior_and_its_idle_rules():
    rules = [{"when": {"x": value}, "then": "cat"} for value in ("fur", "furr")]
    prior = build(PriorSpec(rules=rules), None, CLASSES)
    rows = replace(rows_of(x=["fur", "fur", "fur", "none"]), labels=np.array([2, 2, 1, 0]))
    reach, idle = notes(prior, rows, prior.probabilities(rows))
    assert "75% of the training rows, and is right on 67%" in reach
    assert "meets prior.rules.1:" in idle


def test_probability_columns_go_by_name():
    cells = {"p_cat": [0.5], "p_ant": [0.2], "p_bee": [0.3]}
    close(answer({"columns": list(cells)}, **cells), [[0.2, 0.3, 0.5]])
    close(answer({"columns": {1: "risk"}}, ("0", "1"), risk=[0.2]), [[0.8, 0.2]])
    close(answer({"columns": {False: "safe"}}, ("False", "True"), safe=[0.2]), [[0.2, 0.8]])


def test_a_fitted_model_may_know_fewer_classes():
    model = LogisticRegression().fit(pd.DataFrame({"x": [0, 1]}), ["cat", "ant"])
    ant, cat = model.predict_proba(pd.DataFrame({"x": [5]}))[0]
    close(answer(None, python=model, other=["a"], x=[5]), [[ant, 0, cat]])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.lists(st.integers(0, 3), min_size=3, max_size=3).filter(any), min_size=1))
def test_zeros_never_give_an_infinite_loss(counts):
    values = np.array(counts) / np.sum(counts, axis=1, keepdims=True)
    found = answer(None, python=lambda table: values.round(2), x=range(len(values)))
    assert np.isfinite(np.log(found)).all()
    close(found.sum(axis=1), 1)
    np.testing.assert_allclose(found, values, atol=0.01)


ABC = {"columns": {"ant": "a", "bee": "b", "cat": "c"}}


@pytest.mark.parametrize(
    ("section", "python", "message"),
    [
        ({"keywords": {"bea": ["x"]}}, None, "prior.keywords.*no class 'bea'.*'bee'"),
        ({"keywords": {"bee": []}}, None, "no word tells"),
        ({"keywords": "nowhere.yaml"}, None, "nowhere.yaml: No such file"),
        ({"rules": [{"when": {"a": 1}, "then": "dog"}]}, None, r"rules.0.then.*'dog'"),
        ({"rules": [{"when": {"nota": 1}, "then": "cat"}]}, None, "no column 'nota'.*'note'"),
        ({"rules": [{"when": {"note": {"above": 1}}, "then": "cat"}]}, None, "row 1.*'x' is not"),
        ({"columns": ["a", "b", "c"]}, None, "write `class: column`"),
        ({"columns": {"ant": "a", "bee": "b"}}, None, "class 'cat' has 0 columns"),
        (ABC, None, "row 2, class 'bee': -0.5 is not a probability"),
        ({"file": "nowhere.csv"}, None, "nowhere.csv"),
        (None, np.full((3, 3), 1 / 3), "3 rows, but the data has 2"),
        (None, np.full((2, 2), 0.5), r"shape is \(2, 2\)"),
        (None, lambda table: np.full((2, 3), 0.5), "row 1 sums to 1.5"),
        (None, lambda table: [[0, 0, 1], [np.nan, 0, 1]], "row 2, class 'ant': a gap"),
        (None, lambda table: ["ant", "bee"], "give numbers"),
        (None, 3, "not a function"),
    ],
)
def test_refusals_name_the_place(section, python, message):
    with pytest.raises(InputError, match=message):
        answer(section, python=python, note=["x", "y"], a=[1, 0.5], b=[0, -0.5], c=[0, 1])


@pytest.mark.parametrize("way", ["columns", "file", "array", "function"])
def test_a_prior_follows_its_rows_through_every_split(tmp_path, way):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(90).round(4), "label": rng.choice(["no", "yes"], 90)})
    table.loc[[3, 40], "label"] = None
    known = pd.DataFrame({"yes": table["x"], "no": 1 - table["x"]})
    known.to_csv(tmp_path / "prior.csv", index=False, sep=";", decimal=",")
    (table.join(known) if way == "columns" else table).to_csv(tmp_path / "data.csv", index=False)
    sections = {"columns": {"columns": ["yes", "no"]}, "file": {"file": tmp_path / "prior.csv"}}
    objects = {
        "array": known[["no", "yes"]].to_numpy(),
        "function": lambda rows: np.c_[1 - rows["x"], rows["x"]],
    }
    data = {"path": tmp_path / "data.csv", "test": 0.2}
    space = Space.load({"data": data, "prior": sections.get(way), "methods": {"logitboost": {}}})
    problem = prepare(space, prior=objects.get(way))
    for split in problem.dataset.train, problem.scored, problem.split(problem.loaded.test()):
        assert split.features.columns.shape[1] == 1  # the probabilities are no features
        close(split.features.prior[:, 1], split.features.columns[:, 0])


def test_a_function_sees_arrays_as_they_were_given():
    rng, seen = np.random.default_rng(0), []

    def uniform(rows):
        seen.append((type(rows), rows.shape[1:]))
        return np.full((len(rows), 2), 0.5)

    space = Space.load({"methods": {"logitboost": {}}})
    for shape in (3,), (4, 4, 1):
        prepare(space, (rng.random((30, *shape)), np.arange(30) % 2), uniform)
        assert seen[-1] == (np.ndarray, shape)
