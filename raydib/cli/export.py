"""`raydib export`."""

from typing import Annotated, Any

from typer import Argument, Option

from raydib.cli.options import AllowModule, Data, Run


def export(
    run: Run,
    out: Annotated[str, Option(metavar="MODEL", help="A new folder for the model.")],
    candidate: Annotated[
        str | None, Argument(help="Its id, or the start of it. By default the most accurate.")
    ] = None,
    max_seconds: Annotated[
        float | None, Option(help="Take the best that trains within this time.")
    ] = None,
    min_accuracy: Annotated[
        float | None, Option(help="Take the cheapest that is this accurate, from 0 to 1.")
    ] = None,
    onnx: Annotated[bool, Option("--onnx", help="Also write networks as model.onnx.")] = False,
    distill: Annotated[
        bool, Option("--distill", help="Train one network to stand for the ensemble.")
    ] = False,
    data: Data = None,
    allow_module: AllowModule = False,
) -> None:
    """Write a candidate as a model that needs neither the run nor its data."""
    from rich.console import Console

    from raydib.analysis import wording
    from raydib.cli.table import plain
    from raydib.model.export import export as write

    console = Console(soft_wrap=True)
    with Console(stderr=True).status("Exporting"):
        model = write(
            run,
            candidate,
            out=out,
            max_seconds=max_seconds,
            min_accuracy=min_accuracy,
            onnx=onnx,
            distill=distill,
            data=data,
            allow_module=allow_module,
        )
    for line in _summary(model.provenance, out):
        console.print(plain(line))
    again = ["--prior", "PROBABILITIES"] * model.needs_prior + ["--allow-module"] * allow_module
    console.print(plain(f"Next: {wording.command('predict', out, 'INPUT', *again)}"))


def _summary(provenance: dict[str, Any], out: str) -> list[str]:
    from raydib.analysis.wording import count, seconds

    row = provenance["candidate"]
    prior = f", prior weight {row['prior_weight']:g}" if row["prior_weight"] else ""
    lines = [
        f"Exported {row['candidate']} to {out}: {row['method']}, {count(row['rounds'], 'round')}"
        f"{prior}, validation accuracy {row['accuracy']:.2%}."
    ]
    if "retrained_accuracy" in provenance:
        accuracy = provenance["retrained_accuracy"]
        lines.append(f"Its weights were gone, so it was trained again, and scores {accuracy:.2%}.")
    elif provenance["retrained"]:
        lines.append("That accuracy is over the folds; the model was fitted again on all rows.")
    if report := provenance.get("distilled"):
        lines.append("The model is one network, distilled from it. Times are on one CPU thread:")
        lines.append(f"{'':10}{report['split'] + ' accuracy':>20}{'one row':>12}{'in a batch':>12}")
        for name in ("ensemble", "network"):
            accuracy, alone, batched = report[name].values()
            lines.append(f"  {name:8}{accuracy:20.2%}{seconds(alone):>12}{seconds(batched):>12}")
    if "onnx_difference" in provenance:
        difference = provenance["onnx_difference"]
        lines.append(f"ONNX Runtime gives the same from model.onnx, within {difference:.1e}.")
    return lines
