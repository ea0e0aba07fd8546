"""Searching from Python."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from raydib.analysis.run import Run
    from raydib.search.launch import Launch
    from raydib.store.files import Location
    from raydib.store.run import RunFolder


def search(
    space: Location | Mapping[str, Any],
    out: Location | None = None,
    *,
    trials: int | None = None,
    time_limit: float | str | None = None,
    address: str | None = None,
    resume: bool = False,
    data: Any = None,
    prior: Any = None,
    callbacks: Sequence[Any] = (),
    quiet: bool = False,
) -> Run:
    """Search a space, given as a file, the name of one that ships, or a mapping.

    `data` stands in for the space's files: (x, y), a DataFrame or a torch Dataset. `prior` is a
    function or a fitted model. `callbacks` are Ray Tune's. With `resume`, a run that is already in
    `out` is continued. Without `address`, the search uses the cluster that this process is
    connected to, or else this machine.
    """
    run = out or default_out("search" if isinstance(space, Mapping) else space, resume)
    options = trials, time_limit, data, prior
    return _launch(
        run, options, address, callbacks, quiet, lambda it: it.search(space, run, resume)
    )


def resume(
    run: Location,
    *,
    trials: int | None = None,
    time_limit: float | str | None = None,
    space: Location | Mapping[str, Any] | None = None,
    retry_failed: bool = False,
    address: str | None = None,
    data: Any = None,
    prior: Any = None,
    callbacks: Sequence[Any] = (),
    quiet: bool = False,
) -> Run:
    """Go on with a search. `trials` is the new total, and `time_limit` is time from now.

    `data` and `prior` are the Python objects that the search was given; `data` may also say where
    its files are now.
    """
    options = trials, time_limit, data, prior
    return _launch(
        run, options, address, callbacks, quiet, lambda it: it.resume(run, space, retry_failed)
    )


def evaluate(
    run: Location | Run, *args: Any, address: str | None = None, **options: Any
) -> pd.DataFrame:
    """Score the front on the test split. `seeds=K` also trains it again, at `address` if given."""
    from raydib.model.evaluate import evaluate as score
    from raydib.search.reseed import reseed

    return score(
        getattr(run, "folder", run), *args, retrain=partial(reseed, address=address), **options
    )


def default_out(space: Location, resume: bool) -> str:
    """`runs/NAME`, numbered if that is taken and is not to be continued."""
    first = Path("runs", Path(space).stem)
    names = itertools.chain([first], (Path(f"{first}-{n}") for n in itertools.count(2)))
    return str(next(name for name in names if resume or not (name / "run.json").exists()))


def _launch(
    run: Location,
    options: tuple[int | None, float | str | None, Any, Any],
    address: str | None,
    callbacks: Sequence[Any],
    quiet: bool,
    start: Callable[[Launch], RunFolder],
) -> Run:
    from raydib.analysis.run import Run
    from raydib.cli.display import Display
    from raydib.search.launch import Launch
    from raydib.search.runner import RayRunner
    from raydib.search.session import Watcher

    with contextlib.nullcontext(Watcher()) if quiet else Display(str(run)) as watcher:
        return Run(start(Launch(*options, RayRunner(address, callbacks), watcher)))
