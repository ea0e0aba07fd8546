"""`raydib front`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Option, echo

from raydib.cli.options import Cost, Methods, Metric, Run
from raydib.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from raydib.analysis.results import Results


def front(
    run: Run,
    max_seconds: Annotated[
        float | None, Option(metavar="S", help="Only candidates that train within S seconds.")
    ] = None,
    min_accuracy: Annotated[
        float | None, Option(metavar="A", help="Only candidates this accurate, such as 0.9.")
    ] = None,
    method: Methods = None,
    metric: Metric = None,
    cost: Cost = None,
    json: Annotated[bool, Option("--json", help="Print every column as JSON.")] = False,
    csv: Annotated[bool, Option("--csv", help="Print every column as CSV.")] = False,
) -> None:
    """Show the candidates that no other beats, and which are tied with the best."""
    from raydib.analysis.results import Results
    from raydib.analysis.selection import select
    from raydib.store.run import RunFolder

    if json and csv:
        raise InputError("give --json or --csv, not both")
    results = Results(RunFolder.open(run), metric, cost)
    rows = select(results, max_seconds, min_accuracy, method or ())
    if json or csv:
        if len(results.evaluation):
            rows = rows.merge(results.evaluation, on="candidate", how="left")
        echo(_json(rows) if json else _csv(rows), nl=json)
    else:
        _show(results, rows)


def _json(rows: pd.DataFrame) -> str:
    import json

    # Not `to_json`, which rounds floats: a printed time must pass as --max-seconds.
    records = rows.astype(object).where(rows.notna(), None).to_dict("records")
    return json.dumps(records, indent=2, default=lambda time: time.isoformat())


def _csv(rows: pd.DataFrame) -> str:
    from raydib.model.spreadsheet import as_text

    texts = {n: rows[n].map(as_text, na_action="ignore") for n in rows.select_dtypes("string")}
    return rows.assign(**texts).rename(columns=as_text).to_csv(index=False, lineterminator="\n")


def _show(results: Results, rows: pd.DataFrame) -> None:
    from rich.console import Console

    from raydib.analysis import wording
    from raydib.cli.table import front_table, plain

    console, name = Console(), results.folder.name
    if len(rows):
        console.print(front_table(rows, results.metric, results.cost, results.evaluation))
        scored = wording.count(results.folder.description.rows["validation"], "validation row")
        legend = f"* best   = tied with it (paired test on {scored}, p ≥ 0.05)"
        if rows["tied"].isna().any():
            legend = "* best   Ties are unknown where the stored predictions are missing."
        best = rows[rows["best"]]
        latest = best[best["hardware"] == results.folder.description.hardware]
        pick = (latest if len(latest) else best)["candidate"].iloc[-1]
        lines = ["", legend, f"Next: {wording.export_command(name, pick)}"]
    elif len(results.candidates):
        fastest, highest = (
            results.candidates["train_seconds"].min(),
            results.candidates["accuracy"].max(),
        )
        lines = [
            f"No candidate is within these limits. The fastest trains in "
            f"{wording.seconds(fastest)}, and the highest accuracy is {highest:.4f}."
        ]
    else:
        lines = [f"No candidate yet. See: {wording.command('status', name)}"]
    for line in lines:
        console.print(plain(line), soft_wrap=True)
