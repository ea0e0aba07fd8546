"""Chooses one method's next configuration: new, and worth what it would newly cost."""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import nsmallest

from raydib.chain.links import Link
from raydib.digest import digest
from raydib.errors import InputError
from raydib.method import Json
from raydib.registry import METHODS
from raydib.search.ledger import Point
from raydib.search.options import Options
from raydib.search.samplers import Listed, Sampler, Study
from raydib.search.traffic import Traffic
from raydib.search.worker import Blueprint, Job

_SORTED_GRID = 512  # a larger grid would take too long to plan before its first trial
_ASKS = 3  # repeats in a row before the sampler is passed over
_GIVE_UP = 200  # repeats in a row that show a continuous space to be used up
_ROOTS = 4  # the best first stages, on which others are grafted


@dataclass(frozen=True)
class Levers:
    """The search's tactics. Benchmarks turn them off one at a time."""

    grafts: bool = True
    cheap_first: bool = True


@dataclass(frozen=True, eq=False)
class Proposal:
    method: str
    values: Json
    links: list[Link]
    identity: str
    trial: int | None = None  # set for a trial that is taken up again
    seed: int | None = None  # another than the search's


def propose(blueprint: Blueprint, method: str, values: Json, trial: int | None = None) -> Proposal:
    links = blueprint.links(Job(0, method, values))
    # Settings without effect are in no key, so configurations that differ only in them are one.
    identity = digest(method, links[-1].key, values.get("prior_weight", "auto"))
    return Proposal(method, values, links, identity, trial)


class Proposer:
    def __init__(
        self,
        method: str,
        options: Options,
        blueprint: Blueprint,
        traffic: Traffic,
        seen: Iterable[str],
        sampler: str,
        seed: int,
        levers: Levers,
    ) -> None:
        self._method = method
        self._options = options
        self._blueprint = blueprint
        self._traffic = traffic
        self._seen = set(seen)
        self._levers = levers
        self._rng = random.Random(seed)
        self._roots: dict[str, tuple[float, Json]] = {}  # by key: the least loss, and a trial
        self._shelf: dict[str, Json] = {}
        self.exhausted = False
        self.skipped: str | None = None  # why some combination cannot be trained
        domains, grid = options.domains[method], options.grid(method, seed)
        self.is_grid = sampler == "grid"
        self._sampler: Sampler
        if self.is_grid:
            small = levers.cheap_first and options.size(method) <= _SORTED_GRID
            self._sampler = Listed(sorted(grid, key=self._flops) if small else grid)
        else:
            self._sampler = Study(domains, sampler, seed)
            self._spare = Listed(grid) if options.finite(method) else Study(domains, "random", seed)

    def tell(self, values: Json, point: Point | None) -> None:
        # A trial from before the space gained a setting took that setting's default.
        defaults = METHODS[self._method].settings.model_fields
        names = self._options.domains[self._method]
        values = {name: values.get(name, defaults[name].default) for name in names}
        if not self._options.excludes(self._method, values):
            self._sampler.tell(values, point)

    def rate_root(self, proposal: Proposal, loss: float) -> None:
        """A trial's first stage is stored, and has led to this loss."""
        key = proposal.links[0].key
        if key not in self._roots or loss < self._roots[key][0]:
            self._roots[key] = loss, proposal.values
            self._roots = dict(nsmallest(_ROOTS, self._roots.items(), lambda item: item[1][0]))

    def graft(self, proposal: Proposal) -> Proposal | None:
        """The same choices, grown on a good first stage that exists."""
        if self.is_grid or not (self._levers.grafts and self._roots):
            return None
        _, parent = self._rng.choice(list(self._roots.values()))
        root = proposal.links[0].step.settings.keys() & parent.keys() & proposal.values.keys()
        grafted = self._if_new({**proposal.values, **{name: parent[name] for name in root}})
        if grafted is None or self._traffic.blocker(grafted.links):
            return None
        if self._options.excludes(self._method, grafted.values):  # from before the space narrowed
            return None
        self.reserve(grafted)
        return grafted

    def next(self) -> Proposal | None:
        chosen = self._new(self._sampler, None) if self.is_grid else self._sample()
        if chosen is None:
            self.exhausted = True
        else:
            self.reserve(chosen)
        return chosen

    def reserve(self, proposal: Proposal) -> None:
        self._seen.add(proposal.identity)

    def shelve(self, proposal: Proposal) -> None:
        """It was not run. A finite space comes back to it when all else is used up."""
        self._seen.remove(proposal.identity)
        self.exhausted = False
        if isinstance(self._spare, Listed):
            self._shelf[proposal.identity] = proposal.values

    def _unshelve(self) -> Proposal | None:
        while self._shelf:
            if proposal := self._if_new(self._shelf.popitem()[1]):
                return proposal
        return None

    def _sample(self) -> Proposal | None:
        # The first trials are the cheapest of many draws, so that a front appears early.
        draws = 16 >> min(len(self._seen), 4) if self._levers.cheap_first else 1
        drawn = [each for _ in range(draws) if (each := self._new(self._sampler, _ASKS))]
        if not drawn:
            patience = None if isinstance(self._spare, Listed) else _GIVE_UP
            return self._new(self._spare, patience) or self._unshelve()
        return min(drawn, key=self._cost)

    def _new(self, sampler: Sampler, patience: int | None) -> Proposal | None:
        asked = 0
        while asked != patience and (values := sampler.ask()) is not None:
            if proposal := self._if_new(values):
                return proposal
            asked += 1
        return None

    def _if_new(self, values: Json) -> Proposal | None:
        try:
            proposal = propose(self._blueprint, self._method, values)
        except InputError as error:
            self.skipped = self.skipped or str(error)
            return None
        return None if proposal.identity in self._seen else proposal

    def _cost(self, proposal: Proposal) -> float:
        return self._traffic.new_seconds(proposal.links)

    def _flops(self, values: Json) -> float:
        proposal = self._if_new(values)
        return sum(link.step.flops for link in proposal.links) if proposal else 0.0
