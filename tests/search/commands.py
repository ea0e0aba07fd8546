"""Runs the real command, on a real Ray."""

import contextlib
import json
import subprocess
import sys
import time

import psutil

from raydib.store.run import RunFolder

RAYDIB = [sys.executable, "-m", "raydib"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def raydib(*words, **options):
    return subprocess.run([*RAYDIB, *map(str, words)], **PIPES, timeout=600, **options)


@contextlib.contextmanager
def started(*words, **options):
    with subprocess.Popen([*RAYDIB, *map(str, words)], **PIPES, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def write(folder, space):
    (folder / "space.yaml").write_text(json.dumps(space))
    return folder / "space.yaml"


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def manifests(run):
    """When each finished stage was written."""
    return {file.name: file.stat().st_mtime_ns for file in run.glob("stages/*.json")}


def scores(run):
    table = RunFolder(run).table("candidates", ["candidate", "log_loss"])
    return dict(table.itertuples(index=False))


def gone(processes):
    def alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return not any(map(alive, processes))
