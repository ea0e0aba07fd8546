import csv
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raydib.data.load import load
from raydib.data.tables import read_frame, read_table
from raydib.errors import InputError
from raydib.space.data import DataSpec, Reading


def plain(frame, **options):
    return frame.to_csv(index=False, **options)


RESAVED = {
    "semicolons and decimal commas": lambda f: plain(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: plain(f, decimal=","),
    "tabs": lambda f: plain(f, sep="\t"),
    "bars": lambda f: plain(f, sep="|"),
    "mark and CRLF": lambda f: "\ufeff" + plain(f, lineterminator="\r\n"),
    "CR": lambda f: plain(f, lineterminator="\r"),
    "title": lambda f: "Report, May\n\nExported,today,,\n" + plain(f),
    "title and CRLF": lambda f: ("Report\n\n" + plain(f)).replace("\n", "\r\n"),
    "sep line": lambda f: "sep=;\n" + plain(f, sep=";"),
    "empty rows": lambda f: plain(f).replace("\n", "\n,,,\n  \n\n", 3),
    "spaces": lambda f: plain(f, sep=";", quoting=csv.QUOTE_ALL).replace(";", "; "),
    "padded cells": lambda f: plain(f.astype(str) + " "),
    "trailing separator": lambda f: plain(f).replace("\n", ",\n"),
    "trailing separator below the header": lambda f: (
        plain(f).replace("\n", ",\n").replace(",\n", "\n", 1)
    ),
    "header case and order": lambda f: plain(f.rename(columns=str.upper).iloc[:, ::-1]),
    "index column": lambda f: f.to_csv(),
    "thousands": lambda f: plain(f.assign(size=f["size"].map("{:,.2f}".format))),
    "units": lambda f: plain(f.assign(size=f["size"].map("{} kg".format))),
    "decomposed accents": lambda f: plain(f).replace("ü", "u\u0308"),
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_table_gives_the_same_rows(form, frame, loaded):
    assert loaded(RESAVED[form](frame)).fingerprints == loaded(frame).fingerprints


@pytest.mark.parametrize("name", ["t.parquet", "t.XLSX", "t.csv.gz", "utf16.txt"])
def test_other_formats_give_the_same_rows(name, frame, loaded, tmp_path):
    path, options = tmp_path / name, {}
    if name == "t.parquet":
        frame.astype({"city": "category"}).to_parquet(path)
    elif name == "t.XLSX":
        with pd.ExcelWriter(path, engine="openpyxl") as book:
            pd.DataFrame({"notes": ["read me"]}).to_excel(book, sheet_name="notes")
            frame.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    elif name == "t.csv.gz":
        path.write_bytes(gzip.compress(plain(frame).encode()))
    else:
        path.write_text("Title\n" + plain(frame, sep="\t"), "utf-16")
        with pytest.raises(InputError, match=r"data\.encoding"):
            load(DataSpec(path=path), 0)
        options = {"encoding": "utf-16"}
    assert load(DataSpec(path=path, **options), 0).fingerprints == loaded(frame).fingerprints


def test_values_are_those_of_the_file(frame, loaded):
    data = loaded(frame)
    rows = frame.iloc[data.train.positions]
    assert data.schema.feature_names == ("city", "count", "size")
    codes = rows["city"].map({"NA": 0, "Oslo, N": 1, "Zürich": 2})
    expected = np.column_stack([codes, rows["count"], rows["size"]]).astype(np.float32)
    np.testing.assert_array_equal(data.train.features.columns, expected)
    assert [data.schema.classes[label] for label in data.train.labels] == list(rows["label"])


def test_labels_keep_their_spelling(frame, loaded):
    names = ["NA", "None", "no", "01", "1", "1.0", "hid", "hId", "null", "true"]
    assert set(loaded(frame.assign(label=names * 20)).schema.classes) == set(names)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,label\n", "no rows below"),
        ("a,a,label\n1,2,x\n", "two columns are called 'a'"),
        ("a,b,label\n1,2,x\n1,2,3,y\n4,5,x\n", "the row '1,2,3,y' has 4 cells"),
        ("a,b\n1,2\n", "name the label column"),
        ('a,label\n1,x\n2,"y\n3,x\n4,y\n', "data row 2: the label runs over"),
        ("a,label\n1,x\n2,x\n3,x\n", "two classes"),
        (",".join(map(str, range(10_001))) + "\n", "limit is 10,000"),
        ("a,label\n" + "".join(f"1,{n / 7}\n" for n in range(5_000)), "5,000 different labels"),
    ],
    ids=range(9),
)
def test_bad_tables_are_refused_by_cause(text, message, loaded):
    with pytest.raises(InputError, match=message):
        loaded(text)


def test_wrong_names_get_the_nearest(frame, loaded, tmp_path):
    with pytest.raises(InputError, match=r"data\.label.*did you mean 'label'"):
        loaded(frame, label="lable")
    with pytest.raises(InputError, match=r"data\.ignore.*did you mean 'city'"):
        loaded(frame, ignore="cty")
    with pytest.raises(InputError, match=r"did you mean 'table\.csv'"):
        load(DataSpec(path=tmp_path / "tabel.csv"), 0)


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.csv.gz", "t.npz"])
def test_damaged_files_are_named(name, saved):
    with pytest.raises(InputError, match=name):
        load(DataSpec(path=saved("not what its name says", name)), 0)


def test_a_folder_of_shards_brings_its_splits(frame, tmp_path):
    frame[:80].to_parquet(tmp_path / "train-00000-of-00002.parquet")
    frame[80:160].iloc[:, ::-1].to_parquet(tmp_path / "train-00001-of-00002.parquet")
    frame[160:].to_parquet(tmp_path / "test-00000-of-00001.parquet")
    data = load(DataSpec(path=tmp_path, validation=0), 0)
    np.testing.assert_allclose(data.train.features.columns[:, 2], frame["size"][:160], rtol=1e-6)
    assert len(data.test().labels) == 40


def test_read_frame_keeps_names_and_reads_numbers(saved):
    table = read_frame(saved("01;NA\n0,25;0,75\n1;0\n"), ["01", "NA"])
    assert table.to_dict("list") == {"01": [0.25, 1], "NA": [0.75, 0]}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    cells=st.lists(st.text('ab ,;"\n\t|#\\é', max_size=6), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
)
def test_any_text_survives_a_csv(cells, separator, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [("text", "label"), *((cell, "x") for cell in cells)]
        csv.writer(file, delimiter=separator).writerows(rows)
    (table,) = read_table(path, Reading(), ["label"])
    assert [cell or "" for cell in table["text"].to_pylist()] == cells


def test_a_second_file_in_upper_case_gives_the_same_rows(frame, saved, loaded):
    first, second = frame[:150], frame[150:]
    shouted = second.assign(city=second["city"].str.upper(), label=second["label"].str.upper())
    found = [loaded(first, validation=saved(each, "second.csv")) for each in (second, shouted)]
    assert found[0].fingerprints == found[1].fingerprints


def test_values_that_training_told_apart_by_case_stay_apart(frame, saved, loaded):
    first = frame[:150].assign(city=["Aa", "aa", "b"] * 50)
    second = frame[150:154].assign(city=["Aa", "aa", "AA", "B"])
    codes = loaded(first, validation=saved(second, "second.csv")).validation.features.columns[:, 0]
    np.testing.assert_array_equal(codes, [0, 1, np.nan, 2])
