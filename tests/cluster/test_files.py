"""The launch files that cannot be run here, against the schemas and code that will read them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import jsonschema
import pytest
import typer
import yaml
from packaging.requirements import Requirement
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.scripts.scripts import start

from raydib.cli import app
from raydib.search.autoscaler import node_types
from tests.cluster.machine import FILES

LAUNCHERS = pytest.mark.parametrize("name", ["aws.yaml", "ssh.yaml"])


def read(name):
    return yaml.safe_load((FILES / name).read_text())


def start_options(line):
    return start.make_context("start", shlex.split(line.partition("ray start")[2])).params


@LAUNCHERS
def test_a_launcher_file_fits_rays_schema(name):
    validate_config(prepare_config(read(name)))


@LAUNCHERS
def test_a_launcher_starts_ray_with_a_token_and_a_private_dashboard(name):
    config = prepare_config(read(name))
    assert config["auth_mode"] == "token"
    head = start_options(config["head_start_ray_commands"][-1])
    assert head["head"] and head["dashboard_host"] == "127.0.0.1"
    worker = start_options(config["worker_start_ray_commands"][-1])
    assert worker["address"] == f"$RAY_HEAD_IP:{head['port']}"
    assert (FILES.parent / config["file_mounts"]["~/raydib/install.sh"]).is_file()


def test_aws_nodes_have_the_stacks_roles_and_its_closed_group():
    # The base loader reads past CloudFormation's tags.
    stack = yaml.load((FILES / "aws-stack.yaml").read_text(), yaml.BaseLoader)
    parts = {name: part["Properties"] for name, part in stack["Resources"].items()}
    profiles = {part.get("InstanceProfileName") for part in parts.values()}
    for kind in read("aws.yaml")["available_node_types"].values():
        assert kind["node_config"]["IamInstanceProfile"]["Name"] in profiles
        assert kind["node_config"]["SecurityGroupIds"]  # else Ray opens port 22 to everyone
    assert "Cidr" not in str(parts)
    assert f"ray-cluster-name': '{read('aws.yaml')['cluster_name']}'" in str(parts["HeadRole"])


def strict(schema):
    """Kubernetes drops or refuses the fields that a CRD does not name."""
    if not isinstance(schema, dict):
        return schema
    closed = {"additionalProperties": False} if schema.get("type") == "object" else {}
    return (closed if "properties" in schema else {}) | {k: strict(v) for k, v in schema.items()}


@pytest.mark.skipif(
    "KUBERAY_CRD" not in os.environ, reason="set KUBERAY_CRD to KubeRay's ray.io_rayjobs.yaml"
)
def test_the_rayjob_fits_kuberays_crd():
    crd = yaml.load(Path(os.environ["KUBERAY_CRD"]).read_text(), yaml.CSafeLoader)
    (version,) = (each for each in crd["spec"]["versions"] if each["name"] == "v1")
    validator = jsonschema.Draft4Validator(strict(version["schema"]["openAPIV3Schema"]))
    job = read("rayjob.yaml")
    validator.validate(job)
    job["spec"]["rayClusterSpec"]["authOption"] = {}
    assert not validator.is_valid(job)


def test_a_search_learns_the_rayjobs_groups_before_they_have_pods(monkeypatch):
    job = read("rayjob.yaml")
    cluster = {"metadata": job["metadata"], "spec": job["spec"]["rayClusterSpec"]}
    assert cluster["spec"]["authOptions"] == {"mode": "token"}
    kubernetes = {"raydib": {"rayclusters/search": cluster}}
    monkeypatch.setattr(
        "ray.autoscaler._private.kuberay.node_provider.KubernetesHttpApiClient",
        lambda namespace: kubernetes[namespace],
    )
    monkeypatch.setenv("KUBERAY_GEN_RAY_START_CMD", "ray start --head  --block  --no-monitor ")
    monkeypatch.setenv("RAY_CLUSTER_NAME", "search")
    monkeypatch.setenv("RAY_CLUSTER_NAMESPACE", "raydib")
    (gpu, most), (cpu, _) = node_types()
    assert gpu.items() >= {"CPU": 3, "GPU": 1, "accelerator_type:L4": 1}.items() and most == 4
    assert cpu["CPU"] == 7


def test_machines_over_ssh_offer_no_nodes_beyond_those_that_are_up(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert node_types() == []
    config = prepare_config(read("ssh.yaml"))
    (tmp_path / "ray_bootstrap_config.yaml").write_text(json.dumps(config))
    assert node_types() == []


def test_the_rayjobs_command_can_be_retried_and_writes_to_the_volume():
    program, command, *arguments = shlex.split(read("rayjob.yaml")["spec"]["entrypoint"])
    parser = typer.main.get_command(app).commands[command]
    options = parser.make_context(program, arguments).params
    assert options["resume"] and options["address"] == "auto"
    assert options["out"].startswith("/shared/")


def test_the_files_pin_one_ray_and_raydib_accepts_it():
    text = "".join(file.read_text() for file in FILES.iterdir())
    (pinned,) = set(re.findall(r"(?:ray==|rayVersion: )([\d.]+)", text))
    project = tomllib.loads((FILES.parent / "pyproject.toml").read_text())["project"]
    (ray,) = (each for each in map(Requirement, project["dependencies"]) if each.name == "ray")
    assert pinned in ray.specifier


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
def test_the_scripts_pass_shellcheck():
    found = subprocess.run(["shellcheck", *FILES.glob("*.sh")], capture_output=True, text=True)
    assert not found.returncode, found.stdout
