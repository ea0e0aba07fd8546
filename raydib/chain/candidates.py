"""Scores the ensembles that end at a stage, from its stored predictions alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from raydib.chain.links import Link
from raydib.chain.walk import Reached
from raydib.digest import digest
from raydib.method import Json
from raydib.metrics import score
from raydib.priors.mixture import fit_weight, mix
from raydib.space.base import Settings


@dataclass(frozen=True)
class Judge:
    labels: np.ndarray
    prior: np.ndarray | None
    metric: str

    def candidates(self, link: Link, reached: Reached, settings: Settings) -> list[Json]:
        assert reached.validation is not None
        shared = {
            **link.step.settings,
            "rounds": reached.manifests[-1].report.get("rounds", link.step.rounds),
            "train_seconds": sum(manifest.seconds for manifest in reached.manifests),
            "train_flops": sum(manifest.flops for manifest in reached.manifests),
            "predict_seconds": sum(manifest.predict_seconds for manifest in reached.manifests),
            "stage": link.key,
        }
        rows: dict[float, Json] = {}
        for weight, scores in self._mixtures(reached.validation, settings):
            name = "c" + digest(link.key, weight)[:11]
            rows.setdefault(weight, {**shared, "candidate": name, "prior_weight": weight, **scores})
        return list(rows.values())

    def _mixtures(self, q: np.ndarray, settings: Settings) -> Iterator[tuple[float, Json]]:
        asked = None if settings.prior_weight == "auto" else float(settings.prior_weight)
        if settings.prior_use != "mixture":  # the engine has applied it
            yield asked or 0.0, score(q, self.labels)
            return
        yield 0.0, score(q, self.labels)
        if self.prior is None:
            return
        if asked:
            yield asked, score(mix(q, self.prior, asked), self.labels)
        fitted = fit_weight(q, self.prior, self.labels, self.metric)
        refit = score(mix(q, self.prior, fitted.weight), self.labels)["accuracy"]
        yield float(fitted.weight), {**score(fitted.held_out, self.labels), "refit_accuracy": refit}
