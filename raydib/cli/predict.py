"""`raydib predict`."""

import sys
from typing import Annotated

from typer import Argument, Option

from raydib.cli.options import AllowModule, DateOrder, Decimal, Encoding, Missing, Sheet


def predict(
    model: Annotated[str, Argument(help="A folder that `raydib export` wrote.")],
    source: Annotated[
        str, Argument(metavar="INPUT", help="A table, an image, an image folder or an array file.")
    ],
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Also write this input column; `file` for image files."),
    ] = None,
    prior: Annotated[
        str | None,
        Option(metavar="FILE", help="The prior's probabilities for these rows, if not stored."),
    ] = None,
    verbatim: Annotated[
        bool, Option("--verbatim", help="Put no ' before text that looks like a formula.")
    ] = False,
    device: Annotated[str, Option(help="Where networks run: cpu, cuda or cuda:N.")] = "cpu",
    threads: Annotated[int | None, Option(help="By default, one for each core.")] = None,
    allow_module: AllowModule = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    missing: Missing = None,
) -> None:
    """Write CSV: for each input row, `prediction` and then a probability for each class."""
    from raydib.model.load import load_model
    from raydib.model.spreadsheet import PredictionWriter
    from raydib.priors.base import column
    from raydib.space.options import naming_options

    loaded = load_model(
        model,
        allow_module=allow_module,
        device=device,
        threads=threads,
        encoding=encoding,
        sheet=sheet,
        decimal=decimal,
        date_order=date_order,
        missing=missing,
    )
    kept = keep or []
    writer = PredictionWriter(sys.stdout.buffer, loaded.classes, kept, verbatim)
    with naming_options(predict.__annotations__):
        for rows, probabilities in loaded.batches(source, prior, kept):
            writer.write(probabilities, [column(rows, name, "--keep") for name in kept])
    writer.finish()
    if writer.marked:
        print(
            f"Text such as {writer.marked!r} is written after a ', so that a spreadsheet does not "
            "take it for a formula; --verbatim leaves it bare.",
            file=sys.stderr,
        )
