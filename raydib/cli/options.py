"""The arguments and options that several commands take."""

from typing import Annotated

from typer import Argument, Option

Run = Annotated[str, Argument(help="The folder of a search.")]
SpaceName = Annotated[
    str, Argument(help="A search-space file, or the name of one that ships, such as quickstart.")
]
Data = Annotated[
    str | None, Option(metavar="PATH", help="Where the data is now, if not where the space says.")
]
Address = Annotated[
    str | None,
    Option(metavar="RAY", help="Join this cluster: `auto` or HOST:PORT. By default, run here."),
]
AllowModule = Annotated[
    bool,
    Option("--allow-module", help="Import the Python module that builds the network, if any."),
]
Metric = Annotated[
    str | None,
    Option(
        metavar="NAME", help="accuracy, balanced_accuracy or log_loss. By default the search's."
    ),
]
Cost = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="train_seconds, train_flops or predict_seconds. By default the search's.",
    ),
]
Methods = Annotated[
    list[str] | None, Option(metavar="NAME", help="Only this method's candidates. Repeatable.")
]
Encoding = Annotated[str | None, Option(help="If not UTF-8: cp1252, utf-16, ...")]
Sheet = Annotated[str | None, Option(help="A workbook's sheet.")]
Decimal = Annotated[str | None, Option(help="The decimal mark: . or ,")]
DateOrder = Annotated[str | None, Option(help="day-first or month-first.")]
Missing = Annotated[list[str] | None, Option(metavar="TEXT", help="Marks a gap.")]
