"""A candidate ready to predict: chains with their shares, and the weight of the prior."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from raydib.analysis.predictions import is_mixture
from raydib.data.dataset import Features
from raydib.method import Predictor, Stage
from raydib.priors.mixture import mix
from raydib.registry import engine

if TYPE_CHECKING:
    import pandas as pd


def mixing_weight(member: pd.Series) -> float:
    """Under `prior_use: loss` the weight shaped training, and the engine applies the prior."""
    return float(member["prior_weight"]) if is_mixture(member) else 0.0


def pooled(members: Sequence[tuple[pd.Series, float]]) -> tuple[list[float], float]:
    """Σ s·((1 − w)·q + w·π) over the members is one mixture: the q's shares in it, and its w."""
    shares = np.array([share for _, share in members])
    weights = np.array([mixing_weight(member) for member, _ in members])
    own = shares * (1 - weights) if weights.min() < 1 else shares
    return (own / own.sum()).tolist(), min(float(shares @ weights), 1.0)


def blend(
    answers: Sequence[np.ndarray], shares: Sequence[float], prior: np.ndarray | None, weight: float
) -> np.ndarray:
    q = np.asarray(sum(share * answer for answer, share in zip(answers, shares, strict=True)))
    if not weight:
        return q
    assert prior is not None
    return mix(q, prior, weight)


@dataclass(frozen=True)
class Ensemble:
    chains: list[list[Stage]]
    shares: list[float]
    prior_weight: float

    @classmethod
    def of(
        cls,
        members: Sequence[tuple[pd.Series, float]],
        chain_of: Callable[[pd.Series], list[Stage]],
    ) -> Ensemble:
        return cls([chain_of(member) for member, _ in members], *pooled(members))

    @property
    def needs_prior(self) -> bool:
        return self.prior_weight > 0 or any("prior" in chain[0].spec for chain in self.chains)

    @property
    def networks(self) -> list[tuple[Sequence[Stage], float]]:
        members = zip(self.chains, self.shares, strict=True)
        return [(chain, share) for chain, share in members if chain[0].spec["engine"] == "network"]

    def predictor(self, device: str, threads: int) -> Predictor:
        parts = [engine(chain[0].spec).predictor(chain, device, threads) for chain in self.chains]

        def predict(features: Features) -> np.ndarray:
            answers = [part(features) for part in parts]
            return blend(answers, self.shares, features.prior, self.prior_weight)

        return predict
