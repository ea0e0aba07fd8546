import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from raydib.data.dataset import Dataset, Features, Layout, Split
from raydib.dib import engine
from raydib.dib.encoder import Encoder, augment, fit_scaling

NAN = np.nan


def test_gaps_constants_and_categories_become_finite_inputs():
    columns = np.array([[1, 5, NAN, 0], [3, 5, NAN, 2], [NAN, 5, NAN, NAN]], np.float32)
    scaling = fit_scaling(Features(columns=columns), np.arange(3))
    encoder = Encoder({"layout": {"categories": [0, 0, 0, 3]}}, scaling)
    unseen = torch.tensor([[np.inf, 6, 2, 7]])
    expected = [[-1, 0, 0, 1, 0, 0], [1, 0, 0, 0, 0, 1], [0, 0, 0, 0, 0, 0], [30, 1, 2, 0, 0, 0]]
    assert encoder(columns=torch.cat([torch.tensor(columns), unseen])).tolist() == expected


def test_scaling_reads_only_the_rows_it_is_given():
    images = np.stack([np.full((2, 2, 3), value, np.uint8) for value in (10, 30, 255)])
    scaling = fit_scaling(Features(images=images), np.array([0, 1]))
    np.testing.assert_allclose(scaling["input.mean"], [20] * 3)
    np.testing.assert_allclose(scaling["input.scale"], [0.1] * 3)


@pytest.mark.parametrize("flip", [False, True])
def test_augmentation_gives_every_shift_and_nothing_else(device, flip):
    torch.manual_seed(0)
    image = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
    padded = np.pad(image, [(1, 1), (1, 1), (0, 0)], mode="edge")
    allowed = [padded[y : y + 4, x : x + 5] for y in range(3) for x in range(3)]
    allowed += [shifted[:, ::-1] for shifted in allowed] if flip else []
    batch = augment(torch.tensor(image, device=device).repeat(500, 1, 1, 1), 1, flip).cpu().numpy()
    assert {one.tobytes() for one in batch} == {one.tobytes() for one in allowed}


@pytest.mark.parametrize("signal", ["number", "category", "word", "words alone"])
def test_each_part_of_a_table_is_learnt(trained, device, signal):
    random = np.random.default_rng(0)
    labels, noise = random.integers(3, size=(2, 400))
    number, category, word = (labels if signal.startswith(p) else noise for p in ("n", "c", "w"))
    columns = np.stack([1e6 + 100 * number, category, np.full(400, NAN)], axis=1).astype(np.float32)
    words = csr_array(np.eye(50, dtype=np.float32)[word])
    alone = signal == "words alone"
    rows = Split(Features(columns=None if alone else columns, words=words), labels)
    layout = Layout(3, categories=() if alone else (0, 3, 0), words=50)
    data = Dataset(layout, rows.take(slice(300)), rows.take(slice(300, 400)))
    chain = trained(
        data=data, device=device, network="auto", rounds=2, first_epochs=5, freeze=alone
    )
    predicted = engine.predictor(chain, device, 1)(data.validation.features)
    np.testing.assert_array_equal(predicted.argmax(axis=1), data.validation.labels)
