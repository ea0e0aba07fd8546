import os
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from raydib.data.load import load
from raydib.data.stream import stream
from raydib.errors import InputError
from raydib.space.data import DataSpec


def everything(path, progress=None, **spec):
    return load(DataSpec(path=path, validation=0, **spec), 0, progress=progress)


@pytest.mark.parametrize("suffix", ["png", "JPG"])
def test_pixels_are_those_that_pillow_reads(suffix, photos):
    folder = photos(suffix=suffix)
    data = everything(folder)
    assert (data.schema.classes, data.schema.layout.image) == (("cat", "dog"), (12, 16, 3))
    expected = [np.asarray(Image.open(folder / file), int) for file in data.train.table["file"]]
    assert np.abs(data.train.features.images - expected).max() <= (suffix == "JPG")
    assert list(data.train.labels) == [0] * 6 + [1] * 6


def test_every_kind_of_image_becomes_what_a_viewer_shows(photos, tmp_path):
    schema = everything(photos()).schema
    odd = tmp_path / "odd"
    odd.mkdir()
    Image.new("L", (50, 70), 100).save(odd / "0.png")
    Image.new("RGBA", (9, 9), (10, 20, 30, 0)).save(odd / "1.png")
    Image.new("RGB", (30, 9), (255, 0, 0)).convert("P").save(odd / "2.GIF")
    Image.fromarray(np.full((9, 9), 128 << 8, np.uint16)).save(odd / "3.png")
    Image.new("CMYK", (16, 12), (255, 0, 0, 0)).save(odd / "4.jpeg", quality=100)
    sideways, exif = Image.new("RGB", (16, 12)), Image.Exif()
    sideways.paste("white", (0, 0, 8, 12))
    exif[0x0112] = 6  # turn clockwise: the left half becomes the top
    sideways.save(odd / "5.jpg", exif=exif)
    (rows,) = stream(schema, odd)
    colours = [[100] * 3, [255] * 3, [255, 0, 0], [128] * 3, [0, 255, 255]]
    np.testing.assert_allclose(rows.features.images[:5, 6, 8], colours, atol=2)
    assert rows.features.images[5, 0].min() > 240 > 15 > rows.features.images[5, -1].max()


def test_stray_files_are_passed_over(photos):
    folder = photos()
    before = everything(folder).fingerprints
    (folder / ".ipynb_checkpoints").mkdir()
    for name in "cat/.DS_Store", "cat/._0.png", "dog/notes.txt", ".ipynb_checkpoints/0.png":
        (folder / name).write_text("x")
    (folder / "dog" / "loop").symlink_to(folder)
    shutil.copy(folder / "cat" / "0.png", folder / "cover.png")
    data = everything(folder)
    assert data.fingerprints == before
    assert "notes.txt" in data.notes[0]
    assert "cover.png" in data.notes[1]


def test_a_class_called_train_is_no_split(photos, tmp_path):
    classes = ("bus", "test tube", "train")
    assert everything(photos(classes=classes)).schema.classes == classes
    photos("set/seg_train"), photos("set/seg_test"), photos("set/extra")
    data = everything(tmp_path / "set")
    assert (data.schema.classes, data.has_test) == (("cat", "dog"), True)
    assert "'extra'" in data.notes[0]


def test_split_folders_with_the_test_part_read_late(photos, tmp_path):
    photos("set/Train"), photos("set/val", classes=["dog"])
    (photos("set/test") / "cat" / "3.png").write_bytes(b"broken")
    data = load(DataSpec(path=tmp_path / "set"), 0)
    assert (len(data.train.labels), list(data.validation.labels)) == (12, [1] * 6)
    with pytest.raises(InputError, match=r"test/cat/3\.png cannot be read"):
        data.test()


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_cut_off_image_is_named(suffix, photos, cache):
    file = photos(suffix=suffix) / "dog" / f"2.{suffix}"
    file.write_bytes(file.read_bytes()[:-60])
    with pytest.raises(InputError, match=f"dog/2.{suffix} cannot be read"):
        everything(file.parents[1])
    assert not list(cache.rglob("*.npy"))


