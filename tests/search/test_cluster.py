"""Searches on several Ray nodes, and into an object store."""

import secrets
import subprocess
import sys
import time
from unittest.mock import patch

import pytest

from raydib.store.run import RunFolder
from tests.search.commands import PIPES, manifests, raydib, scores, started, wait_for, write
from tests.support import run_inline

NETWORK = """
from torch import nn

from widths import HIDDEN

def build(shape, classes):
    return nn.Sequential(nn.Flatten(), nn.Linear(64, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, classes))
"""


@pytest.fixture
def cluster(monkeypatch):
    from ray.cluster_utils import Cluster

    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    with patch("ray._private.node.Node.start_api_server"):  # it would probe cloud metadata
        head = {"num_cpus": 0, "include_dashboard": False, "object_store_memory": 10**8}
        cluster = Cluster(initialize_head=True, head_node_args=head, shutdown_at_exit=False)
    try:
        yield cluster
    finally:
        cluster.shutdown()


def add(cluster, **resources):
    return cluster.add_node(object_store_memory=10**8, **resources)


def test_a_node_is_lost_in_the_middle_of_a_trial(cluster, tmp_path):
    (tmp_path / "mine.py").write_text(NETWORK)
    (tmp_path / "widths.py").write_text("HIDDEN = 32")
    dib = {"network": "mine:build", "rounds": 8, "first_epochs": 5, "layer_width": [8, 16]}
    space = {
        "data": {"name": "digits"},
        "methods": {"dib": dib, "logitboost": {"rounds": 16, "leaves": [4, 8]}},
        "search": {"sampler": "grid"},
    }
    doomed = add(cluster, num_cpus=1, num_gpus=1)  # the only GPU, and so where DIB must be
    add(cluster, num_cpus=1)
    run, file = tmp_path / "run", write(tmp_path, space)

    def networks():
        return [
            name for name in manifests(run) if b'"network"' in (run / "stages" / name).read_bytes()
        ]

    with started("search", file, "--out", run, "--address", cluster.address) as driver:
        wait_for(networks)
        cluster.remove_node(doomed, allow_graceful=False)
        (tmp_path / "widths.py").rename(tmp_path / "away")  # workers have their own copy
        time.sleep(3)
        finished = manifests(run)
        assert len(networks()) < 15 and driver.poll() is None
        add(cluster, num_cpus=1, num_gpus=1)
        _, errors = driver.communicate(timeout=400)
    assert (driver.returncode, errors) == (0, "")
    assert list(RunFolder(run).table("trials")["status"]) == ["complete"] * 4
    assert manifests(run).items() > finished.items()

    (tmp_path / "away").rename(tmp_path / "widths.py")
    run_inline(file, tmp_path / "alone")
    assert scores(run) == scores(tmp_path / "alone")


def test_what_a_cluster_cannot_give_is_refused(cluster, tmp_path):
    add(cluster, num_cpus=1)
    space = {"data": {"name": "digits"}, "methods": {"dib": {}}, "resources": {"gpu": 1}}
    done = raydib("search", write(tmp_path, space), "--address", cluster.address, cwd=tmp_path)
    assert done.returncode == 2 and "nodes have 1 CPUs and 0 GPUs" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs a mount namespace")
def test_a_folder_that_nodes_cannot_see_is_refused(cluster, tmp_path):
    private = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', tmp_path]
    if subprocess.run([*private, "true"], **PIPES).returncode:
        pytest.skip("needs root, to give the driver a disk of its own")
    add(cluster, num_cpus=1)
    words = ["search", "quickstart", "--out", tmp_path / "run", "--address", cluster.address]
    done = subprocess.run([*private, sys.executable, "-m", "raydib", *words], **PIPES)
    assert done.returncode == 2 and "put --out on a shared mount" in done.stderr


@pytest.fixture
def bucket(monkeypatch):
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "testing")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    boto3.client("s3").create_bucket(Bucket="runs")
    # With the region in the URI, Arrow does not ask Amazon where the bucket is.
    yield "s3://runs/digits?region=us-east-1"
    server.stop()


def test_a_run_lives_on_s3(bucket, tmp_path):
    space = {
        "data": {"name": "digits"},
        "methods": {"logitboost": {"rounds": 16, "leaves": [2, 4, 8]}},
        "search": {"sampler": "grid"},
    }
    for words in (
        ("search", write(tmp_path, space), "--out", bucket, "--trials", 2),
        ("resume", bucket, "--trials", 3),
        ("clean", bucket),
        ("export", bucket, "--out", tmp_path / "model"),
    ):
        done = raydib(*words)
        assert (done.returncode, done.stderr) == (0, "")
    run_inline(space, tmp_path / "local")
    assert scores(bucket) == scores(tmp_path / "local")
