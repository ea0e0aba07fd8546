"""The embedded Ray: what it touches, and how a search on it ends."""

import ipaddress
import json
import os
import re
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from raydib.store.run import RunFolder
from tests.search.commands import (
    PIPES,
    RAYDIB,
    gone,
    manifests,
    raydib,
    scores,
    started,
    wait_for,
    write,
)
from tests.support import run_inline

SPACE = {
    "data": {"name": "digits"},
    "methods": {"logitboost": {"rounds": 100, "leaves": {"low": 4, "high": 15}}},
    "search": {"sampler": "grid"},
}
ONE_TRIAL = SPACE | {"search": {"trials": 1}}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    run = tmp_path_factory.mktemp("whole")
    run_inline(SPACE, run)
    return scores(run)


def test_quickstart_ends_with_the_front_and_the_next_command(tmp_path):
    done = raydib("search", "quickstart", "--trials", 4, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    run = RunFolder(tmp_path / "runs" / "quickstart")
    assert set(run.table("trials")["method"]) == {"dib", "logitboost"}
    assert run.table("pareto")["accuracy"].max() > 0.9
    assert run.table("pareto")["candidate"].iloc[-1] in done.stdout
    assert "raydib report runs/quickstart" in done.stdout and "\x1b" not in done.stdout


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_no_socket_reaches_beyond_loopback(tmp_path):
    # As a user who set nothing, and imported Ray first.
    environment = {name: value for name, value in os.environ.items() if "RAY_" not in name}
    program = f"import ray.tune, raydib; raydib.search({ONE_TRIAL}, 'run')"
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "bind,connect,sendto,sendmsg", "-o", "calls"]
    (tmp_path / "home").mkdir()
    subprocess.run(
        [*trace, sys.executable, "-c", program],
        cwd=tmp_path,
        env=environment | {"HOME": str(tmp_path / "home")},
        check=True,
    )
    calls = (tmp_path / "calls").read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert addresses and [each for each in addresses if not is_loopback(each)] == []
    assert not list((tmp_path / "home").iterdir())


@pytest.mark.parametrize(
    ("number", "group"),
    [
        (signal.SIGKILL, False),
        (signal.SIGINT, True),
        (signal.SIGTERM, False),
        (signal.SIGTERM, True),
    ],
)
def test_a_signal_loses_nothing_and_leaves_nothing(tmp_path, undisturbed, number, group):
    run = tmp_path / "run"
    with started("search", write(tmp_path, SPACE), "--out", run, process_group=0) as driver:
        wait_for(lambda: len(manifests(run)) > 10)
        family = psutil.Process(driver.pid).children(recursive=True)
        (os.killpg if group else os.kill)(driver.pid, number)
        _, errors = driver.communicate(timeout=60)
    assert (driver.returncode, errors) == (-9 if number == signal.SIGKILL else 128 + number, "")
    wait_for(lambda: gone(family), 60)
    status = json.loads(raydib("status", run, "--json").stdout)
    assert status["state"] == "stopped" and "running" not in status["trials"]

    finished = manifests(run)
    assert raydib("resume", run).returncode == 0
    assert manifests(run).items() > finished.items()
    assert scores(run) == undisturbed
    assert list(RunFolder(run).table("trials")["status"]) == ["complete"] * 12


def test_a_live_run_refuses_strangers_and_survives_a_lost_worker(tmp_path, undisturbed):
    run = tmp_path / "run"
    with started("search", write(tmp_path, SPACE), "--out", run) as driver:
        wait_for(lambda: len(manifests(run)) > 3)
        family = psutil.Process(driver.pid).children(recursive=True)
        driver.send_signal(signal.SIGSTOP)  # so that the search outlasts these checks
        workers = [each for each in family if each.name().startswith("ray::_Inner")]
        assert workers
        for worker in workers:
            worker.kill()
        second = raydib("resume", run)
        server = next(each for each in family if each.name() == "gcs_server")
        port = next(each.laddr.port for each in server.net_connections() if each.status == "LISTEN")
        stranger = subprocess.run(
            [sys.executable, "-c", f"import ray; ray._raylet.GcsClient('127.0.0.1:{port}')"],
            env=os.environ | {"RAY_AUTH_TOKEN": "wrong"},
            **PIPES,
        )
        driver.send_signal(signal.SIGCONT)
        assert driver.wait(180) == 0
    assert second.returncode == 2 and f"process {driver.pid}" in second.stderr
    assert "Authentication" in stranger.stderr
    assert scores(run) == undisturbed


def can_mount():
    command = ["unshare", "--mount", "mount", "-t", "tmpfs", "none", "/tmp"]
    return shutil.which("unshare") and subprocess.run(command, **PIPES).returncode == 0


@pytest.mark.skipif(not can_mount(), reason="needs root, to make a small disk")
def test_a_full_disk_stops_the_search_and_loses_nothing(tmp_path, undisturbed):
    (tmp_path / "disk").mkdir()
    script = (
        'mount -t tmpfs -o size=1m none disk; "$@"; status=$?; cp -a disk/run run; exit $status'
    )
    command = [*RAYDIB, "search", write(tmp_path, SPACE), "--out", "disk/run"]
    full = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script, "sh", *command], cwd=tmp_path, **PIPES
    )
    assert "This search may need" in full.stdout
    assert full.returncode == 1 and "No space left" in full.stderr
    assert "Traceback" not in full.stderr
    assert raydib("resume", tmp_path / "run").returncode == 0
    assert scores(tmp_path / "run") == undisturbed


PROGRAM = """
import raydib
from ray.tune import Callback
from ray.tune.logger import TBXLoggerCallback
from sklearn.datasets import load_digits

class Count(Callback):
    accuracies, ended = [], 0
    def on_trial_result(self, result, **info):
        Count.accuracies.append(result["accuracy"])
    def on_trial_complete(self, **info):
        Count.ended += 1

data = load_digits(return_X_y=True)
space = {"data": {"test": 0.2}, "methods": {"logitboost": {"rounds": 8, "leaves": [2, 4, 8]}}}
callbacks = [Count(), TBXLoggerCallback()]
run = raydib.search(space, out="run", data=data, trials=2, callbacks=callbacks, quiet=True)
assert Count.ended == 2 and max(Count.accuracies) == run.front["accuracy"].max()
assert len(raydib.resume("run", trials=3, data=data, quiet=True).trials) == 3
assert (raydib.evaluate(run, seeds=2, data=data)["seeds"] == 2).all()
"""


def test_python_searches_resumes_and_evaluates_in_one_process(tmp_path):
    environment = os.environ | {"HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, **PIPES)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    logs = [file.read_bytes() for file in (tmp_path / "ray_results").rglob("events.out.*")]
    assert len(logs) == 2 and all(b"accuracy" in log for log in logs)
