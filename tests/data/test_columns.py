import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raydib.data import cells
from raydib.data.load import load
from raydib.data.stream import stream
from raydib.errors import InputError
from raydib.space.data import DataSpec

DAYS = pd.date_range("2024-01-01", periods=200)


def column(data, name):
    return data.train.features.columns[:, data.schema.feature_names.index(name)]


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1 234,5", ",", 1234.5),
        ("12,34,567", ".", 1234567),
        ("(20.5)", ".", -20.5),
        ("20.5-", ".", -20.5),
        ("−3", ".", -3),
        ("１２", ".", 12),
        ("-$4.50", ".", -4.5),
        ("4,50 €", ",", 4.5),
        ("12%", ".", 0.12),
        ("TRUE", ".", 1),
        ("1,5", ".", np.nan),
        ("0,123", ".", np.nan),
        ("1.2.3", ",", np.nan),
    ],
)
def test_numbers(text, mark, value):
    np.testing.assert_equal(cells.numbers(pa.chunked_array([[text]]), mark), [value])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(-(10**12), 10**12), st.sampled_from([".,", ",.", ", ", ".'"]))
def test_any_grouped_number(cents, signs):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(".,", signs))
    assert cells.numbers(pa.chunked_array([[text]]), signs[0]) == [cents / 100]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%d %b %Y",
        "%B %d, %Y",
        "%m/%d/%Y %I:%M %p",
        "%Y-%m-%dT%H:%M:%SZ",
    ],
)
def test_dates(form, frame, loaded):
    data = loaded(frame.assign(when=DAYS.strftime(form)), validation=0)
    np.testing.assert_array_equal(column(data, "when: days"), 19_723 + np.arange(200))
    np.testing.assert_array_equal(column(data, "when: weekday"), DAYS.day_of_week)
    np.testing.assert_array_equal(column(data, "when: month"), DAYS.month)


def test_typed_dates_equal_written_ones(frame, loaded):
    frame["when"] = DAYS + pd.Timedelta(hours=5)
    typed = load(DataSpec(), 0, given=frame)
    np.testing.assert_array_equal(column(typed, "when: days"), column(loaded(frame), "when: days"))


def test_what_reads_two_ways_needs_an_option(frame, loaded):
    dates = frame.assign(when=["01/02/2024", "03/02/2024"] * 100)
    with pytest.raises(InputError, match=r"/2024' in column 'when'.*date_order"):
        loaded(dates)
    assert set(column(loaded(dates, date_order="month-first"), "when: month")) == {1, 3}
    amounts = frame.assign(size=["1,234", "2,500"] * 100)
    with pytest.raises(InputError, match=r"data\.decimal"):
        loaded(amounts)
    assert set(column(loaded(amounts, decimal="."), "size")) == {1234, 2500}


def test_other_columns_settle_the_decimal_mark(frame, loaded):
    text = frame.assign(total=["1.234", "2.500"] * 100).to_csv(sep=";", decimal=",", index=False)
    assert set(column(loaded(text), "total")) == {1234, 2500}


def test_a_new_file_is_not_guessed_at_either(frame, loaded, saved):
    data = loaded(frame.assign(when=DAYS))
    with pytest.raises(InputError, match="two ways"):
        list(stream(data.schema, saved(frame.assign(when="01/02/2024"))))


def test_gaps(frame, loaded):
    frame["size"] = ["", "NA", "n/a", "#DIV/0!", "inf", "1e99", "-999", *frame["size"][7:]]
    sizes = column(loaded(frame, validation=0, missing=-999), "size")
    assert list(np.flatnonzero(np.isnan(sizes))) == list(range(7))


def test_a_word_among_numbers_is_named(frame, loaded):
    frame["size"] = [*frame["size"][:4], "about 3", *frame["size"][5:]]
    with pytest.raises(InputError, match="data row 5: 'about 3' in column 'size' is not a number"):
        loaded(frame)
    assert np.isnan(column(loaded(frame, validation=0, missing="about 3"), "size")[4])


