"""What a search will need, worked out before it starts."""

import shutil
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from raydib.chain.fit import fit
from raydib.chain.problem import Problem, settings_of
from raydib.data.dataset import Dataset
from raydib.method import Work
from raydib.registry import METHODS, best_device
from raydib.search.options import Options
from raydib.store.files import Folder

_EXAMPLES = 12
_SAMPLE_FLOPS = 5e10  # about a second of one core
_SAMPLE_ROWS = 256, 20_000


@dataclass(frozen=True)
class Needs:
    """Of one trial of a method, were it to share nothing."""

    flops: float
    memory_bytes: int
    disk_bytes: float


def needs(options: Options, method: str, validation_bytes: int) -> Needs:
    plans = [steps for _, steps in options.examples(method, _EXAMPLES)]
    return Needs(
        flops=fmean(sum(step.flops for step in steps) for steps in plans),
        memory_bytes=max(step.memory_bytes for steps in plans for step in steps),
        disk_bytes=fmean(sum(s.disk_bytes + validation_bytes for s in steps) for steps in plans),
    )


def trials_of(options: Options, method: str, trials: int | None) -> float:
    """A method's share of `trials`, or with None its whole grid."""
    share = options.size(method) if trials is None else trials / len(options.domains)
    return min(share, options.size(method)) if options.finite(method) else share


def disk_bytes(options: Options, trials: int | None, validation_bytes: int) -> float:
    return sum(
        trials_of(options, method, trials) * needs(options, method, validation_bytes).disk_bytes
        for method in options.domains
    )


def disk_warning(folder: Folder, needed: float) -> str | None:
    free = shutil.disk_usage(folder.local).free if folder.local else None
    if free is None or needed <= free:
        return None
    return (
        f"This search may need {needed / 1e9:.3g} GB, and {folder.name} has {free / 1e9:.3g} GB "
        "free. If the disk fills, `raydib clean` frees it and `raydib resume` goes on."
    )


def seconds_per_flop(problem: Problem, options: Options, method: str) -> float:
    """Measured here, by training a short first stage on a sample of the rows."""
    values, _ = options.examples(method, 1)[0]
    values = values | dict.fromkeys(METHODS[method].lengths, 1)
    train = problem.dataset.train
    affordable = int(len(train) * _SAMPLE_FLOPS / problem.steps(method, values)[0].flops)
    count = min(int(np.clip(affordable, *_SAMPLE_ROWS)), len(train))
    rows = np.sort(np.random.default_rng(0).choice(len(train), count, replace=False))
    steps = METHODS[method].plan(settings_of(method, values), replace(problem.task, rows=count))
    sample = Dataset(problem.dataset.layout, train.take(rows), train.take(rows[:64]))
    device = best_device(steps[0].spec["engine"])
    work = Work(sample, device, problem.space.resources.of(method).threads)
    (stage,) = fit([steps[0].spec], work)
    return stage.seconds / steps[0].flops * (problem.space.data.folds or 1)
