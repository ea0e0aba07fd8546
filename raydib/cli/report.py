"""`raydib report`."""

from typing import Annotated

from typer import Argument, Option, echo

from raydib.cli.options import Cost, Metric


def report(
    runs: Annotated[
        list[str], Argument(metavar="RUN...", help="The folder of a search; several are compared.")
    ],
    out: Annotated[
        str | None, Option(metavar="FILE", help="By default, report.html in the first run.")
    ] = None,
    metric: Metric = None,
    cost: Cost = None,
) -> None:
    """Write one offline page: what to pick, why, and how far to trust it."""
    from raydib.analysis.run import open_run

    echo(f"Wrote {open_run(runs[0]).report(*runs[1:], out=out, metric=metric, cost=cost)}")
