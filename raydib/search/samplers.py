"""Where one method's configurations come from: a grid, or an Optuna study."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Protocol

import moocore
import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from raydib.method import Json
from raydib.search.ledger import Point
from raydib.space.domain import Choices, Domain, Range

_STARTUP = 6  # random trials before the model takes over
# A study of bounded size keeps the driver's time for a trial flat, however long the search.
_HISTORY = 96


class Sampler(Protocol):
    def ask(self) -> Json | None:
        """A configuration, perhaps one seen before, or None when there is no other."""

    def tell(self, values: Json, point: Point | None) -> None:
        """How a configuration did; None if it failed."""


class Listed:
    def __init__(self, points: Iterable[Json]) -> None:
        self._points: Iterator[Json] = iter(points)

    def ask(self) -> Json | None:
        return next(self._points, None)

    def tell(self, values: Json, point: Point | None) -> None:
        pass


class Study:
    def __init__(self, domains: Mapping[str, Domain], kind: str, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._domains = domains
        self._distributions = {name: _distribution(domain) for name, domain in domains.items()}
        self._sampler = self._make(kind, seed)
        self._learns = kind != "random"
        self._history: list[tuple[Json, Point | None]] = []
        self._rebuild()

    def _make(self, kind: str, seed: int) -> optuna.samplers.BaseSampler:
        if kind == "random":
            return optuna.samplers.RandomSampler(seed)
        return optuna.samplers.TPESampler(seed=seed, n_startup_trials=_STARTUP)

    def ask(self) -> Json:
        if self._entries > 3 * _HISTORY:
            self._rebuild()
        trial = self._study.ask(self._distributions)
        # Many proposals are never run, so results are added on their own when they come.
        self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
        self._entries += 1
        return {name: _value(domain, trial.params[name]) for name, domain in self._domains.items()}

    def tell(self, values: Json, point: Point | None) -> None:
        if self._learns:
            self._history.append((values, point))
            self._entries += 2
            if self._entries <= 3 * _HISTORY:
                self._add(values, point)

    def _rebuild(self) -> None:
        if len(self._history) > _HISTORY:
            ranks = moocore.pareto_rank(np.array([_objectives(p) for _, p in self._history]))
            best = np.argsort(ranks, kind="stable")[: _HISTORY // 3]
            latest = range(len(self._history) - 2 * _HISTORY // 3, len(self._history))
            self._history = [self._history[index] for index in sorted({*best, *latest})]
        self._study = optuna.create_study(directions=["minimize"] * 2, sampler=self._sampler)
        self._entries = len(self._history)
        for values, point in self._history:
            self._add(values, point)

    def _add(self, values: Json, point: Point | None) -> None:
        params = {name: _param(domain, values[name]) for name, domain in self._domains.items()}
        self._study.add_trial(
            optuna.trial.create_trial(
                params=params, distributions=self._distributions, values=_objectives(point)
            )
        )


def _objectives(point: Point | None) -> list[float]:
    # TPE ignores failed trials and would return to them: call them the worst instead.
    cost, loss = point or (1e30, 1e3)
    return [loss, math.log(max(cost, 1e-12))]


def _ordered(domain: Choices) -> list[float] | None:
    """Numeric choices are searched by rank, so that the sampler knows which are neighbours."""
    numeric = len(domain.values) > 2 and all(type(v) in (int, float) for v in domain.values)
    return sorted(domain.values) if numeric else None


def _distribution(domain: Domain) -> BaseDistribution:
    if isinstance(domain, Choices):
        ranked = _ordered(domain)
        return (
            IntDistribution(0, len(ranked) - 1)
            if ranked
            else CategoricalDistribution(domain.values)
        )
    if domain.integer:
        return IntDistribution(int(domain.low), int(domain.high), domain.log, int(domain.step or 1))
    return FloatDistribution(domain.low, domain.high, domain.log, domain.step)


def _value(domain: Domain, param: object) -> object:
    if isinstance(domain, Range):
        assert isinstance(param, int | float)
        short = float(f"{param:.4g}")  # easier to read, and to type into another space
        return short if not domain.finite and short in domain else domain.snap(param)
    ranked = _ordered(domain)
    return ranked[param] if ranked and isinstance(param, int) else param


def _param(domain: Domain, value: float) -> object:
    ranked = _ordered(domain) if isinstance(domain, Choices) else None
    return ranked.index(value) if ranked else value
