"""The command line: parse, call, print. Commands import what they need when they run."""

import gc
import signal
import sys
from types import FrameType
from typing import Annotated, NoReturn

import typer

from raydib.cli.check import check, schema
from raydib.cli.clean import clean
from raydib.cli.combine import combine
from raydib.cli.evaluate import evaluate
from raydib.cli.export import export
from raydib.cli.front import front
from raydib.cli.init import init
from raydib.cli.predict import predict
from raydib.cli.report import report
from raydib.cli.search import resume, search
from raydib.cli.status import status
from raydib.errors import InputError, RunError, TrainingError
from raydib.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help is ten times as quick
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    *(init, check, search, resume, status),
    *(front, report, combine, evaluate),
    *(export, predict, clean, schema),
):
    app.command()(command)


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"raydib {__version__}")
        raise typer.Exit


@app.callback()
def _raydib(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find the most accurate boosted ensemble for the training time that you can afford.

    Try `raydib search quickstart`.
    """


def _terminate(number: int, frame: FrameType | None) -> NoReturn:
    raise SystemExit(128 + number)


def main() -> None:
    signal.signal(signal.SIGTERM, _terminate)
    # Full collections during and after the imports find little, and slow a short command.
    gc.set_threshold(5000, 10, 100)
    try:
        app()
    except (InputError, RunError, TrainingError, OSError) as error:
        typer.echo(f"raydib: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()
