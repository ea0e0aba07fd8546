"""Which points inside a stage are kept: those that a sibling can use, and the latest."""

import time

from raydib.chain.links import Link
from raydib.digest import digest
from raydib.method import Snapshot, Snapshots
from raydib.store.stages import Manifest, StageStore

# The most work that a preemption costs, unless one epoch is longer.
INTERVAL_SECONDS = 30.0


class StoredSnapshots(Snapshots):
    def __init__(self, store: StageStore, link: Link, parent: Manifest | None) -> None:
        self._store = store
        self._link = link
        # A parent that was trained again may differ, and what grew from the old one must not mix.
        self._parent = parent.version if parent else None
        self._progress = digest(link.key, self._parent)
        self._saved_at = time.monotonic()
        self._has_progress = False
        self.inherited_seconds = 0.0

    def _on_trunk(self, epoch: int) -> str:
        return f"{digest(self._link.trunk, self._parent)}.{epoch}"

    def _shared(self, epoch: int) -> bool:
        return epoch in self._link.keep and epoch <= self._link.step.fork

    def latest(self) -> Snapshot | None:
        found = self._store.snapshot(self._progress)
        self._has_progress = found is not None
        for epoch in sorted(filter(self._shared, self._link.keep), reverse=True):
            if found is None or epoch > found.epoch:
                found = self._store.snapshot(self._on_trunk(epoch)) or found
        self.inherited_seconds = found.seconds if found else 0.0
        return found

    def due(self, epoch: int) -> bool:
        return self._shared(epoch) or time.monotonic() - self._saved_at > INTERVAL_SECONDS

    def save(self, snapshot: Snapshot) -> None:
        shared = self._shared(snapshot.epoch)
        name = self._on_trunk(snapshot.epoch) if shared else self._progress
        self._store.write_snapshot(name, snapshot)
        self._has_progress |= not shared
        self._saved_at = time.monotonic()

    def finish(self) -> None:
        if self._has_progress:
            self._store.delete_snapshot(self._progress)
