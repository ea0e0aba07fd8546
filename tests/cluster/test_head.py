"""Searches on a cluster from `ray start`, whose autoscaler adds nodes on this machine."""

import json
import secrets

import pandas as pd
import pytest

from tests.cluster.machine import FILES, SPACE, free_port, machine

FAKE_HEAD = "f" * 51 + "00000"
STEPS = "setup", "start_ray"


@pytest.fixture(scope="module")
def head():
    with machine() as here:
        here.address, jobs_port = f"127.0.0.1:{free_port()}", free_port()
        # As `ray up` leaves it on a head, but with Ray's provider of nodes on one machine.
        config = here.folder / "ray_bootstrap_config.yaml"
        config.write_text(json.dumps(_launcher_config(here.address)))
        here.env |= {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_API_SERVER_ADDRESS": f"http://127.0.0.1:{jobs_port}",
            "RAY_FAKE_CLUSTER": "1",
            "RAY_enable_autoscaler_v2": "1",
            "RAY_CLOUD_INSTANCE_ID": FAKE_HEAD,
            "RAY_NODE_TYPE_NAME": "ray.head.default",
            "AUTOSCALER_UPDATE_INTERVAL_S": "1",
            "AUTOSCALER_METRIC_PORT": str(free_port()),
            "DASHBOARD_METRIC_PORT": str(free_port()),
        }
        here.start(
            *("ray", "start", "--block", "--head", "--num-cpus=0", "--num-gpus=0"),
            *(f"--port={here.address.partition(':')[2]}", f"--dashboard-port={jobs_port}"),
            *(f"--ray-client-server-port={free_port()}", "--dashboard-agent-listen-port=0"),
            *("--min-worker-port=0", "--max-worker-port=0", f"--autoscaling-config={config}"),
            "--object-store-memory=200000000",
        )
        here.until((here.folder / "ray" / "ray_current_cluster").exists)
        yield here


def _launcher_config(address):
    big = {"CPU": 2, "object_store_memory": 200_000_000}
    return {
        "cluster_name": "test",
        "max_workers": 1,
        "provider": {
            # By module, since the wheel lacks the defaults of the type `fake_multinode`.
            "type": "external",
            "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
            "gcs_address": address,
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
        },
        "upscaling_speed": 1,
        "idle_timeout_minutes": 5,
        "auth": {},
        "docker": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        "initialization_commands": [],
        "setup_commands": [],
        **{f"{node}_{step}_commands": [] for node in ("head", "worker") for step in STEPS},
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
            "big": {"resources": big, "node_config": {}, "min_workers": 0, "max_workers": 1},
        },
    }


def _statuses(run):
    return list(pd.read_parquet(run / "trials.parquet")["status"])


def test_a_search_joins_by_address_and_the_cluster_grows_for_it(head, tmp_path):
    # The head has no CPUs, so trials can run only on a node that the autoscaler adds.
    (space := tmp_path / "space.yaml").write_text(SPACE + "resources: {cpu: 2}")
    head.run("raydib", "search", space, "--out", tmp_path / "run", "--address", head.address)
    assert _statuses(tmp_path / "run") == ["complete"] * 2
    hardware = pd.read_parquet(tmp_path / "run" / "pareto.parquet")["hardware"]
    assert set(hardware) == {"CPU, 2 threads"}


def test_a_job_uploads_its_space_and_takes_options(head, tmp_path):
    (project := tmp_path / "my project").mkdir()
    (project / "a space.yaml").write_text(SPACE)
    run = tmp_path / "the run's folder"
    job = head.run(FILES / "submit.sh", project / "a space.yaml", run, "--trials", "1")
    assert _statuses(run) == ["complete"]
    token = head.env["RAY_AUTH_TOKEN"]
    assert token not in job.stdout + job.stderr
    assert not [file for file in _files(head.folder, run) if token.encode() in file.read_bytes()]


def _files(*folders):
    return [file for folder in folders for file in folder.rglob("*") if file.is_file()]


def test_a_job_with_another_token_is_refused(head, tmp_path):
    run = tmp_path / "run"
    job = head.run(FILES / "submit.sh", "quickstart", run, check=False, RAY_AUTH_TOKEN="0" * 64)
    assert job.returncode and "token" in job.stderr.lower()
    assert not run.exists()


def test_a_run_inside_the_jobs_own_folder_is_refused(head):
    job = head.run(FILES / "submit.sh", "quickstart", "runs/first", check=False)
    assert job.returncode == 2 and "absolute" in job.stderr
