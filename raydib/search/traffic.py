"""Which stages exist and which are in flight, so that none is trained twice or waited for."""

from collections.abc import Iterable, Sequence

from raydib.chain.links import Link

# Before anything is measured only the ratio between configurations matters.
_FIRST_GUESS = 1e-10  # seconds for a floating-point operation
# A stage that leaves a trunk still has its own ending to train.
_TRUNK_SHARE = 0.8


class Traffic:
    def __init__(self, stored: Iterable[str] = ()) -> None:
        self._stored = set(stored)
        self._owners: dict[str, int] = {}
        self._claims: dict[int, set[str]] = {}
        self._trunks: dict[str | None, int] = {}
        self._measured: dict[str, tuple[float, float]] = {}

    def missing(self, links: Sequence[Link]) -> Sequence[Link]:
        """The chain from its first stage that is not stored."""
        first = next((i for i, each in enumerate(links) if each.key not in self._stored), None)
        return () if first is None else links[first:]

    def blocker(self, links: Sequence[Link]) -> str | None:
        """The claim that stands in this chain's way. Later stages descend from the first."""
        missing = self.missing(links)
        return missing[0].claim if missing and missing[0].claim in self._owners else None

    def claim(self, trial: int, links: Sequence[Link]) -> None:
        self._claims[trial] = {each.claim for each in self.missing(links)}
        self._owners.update(dict.fromkeys(self._claims[trial], trial))

    def arrive(self, trial: int, link: Link, seconds: float) -> list[str]:
        """Note a stored stage. Returns the claims that this frees."""
        if link.key not in self._stored:
            spent, flops = self._measured.get(link.step.spec["engine"], (0.0, 0.0))
            self._measured[link.step.spec["engine"]] = spent + seconds, flops + link.step.flops
        self._stored.add(link.key)
        if link.trunk:
            self._trunks[link.trunk] = max(self._trunks.get(link.trunk, 0), link.step.fork)
        return self._free(trial, {link.claim})

    def release(self, trial: int) -> list[str]:
        freed = self._free(trial, self._claims[trial])
        del self._claims[trial]
        return freed

    def _free(self, trial: int, claims: set[str]) -> list[str]:
        freed = sorted(claims & self._claims[trial])
        self._claims[trial] = self._claims[trial] - claims
        for claim in freed:
            self._owners.pop(claim, None)
        return freed

    def forget(self, key: str) -> None:
        self._stored.discard(key)

    def seconds(self, link: Link) -> float:
        spent, flops = self._measured.get(link.step.spec["engine"], (0.0, 0.0))
        return link.step.flops * (spent / flops if flops else _FIRST_GUESS)

    def new_seconds(self, links: Sequence[Link]) -> float:
        """An estimate of what a chain would cost, given what exists."""
        total = 0.0
        for each in self.missing(links):
            shared = min(self._trunks.get(each.trunk, 0) / max(each.step.fork, 1), 1.0)
            total += self.seconds(each) * (1 - _TRUNK_SHARE * shared)
        return total
