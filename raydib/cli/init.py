"""`raydib init`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from raydib.cli.options import DateOrder, Decimal, Encoding, Missing, Sheet
from raydib.errors import InputError


def init(
    data: Annotated[
        Path, Argument(help="An image folder, an IDX folder, an .npz file or a table.")
    ],
    label: Annotated[str | None, Option(metavar="COLUMN", help="A table's label column.")] = None,
    out: Annotated[Path, Option(metavar="FILE", help="The space to write.")] = Path("space.yaml"),
    test: Annotated[Path | None, Option(help="Separate test data.")] = None,
    text: Annotated[list[str] | None, Option(metavar="COLUMN", help="Free text.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COLUMN", help="Not a feature.")] = None,
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Always a feature.")] = None,
    categorical: Annotated[list[str] | None, Option(metavar="COLUMN", help="Categories.")] = None,
    group: Annotated[str | None, Option(metavar="COLUMN", help="Split by this group.")] = None,
    time: Annotated[str | None, Option(metavar="COLUMN", help="Split by this time.")] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    missing: Missing = None,
) -> None:
    """Look at the data, and write a commented search space that suits it."""
    options = dict(locals())
    options["path"] = options.pop("data")
    del options["out"]

    from rich.console import Console
    from rich.progress import Progress

    from raydib.data.starter import starter
    from raydib.space.data import DataSpec
    from raydib.space.options import from_options, naming_options

    if out.exists():
        raise InputError(f"{out} exists and is never overwritten: name another with --out")
    spec = from_options(DataSpec, options)
    with Progress(
        console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("Reading", total=None)
        with naming_options(init.__annotations__):
            space, findings = starter(
                spec,
                out.parent,
                lambda what, done, total: bar.update(
                    task, description=what, completed=done, total=total
                ),
            )
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8") as file:
            file.write(space)
    except OSError as error:
        raise InputError(
            f"cannot write {out} ({error.strerror}): name another with --out"
        ) from None
    print(*findings, sep="\n")
    print(f"\nWrote {out}. Next:\n  raydib search {shlex.quote(str(out))} --out run")
