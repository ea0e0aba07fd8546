"""The Tune actor: one step trains one stage. It is reused from trial to trial."""

import gc
import json
from operator import itemgetter
from typing import Any

import ray
from ray import tune

from raydib.method import Json
from raydib.search import parcel
from raydib.search.worker import Job, Supplies, Worker

_LOGGED = ("rounds", "accuracy", "balanced_accuracy", "log_loss", "train_seconds", "train_flops")


class Ensemble(tune.Trainable):
    @classmethod
    def default_resource_request(cls, config: Json) -> tune.PlacementGroupFactory:
        return tune.PlacementGroupFactory([config["resources"]])

    def setup(self, config: Json, **given: Any) -> None:
        gc.freeze()  # what is imported stays, so no pass need look at it again
        gc.enable()
        supplies: Supplies = given["supplies"]
        if given["modules"]:
            scratch = ray.get_runtime_context().get_temp_dir()
            self._modules = parcel.install(given["modules"], scratch)
        self._worker = Worker(supplies)
        self.reset_config(config)

    def reset_config(self, new_config: Json) -> bool:
        self._reports = self._worker.run(Job(**new_config["job"]))
        self._scores: Json = {}
        return True

    def step(self) -> Json:
        report = next(self._reports)
        for visit in report["visits"]:
            if best := max(visit["candidates"], key=itemgetter("accuracy"), default=None):
                self._scores = {name: best[name] for name in _LOGGED}
        # As text, so that Tune's loggers show the scores and pass over the rest.
        return {**self._scores, "report": json.dumps(report)}
