import numpy as np
import pytest
import torch

from raydib.dib.encoder import Encoder
from raydib.dib.ensemble import Ensemble
from raydib.dib.growth import grow, inherited


def grown(steps, trained, **settings):
    """Two trained rounds, and the third's network before it trains."""
    chain = trained(**settings | {"rounds": 2})
    frozen, network = grow(steps(**settings)[2].spec, chain)
    return chain, frozen, network.eval()


def test_layers_below_equal_their_parents_and_the_rest_start_afresh(steps, trained):
    chain, _, network = grown(steps, trained, recipe="paper", insert_at=2)
    names = [name for name, _ in network.named_children()]
    assert names == ["base0", "base1", "added1", "added2", "base2", "base3", "output"]
    parent = chain[-1].weights
    for name, tensor in network.state_dict().items():
        copied = name in parent and np.array_equal(tensor, parent[name])
        assert copied == name.startswith(("base0", "added1")), name
    assert all(parameter.requires_grad for parameter in network.parameters())


@pytest.mark.parametrize("batch_norm", [False, True])
@pytest.mark.parametrize("insert_at", [1, 2, 3, 4])
@pytest.mark.parametrize(
    "added",
    [{"layer_width": 3}, {"layer_type": "plain"}, {"layer_type": "none", "freeze": True}],
    ids=str,
)
def test_a_grown_network_starts_with_its_parents_outputs(
    steps, trained, digits, added, insert_at, batch_norm
):
    settings = added | {"insert_at": insert_at, "batch_norm": batch_norm, "first_epochs": 1}
    chain, frozen, network = grown(steps, trained, transfer="all", precision="float32", **settings)
    x = Encoder(chain[0].spec, chain[0].weights)(torch.tensor(digits.train.features.images))
    with torch.no_grad():
        np.testing.assert_allclose(network(frozen(x)).softmax(1), chain[-1].state["h"], atol=1e-5)


def test_frozen_layers_are_stored_once_and_computed_once(trained):
    chain = trained(freeze=True, insert_at=3, batch_norm=True)
    assert {name.split(".")[0] for name in chain[2].weights} == {"added2", "base3", "output"}
    assert inherited(chain)["base0.map.weight"] is chain[0].weights["base0.map.weight"]
    convolutions = [
        name
        for name, m in Ensemble(chain).named_modules()
        if name.endswith(".map") and isinstance(m, torch.nn.Conv2d)
    ]
    assert [name.split(".")[-2] for name in convolutions] == ["base0", "base2", "added1", "added2"]
