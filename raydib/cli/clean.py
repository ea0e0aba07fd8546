"""`raydib clean`."""

from typer import echo

from raydib.cli.options import Run


def clean(run: Run) -> None:
    """Free the weights that no front member needs. They can be trained again."""
    from rich.filesize import decimal

    from raydib.store import upkeep
    from raydib.store.run import RunFolder

    freed = upkeep.clean(RunFolder.open(run))
    echo(f"Freed {decimal(freed)}. The tables, the predictions and the front's weights are kept.")
