"""What a candidate is made of: its members, their stages and their layers."""

from dataclasses import dataclass

import pandas as pd

from raydib.analysis import wording
from raydib.analysis.predictions import is_mixture
from raydib.analysis.results import Results
from raydib.analysis.verdict import kind
from raydib.method import Json
from raydib.store.stages import Damaged

_SHOWN_ALREADY = ("rounds", "ensemble_accuracy")


@dataclass(frozen=True)
class Layer:
    label: str
    shape: str
    added: bool  # by a round of boosting


@dataclass(frozen=True)
class Member:
    title: str
    share: float
    settings: dict[str, str]
    stages: list[dict[str, str]]  # the rows of a table
    layers: list[Layer]  # of the last network; trees have none


def members(results: Results, candidate: pd.Series) -> list[Member]:
    """The single chains in a candidate, largest share first. Empty if their files are gone."""
    try:
        found = [_member(results, *pair) for pair in results.folder.members(candidate)]
    except (Damaged, FileNotFoundError):
        return []
    return sorted(found, key=lambda member: -member.share)


def _member(results: Results, row: pd.Series, share: float) -> Member:
    metric, chain = results.metric, results.folder.lineage(row["stage"])
    ends = results.current[results.current["stage"].isin([stage.key for stage in chain])]
    ends = ends.sort_values("prior_weight").drop_duplicates("stage").set_index("stage")
    so_far = "without the prior" if row["prior_weight"] and is_mixture(row) else "so far"
    stages = [
        {
            "rounds": str(ends.loc[stage.key, "rounds"]),
            f"{wording.NAMES[metric]} {so_far}": wording.score(metric, ends.loc[stage.key, metric]),
            "time": wording.seconds(stage.seconds),
            **{k: wording.setting(v) for k, v in stage.report.items() if k not in _SHOWN_ALREADY},
        }
        for stage in chain
        if stage.key in ends.index
    ]
    names = wording.setting_columns(row.to_frame().T)
    return Member(
        title=f"{row['candidate']}: {kind(row)}",
        share=share,
        settings={name: wording.setting(row[name]) for name in names},
        stages=stages,
        layers=[_layer(layer) for layer in chain[-1].spec.get("layers", [])],
    )


def _layer(layer: Json) -> Layer:
    label = "output" if layer["name"] == "output" else str(layer.get("label", layer["type"]))
    if "kernel" in layer:
        label += f" {layer['kernel']}×{layer['kernel']}"
    if layer.get("residual"):
        label = f"residual {label}, {layer['width']} wide"
    return Layer(label, "×".join(map(str, layer["after"])), layer["name"].startswith("added"))
