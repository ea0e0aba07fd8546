"""A candidate's stored predictions for the validation rows."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import safetensors.numpy

from raydib.metrics import row_scores
from raydib.store.run import RunFolder
from raydib.store.stages import Damaged


def held_out_file(combination: str) -> str:
    return f"combinations/{combination}.safetensors"


def is_mixture(row: pd.Series) -> bool:
    """Whether the prior is mixed in after training, rather than trained towards."""
    use = row.get("prior_use")
    return bool(pd.isna(use) or use == "mixture")


class Predictions:
    """Answers None where the files are gone, as in a run of which only the tables were copied."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._scores: dict[tuple[str, str], np.ndarray | None] = {}

    def stage(self, key: str) -> np.ndarray | None:
        """The probabilities of the ensemble that ends at a stage, before any mixture."""
        manifest = self._folder.stages.manifest(key)
        try:
            return self._folder.stages.validation(manifest) if manifest else None
        except Damaged:
            return None

    def scored(self, row: pd.Series) -> np.ndarray | None:
        """The probabilities behind a candidate's scores: cross-fitted where those are."""
        try:
            labels, prior = self._folder.truth
            if row["method"] == "combine":
                content = self._folder.files.read(held_out_file(row["candidate"]))
                return safetensors.numpy.load(content)["probabilities"]
        except (FileNotFoundError, safetensors.SafetensorError):
            return None
        q = self.stage(row["stage"])
        if q is None or prior is None or not row["prior_weight"] or not is_mixture(row):
            return q
        from raydib.priors.mixture import fit_weight, mix

        if pd.isna(row["refit_accuracy"]):
            return mix(q, prior, row["prior_weight"])
        return fit_weight(q, prior, labels, self._folder.description.metric).held_out

    def row_scores(self, row: pd.Series, metric: str) -> np.ndarray | None:
        key = row["candidate"], metric
        if key not in self._scores:
            q = self.scored(row)
            self._scores[key] = None if q is None else row_scores(metric, q, self._folder.truth[0])
        return self._scores[key]

    def each(self, rows: pd.DataFrame, metric: str) -> list[np.ndarray | None]:
        with self.readers() as pool:
            return list(pool.map(lambda pair: self.row_scores(pair[1], metric), rows.iterrows()))

    def readers(self) -> ThreadPoolExecutor:
        """An object store answers slowly, but many requests at once."""
        return ThreadPoolExecutor(1 if self._folder.files.local else 16)
