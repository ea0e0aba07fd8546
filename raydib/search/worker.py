"""What a worker does with a trial. It runs the same with Ray and without."""

import logging
import socket
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from raydib.chain.candidates import Judge
from raydib.chain.links import Link, link
from raydib.chain.problem import settings_of
from raydib.chain.walk import Reached, Walker
from raydib.data.dataset import Dataset
from raydib.errors import InputError, TrainingError
from raydib.method import Json, Task, Work
from raydib.registry import METHODS
from raydib.search.hardware import Seat
from raydib.store.files import Folder
from raydib.store.stages import StageStore


@dataclass(frozen=True)
class Job:
    trial: int
    method: str
    values: Json
    seed: int | None = None  # another than the search's
    length: int | None = None  # only this many stages


@dataclass(frozen=True)
class Blueprint:
    """Turns a job into its chain, alike on the driver and on a worker."""

    task: Task
    data: str  # the fingerprint of the rows
    seats: Mapping[str, Seat]
    lengths: Mapping[str, list[int]] = field(default_factory=dict)

    def links(self, job: Job) -> list[Link]:
        task = self.task if job.seed is None else replace(self.task, seed=job.seed)
        steps = METHODS[job.method].plan(settings_of(job.method, job.values), task)
        return link(steps[: job.length], self.data, self.seats[job.method].label)

    def links_with_forks(self, job: Job) -> list[Link]:
        """The chain, marked with the epochs at which other trials of the space can branch off."""
        links = self.links(job)
        forks: dict[str | None, dict[str, int]] = {}
        for name in METHODS[job.method].lengths:
            for value in self.lengths.get(name, ()):
                for other in self.links(replace(job, values={**job.values, name: value})):
                    forks.setdefault(other.trunk, {})[other.key] = other.step.fork

        def keep(own: Link) -> tuple[int, ...]:
            family = forks.get(own.trunk, {}) if own.trunk else {}
            shared = {min(fork, own.step.fork) for key, fork in family.items() if key != own.key}
            return tuple(shared & set(family.values()))

        return [replace(each, keep=keep(each)) for each in links]


@dataclass(frozen=True)
class Supplies:
    """All that a worker needs, sent to each node once."""

    folder: Folder
    blueprint: Blueprint
    dataset: Dataset
    folds: np.ndarray | None
    judge: Judge | None


class Worker:
    def __init__(self, supplies: Supplies) -> None:
        self._supplies = supplies
        self._walkers: dict[Seat, Walker] = {}

    def run(self, job: Job) -> Iterator[Json]:
        """A report after each stage that took work, then one with the `outcome`."""
        found: list[Json] = []
        report: Json = {"node": socket.gethostname()}
        try:
            links = self._supplies.blueprint.links_with_forks(job)
            for reached in self._walker(job).walk(links):
                found.append(self._visit(job, links, reached))
                if reached.spent is not None:
                    yield {**report, "visits": found}
                    found = []
            report["outcome"] = "complete"
        except (TrainingError, InputError) as error:
            report |= {"outcome": "failed", "error": str(error)}
        except OSError as error:  # a full disk or a lost mount is not this trial's fault
            report |= {"outcome": "interrupted", "error": f"on {report['node']}: {error}"}
        except Exception as error:
            logging.getLogger(__name__).exception("trial %d failed", job.trial)
            report |= {"outcome": "failed", "error": f"{type(error).__name__}: {error}"}
        yield {**report, "visits": found}

    def _walker(self, job: Job) -> Walker:
        supplies = self._supplies
        seat = supplies.blueprint.seats[job.method]
        if seat not in self._walkers:
            work = Work(supplies.dataset, seat.device, seat.threads)
            self._walkers[seat] = Walker(StageStore(supplies.folder), work, supplies.folds)
        return self._walkers[seat]

    def _visit(self, job: Job, links: list[Link], reached: Reached) -> Json:
        index, manifest, judge = (
            len(reached.manifests) - 1,
            reached.manifests[-1],
            self._supplies.judge,
        )
        settings = settings_of(job.method, job.values)
        candidates = judge.candidates(links[index], reached, settings) if judge else []
        return {
            "index": index,
            "trained": reached.spent is not None,
            "key": manifest.key,
            "version": manifest.version,
            "seconds": manifest.seconds,
            "spent": reached.spent or 0.0,
            "rounds": links[index].step.rounds,
            "report": manifest.report,
            "candidates": candidates,
        }
