import numpy as np
import pytest
import torch

from raydib.dib.blocks import Dropout, MaxPool
from raydib.dib.optimiser import Optimiser, orthogonalised


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_and_keeps_the_mean(share):
    torch.manual_seed(0)
    dropped = Dropout(share)(torch.ones(501, 7, 9, 5).to(memory_format=torch.channels_last))
    assert (dropped == 0).float().mean() == pytest.approx(share, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("shape", [(3, 4, 6, 8), (2, 1, 2, 2), (2, 3, 5, 4)])
def test_pooling_and_its_gradient_are_pytorchs(shape):
    torch.manual_seed(0)
    x = torch.randn(shape).to(memory_format=torch.channels_last).requires_grad_()
    ours, theirs = MaxPool(2, 2)(x), torch.nn.MaxPool2d(2)(x)
    above = torch.randn_like(theirs)
    assert torch.equal(ours, theirs)
    assert torch.equal(*(torch.autograd.grad(y, x, above)[0] for y in (ours, theirs)))


def test_equal_values_in_a_window_get_one_gradient_between_them():
    x = torch.ones(1, 1, 2, 2, requires_grad=True)
    MaxPool(2, 2)(x).backward()
    assert x.grad.sum() == 1


def test_adam_is_pytorchs():
    torch.manual_seed(0)
    ours, theirs, x = torch.nn.Linear(4, 3), torch.nn.Linear(4, 3), torch.randn(9, 4)
    theirs.load_state_dict(ours.state_dict())
    optimiser = Optimiser(ours, {"optimizer": "adam", "weight_decay": 0.3}, torch.float32)
    optimiser.rate.fill_(0.1)
    groups = [{"params": [theirs.weight]}, {"params": [theirs.bias], "weight_decay": 0}]
    reference = torch.optim.AdamW(groups, lr=0.1, weight_decay=0.3)
    for _ in range(5):
        reference.zero_grad()
        (ours(x).square().sum() + theirs(x).square().sum()).backward()
        optimiser.step()
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("shape", [(16, 40), (40, 16)])
def test_muon_keeps_the_singular_vectors_and_evens_out_the_values(shape):
    torch.manual_seed(0)
    u, _, v = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    result = u.T @ orthogonalised((u * torch.linspace(1, 10, 16) @ v)[None])[0] @ v.T
    np.testing.assert_allclose(result, result.diag().diag(), atol=1e-4)
    assert 0.6 < result.diag().min() < result.diag().max() < 1.25
