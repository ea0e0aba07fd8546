"""`raydib search` and `raydib resume`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from raydib.cli.options import Address, Data, Run, SpaceName

if TYPE_CHECKING:
    from raydib.search.launch import Launch


def search(
    space: SpaceName,
    out: Annotated[
        str | None,
        Option(metavar="RUN", help="A new folder or s3:// URI. By default, one under runs/."),
    ] = None,
    trials: Annotated[int | None, Option(metavar="N", help="How many trials to run.")] = None,
    time_limit: Annotated[
        str | None, Option(metavar="T", help="When to stop, such as 90s, 15m or 2h.")
    ] = None,
    address: Address = None,
    resume: Annotated[
        bool, Option("--resume", help="Continue the run in --out if there is one.")
    ] = False,
    data: Data = None,
) -> None:
    """Search a space for the front of accuracy against training time."""
    from raydib.api import default_out

    run = out or default_out(space, resume)
    _follow(run, trials, time_limit, address, data, lambda it: it.search(space, run, resume))


def resume(
    run: Run,
    trials: Annotated[int | None, Option(metavar="N", help="The new total of trials.")] = None,
    time_limit: Annotated[
        str | None, Option(metavar="T", help="Search for this much longer.")
    ] = None,
    space: Annotated[
        str | None, Option(metavar="FILE", help="A wider or narrower space on the same data.")
    ] = None,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Run the failed trials again.")
    ] = False,
    address: Address = None,
    data: Data = None,
) -> None:
    """Go on with a search that was stopped, or extend one that has finished."""
    _follow(run, trials, time_limit, address, data, lambda it: it.resume(run, space, retry_failed))


def _follow(
    run: str,
    trials: int | None,
    time_limit: str | None,
    address: str | None,
    data: str | None,
    start: Callable[[Launch], object],
) -> None:
    from raydib.cli.display import Display
    from raydib.errors import Interrupted
    from raydib.search.launch import Launch
    from raydib.search.runner import RayRunner

    try:
        with Display(run) as display:
            start(Launch(trials, time_limit, data, None, RayRunner(address), display))
    except Interrupted as stop:
        display.farewell(stopped=True, address=address)
        raise Exit(128 + stop.signal) from None
    display.farewell(stopped=False, address=address)
