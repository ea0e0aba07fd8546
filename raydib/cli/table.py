"""The front as a table that fits 80 columns."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from raydib.analysis import wording

_SHORT = {
    "first_epochs": "N",
    "later_epochs": "M",
    "insert_at": "at",
    "layer_width": "width",
    "layer_kernel": "kernel",
    "learning_rate": "rate",
    "prior_weight": "prior",
    "balanced_accuracy": "balanced",
    "log_loss": "log loss",
    "train_seconds": "train",
    "train_flops": "train",
    "predict_seconds": "a row",
}


def plain(text: object, style: str = "") -> Text:
    """Text that is read neither as markup nor as the terminal's control codes."""
    return Text("".join(c if c.isprintable() else " " for c in str(text)), style)


def front_table(
    front: pd.DataFrame, metric: str, cost: str, evaluation: pd.DataFrame | None = None
) -> Table:
    """Marks the best and its ties where `front` has those columns, as from `Run.select`."""
    tested = {} if evaluation is None else evaluation.set_index("candidate")["test_accuracy"]
    shows_test = any(name in tested for name in front["candidate"])
    varying = _varying(front)
    profiles = front.groupby("hardware", sort=False)

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    table.add_column("candidate", no_wrap=True)
    table.add_column("method", no_wrap=True)
    for name in ("rounds", metric, "", *["test"] * shows_test, cost):
        table.add_column(_SHORT.get(name, name), justify="right", no_wrap=True)
    table.add_column(" settings" if any(varying.values()) else "", overflow="fold")
    notes = []
    for hardware, rows in profiles:
        above = None
        for row in rows.to_dict("records"):
            mark = "*" if row.get("best") else "=" if row.get("tied") is True else ""
            test = tested.get(row["candidate"])
            settings = _settings(row, varying[row["method"]])
            table.add_row(
                plain(row["candidate"]),
                plain(row["method"]),
                str(row["rounds"]),
                wording.score(metric, row[metric]),
                mark,
                *[wording.score("accuracy", test) if test is not None else ""] * shows_test,
                wording.cost(cost, row[cost]),
                plain(" as above" if settings and settings == above else settings, "dim"),
                style="bold" if mark == "*" else None,
            )
            above = settings
        table.add_section()
        notes.append(f"{wording.count(len(rows), 'row')} on {hardware}")
    if len(notes) > 1:
        table.caption = plain(f"A front for each hardware: {'; then '.join(notes)}")
        table.caption_justify = "left"
    return table


def _varying(front: pd.DataFrame) -> dict[str, list[str]]:
    """For each method, the settings that tell its rows apart."""
    return {
        str(method): [name for name in wording.setting_columns(rows) if rows[name].nunique() > 1]
        for method, rows in front.groupby("method")
    }


def _settings(row: dict[str, Any], names: Sequence[str]) -> str:
    held = (name for name in names if not pd.isna(row[name]))
    return "".join(f" {_SHORT.get(name, name)}={wording.setting(row[name])}" for name in held)
