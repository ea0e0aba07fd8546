import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from raydib.data.load import load
from raydib.data.splits import deal_folds, hold_out
from raydib.errors import InputError
from raydib.space.data import DataSpec

quick = settings(derandomize=True, max_examples=100, deadline=None)


@quick
@given(
    st.lists(st.integers(1, 60), min_size=2, max_size=6), st.floats(0.05, 0.5), st.integers(0, 9)
)
def test_a_hold_out_is_exact_and_stratified_and_spares_every_class(sizes, share, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    count = min(round(share * len(labels)), len(labels) - len(sizes))
    held = hold_out(labels, count, None, np.random.default_rng(seed))
    assert held.sum() == count
    assert set(labels[~held]) == set(labels)
    taken = np.bincount(labels[held], minlength=len(sizes))
    assert np.abs(taken - np.array(sizes) * count / len(labels)).max() <= len(sizes) / 2


@quick
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12)), min_size=5, max_size=80))
def test_tied_rows_are_never_parted(rows):
    labels, ties = np.array(rows).T
    rng = np.random.default_rng(0)
    for part in hold_out(labels, len(rows) // 3, ties, rng), deal_folds(labels, 3, ties, rng):
        assert pd.Series(part).groupby(ties).nunique().max() == 1


def test_splits_are_disjoint_seeded_and_of_the_size_asked(frame, saved):
    spec = DataSpec(path=saved(frame), rows=100, validation=30, test=0.1)
    data = load(spec, 0)
    parts = [set(part.positions) for part in (data.train, data.validation, data.test())]
    assert [*map(len, parts), len(set.union(*parts))] == [60, 30, 10, 100]
    assert load(spec, 0).fingerprints == data.fingerprints != load(spec, 1).fingerprints


def test_groups(frame, loaded):
    frame["patient"] = np.arange(200) % 20
    data = loaded(frame, group="patient", test=0.2)
    groups = [set(part.positions % 20) for part in (data.train, data.validation, data.test())]
    assert [*map(len, groups), len(set.union(*groups))] == [12, 4, 4, 20]
    assert "patient" not in data.schema.feature_names
    folded = loaded(frame, group="patient", folds=4)
    assert folded.validation is None
    assert list(np.bincount(folded.folds)) == [50] * 4
    assert pd.Series(folded.folds).groupby(frame["patient"]).nunique().max() == 1


def test_time(frame, loaded):
    days = np.random.default_rng(0).integers(0, 40, 200)
    frame["day"] = (pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")).strftime("%d/%m/%Y")
    data = loaded(frame, time="day", test=0.1)
    train, validation, test = (
        days[p.positions] for p in (data.train, data.validation, data.test())
    )
    assert train.max() < validation.min() <= validation.max() < test.min()


def test_copies_stay_together_even_under_new_identifiers(frame, loaded):
    thrice = pd.concat([frame] * 3).assign(id=np.arange(600))
    data = loaded(thrice)
    assert not set(data.train.positions % 200) & set(data.validation.positions % 200)
    assert "400 row(s) repeat" in data.notes[0]
    kept = loaded(thrice, repeats="keep")
    assert set(kept.train.positions % 200) & set(kept.validation.positions % 200)


def test_rows_that_are_alike_by_chance_are_split_as_usual(frame, loaded):
    data = loaded(frame.assign(size=frame["size"] > 1500, count=frame["count"] % 5))
    assert (len(data.validation.labels), data.notes) == (40, [])


def test_an_oversampled_class_and_repeated_texts_do_not_leak(frame, loaded):
    many = pd.concat([frame.assign(size=frame["size"] + n / 7, label="no") for n in range(10)])
    data = loaded(pd.concat([many, *[frame[:10].assign(label="yes", count=-1)] * 30]))
    train, validation = (
        p.positions[p.positions >= 2000] % 10 for p in (data.train, data.validation)
    )
    assert (len(set(train)), len(set(validation))) == (8, 2)
    texts = pd.DataFrame(
        {"text": [f"message number {n}" for n in range(200)], "label": frame["label"]}
    )
    data = loaded(pd.concat([texts] * 2))
    assert not set(data.train.positions % 200) & set(data.validation.positions % 200)


def test_a_lone_category_is_split_as_usual(loaded):
    data = loaded(pd.DataFrame({"size": np.arange(200) % 20, "label": np.arange(200) % 3}))
    assert data.notes == []


def test_copies_across_files_leave_training_and_test(frame, loaded, saved, tmp_path):
    frame[140:170].to_parquet(tmp_path / "validation.parquet")
    test = saved(pd.concat([frame[:5], frame[170:]]), "test.csv")
    data = loaded(frame[:150], validation=tmp_path / "validation.parquet", test=test)
    assert list(data.train.positions) == list(range(140))
    assert len(data.validation.labels) == 30
    assert list(data.test().positions) == list(range(5, 35))
    assert "10 training row(s)" in data.notes[0]
    assert "5 test row(s)" in data.notes[1]


def test_a_test_file_is_not_read_until_asked_for(frame, loaded, saved):
    data = loaded(frame, test=saved("", "test.csv"))
    assert data.has_test
    assert data.fingerprints == loaded(frame).fingerprints
    with pytest.raises(InputError, match="is empty"):
        data.test()


def test_held_out_test_rows_shape_nothing(frame, loaded):
    data = loaded(frame, test=0.2)
    frame.loc[data.test().positions, "city"] = "Lima"
    frame.loc[data.test().positions, "size"] += 1e6
    assert loaded(frame, test=0.2).fingerprints == data.fingerprints


def test_unlabelled_rows_and_rare_classes(frame, loaded):
    frame.loc[[3, 4], "label"] = ""
    frame.loc[9, "label"] = "lonely"
    data = loaded(frame)
    assert {*data.train.positions, *data.validation.positions} == set(range(200)) - {3, 4}
    assert 9 in data.train.positions
    assert data.train.source_rows == 200
    assert "2 row(s) without a label" in data.notes[0]
    assert "'lonely'" in data.notes[1]


def test_classes_that_training_lacks(frame, loaded, saved):
    later = frame[150:].copy()
    later.loc[150, "label"] = "maybe"
    data = loaded(frame[:150], validation=saved(later, "later.csv"))
    assert (data.schema.classes, len(data.validation.labels)) == (("no", "yes"), 49)
    assert "'maybe'" in data.notes[0]
    with pytest.raises(InputError, match="most validation rows have labels"):
        loaded(frame[:150], validation=saved(later.assign(label="true"), "later.csv"))


def test_weights_follow_their_rows(frame, loaded):
    data = loaded(frame.assign(w=np.arange(200)), weight="w")
    np.testing.assert_array_equal(data.train.weights, data.train.positions)
    with pytest.raises(InputError, match=r"data row \d: column 'w' needs a weight"):
        loaded(frame.assign(w=np.arange(200) - 3), weight="w")


def test_fingerprints_name_what_changed(frame, loaded):
    before = loaded(frame)
    frame.loc[before.validation.positions[0], "size"] += 1
    after = loaded(frame).fingerprints
    assert [part for part in after if after[part] != before.fingerprints[part]] == [
        "validation rows"
    ]


@pytest.mark.parametrize("part", [0, 0.25, 2000, "other.csv", None])
def test_the_spec_round_trips(part):
    spec = DataSpec(path="a.csv", validation=part, text="note", ignore=[2024], image_size=[8, 9])
    again = DataSpec.model_validate(spec.model_dump(mode="json"))
    assert (again, type(again.validation)) == (spec, type(spec.validation))


@pytest.mark.parametrize(
    "options",
    [
        {"validation": 1.5},
        {"validation": True},
        {"validation": 0.6, "test": 0.5},
        {"folds": 5, "validation": 0.2},
        {"path": "a.csv", "name": "digits"},
        {"label": "a", "text": "a"},
        {"image_size": 4000},
        {"encoding": "klingon"},
    ],
)
def test_impossible_specs(options):
    with pytest.raises(ValidationError):
        DataSpec(**options)
