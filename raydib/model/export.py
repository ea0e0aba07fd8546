"""From a run's candidate to a folder that stands alone."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from raydib.analysis.results import Results
from raydib.errors import InputError
from raydib.method import Json
from raydib.model import extras, folder
from raydib.model.choose import choose
from raydib.model.ensemble import Ensemble
from raydib.model.recalled import folder_of, trusted_recall
from raydib.registry import METHODS
from raydib.store.files import Location
from raydib.store.records import now
from raydib.store.run import RunFolder
from raydib.version import __version__

if TYPE_CHECKING:
    import pandas as pd

    from raydib.analysis.run import Run


@dataclass(frozen=True)
class Exported(os.PathLike[str]):
    """Stands for the model's path, so `load_model(export(...))` works."""

    path: str
    provenance: Json  # as in `model.json`
    needs_prior: bool  # whether prediction must be given the prior again

    def __fspath__(self) -> str:
        return self.path


def export(
    run: Location | RunFolder | Run,
    candidate: str | None = None,
    *,
    out: Location,
    max_seconds: float | None = None,
    min_accuracy: float | None = None,
    onnx: bool = False,
    distill: bool = False,
    data: Any = None,
    prior: Any = None,
    allow_module: bool = False,
) -> Exported:
    """Write a candidate as a model: by default the best, or with `min_accuracy` the cheapest.

    `data` and `prior` are what the search was given from Python, or `data` is where its files are
    now. They are read only to train again, to distil, or to check the ONNX file.
    """
    run = folder_of(run)
    row = choose(Results(run), candidate, max_seconds, min_accuracy)
    members = run.members(row)
    if onnx and not distill and not all(METHODS[m["method"]].wants_gpu for m, _ in members):
        raise InputError(
            f"--onnx takes networks, and {row['candidate']} has trees; name a candidate of "
            "networks, or add --distill"
        )
    if onnx:
        extras.require_onnx()
    recall = trusted_recall(run, (member for member, _ in members), data, prior, allow_module)
    with folder.drafted(out) as draft:
        ensemble = Ensemble.of(members, recall.chain)
        provenance = _provenance(run, row, recall.retrained)
        if recall.retrained and recall.problem.dataset.validation:
            # Training on a GPU, or on other hardware, does not repeat exactly.
            provenance["retrained_accuracy"] = extras.accuracy(ensemble, recall)
        if distill:
            ensemble, provenance["distilled"] = extras.distilled(ensemble, recall)
        if onnx:
            provenance["onnx_difference"] = extras.write_onnx(ensemble, recall, draft)
        kept = run.description.prior if ensemble.needs_prior else None
        folder.write(folder.Contents(ensemble, run.description.schema, kept, provenance), draft)
    return Exported(os.fspath(out), provenance, needs_prior="supplied" in (kept or {}))


def _provenance(run: RunFolder, row: pd.Series, retrained: bool) -> Json:
    """What the model is and what it was trained on. It names no path, since it will travel."""
    return {
        "candidate": json.loads(row.dropna().to_json(date_format="iso", double_precision=15)),
        "classes": run.description.classes,
        "rows": run.description.rows,
        "fingerprints": run.description.fingerprints,
        "retrained": retrained,
        "searched_with": run.description.version,
        "exported_with": __version__,
        "exported_at": now(),
    }
