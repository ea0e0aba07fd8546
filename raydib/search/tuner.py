"""Runs a dispatcher's jobs as Ray Tune trials.

Tune places trials and reuses actors. What is to be run, retried or stopped is the dispatcher's to
say, and nothing of Tune's is kept: a resumed search starts Tune afresh.
"""

import contextlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray import tune
from ray.tune.execution import class_cache
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from raydib.method import Json
from raydib.search.dispatch import Dispatcher
from raydib.search.hardware import Seat, vacant
from raydib.search.nodes import Nodes
from raydib.search.trainable import Ensemble
from raydib.search.worker import Supplies

_TUNE = {
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # the searcher bounds them by the cluster's size
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_FORCE_TRIAL_CLEANUP_S": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
}
_ACTOR_START_SECONDS = 20.0


class _Over(Exception):
    """Leaves Tune's loop, without its closing pass over every trial."""


class _Searcher(Searcher):
    def __init__(self, dispatcher: Dispatcher, seats: Mapping[str, Seat], nodes: Nodes) -> None:
        super().__init__()
        self._dispatcher = dispatcher
        self._seats = seats
        self._nodes = nodes
        self.jobs: dict[str, int] = {}  # by Tune's trial id

    def suggest(self, trial_id: str) -> Any:
        dispatcher = self._dispatcher
        methods = vacant(self._seats, dispatcher.busy, self._nodes.wanted(), dispatcher.left())
        job = dispatcher.next(methods)
        if job is None:
            return Searcher.FINISHED if dispatcher.finished else None
        self.jobs[trial_id] = job.trial
        seat = self._seats[job.method]
        pin = {f"accelerator_type:{seat.pinned}": 0.001} if seat.pinned else {}
        return {"job": vars(job), "resources": {"CPU": seat.cpu, "GPU": seat.gpu, **pin}}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        trial = self.jobs.pop(trial_id, None)
        if trial is not None and error:
            self._dispatcher.lose(trial)

    def save_to_dir(self, checkpoint_dir: str, session_str: str = "default") -> None:
        pass


class _Scheduler(FIFOScheduler):
    def __init__(self, dispatcher: Dispatcher, searcher: _Searcher) -> None:
        super().__init__()
        self._dispatcher = dispatcher
        self._jobs = searcher.jobs
        self._waiting: dict[Trial, float] = {}

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        self._waiting[trial] = time.monotonic()

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        self._waiting = {t: since for t, since in self._waiting.items() if t.status == t.PENDING}
        if not self._waiting:
            return None
        # The chosen trial gets the next free actor, and drops the one being started for it. With
        # short trials, choosing the oldest would so keep every new actor from ever starting.
        oldest, since = next(iter(self._waiting.items()))
        overdue = time.monotonic() - since > _ACTOR_START_SECONDS
        return oldest if overdue else next(reversed(self._waiting))

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: Json) -> str:
        report = json.loads(result["report"])
        if self._dispatcher.hear(self._jobs[trial.trial_id], report):
            return self.CONTINUE
        del self._jobs[trial.trial_id]
        return self.STOP


class _Clock(tune.Callback):
    def __init__(self, dispatcher: Dispatcher, tick: Callable[[], bool]) -> None:
        self._dispatcher = dispatcher
        self._tick = tick

    def on_trial_complete(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        # Tune keeps every trial to the end, with statistics of each result that nothing reads.
        trial.run_metadata.metric_analysis.clear()
        trial.run_metadata.metric_n_steps.clear()
        trial.run_metadata.last_result.pop("report", None)

    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        try:
            if not self._tick() or self._dispatcher.finished or self._dispatcher.fault:
                raise _Over
        except Exception:
            # Tune would wait for each stage to end. What a stage has done lies in its snapshot.
            for trial in trials:
                if actor := trial.temporary_state.ray_actor:
                    ray.kill(actor)
            raise


class _KeepLogs(tune.Callback):
    """Loggers write in Ray's temporary folder, which Tune copies only in its closing pass."""

    def on_experiment_end(self, trials: list[Trial], **info: Any) -> None:
        for trial in trials:
            if trial.local_path and trial.path and Path(trial.local_path).is_dir():
                shutil.copytree(trial.local_path, trial.path, dirs_exist_ok=True)


def run(
    dispatcher: Dispatcher,
    supplies: Supplies,
    modules: dict[str, bytes],
    nodes: Nodes,
    tick: Callable[[], bool],
    callbacks: Sequence[Any] = (),
) -> None:
    """Returns when the dispatcher has finished, or when `tick` returns False."""
    searcher = _Searcher(dispatcher, supplies.blueprint.seats, nodes)
    rays_folder = ray.get_runtime_context().get_temp_dir()
    with (
        patch.dict(os.environ, _TUNE),
        # Tune would put the driver's AWS keys on every worker's command line.
        patch.multiple(class_cache, ENV_VARS_TO_PROPAGATE=set(), DEFAULT_ENV_VARS={}),
        tempfile.TemporaryDirectory(dir=rays_folder, ignore_cleanup_errors=True) as scratch,
        contextlib.suppress(_Over),
    ):
        tune.run(
            tune.with_parameters(Ensemble, supplies=supplies, modules=modules),
            num_samples=-1,
            search_alg=searcher,
            scheduler=_Scheduler(dispatcher, searcher),
            callbacks=[*callbacks, *([_KeepLogs()] if callbacks else []), _Clock(dispatcher, tick)],
            reuse_actors=True,
            # The caller's loggers write where Tune's users look for them.
            storage_path=None if callbacks else scratch,
            trial_name_creator=_name,
            trial_dirname_creator=_name,
            raise_on_failed_trial=False,
            verbose=0,
        )


def _name(trial: Trial) -> str:
    job = trial.config["job"]
    return f"{job['method']}-{job['trial']}-{trial.trial_id}"
