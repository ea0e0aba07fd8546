"""How a space, the command line and a run's past decide when a search ends."""

from dataclasses import replace

from pydantic import ValidationError

from raydib.errors import InputError
from raydib.space.file import explain
from raydib.space.search import SearchSpec
from raydib.store.records import Budget

DEFAULT_TRIALS = 40


def asked(trials: int | None, time_limit: float | str | None) -> Budget:
    try:
        spec = SearchSpec.model_validate({"trials": trials, "time_limit": time_limit})
    except ValidationError as error:
        keys, cause = explain(error, SearchSpec)
        raise InputError(f"{keys[0]}: {cause}") from None
    return Budget(spec.trials, spec.time_limit)


def whole(spec: SearchSpec, wish: Budget) -> Budget:
    """For `search`, whose limits are totals, so that a requeued job can run the same line."""
    trials, seconds = wish.trials or spec.trials, wish.seconds or spec.time_limit
    if trials is None and seconds is None and spec.sampler != "grid":
        trials = DEFAULT_TRIALS
    return Budget(trials, seconds)


def extended(budget: Budget, wish: Budget, trials_done: int) -> Budget:
    """For `resume`. Raising one limit lifts the other if that is what ended the search."""
    if wish.trials:
        seconds = None if budget.out_of_time else budget.seconds
        budget = replace(budget, trials=wish.trials, seconds=seconds)
    elif wish.seconds and budget.trials and trials_done >= budget.trials:
        budget = replace(budget, trials=None)
    return replace(budget, seconds=budget.elapsed + wish.seconds) if wish.seconds else budget
