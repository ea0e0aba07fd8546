"""The configurations that a space allows on its data."""

import itertools
import math
import random
from collections.abc import Iterator

from raydib.chain.problem import Problem, settings_of
from raydib.errors import InputError
from raydib.method import Json, Step
from raydib.registry import METHODS
from raydib.space.domain import Choices, Domain
from raydib.space.file import Space

# Settings interact, so a value is refused only when it fails beside this many others.
_COMPANIONS = 24
_MAX_FORKS = 12  # snapshots kept for each trunk


def check_keys(space: Space) -> dict[str, dict[str, Domain | None]]:
    """All that can be checked before the data is read."""
    return space.domains({name: method.settings for name, method in METHODS.items()})


class Options:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.domains: dict[str, dict[str, Domain]] = {}
        for method, given in check_keys(problem.space).items():
            self.domains[method] = {name: each for name, each in given.items() if each}
            for name in [name for name in given if given[name] is None]:
                self.domains[method][name] = self._every(method, name)
            self._check(method)

    def finite(self, method: str) -> bool:
        return all(domain.finite for domain in self.domains[method].values())

    def size(self, method: str) -> int:
        """The points of this method's grid."""
        return math.prod(len(domain.points()) for domain in self.domains[method].values())

    def grid(self, method: str, seed: int) -> Iterator[Json]:
        """Every point once, in a scattered order, without listing them."""
        size, rng = self.size(method), random.Random(seed)
        start = rng.randrange(size)
        # A stride near the golden section spreads evenly, and one coprime to the size visits all.
        stride = next(n for n in itertools.count(size * 618 // 1000) if math.gcd(n, size) == 1)
        axes = {name: domain.points() for name, domain in self.domains[method].items()}
        for count in range(size):
            index, values = (start + count * stride) % size, {}
            for name, points in axes.items():
                index, place = divmod(index, len(points))
                values[name] = points[place]
            yield values

    def excludes(self, method: str, values: Json) -> bool:
        """Whether the space has been narrowed past a configuration of its earlier self."""
        domains = self.domains.get(method)
        return domains is None or any(
            name in domains and value not in domains[name] for name, value in values.items()
        )

    def lengths(self) -> dict[str, list[int]]:
        """The epoch counts that the space can ask for, by setting, thinned if they are many."""
        found: dict[str, set[int]] = {}
        for method, domains in self.domains.items():
            for name in domains.keys() & set(METHODS[method].lengths):
                points = domains[name].points()
                found.setdefault(name, set()).update(points[:: -(-len(points) // _MAX_FORKS)])
        return {name: sorted(values - {None}) for name, values in found.items()}

    def examples(self, method: str, count: int) -> list[tuple[Json, list[Step]]]:
        """Some configurations that can be trained, with their plans."""
        found: list[tuple[Json, list[Step]]] = []
        for values in itertools.chain(self._companions(method), self.grid(method, 0)):
            if len(found) >= count:
                break
            if all(values != other for other, _ in found):
                try:
                    found.append((values, self._problem.steps(method, values)))
                except InputError:
                    count -= bool(found)  # bounds the walk where few are valid
        return found

    def _companions(self, method: str) -> list[Json]:
        rng = random.Random(0)
        samples = {name: domain.samples() for name, domain in self.domains[method].items()}
        first = {name: values[0] for name, values in samples.items()}
        drawn = ({n: rng.choice(v) for n, v in samples.items()} for _ in range(_COMPANIONS))
        return [first, *drawn]

    def _every(self, method: str, name: str) -> Choices:
        place = ("methods", method, name)
        if name not in METHODS[method].every:
            raise self._problem.space.refusal(place, "`any` does not apply here; list the choices")
        found: dict[object, None] = {}
        cause = "no value is valid"
        for values in self._companions(method):
            try:
                settings = settings_of(method, values)
                found |= dict.fromkeys(METHODS[method].every[name](settings, self._problem.task))
            except InputError as error:
                cause = str(error)
        if not found:
            raise self._problem.space.refusal(place, cause)
        return Choices(tuple(found))

    def _check(self, method: str) -> None:
        domains, companions = self.domains[method], self._companions(method)
        weights = domains.get("prior_weight", Choices(())).samples()
        if self._problem.prior is None and set(weights) - {"auto", 0}:
            cause = "there is no prior to weigh; add a `prior:` section, or remove this"
            raise self._problem.space.refusal(("methods", method, "prior_weight"), cause)
        self._require_one(method, companions, ())
        for name, domain in domains.items():
            for value in domain.samples():
                self._require_one(method, [{**each, name: value} for each in companions], (name,))

    def _require_one(self, method: str, choices: list[Json], key: tuple[str, ...]) -> None:
        causes = []
        for values in choices:
            try:
                self._problem.steps(method, values)
                return
            except InputError as error:
                causes.append(str(error))
        # A method's message opens with the setting at fault, which gives the line.
        named = tuple(name for name in self.domains[method] if causes[0].startswith(f"{name}:"))
        cause = causes[0].removeprefix(f"{named[0]}: ") if named else causes[0]
        raise self._problem.space.refusal(("methods", method, *(named or key)), cause)
