"""A chain's members as one module, and its predictions."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from raydib.data.dataset import Features
from raydib.dib import boosting
from raydib.dib.device import borrowed, resolve
from raydib.dib.encoder import Encoder
from raydib.dib.feed import Feed, parts_of, rows_at_once
from raydib.dib.modules import build, load
from raydib.method import Json, Predictor, Stage


class Ensemble(nn.Module):
    """Σ α·h / Σ α. Layers that later members keep frozen are computed once."""

    def __init__(self, chain: Sequence[Stage]) -> None:
        super().__init__()
        self.encoder = Encoder(chain[0].spec, chain[0].weights)
        self.shares = boosting.shares(chain[-1].info["votes"])
        self.foreign = "module" in chain[0].spec
        # Of the layers that each member trained: those the next one freezes, and the rest.
        self.passed_on, self.own = nn.ModuleList(), nn.ModuleList()
        starts = [stage.spec.get("frozen", 0) for stage in chain]
        with torch.random.fork_rng([]):
            for stage, start, cut in zip(chain, starts, [*starts[1:], starts[-1]], strict=True):
                self.passed_on.append(build(stage.spec, start, cut))
                self.own.append(build(stage.spec, cut))
                load(self.passed_on[-1].state_dict() | self.own[-1].state_dict(), stage.weights)
        self.eval().requires_grad_(False)

    def members(self, x: Tensor, wanted: Sequence[object]) -> Iterator[Tensor]:
        """The probabilities h of the wanted members, for encoded rows."""
        for want, passed_on, own in zip(wanted, self.passed_on, self.own, strict=True):
            x = passed_on(x)
            if want:  # a user's layer may write into its input, hence the copy
                yield own(x.clone() if self.foreign else x).softmax(dim=1)

    def forward(self, **parts: Tensor) -> Tensor:
        members = self.members(self.encoder(**parts), self.shares)
        terms = [share * h for share, h in zip(filter(None, self.shares), members, strict=True)]
        return sum(terms[1:], start=terms[0])


def _over_rows(
    function: Callable[..., Tensor],
    shape: list[int],
    spec: Json,
    device: torch.device,
    threads: int,
) -> Predictor:
    def predict(features: Features) -> np.ndarray:
        with borrowed(device, threads):
            rows = Feed(parts_of(features), function, device, rows_at_once(spec, device))
            return rows.run(lambda result: result, shape).cpu().numpy()

    return predict


def predictor(chain: Sequence[Stage], device: str, threads: int) -> Predictor:
    place, spec = resolve(device), chain[-1].spec
    return _over_rows(Ensemble(chain).to(place), [spec["layout"]["classes"]], spec, place, threads)


def staged(
    chain: Sequence[Stage], device: str, threads: int
) -> Callable[[Features], Iterator[np.ndarray]]:
    place, spec = resolve(device), chain[-1].spec
    ensemble = Ensemble(chain).to(place)

    def members(**parts: Tensor) -> Tensor:
        return torch.stack(list(ensemble.members(ensemble.encoder(**parts), chain)), dim=1)

    predict = _over_rows(members, [len(chain), spec["layout"]["classes"]], spec, place, threads)

    def prefixes(features: Features) -> Iterator[np.ndarray]:
        h = predict(features)
        for rounds, stage in enumerate(chain, 1):
            yield np.array(boosting.shares(stage.info["votes"]), np.float32) @ h[:, :rounds]

    return prefixes
