"""Trains candidates again on fresh seeds, through the path that a search takes."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from raydib.chain.recall import Recall
from raydib.digest import digest
from raydib.errors import RunError
from raydib.search.dispatch import Dispatcher
from raydib.search.hardware import seats
from raydib.search.proposer import Proposal
from raydib.search.runner import RayRunner, Runner
from raydib.search.session import supplies_for
from raydib.search.signals import Signals
from raydib.search.traffic import Traffic
from raydib.search.worker import Job
from raydib.store.claim import Claim


def reseed(
    recall: Recall,
    rows: Sequence[pd.Series],
    seeds: int,
    address: str | None = None,
    runner: Runner | None = None,
) -> dict[str, list[str]]:
    """For each single-chain candidate, the last stage of its chain under each new seed."""
    run, problem, runner = recall.run, recall.problem, runner or RayRunner(address)
    with Claim(run.files), Signals() as signals, runner.open(run.files, problem.space) as nodes:
        supplies = replace(supplies_for(run, problem, seats(problem.space, nodes), {}), judge=None)
        if supplies.folds is not None:  # a model to test is fitted on all rows
            blueprint = replace(supplies.blueprint, data=digest(supplies.blueprint.data, "all"))
            supplies = replace(supplies, blueprint=blueprint, folds=None)
        dispatcher = Dispatcher(Traffic(run.stages.with_weights()))
        chains: dict[str, list[list[str]]] = {}
        for place, row in enumerate(rows):
            record, length = recall.origin(row)
            for count in range(seeds):
                seed = problem.task.seed + 1 + count
                job = Job(place * seeds + count, record.method, record.settings, seed, length)
                links = supplies.blueprint.links(job)
                dispatcher.queue(Proposal(job.method, job.values, links, "", job.trial, seed))
                chains.setdefault(row["candidate"], []).append([link.key for link in links])
        runner.run(dispatcher, supplies, problem.space, lambda: not signals.received)
    if cause := dispatcher.fault or next(iter(dispatcher.errors), None):
        raise RunError(f"training on a fresh seed failed: {cause}")
    stored = run.stages.with_weights()
    # Early stopping can end a chain before its last link.
    return {
        name: [next(key for key in reversed(keys) if key in stored) for keys in each]
        for name, each in chains.items()
    }
