"""Stops a trial that cannot plausibly reach the front."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence

from raydib.search.ledger import Ledger, Point

_WITNESSES = 2  # whole trials of a method to see before any is stopped
_MEMORY = 64


class Pruner:
    def __init__(self, ledger: Ledger, validation_rows: int) -> None:
        self._ledger = ledger
        self._rows = validation_rows
        # By method and stage: the share of its loss that each whole trial still shed afterwards.
        self._gains: dict[tuple[str, int], deque[float]] = defaultdict(
            lambda: deque(maxlen=_MEMORY)
        )

    def learn(self, method: str, curve: Sequence[Point]) -> None:
        losses = [loss for _, loss in curve]
        for index, loss in enumerate(losses[:-1]):
            self._gains[method, index].append(max(1 - min(losses[index:]) / max(loss, 1e-12), 0))

    def hopeless(self, method: str, curve: Sequence[Point], stages_left: int) -> bool:
        """Whether even a generous guess at the trial's future is beaten by something cheaper."""
        gains = sorted(self._gains[method, len(curve) - 1])
        # Siblings are identical at the first stage, which says nothing of their own settings.
        if len(curve) < 2 or len(gains) < _WITNESSES:
            return False
        (_, before), (cost, loss) = curve[-2:]
        by_others = 1 - gains[len(gains) * 3 // 4]
        # A slow starter shows itself by still falling fast: let it keep a fading pace.
        pace = min(loss / max(before, 1e-12), 1.0)
        by_itself = pace ** sum(0.75**step for step in range(1, stages_left + 1))
        noise = math.sqrt(loss / self._rows)
        return loss * min(by_others, by_itself) - noise / 2 > self._ledger.best_loss(cost)
