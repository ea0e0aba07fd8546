import numpy as np
import pandas as pd
import pytest

from raydib.cli.init import init
from raydib.data.load import load
from raydib.errors import InputError
from raydib.space.file import Space


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_small_table_gets_trees_and_folds(frame, saved, capsys):
    init(saved(frame.assign(id=np.arange(200))))
    space = Space.load("space.yaml")
    assert (list(space.methods), space.data.folds) == (["logitboost", "single"], 5)
    printed = capsys.readouterr().out
    assert "Left out 'id'" in printed
    assert printed.endswith("raydib search space.yaml --out run\n")


def test_images_get_networks(photos, tmp_path):
    init(photos(), out=tmp_path / "spaces" / "photos.yaml")
    space = Space.load("spaces/photos.yaml")
    assert list(space.methods) == ["dib", "single"]
    assert load(space.data, 0).schema.layout.image == (12, 16, 3)


def test_a_large_lopsided_table(saved):
    rng = np.random.default_rng(0)
    init(saved(pd.DataFrame({"x": rng.random(2000), "target": rng.random(2000) < 0.03})))
    space = Space.load("space.yaml")
    assert list(space.methods) == ["logitboost", "dib", "single"]
    assert (space.data.label, space.search.metric) == ("target", "balanced_accuracy")


@pytest.mark.parametrize("name", ["no", "012", 'a: "b" # c', "{x}, [y]\\", "é\x7f🙂", "&a *b !c"])
def test_names_stay_text(name, frame, saved):
    frame = frame.assign(label=frame["label"] + "\u2028rows: 2").rename(columns={"label": name})
    path = saved(frame, "my data\n#1.csv")
    init(path, label=name)
    data = Space.load("space.yaml").data
    assert (data.label, data.path, data.rows) == (name, path, None)


def test_a_file_is_never_overwritten(frame, saved):
    space = saved("mine", "space.yaml")
    with pytest.raises(InputError, match="never overwritten"):
        init(saved(frame))
    assert space.read_text() == "mine"


def test_a_refusal_names_the_option_that_mends_it(frame, saved):
    path = saved(frame.assign(when=["01/02/2024", "03/02/2024"] * 100))
    with pytest.raises(InputError, match="set --date-order"):
        init(path)
    init(path, date_order="day-first")
    assert Space.load("space.yaml").data.date_order == "day-first"
