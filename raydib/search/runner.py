"""Where jobs run. Ray is imported only when a cluster is asked for."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from raydib.registry import METHODS
from raydib.search import parcel
from raydib.search.chatter import logged
from raydib.search.cluster import connected
from raydib.search.dispatch import Dispatcher
from raydib.search.hardware import Node
from raydib.search.worker import Supplies
from raydib.space.file import Space
from raydib.store.files import Folder


class Runner(Protocol):
    def open(
        self, folder: Folder, space: Space
    ) -> contextlib.AbstractContextManager[Sequence[Node]]:
        """Yields the nodes that there are or can be."""

    def run(
        self, dispatcher: Dispatcher, supplies: Supplies, space: Space, tick: Callable[[], bool]
    ) -> None:
        """Returns when the dispatcher has finished, or when `tick` returns False."""


class RayRunner:
    def __init__(self, address: str | None = None, callbacks: Sequence[Any] = ()) -> None:
        self._address = address
        self._callbacks = callbacks

    @contextlib.contextmanager
    def open(self, folder: Folder, space: Space) -> Iterator[Sequence[Node]]:
        networks = any(METHODS[method].wants_gpu for method in space.methods)
        engine = "raydib.dib.engine" if networks else "raydib.logitboost.stages"
        preload = ["raydib.search.preload", "raydib.search.trainable", engine]
        with logged(folder), connected(self._address, preload) as embedded:
            from raydib.search.nodes import Nodes

            self._nodes = Nodes(folder, embedded)
            yield self._nodes.possible()

    def run(
        self, dispatcher: Dispatcher, supplies: Supplies, space: Space, tick: Callable[[], bool]
    ) -> None:
        from raydib.search import tuner

        modules = parcel.gather(space.folder) if space.has_user_code else {}
        tuner.run(dispatcher, supplies, modules, self._nodes, tick, self._callbacks)
