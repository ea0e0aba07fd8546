"""The `trees` engine. Each half is imported when it is first used, since importing compiles it."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from raydib.data.dataset import Features
from raydib.method import Json, Predictor, Stage, Work


def train(spec: Json, chain: Sequence[Stage], work: Work) -> Stage:
    from raydib.logitboost.stages import train_stage

    return train_stage(spec, chain, work)


def predictor(chain: Sequence[Stage], device: str, threads: int) -> Predictor:
    from raydib.logitboost.predictor import Ensemble

    return Ensemble(chain, threads)


def staged(
    chain: Sequence[Stage], device: str, threads: int
) -> Callable[[Features], Iterator[np.ndarray]]:
    from raydib.logitboost.predictor import Ensemble

    return Ensemble(chain, threads).by_stage
