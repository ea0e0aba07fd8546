import json

import numpy as np
import pandas as pd
import pytest

from raydib.data.load import load
from raydib.data.schema import Schema
from raydib.data.stream import stream
from raydib.errors import InputError
from raydib.space.data import DataSpec


@pytest.mark.parametrize("form", ["file", "shuffled", "foreign", "frame", "array", "records"])
def test_streamed_rows_are_encoded_as_in_training(form, frame, loaded, saved):
    frame["note"] = [f"some words about {n % 150}" for n in range(200)]
    data = loaded(frame, validation=0)
    schema = Schema.from_json(json.loads(json.dumps(data.schema.to_json())))
    assert schema == data.schema
    inputs = frame.drop(columns="label")
    source = {
        "file": lambda: saved(frame),
        "shuffled": lambda: saved(inputs.iloc[:, ::-1].rename(columns=str.title).assign(more=1)),
        "foreign": lambda: saved(inputs.to_csv(sep=";", decimal=",")),
        "frame": lambda: frame,
        "array": inputs.to_numpy,
        "records": lambda: inputs.to_dict("records"),
    }[form]()
    batches = list(stream(schema, source, batch=64))
    assert [len(rows.features) for rows in batches] == [64, 64, 64, 8]
    assert list(np.concatenate([rows.positions for rows in batches])) == list(range(200))
    for rows in batches:
        expected = data.train.features.take(rows.positions)
        np.testing.assert_array_equal(rows.features.columns, expected.columns)
        assert (rows.features.words != expected.words).nnz == 0
        assert list(rows.table["note"]) == list(frame["note"][rows.positions])


def test_rows_with_gaps_and_no_label_are_all_kept(frame, loaded, saved):
    (rows,) = stream(loaded(frame).schema, saved("size,count,city,label\n,,Lima,\n1,,,\n"))
    np.testing.assert_array_equal(rows.features.columns, [[np.nan] * 3, [np.nan, np.nan, 1]])


def test_a_lone_text_column(loaded, saved):
    schema = loaded("text,label\nred car,a\nblue sky,b\n", text="text", validation=0).schema
    (rows,) = stream(schema, saved('text\n"red, red"\n""\nsky; text\n'))
    assert rows.features.words.toarray().tolist() == [[0, 0, 1, 0], [0] * 4, [0, 0, 0, 1]]


def test_columns_that_are_only_passed_on_keep_their_spelling(frame, loaded, saved):
    (rows,) = stream(loaded(frame).schema, saved(frame.assign(ref="007")), read=["ref", "label"])
    pd.testing.assert_frame_equal(rows.table, frame.assign(ref="007")[["ref", "label"]])


def test_a_long_file_is_read_piece_by_piece(frame, loaded, saved):
    schema = loaded(frame).schema
    path = saved("size,count,city\n" + "1.5,2,somewhere far away\n" * 400_000 + "oops,2,NA\n")
    batches = stream(schema, path)
    assert len(next(batches).features) == 16_384
    with pytest.raises(InputError, match="data row 400001: 'oops'"):
        list(batches)


def test_a_single_image_and_a_flat_folder(photos):
    folder = photos()
    data = load(DataSpec(path=folder, validation=0), 0)
    (flat,), (single,) = (
        stream(data.schema, folder / "dog"),
        stream(data.schema, folder / "dog/2.png"),
    )
    assert list(flat.table["file"]) == [f"{number}.png" for number in range(6)]
    np.testing.assert_array_equal(flat.features.images, data.train.features.images[6:])
    np.testing.assert_array_equal(single.features.images, flat.features.images[2:3])


def test_input_of_the_wrong_kind(frame, loaded, saved, photos):
    table, folder = loaded(frame).schema, photos()
    images = load(DataSpec(path=folder), 0).schema
    for schema, source, message in [
        (table, frame.rename(columns={"city": "cty"}), "no column 'city': did you mean 'cty'"),
        (table, np.zeros((2, 5)), "has 5 column"),
        (table, folder, "training was on a table"),
        (images, saved(frame), "holds no images"),
        (images, np.full((1, 12, 16, 3), 0.5), "whole pixel values"),
        (images, np.zeros((1, 12, 16), np.uint8), "1 channel"),
    ]:
        with pytest.raises(InputError, match=message):
            list(stream(schema, source))
