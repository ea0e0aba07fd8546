from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from scipy.sparse import csr_array

from raydib.data.dataset import Dataset, Features, Layout, Split
from raydib.dib import engine
from raydib.errors import InputError
from raydib.method import Work
from raydib.model.distill import distill
from raydib.model.onnx import write_onnx


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    columns = np.stack([random.normal(size=400), random.integers(3, size=400)], 1).astype(
        np.float32
    )
    columns[::9, 0] = np.nan
    words = csr_array(np.eye(6, dtype=np.float32)[random.integers(6, size=400)])
    rows = Split(Features(columns=columns, words=words), random.integers(2, size=400))
    return Dataset(
        Layout(2, categories=(0, 3), words=6), rows.take(slice(300)), rows.take(slice(300, 400))
    )


def test_onnx_runtime_gives_the_weighted_ensembles(trained, digits, tmp_path):
    first, second = trained(freeze=True, batch_norm=True, rounds=2), trained(rounds=1)
    path, features = tmp_path / "model.onnx", digits.validation.features
    assert (
        write_onnx([(first, 0.75), (second, 0.25)], digits.layout, features.take(slice(1)), path)
        < 1e-5
    )
    session = onnxruntime.InferenceSession(path)
    expected = 0.75 * first[-1].validation + 0.25 * second[-1].validation
    for rows in (1, 200):
        (probabilities,) = session.run(
            ["probabilities"], {"images": features.images[:rows].astype(np.float32)}
        )
        np.testing.assert_allclose(probabilities, expected[:rows], atol=1e-5)
    assert b"ensemble.py" not in path.read_bytes()


def test_onnx_takes_gaps_categories_and_words(trained, table, tmp_path):
    chain = trained(data=table, network="auto", rounds=1)
    assert (
        write_onnx([(chain, 1.0)], table.layout, table.train.features, tmp_path / "m.onnx") < 1e-5
    )
    trees = [replace(chain[0], spec={"engine": "trees"})]
    with pytest.raises(InputError, match="add --distill"):
        write_onnx([(trees, 1.0)], table.layout, table.train.features, tmp_path / "m.onnx")


def test_a_student_stands_for_an_ensemble(trained, digits, device):
    chain = trained(freeze=True, first_epochs=8)
    student = distill(engine.predictor(chain, device, 1), chain, Work(digits, device), seed=0)
    predicted = engine.predictor(student, device, 1)(digits.validation.features)
    np.testing.assert_allclose(predicted, student[0].validation, atol=1e-5)
    assert len(student) == 1
    assert np.mean(predicted.argmax(axis=1) == chain[-1].validation.argmax(axis=1)) > 0.95


def test_a_student_learns_from_any_teacher_and_not_from_labels(table):
    def teacher(features):
        assert set(features.columns[:, 1]) == {0, 1, 2}
        return np.eye(2)[
            ((features.columns[:, 0] > 0.5) | (features.columns[:, 1] == 1)).astype(int)
        ]

    (student,) = distill(teacher, None, Work(table), seed=0)
    assert (
        np.mean(
            student.validation.argmax(axis=1) == teacher(table.validation.features).argmax(axis=1)
        )
        > 0.95
    )
