"""Connects to Ray: a cluster that exists, or an embedded one that is closed to the network."""

import contextlib
import logging
import os
import secrets
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from raydib.errors import InputError

_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # else `uv run` uploads the current folder
}
# Ray's sockets lie some 65 bytes deep in its folder, and a socket's path may have 107.
_LONGEST_TEMP = 24
_MOST_AHEAD = 8  # workers that are started before any trial asks for them


@contextlib.contextmanager
def connected(address: str | None, preload: Sequence[str] = ()) -> Iterator[bool]:
    """Yields whether the cluster is embedded. One that the caller has connected to is left so.

    Embedded workers import `preload` ahead of their first trial.
    """
    with contextlib.ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _ALWAYS))
        import ray

        if ray.is_initialized():
            if address:
                raise InputError("this process is already connected to Ray; leave `address` out")
            yield False
            return
        options = _joined(address) if address else stack.enter_context(_embedded(preload))
        stack.callback(ray.shutdown)
        # Ray would replace the handler that lets a search end in good order, with one that aborts.
        with (
            patch("ray._private.utils.set_sigterm_handler"),
            patch("ray._private.ray_constants.RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
        ):
            try:
                ray.init(**options, logging_level=logging.WARNING)
            except (ConnectionError, RuntimeError, ray.exceptions.AuthenticationError) as error:
                if not address:
                    raise
                cause = str(error).strip().splitlines()[0]
                raise InputError(f"cannot join the Ray cluster at {address}: {cause}") from None
        yield not address


def _joined(address: str) -> dict[str, Any]:
    if address == "local" or "://" in address:
        raise InputError(
            f"--address {address}: give `auto` or the head's HOST:PORT, on a node of the cluster; "
            "from outside it, submit a job (see docs/clusters.md)"
        )
    if address != "auto":
        try:  # Ray itself goes on trying for minutes
            head = urlsplit(f"//{address}")
            socket.create_connection((head.hostname, head.port or 0), timeout=5).close()
        except (OSError, ValueError) as error:
            raise InputError(f"no Ray cluster answers at {address} (HOST:PORT): {error}") from None
    return {"address": address}


@contextlib.contextmanager
def _embedded(preload: Sequence[str]) -> Iterator[dict[str, Any]]:
    import ray
    from ray._private.authentication_test_utils import reset_auth_token_state

    closed = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),  # in the environment, so no file is written
    }
    base = Path(tempfile.gettempdir())
    base = base if len(str(base)) <= _LONGEST_TEMP else Path("/tmp")
    with contextlib.ExitStack() as stack:
        stack.callback(reset_auth_token_state)
        stack.enter_context(patch.dict(os.environ, closed))
        # The caller may have imported Ray already, which reads both settings once.
        stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        reset_auth_token_state()
        # The API server asks cloud metadata services where it is, even with statistics off.
        stack.enter_context(patch("ray._private.node.Node.start_api_server"))
        stack.enter_context(patch("ray._private.node.Node.start_monitor"))  # nothing to autoscale
        # Its agent then loads no metrics or job modules, and starts sooner.
        agent = "ray._private.utils.get_dashboard_dependency_error"
        stack.enter_context(patch(agent, return_value=ImportError()))
        folder = tempfile.mkdtemp(prefix="raydib", dir=base)
        # In a group of their own, Ray's processes outlive a signal to ours, which would hang it.
        group = stack.enter_context(_undertaker(folder))
        apart = partial(ray._private.services.ConsolePopen, process_group=group)
        stack.enter_context(patch("ray._private.services.ConsolePopen", apart))
        # Ray starts one for each core, which on a large machine is too much for a small search.
        ahead = bool(preload) and (os.cpu_count() or 1) <= _MOST_AHEAD
        yield {
            "address": "local",
            "include_dashboard": False,
            "_temp_dir": folder,
            "_system_config": {
                "preload_python_modules": list(preload),
                "enable_worker_prestart": ahead,
                "prestart_worker_first_driver": ahead,
                "enable_metrics_collection": False,
                # At Ray's 15, any other busy program would all but stop a trial, and its clock not.
                "worker_niceness": 1,
            },
        }


@contextlib.contextmanager
def _undertaker(folder: str) -> Iterator[int]:
    """A process group that ends with this block or this process, and removes `folder` first.

    After a kill, Ray's agents would otherwise linger for a minute.
    """
    command = ["sh", "-c", 'read _; rm -rf "$0"; kill -9 0', folder]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0
    ) as leader:
        yield leader.pid
