"""Predicts with many candidates at once. A front's chains are mostly prefixes of one another."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from raydib.data.dataset import Features
from raydib.method import Stage
from raydib.model.ensemble import blend
from raydib.model.hardware import usable_threads
from raydib.registry import best_device, engine
from raydib.store.run import RunFolder
from raydib.store.stages import Damaged


@dataclass(frozen=True)
class Recipe:
    """An `Ensemble` whose chains are named by the keys of their last stages."""

    tips: list[str]
    shares: list[float]
    prior_weight: float


def predictions(
    run: RunFolder,
    recipes: Sequence[Recipe],
    chain_of: Callable[[str], list[Stage]],
    features: Features,
) -> Iterator[tuple[int, np.ndarray]]:
    """Each recipe's index and probabilities, in any order. An answer is held only while needed."""
    needed = Counter(tip for recipe in recipes for tip in recipe.tips)
    waiting = dict(enumerate(recipes))
    held: dict[str, np.ndarray] = {}
    for tip, answer in _answers(run, set(needed), chain_of, features):
        held[tip] = answer
        for index in [index for index in waiting if held.keys() >= set(waiting[index].tips)]:
            recipe = waiting.pop(index)
            answers = [held[each] for each in recipe.tips]
            yield index, blend(answers, recipe.shares, features.prior, recipe.prior_weight)
            needed.subtract(recipe.tips)
        held = {each: held[each] for each in held if needed[each]}


def _answers(
    run: RunFolder, tips: set[str], chain_of: Callable[[str], list[Stage]], features: Features
) -> Iterator[tuple[str, np.ndarray]]:
    """Longest chain first, so that one pass along it, or one training, serves its prefixes."""
    keys = {tip: _keys(run, tip) for tip in sorted(tips)}
    for tip in sorted(keys, key=lambda each: -len(keys[each])):
        if tip not in tips:
            continue
        chain = chain_of(tip)
        device = best_device(chain[0].spec["engine"])
        answers = engine(chain[0].spec).staged(chain, device, usable_threads())(features)
        if len(keys[tip]) != len(chain):  # damaged, or it stopped early when trained again
            keys[tip] = [""] * (len(chain) - 1) + [tip]
        for key, answer in zip(keys[tip], answers, strict=True):
            if key in tips:
                tips = tips - {key}
                yield key, answer.copy()


def _keys(run: RunFolder, tip: str) -> list[str]:
    try:
        return [manifest.key for manifest in run.lineage(tip)]
    except Damaged:
        return [tip]
