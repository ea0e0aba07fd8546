"""What the cluster has and can get, and whether each node can do its part."""

import time
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from raydib.errors import InputError
from raydib.search.autoscaler import node_types
from raydib.search.hardware import Node
from raydib.store.files import Folder
from raydib.version import __version__

_TYPE = "accelerator_type:"
_REFRESH_SECONDS = 2.0
_PROBE_SECONDS = 120.0


def _node(resources: Any, cuda: bool = True) -> Node:
    kinds = [name.removeprefix(_TYPE) for name in resources if name.startswith(_TYPE)]
    cpu, gpu = float(resources.get("CPU", 0)), float(resources.get("GPU", 0))
    return Node(cpu, gpu, kinds[0] if kinds else None, cuda)


class Nodes:
    def __init__(self, folder: Folder, embedded: bool) -> None:
        self._folder = folder
        self._embedded = embedded
        self._cuda: dict[str, bool] = {}  # by node that has passed its check
        self._alive: list[Node] = []
        self._seen_at = -_REFRESH_SECONDS
        self._kinds = [] if embedded else [(_node(each), most) for each, most in node_types()]

    def alive(self) -> list[Node]:
        """The nodes of the moment. Each is checked when it is first seen."""
        if time.monotonic() - self._seen_at >= _REFRESH_SECONDS:
            found = [each for each in ray.nodes() if each["Alive"] and each["Resources"].get("CPU")]
            self._check([each for each in found if each["NodeID"] not in self._cuda])
            self._alive = [
                _node(each["Resources"], self._cuda[each["NodeID"]])
                for each in found
                if each["NodeID"] in self._cuda
            ]
            self._seen_at = time.monotonic()
        return self._alive

    def possible(self) -> list[Node]:
        """Those, and one of each kind that an autoscaler can add."""
        return [*self.alive(), *(kind for kind, _ in self._kinds)]

    def wanted(self) -> list[Node]:
        """What to place trials on: waiting trials are the demand that an autoscaler sees."""
        nodes = list(self.alive())
        for kind, most in self._kinds:
            have = sum((each.cpu, each.gpu) == (kind.cpu, kind.gpu) for each in self.alive())
            nodes += [kind] * min(most - have, max(have, 4))
        return nodes

    def _check(self, found: list[dict[str, Any]]) -> None:
        location, version = self._folder.location, __version__

        # Nested, so that it travels whole to a node that lacks raydib.
        def probe(has_gpu: bool) -> tuple[str | None, bool]:
            import uuid

            try:
                import raydib.store.files
            except ImportError as error:
                return f"cannot import raydib ({error}); install it on every node", False
            if raydib.__version__ != version:
                return f"has raydib {raydib.__version__} and this machine {version}", False
            try:
                folder, name = raydib.store.files.Folder(location), f"probe.{uuid.uuid4().hex}"
                folder.read("driver.json")
                folder.write(name, b"")
                folder.delete(name)
            except (OSError, ValueError) as error:
                mend = "put --out on a shared mount or an object store"
                return f"cannot use {location} ({error}); {mend}", False
            return None, has_gpu and __import__("torch").cuda.is_available()

        probes = {}
        for each in found:
            has_gpu = bool(each["Resources"].get("GPU"))
            if self._embedded and not has_gpu:
                self._cuda[each["NodeID"]] = False
                continue
            # Ray's annotations leave this strategy out.
            there: Any = NodeAffinitySchedulingStrategy(each["NodeID"], soft=False)
            task = ray.remote(num_cpus=0, max_calls=1, scheduling_strategy=there)(probe)
            probes[task.remote(has_gpu)] = each
        done, _ = ray.wait(list(probes), num_returns=len(probes), timeout=_PROBE_SECONDS)
        for answer in done:
            node = probes[answer]
            try:
                fault, self._cuda[node["NodeID"]] = ray.get(answer)
            except ray.exceptions.RayError:
                continue  # lost meanwhile; if it lives, it is asked again
            if fault:
                raise InputError(f"node {node['NodeManagerHostname']} {fault}")
