"""The kinds of node that a cluster's autoscaler can add. Ray has no API that tells."""

import os
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML


def node_types() -> list[tuple[dict[str, float], int]]:
    """Each kind's resources, and the most nodes of it. Empty for a fixed cluster."""
    kinds = _config().get("available_node_types", {}).values()
    found = [(each.get("resources", {}), each.get("max_workers", 0)) for each in kinds]
    return [(resources, most) for resources, most in found if most and resources.get("CPU")]


def _config() -> dict[str, Any]:
    # KubeRay turns the head's monitor off when it runs an autoscaler beside it, and only then
    # lets the head read its RayCluster.
    if "--no-monitor" in os.environ.get("KUBERAY_GEN_RAY_START_CMD", ""):
        from ray.autoscaler._private.kuberay.autoscaling_config import AutoscalingConfigProducer

        cluster = os.environ["RAY_CLUSTER_NAME"], os.environ["RAY_CLUSTER_NAMESPACE"]
        return AutoscalingConfigProducer(*cluster)()
    # `ray up` leaves this on the head, with each instance type's resources filled in.
    file = Path.home() / "ray_bootstrap_config.yaml"
    return (YAML(typ="safe").load(file) or {}) if file.exists() else {}
