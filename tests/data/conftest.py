import numpy as np
import pandas as pd
import pytest
from PIL import Image

from raydib.data.load import load
from raydib.space.data import DataSpec


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "raydib"


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "size": rng.normal(1500, 900, 200).round(2),
            "count": rng.integers(0, 50, 200),
            "city": rng.choice(["Zürich", "Oslo, N", "NA"], 200),
            "label": rng.choice(["yes", "no"], 200, p=[0.7, 0.3]),
        }
    )


@pytest.fixture
def saved(tmp_path):
    """Writes text or a DataFrame as a table, and gives its path."""

    def save(content, name="table.csv"):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.fixture
def loaded(saved):
    """Loads text or a DataFrame by way of a file."""
    return lambda content, **spec: load(DataSpec(path=saved(content), **spec), 0)


@pytest.fixture
def photos(tmp_path):
    """Writes six different images for each class below a folder."""
    rng = np.random.default_rng(0)

    def write(folder="photos", classes=("cat", "dog"), suffix="png"):
        for name in classes:
            (tmp_path / folder / name).mkdir(parents=True)
            for number in range(6):
                image = Image.fromarray(rng.integers(0, 256, (12, 16, 3), np.uint8))
                image.save(tmp_path / folder / name / f"{number}.{suffix}")
        return tmp_path / folder

    return write
