"""`raydib check` and `raydib schema`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from typer import echo

from raydib.cli.options import Data, SpaceName

if TYPE_CHECKING:
    from raydib.chain.problem import Problem
    from raydib.search.options import Options


def check(space: SpaceName, data: Data = None) -> None:
    """Validate a space and its data, list insertion points, and estimate memory, disk and time."""
    from raydib.analysis.wording import command
    from raydib.cli.display import Display
    from raydib.search.launch import Launch, checked
    from raydib.search.options import Options

    with Display(space) as display:
        problem = Launch(data=data, watcher=display).prepare(checked(space))
        options = Options(problem)
        for section in (_data(problem), _methods(problem, options), _needs(problem, options)):
            for line in (*section, ""):
                display.note(line)
    moved = ["--data", data] if data else []
    display.note(f"The space is valid. Next:  {command('search', space, *moved)}")


def schema() -> None:
    """Print the JSON Schema of a search space, for completion in editors."""
    import json

    from raydib.registry import METHODS
    from raydib.space.json_schema import json_schema

    echo(json.dumps(json_schema({name: each.settings for name, each in METHODS.items()}), indent=1))


def _data(problem: Problem) -> Iterator[str]:
    import numpy as np

    loaded, layout = problem.loaded, problem.dataset.layout
    folds = problem.space.data.folds
    scored = f"in {folds} folds" if folds else f"and {len(problem.scored):,} for validation"
    test = "a test split" if loaded.has_test else "no test split"
    yield f"Data: {len(problem.dataset.train):,} training rows {scored}; {test}"
    if layout.image:
        yield f"  images of {'×'.join(map(str, layout.image))}"
    else:
        categorical = np.count_nonzero(layout.categories)
        numeric = len(layout.categories) - categorical
        words = f", {layout.words:,} words" if layout.words else ""
        yield f"  {numeric:,} numeric and {categorical:,} categorical columns{words}"
    counts = np.bincount(problem.dataset.train.labels, minlength=layout.classes)
    names = loaded.schema.classes
    shown = ", ".join(f"{names[k]} ({counts[k]:,})" for k in range(min(len(names), 10)))
    yield f"  {len(names):,} classes: {shown}{', ...' * (len(names) > 10)}"
    if (prior := problem.scored.features.prior) is not None:
        right = prior.argmax(axis=1) == problem.scored.labels
        yield f"  the prior alone is right on {right.mean():.1%} of the validation rows"
    yield from (f"  {note}" for note in loaded.notes)


def _methods(problem: Problem, options: Options) -> Iterator[str]:
    from raydib.chain.problem import settings_of
    from raydib.registry import METHODS

    shown = []
    for method, domains in options.domains.items():
        size = f"{options.size(method):,}" if options.finite(method) else "endlessly many"
        yield f"{method}: {size} configuration{'s' * (size != '1')}"
        yield from (f"  {name}: {domain}" for name, domain in domains.items())
        by_network = {values.get("network"): values for values, _ in options.examples(method, 8)}
        for values in by_network.values():
            lines = METHODS[method].describe(settings_of(method, values), problem.task)
            if lines and lines not in shown:
                shown.append(lines)
                yield from ("", *(f"    {line}" for line in lines), "")


def _needs(problem: Problem, options: Options) -> Iterator[str]:
    from rich.filesize import decimal

    from raydib.analysis.wording import seconds
    from raydib.search import budgets, estimate
    from raydib.store.records import Budget

    budget = budgets.whole(problem.space.search, Budget())
    yield "Rough estimates for one worker on this machine, before sharing and pruning:"
    total = 0.0
    for method in options.domains:
        needs = estimate.needs(options, method, problem.validation_bytes)
        each = needs.flops * estimate.seconds_per_flop(problem, options, method)
        total += each * estimate.trials_of(options, method, budget.trials)
        memory, disk = decimal(needs.memory_bytes), decimal(int(needs.disk_bytes))
        yield f"  a {method} trial: {seconds(each)}, up to {memory} of memory, {disk} of disk"
    if budget.trials or not budget.seconds:
        disk = decimal(int(estimate.disk_bytes(options, budget.trials, problem.validation_bytes)))
        yield f"  the search: {seconds(min(total, budget.seconds or total))}, {disk} of disk"
    else:
        yield f"  the search: its time limit, {seconds(budget.seconds)}"
