"""`raydib evaluate`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from raydib.cli.options import Address, AllowModule, Data, Encoding, Run

if TYPE_CHECKING:
    import pandas as pd
    from rich.table import Table


def evaluate(
    run: Run,
    candidates: Annotated[
        list[str] | None, Argument(help="Their ids. By default, the front.")
    ] = None,
    seeds: Annotated[
        int, Option(metavar="K", help="Also train each again on K fresh seeds, for the spread.")
    ] = 0,
    test: Annotated[
        str | None, Option(metavar="PATH", help="Labelled rows, for a run with no test split.")
    ] = None,
    encoding: Encoding = None,
    address: Address = None,
    data: Data = None,
    allow_module: AllowModule = False,
) -> None:
    """Score the front on the test split, with intervals, into evaluation.parquet."""
    from rich.console import Console

    from raydib.analysis import wording
    from raydib.api import evaluate as score
    from raydib.cli.table import plain
    from raydib.store.run import RunFolder

    folder, console = RunFolder.open(run), Console()
    with Console(stderr=True).status("Evaluating"):
        scores = score(
            run,
            candidates or (),
            seeds=seeds,
            address=address,
            test=test,
            encoding=encoding,
            data=data,
            allow_module=allow_module,
        )
    metric = folder.description.metric
    known = folder.table("candidates", ["candidate", "method", "rounds", metric, "train_seconds"])
    console.print(_table(scores.merge(known, on="candidate"), metric, seeds))
    rows = wording.count(int(scores["test_rows"].iloc[0]), "test row")
    for line in (
        *scores.attrs["notes"],
        f"{wording.NAMES[metric].capitalize()} on {rows}, saved in {run}/evaluation.parquet.",
        "Choose by validation: the best of several test scores is no longer an honest one.",
    ):
        console.print(plain(line), soft_wrap=True)


def _table(rows: pd.DataFrame, metric: str, seeds: int) -> Table:
    from rich import box
    from rich.table import Column, Table

    from raydib.analysis.wording import score, seconds
    from raydib.cli.table import plain

    last = ["seeds' accuracy", "train"] if seeds else ["train"]
    names = ["candidate", "method", "rounds", "valid.", "test", "95% interval", *last]
    if seeds:  # to fit 80 columns
        del names[1:3]
    columns = (Column(name, justify="left" if name in names[:1] else "right") for name in names)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for row in rows.to_dict("records"):
        tested, low, high = (
            score(metric, row[f"test_{metric}{end}"]) for end in ("", "_low", "_high")
        )
        scores = [score(metric, row[metric]), tested, f"{low} to {high}"]
        if seeds:
            accuracy, time = f"{row['seed_accuracy_mean']:.2%}", seconds(row["seed_seconds_mean"])
            if seeds > 1:
                accuracy += f" ± {100 * row['seed_accuracy_std']:.2f}"
                time += f" ± {row['seed_seconds_std'] / row['seed_seconds_mean']:.0%}"
            cells = [*scores, accuracy, time]
        else:
            cells = [row["method"], row["rounds"], *scores, seconds(row["train_seconds"])]
        table.add_row(plain(row["candidate"]), *(plain(f" {cell}") for cell in cells))
    return table
