"""Walks a chain over a store and trains what is missing: sharing, resuming and extending alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from raydib.chain.fit import extend
from raydib.chain.folds import Folds
from raydib.chain.links import Link
from raydib.chain.snapshots import StoredSnapshots
from raydib.errors import TrainingError
from raydib.method import Stage, Work
from raydib.registry import engine
from raydib.store.stages import Damaged, Manifest, StageStore


@dataclass(frozen=True)
class Reached:
    manifests: tuple[Manifest, ...]  # from the root to this stage
    validation: np.ndarray | None
    spent: float | None  # seconds of training; None if the stage was found


class Walker:
    def __init__(self, store: StageStore, work: Work, folds: np.ndarray | None = None) -> None:
        self._store = store
        self._work = work
        self._folds = None if folds is None else Folds(work, folds)

    def walk(self, links: Sequence[Link]) -> Iterator[Reached]:
        """Each stage in turn. On meeting a damaged ancestor it steps back, and repeats some."""
        done: list[Manifest] = []
        chain: list[Stage] = []  # read only when there is something to train
        broken: set[str] = set()
        while len(done) < len(links) and not (done and done[-1].last):
            link, parent = links[len(done)], done[-1] if done else None
            if link.key not in broken and (found := self._find(link, parent)):
                done.append(found[0])
                yield Reached(tuple(done), found[1], None)
                continue
            try:
                for manifest in done[len(chain) :]:
                    stage = self._store.read(manifest, to_continue=manifest is parent)
                    chain = extend(chain, stage)
            except Damaged:
                broken.add(done[len(chain)].key)
                done, chain = done[: len(chain)], []
                continue
            snapshots = StoredSnapshots(self._store, link, parent)
            stage = self._train(link, chain, snapshots)
            done.append(self._store.write(link.key, parent, stage))
            snapshots.finish()
            broken.discard(link.key)
            chain = extend(chain, stage)
            yield Reached(
                tuple(done), stage.validation, stage.seconds - snapshots.inherited_seconds
            )

    def _find(
        self, link: Link, parent: Manifest | None
    ) -> tuple[Manifest, np.ndarray | None] | None:
        manifest = self._store.manifest(link.key)
        if manifest is None or manifest.parent_version != (parent.version if parent else None):
            return None
        try:
            return manifest, self._store.validation(manifest)
        except Damaged:
            return None

    def _train(self, link: Link, chain: list[Stage], snapshots: StoredSnapshots) -> Stage:
        spec = link.step.spec
        if self._folds:
            stage = self._folds.train(spec, chain)
        else:
            stage = engine(spec).train(spec, chain, replace(self._work, snapshots=snapshots))
        if stage.validation is not None and not np.isfinite(stage.validation).all():
            raise TrainingError("training diverged: the predictions are not finite")
        return stage
