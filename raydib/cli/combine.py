"""`raydib combine`."""

from typing import Annotated

from typer import Option

from raydib.cli.options import Methods, Run


def combine(
    run: Run,
    max_seconds: Annotated[
        float | None,
        Option(metavar="S", help="The members' training time, with a shared stage counted once."),
    ] = None,
    steps: Annotated[
        int, Option(metavar="N", help="The most picks. A candidate can be picked again.")
    ] = 20,
    method: Methods = None,
) -> None:
    """Average candidates across trials into a new one. Trains nothing."""
    from rich.console import Console

    from raydib.analysis import wording
    from raydib.analysis.run import open_run
    from raydib.analysis.verdict import kind
    from raydib.cli.table import plain
    from raydib.metrics import METRICS

    opened = open_run(run)
    with Console(stderr=True).status("Combining"):
        found = opened.combine(max_seconds=max_seconds, steps=steps, method=method or ())
    row, metric = found.row, opened.folder.description.metric
    name, score = row["candidate"], wording.score(metric, row[metric])
    if len(found.members) == 1:
        lines = [f"No average beats {name} alone ({score}), so nothing was added."]
    else:
        members = sorted(opened.folder.members(row), key=lambda pair: -pair[1])
        on_front = (opened.front["candidate"] == name).any()
        lines = [
            f"Added {name}, an average of {len(members)} candidates that trains in "
            f"{wording.seconds(row['train_seconds'])}:",
            *(
                f"{share:6.0%}  {each['candidate']}  {wording.score(metric, each[metric])}  "
                f"{kind(each)}"
                for each, share in members
            ),
            f"Cross-fitted {wording.NAMES[metric]}: {score}; picking one candidate the same way "
            f"gives {wording.score(metric, found.alone)}.",
        ]
        gained = METRICS[metric] * (found.alone - row[metric]) > 0
        if not on_front:
            why = ", whose scores are flattered by being picked" if gained else ""
            lines.append(f"It is not on the front{why}.")
        if on_front or gained:
            lines.append(f"Next: {wording.export_command(run, name)}")
    for line in lines:
        Console().print(plain(line), soft_wrap=True)
