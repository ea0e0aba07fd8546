"""One ensemble trained in memory, with no run folder."""

from collections.abc import Sequence
from dataclasses import replace

from raydib.method import Json, Stage, Work
from raydib.registry import engine


def extend(chain: Sequence[Stage], stage: Stage) -> list[Stage]:
    """The chain with one more stage. Only the last keeps its state, which bounds memory."""
    return [*chain[:-1], *(replace(parent, state={}) for parent in chain[-1:]), stage]


def fit(specs: Sequence[Json], work: Work) -> list[Stage]:
    chain: list[Stage] = []
    for spec in specs:
        chain = extend(chain, engine(spec).train(spec, chain, work))
        if chain[-1].last:
            break
    return chain
