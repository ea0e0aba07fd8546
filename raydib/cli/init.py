"""`raydib init`."""

import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
    encoding: Annotated[str | None, Option(help="If not UTF-8: cp1252, utf-16, ...")] = None,
    sheet: Annotated[str | None, Option(help="A workbook's sheet.")] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark: . or ,")] = None,
    date_order: Annotated[str | None, Option(help="day-first or month-first.")] = None,
    missing: Annotated[list[str] | None, Option(metavar="TEXT", help="Marks a gap.")] = None,
) -> None:
    """Look at the data, and write a commented search space that suits it."""
    options = {key: value for key, value in locals().items() if value is not None}
    options["path"] = options.pop("data")
    del options["out"]

    from pydantic import ValidationError
    from rich.console import Console
    from rich.progress import Progress

    from raydib.data.starter import starter
    from raydib.space.data import DataSpec
    from raydib.space.file import explain

    if out.exists():
        raise InputError(f"{out} exists and is never overwritten: name another with --out")
    try:
        spec = DataSpec.model_validate(options)
    except ValidationError as error:
        keys, cause = explain(error, DataSpec)
        raise InputError(f"--{keys[0]}: {cause}" if keys else cause) from None

    with Progress(
        console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("Reading", total=None)
        try:
            space, findings = starter(
                spec,
                out.parent,
                lambda what, done, total: bar.update(
                    task, description=what, completed=done, total=total
                ),
            )
        except InputError as error:  # there is no space to edit yet
            raise InputError(re.sub(r"`data\.(\w+)`", _as_option, str(error))) from None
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


def _as_option(key: re.Match[str]) -> str:
    return f"--{key[1].replace('_', '-')}" if key[1] in init.__annotations__ else key[0]
