"""A private corner of this machine in which to run Ray and Slurm: loopback, and own processes."""

import contextlib
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

FILES = Path(__file__).parents[2] / "cluster"
SPACE = """
data: {name: digits}
methods: {logitboost: {rounds: 8, leaves: [4, 8]}}
search: {sampler: grid}
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self._started = []
        self._enter = []
        # Where this file is missing, Ray asks cloud metadata services where it runs.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        foreign = ("RAY_", "SLURM", "SBATCH_", "SRUN_", "SCANCEL_", "SQUEUE_", "KUBERAY_")
        self.env = {name: v for name, v in os.environ.items() if not name.startswith(foreign)} | {
            "HOME": str(folder),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "no_proxy": "*",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_TMPDIR": str(folder),
        }
        self._mark = self.env["RAYDIB_TEST_MACHINE"] = secrets.token_hex(8)

    def isolate(self):
        """Run all that follows on a host named localhost, with its own loopback. Needs root."""
        # The C library resolves no name for Slurm while 127.0.0.1 is the only address.
        script = """hostname localhost && ip link set lo up && ip address add 127.0.0.2/8 dev lo &&
            touch "$HOME/isolated" && exec sleep infinity"""
        self.start("unshare", "--net", "--uts", "sh", "-c", script)
        self.until((self.folder / "isolated").exists)
        self._enter = ["nsenter", "--net", "--uts", f"--target={self._started[-1].pid}"]

    def start(self, *command):
        with (self.folder / f"{Path(command[0]).name}.log").open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._started.append(
                subprocess.Popen([*self._enter, *command], env=self.env, **streams)
            )

    def run(self, *command, check=True, **env):
        options = {"cwd": self.folder, "capture_output": True, "text": True, "timeout": 300}
        done = subprocess.run([*self._enter, *command], env=self.env | env, **options)
        assert not (check and done.returncode), done.stdout + done.stderr + self.logs()
        return done

    def logs(self):
        return "".join(
            f"\n== {log}\n{log.read_text()[-1500:]}" for log in self.folder.glob("*.log")
        )

    def until(self, condition, seconds=240):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            alive = all(each.poll() is None for each in self._started)
            assert alive and time.monotonic() < deadline, self.logs()
            time.sleep(0.2)
        return found

    def processes(self):
        """All that descend from what was started here, orphans too: they inherit the mark."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("RAYDIB_TEST_MACHINE") == self._mark:
                    found += [process, *process.children(recursive=True)]
        return set(found)

    def commands(self):
        found = {}
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                found[process] = " ".join(process.cmdline())
        return found

    def close(self):
        while left := self.processes():
            for process in left:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            for each in self._started:
                each.wait()


@contextlib.contextmanager
def machine():
    # Not pytest's folder, whose path is too long for Ray's sockets.
    with (
        tempfile.TemporaryDirectory(prefix="raydib", dir="/tmp") as folder,
        contextlib.closing(Machine(Path(folder))) as made,
    ):
        yield made
