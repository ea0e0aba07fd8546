"""A chain's members as one module, and its predictions."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from raydib.data.dataset import Features
from raydib.dib import boosting
from raydib.dib.device import borrowed, resolve
from raydib.dib.encoder import Encoder
from raydib.dib.feed import Feed, parts_of, rows_at_once
from raydib.dib.modules import build, load
from raydib.method import Predictor, Stage


class Ensemble(nn.Module):
    """Σ α·h / Σ α. Layers that later members keep frozen are computed once."""

    def __init__(self, chain: Sequence[Stage]) -> None:
        super().__init__()
        self.encoder = Encoder(chain[0].spec, chain[0].weights)
        self.shares = boosting.shares(chain[-1].info["votes"])
        # Of the layers that each member trained: those the next one freezes, and the rest.
        self.passed_on, self.own = nn.ModuleList(), nn.ModuleList()
        starts = [stage.spec.get("frozen", 0) for stage in chain]
        with torch.random.fork_rng([]):
            for stage, start, cut in zip(chain, starts, [*starts[1:], starts[-1]], strict=True):
                self.passed_on.append(build(stage.spec, start, cut))
                self.own.append(build(stage.spec, cut))
                load(self.passed_on[-1].state_dict() | self.own[-1].state_dict(), stage.weights)
        self.eval().requires_grad_(False)

    def forward(
        self,
        images: Tensor | None = None,
        columns: Tensor | None = None,
        words: Tensor | None = None,
    ) -> Tensor:
        x, terms = self.encoder(images, columns, words), []
        for share, passed_on, own in zip(self.shares, self.passed_on, self.own, strict=True):
            x = passed_on(x)
            if share:  # a user's layer may write into its input, hence the copy
                terms.append(share * own(x.clone()).softmax(dim=1))
        return sum(terms[1:], start=terms[0])


def predictor(chain: Sequence[Stage], device: str, threads: int) -> Predictor:
    place, spec = resolve(device), chain[-1].spec
    ensemble = Ensemble(chain).to(place)

    def predict(features: Features) -> np.ndarray:
        with borrowed(place, threads):
            rows = Feed(parts_of(features), ensemble, place, rows_at_once(spec, place))
            return rows.run(lambda h: h, [spec["layout"]["classes"]], torch.float32).cpu().numpy()

    return predict