def test_a_few_levels_with_a_word_are_categories(frame, loaded):
    data = loaded(frame.assign(count=["1", "2", "3", "2", "4+"] * 40))
    assert data.schema.layout.categories == (3, 4, 0)


def test_declared_categories_match_however_they_are_saved(frame, loaded, saved):
    data = loaded(frame, categorical="count", validation=0)
    (rows,) = stream(data.schema, saved(frame.astype({"count": float})))
    assert data.schema.layout.categories[1] == frame["count"].nunique()
    np.testing.assert_array_equal(rows.features.columns, data.train.features.columns)


def test_useless_and_misleading_columns_are_left_out_and_reported(frame, loaded):
    rng = np.random.default_rng(1)
    extra = {
        "same": 3,
        "nothing": np.nan,
        "number": np.arange(200) + 7,
        "CustomerId": rng.permutation(10_000)[:200],
        "code": [f"k{n}" for n in range(200)],
        "outcome": (frame["label"] == "yes").astype(int),
        "reason": np.where(frame["label"] == "yes", rng.choice(["price", "moved"], 200), ""),
        "left_at": np.where(frame["label"] == "yes", rng.random(200), np.nan),
    }
    data = loaded(frame.assign(**extra))
    assert data.schema.feature_names == ("city", "count", "size")
    assert all(repr(name) in " ".join(data.notes) for name in extra)
    kept = loaded(frame.assign(**extra), keep=["outcome", "CustomerId"])
    assert {"outcome", "CustomerId"} < set(kept.schema.feature_names)


def test_a_measurement_that_parts_the_classes_stays_with_a_note(frame, loaded):
    data = loaded(frame.assign(label=frame["size"] > 1500))
    assert "size" in data.schema.feature_names
    assert "'size' alone parts the classes" in data.notes[0]


def test_a_rare_class_does_not_make_every_column_a_leak(frame, loaded):
    frame = pd.concat([frame] * 10).assign(label=["rare"] * 15 + ["usual"] * 1985)
    assert len(loaded(frame).schema.feature_names) == 3


def test_words(loaded):
    texts = ["Lost my CARD, my card!", "card fee", "", "猫が好き"]
    table = pd.DataFrame({"message": texts, "label": list("abab")})
    data = loaded(table, text="message", validation=0, word_pairs=True)
    names = np.array([name.removeprefix("message: ") for name in data.schema.feature_names])
    words = data.train.features.words
    assert (data.train.features.columns, words.dtype, set(words.data)) == (None, np.float32, {1})
    found = [set(names[row > 0]) for row in words.toarray()]
    assert found[:3] == [
        {"lost", "my", "card", "lost my", "my card", "card my"},
        {"card", "fee", "card fee"},
        set(),
    ]
    assert "猫" in found[3]


def test_the_schema_comes_from_training_rows_alone(frame, loaded, saved):
    frame["note"] = [f"an old word {n % 150}" for n in range(200)]
    later = frame[:20].assign(city="Lima", note="brand new", size=1e6)
    data = loaded(frame, validation=saved(later, "later.csv"))
    assert data.schema == loaded(frame, validation=0).schema
    assert data.schema.text == ("note",)
    assert np.isnan(data.validation.features.columns[:, 0]).all()
    assert data.validation.features.words.nnz == 0


def test_a_prior_gets_its_columns_and_reserved_ones_are_no_features(frame, saved):
    spec = DataSpec(path=saved(frame.assign(p=np.linspace(0, 1, 200))), validation=0)
    data = load(spec, 0, reserved=["p"], read=["city"])
    assert "p" not in data.schema.feature_names
    np.testing.assert_array_equal(data.train.table["p"], np.linspace(0, 1, 200))
    assert list(data.train.table) == ["p", "city"]
    everything = load(spec, 0, read=None)
    (rows,) = stream(everything.schema, spec.path, read=None)
    assert list(rows.table) == ["size", "count", "city", "p"]
    pd.testing.assert_frame_equal(rows.table, everything.train.table)