def test_images_are_decoded_once_until_a_file_changes(photos, cache):
    folder, calls = photos(suffix="bmp"), []
    first = everything(folder, lambda *call: calls.append(call))
    assert calls[-1] == ("Decoding images", 12, 12)
    calls.clear()
    assert everything(folder, lambda *call: calls.append(call)).fingerprints == first.fingerprints
    assert not calls

    file = folder / "cat" / "0.bmp"
    status = file.stat()
    Image.new("RGB", (16, 12)).save(file)  # of the same size, and then of the same date
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert not everything(folder).train.features.images[0].any()
    assert len(list(cache.rglob("*.npy"))) == 1


def test_processes_decode_as_threads_do(photos, cache, monkeypatch):
    folder = photos()
    expected = everything(folder).train.features.images
    shutil.rmtree(cache)
    monkeypatch.setattr("raydib.data.images._WORTH_PROCESSES", 1)
    monkeypatch.setattr("raydib.data.images.THREADS", 2)
    np.testing.assert_array_equal(everything(folder).train.features.images, expected)


def test_a_damaged_cache_is_made_again(photos, cache):
    folder = photos()
    before = everything(folder).fingerprints
    (file,) = cache.rglob("*.npy")
    os.truncate(file, 200)
    assert everything(folder).fingerprints == before


def test_moved_images_match(photos, tmp_path):
    folder = photos()
    before = everything(folder).fingerprints
    assert everything(folder.rename(tmp_path / "moved")).fingerprints == before


def test_images_that_outgrow_memory_are_mapped(photos, monkeypatch):
    folder = photos()
    expected = everything(folder).train.features.images
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    images = everything(folder).train.features.images
    assert isinstance(images, np.memmap)
    np.testing.assert_array_equal(images, expected)


def test_large_photos_are_scaled_down(tmp_path):
    for number in range(4):
        (tmp_path / "big" / str(number % 2)).mkdir(parents=True, exist_ok=True)
        noise = np.random.default_rng(number).integers(0, 256, (300, 400), np.uint8)
        Image.fromarray(noise).save(tmp_path / "big" / str(number % 2) / f"{number}.jpg")
    assert everything(tmp_path / "big").train.features.images.shape == (4, 48, 64, 1)
    data = everything(tmp_path / "big", image_size=20, channels=3)
    assert data.train.features.images.shape == (4, 20, 20, 3)


def test_copies_of_an_image_stay_together(photos):
    folder = photos()
    for file in list(folder.rglob("*.png")):
        Image.open(file).save(file.with_suffix(".bmp"))
    data = load(DataSpec(path=folder, validation=0.5), 0)
    assert not set(data.train.positions // 2) & set(data.validation.positions // 2)


@pytest.mark.parametrize("form", ["paths", "embedded"])
def test_tables_of_images_equal_the_folder(form, photos, saved, tmp_path):
    folder = photos()
    expected = everything(folder)
    files = list(expected.train.table["file"])
    if form == "paths":
        paths = [f"photos/{file}".replace("/", "\\") for file in files]
        path = saved(pd.DataFrame({"picture": paths, "label": [file[:3] for file in files]}))
    else:
        images = [{"bytes": (folder / file).read_bytes(), "path": None} for file in files]
        about = (
            '{"info": {"features": {"label": {"names": ["cat", "dog"], "_type": "ClassLabel"}}}}'
        )
        table = pa.table(
            {"image": images, "label": [0] * 6 + [1] * 6}, metadata={"huggingface": about}
        )
        pq.write_table(table, path := tmp_path / "images.parquet")
    data = everything(path)
    assert data.fingerprints == expected.fingerprints
    for source in path, folder, sorted(folder.rglob("*.png")):
        streamed = [rows.features.images for rows in stream(data.schema, source, batch=5)]
        np.testing.assert_array_equal(np.concatenate(streamed), expected.train.features.images)


def test_a_folder_without_classes(photos):
    with pytest.raises(InputError, match="one subfolder for each class"):
        everything(photos() / "cat")
