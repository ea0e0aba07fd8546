import gzip
import pickle
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from raydib.data.load import load
from raydib.data.stream import stream
from raydib.errors import InputError
from raydib.space.data import DataSpec

IMAGES = np.random.default_rng(0).integers(0, 256, (40, 6, 5), np.uint8)
LABELS = np.arange(40, dtype=np.uint8) % 4
ALL = DataSpec(validation=0)


def write_idx(folder, suffix=""):
    folder.mkdir(parents=True)
    for part, rows in ("train", slice(30)), ("t10k", slice(30, None)):
        for kind, array in ("images-idx3", IMAGES[rows]), ("labels-idx1", LABELS[rows]):
            content = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            content += array.tobytes()
            file = folder / f"{part}-{kind}-ubyte{suffix}"
            file.write_bytes(gzip.compress(content) if suffix else content)
    return folder


@pytest.mark.parametrize("form", ["idx", "gzip", "npz", "mnist"])
def test_files_with_a_test_part(form, tmp_path, cache):
    if form == "npz":
        arrays = {"x_train": IMAGES[:30], "x_test": IMAGES[30:]}
        np.savez(tmp_path / "a.npz", **arrays, y_train=LABELS[:30, None], y_test=LABELS[30:])
        origin = {"path": tmp_path / "a.npz"}
    elif form == "mnist":
        write_idx(cache / "torchvision" / "MNIST" / "raw")
        origin = {"name": "mnist"}
    else:
        origin = {"path": write_idx(tmp_path / "idx", ".gz" if form == "gzip" else "")}
    data = load(DataSpec(validation=0, **origin), 0)
    np.testing.assert_array_equal(data.train.features.images[..., 0], IMAGES[:30])
    np.testing.assert_array_equal(data.test().labels, LABELS[30:])
    assert load(DataSpec(test=0, **origin), 0).test() is None


def test_cifar_in_torchvisions_layout(cache, monkeypatch):
    from torchvision.datasets import cifar

    monkeypatch.setattr(cifar, "check_integrity", lambda *_: True)
    folder = cache / "torchvision" / "cifar-100-python"
    folder.mkdir(parents=True)
    pixels = np.random.default_rng(0).integers(0, 256, (2, 6, 3072), np.uint8)
    for name, data in zip(("train", "test"), pixels, strict=True):
        (folder / name).write_bytes(pickle.dumps({"data": data, "fine_labels": [0, 1] * 3}))
    (folder / "meta").write_bytes(pickle.dumps({"fine_label_names": ["pear", "apple"]}))
    data = load(DataSpec(name="cifar100", validation=0), 0)
    assert (data.schema.classes, list(data.train.labels)) == (("apple", "pear"), [1, 0] * 3)
    assert data.train.features.images[2, 0, 1, 2] == pixels[0, 2, 2049]


def test_a_failed_download_says_what_to_do(monkeypatch):
    from torchvision.datasets import FashionMNIST

    def offline(self):
        raise RuntimeError("no route")

    monkeypatch.setattr(FashionMNIST, "download", offline)
    with pytest.raises(InputError, match=r"could not be downloaded \(no route\).*data\.path"):
        load(DataSpec(name="fashion-mnist"), 0)


def test_digits_are_scikit_learns_and_load_without_heavy_imports():
    from sklearn.datasets import load_digits

    data, digits = load(DataSpec(name="digits", validation=0), 0), load_digits()
    np.testing.assert_array_equal(data.train.features.images[..., 0], digits.images)
    np.testing.assert_array_equal(data.train.labels, digits.target)
    (rows,) = stream(data.schema, digits.data)
    np.testing.assert_array_equal(rows.features.images, data.train.features.images)
    code = (
        "import sys; from raydib.data.load import DataSpec, load; load(DataSpec(name='digits'), 0);"
        "sys.exit(bool({'torch', 'sklearn', 'scipy.sparse'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_arrays_columns_stay_as_they_are():
    x = np.column_stack([np.arange(40), np.ones(40), LABELS, *IMAGES[:, 0].T, *IMAGES[:, 1].T]) / 1
    x[3, 4] = np.nan
    data = load(ALL, 0, given=(x, LABELS + 8))
    np.testing.assert_array_equal(data.train.features.columns, x)
    assert data.schema.classes == ("8", "9", "10", "11")


def test_torch_datasets():
    import torch
    from torch.utils.data import Subset, TensorDataset

    tensors = TensorDataset(torch.tensor(IMAGES[:, None] / 255), torch.tensor(LABELS))
    data = load(ALL, 0, given=tensors)
    assert (data.schema.layout.image, data.train.features.images.dtype) == ((6, 5, 1), np.float32)
    streamed = [rows.features.images for rows in stream(data.schema, tensors, batch=7)]
    np.testing.assert_array_equal(np.concatenate(streamed), data.train.features.images)
    with pytest.raises(InputError, match="scaled"):
        list(stream(data.schema, IMAGES))

    pictures = Subset(list(zip(map(Image.fromarray, IMAGES), LABELS, strict=True)), range(40))
    expected = load(ALL, 0, given=(IMAGES, LABELS)).fingerprints
    assert load(ALL, 0, given=pictures).fingerprints == expected


def test_frames_with_labels_apart_or_within(frame):
    apart = load(ALL, 0, given=(frame.drop(columns="label"), frame["label"]))
    assert apart.schema.feature_names == ("size", "count", "city")
    assert apart.fingerprints == load(ALL, 0, given=frame).fingerprints


def test_texts_from_python():
    data = load(ALL, 0, given=(["red car", "blue sky", "red van"], ["a", "b", "a"]))
    (rows,) = stream(data.schema, ["blue van", "nothing known"])
    assert rows.features.words.toarray().tolist() == [[1, 0, 0, 0, 1], [0] * 5]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((IMAGES, LABELS[:9]), "40 rows need one label each"),
        (IMAGES, "no labels"),
        ((LABELS, LABELS), "give .rows, columns."),
        ((np.where(IMAGES == 7, np.nan, IMAGES), LABELS), "holds NaN"),
        ((np.zeros((2, 600, 600), np.uint8), [0, 1]), "limit of 512 pixels"),
    ],
)
def test_bad_arrays(given, message):
    with pytest.raises(InputError, match=message):
        load(ALL, 0, given=given)


def test_pickled_arrays_are_never_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", x=IMAGES, y=LABELS.astype(object))
    with pytest.raises(InputError, match="pickled"):
        load(DataSpec(path=tmp_path / "a.npz"), 0)
