"""A run that may be someone else's, opened for its trained chains."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from raydib.chain.recall import Recall
from raydib.model import trust
from raydib.store.files import Location
from raydib.store.run import RunFolder
from raydib.store.stages import Damaged

if TYPE_CHECKING:
    import pandas as pd

    from raydib.analysis.run import Run


def folder_of(run: Location | RunFolder | Run) -> RunFolder:
    if isinstance(run, str | os.PathLike):
        return RunFolder.open(run)
    return run if isinstance(run, RunFolder) else run.folder


def trusted_recall(
    run: RunFolder, members: Iterable[pd.Series], data: Any, prior: Any, allow_module: bool
) -> Recall:
    """Refuses, before anything is read or planned, each place from which a module could come."""
    trust.require_for_run(run, allow_module)
    home = run.description.space["folder"]
    for member in members:
        if record := run.record(int(member["trial"])):
            trust.require_for_settings([record.settings], allow_module, run.name, home)
        with contextlib.suppress(Damaged):  # then it is planned again, from those settings
            specs = [manifest.spec for manifest in run.lineage(member["stage"])]
            trust.require_for_specs(specs, allow_module, run.name, home)
    return Recall(run, data, prior)
