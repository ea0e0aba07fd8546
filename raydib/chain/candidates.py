"""Scores the ensembles that end at a stage, from its stored predictions alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field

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
    _known: dict[str, list[tuple[float, Json]]] = field(default_factory=dict)

    def candidates(self, link: Link, reached: Reached, settings: Settings) -> list[Json]:
        shared = {
            **link.step.settings,
            "rounds": reached.manifests[-1].report.get("rounds", link.step.rounds),
            "train_seconds": sum(manifest.seconds for manifest in reached.manifests),
            "train_flops": sum(manifest.flops for manifest in reached.manifests),
            "predict_seconds": sum(manifest.predict_seconds for manifest in reached.manifests),
            "stage": link.key,
        }
        rows: dict[float, Json] = {}
        for weight, scores in self._mixtures(reached, settings):
            name = "c" + digest(link.key, weight)[:11]
            rows.setdefault(weight, {**shared, "candidate": name, "prior_weight": weight, **scores})
        return list(rows.values())

    def _mixtures(self, reached: Reached, settings: Settings) -> Iterator[tuple[float, Json]]:
        q, version = reached.validation, reached.manifests[-1].version
        assert q is not None
        asked = 0.0 if settings.prior_weight == "auto" else float(settings.prior_weight)
        if settings.prior_use != "mixture":  # the engine has applied it
            yield asked, score(q, self.labels)
            return
        if asked and self.prior is not None:
            yield asked, score(mix(q, self.prior, asked), self.labels)
        if version not in self._known:
            self._known[version] = list(self._unasked(q))
        yield from self._known[version]

    def _unasked(self, q: np.ndarray) -> Iterator[tuple[float, Json]]:
        """The data alone, and the fitted weight: every trial that reaches a stage yields these."""
        yield 0.0, score(q, self.labels)
        if self.prior is not None:
            fitted = fit_weight(q, self.prior, self.labels, self.metric)
            refit = score(mix(q, self.prior, fitted.weight), self.labels)["accuracy"]
            scores = score(fitted.held_out, self.labels)
            yield float(fitted.weight), {**scores, "refit_accuracy": refit}
