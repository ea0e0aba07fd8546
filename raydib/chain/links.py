"""A plan's steps, keyed by everything that decides their result."""

from collections.abc import Sequence
from dataclasses import dataclass

from raydib.digest import digest
from raydib.method import Step


@dataclass(frozen=True)
class Link:
    step: Step
    key: str
    trunk: str | None  # the key that it shares with its own longer and shorter forms
    keep: tuple[int, ...] = ()  # the epochs at which the space can leave that trunk

    @property
    def claim(self) -> str:
        """What a worker occupies while it trains this step."""
        return self.trunk or self.key


def link(steps: Sequence[Step], data: str, hardware: str) -> list[Link]:
    links = []
    parent = digest(data, hardware)
    for step in steps:
        trunk = digest("trunk", step.trunk, parent) if step.trunk and step.fork else None
        parent = digest(step.spec, parent)
        links.append(Link(step, parent, trunk))
    return links
