"""`raydib status`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, echo

from raydib.cli.options import Run

if TYPE_CHECKING:
    from raydib.store.run import RunFolder

_SHOWN = 20


def status(
    run: Run, as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False
) -> None:
    """Show progress, what runs where, failures by cause and the time saved by sharing."""
    import json

    from raydib.store.run import RunFolder

    facts = _facts(RunFolder.open(run))
    if as_json:
        echo(json.dumps(facts, indent=2))
        return
    from raydib.cli.table import plain

    for line in _lines(run, facts):
        echo(plain(line).plain)


def _facts(run: RunFolder) -> dict[str, Any]:
    from raydib.analysis.progress import failures
    from raydib.analysis.results import read_table
    from raydib.store.claim import holder

    trials, budget, driver = read_table(run, "trials"), run.budget(), holder(run.files)
    if driver is None:  # a killed search could not say so itself
        trials["status"] = trials["status"].replace("running", "interrupted")
    counts = {name: int(count) for name, count in trials["status"].value_counts().items()}
    full = budget.exhausted or (budget.trials is not None and len(trials) >= budget.trials)
    finished = budget.out_of_time or (full and "interrupted" not in counts)
    running = trials.loc[trials["status"] == "running", ["trial", "method", "node"]]
    return {
        "state": "running" if driver else "finished" if finished else "stopped",
        "driver": driver and {"host": driver["host"], "pid": driver["pid"]},
        "hardware": run.description.hardware,
        "trials": counts,
        "trial_limit": budget.trials,
        "elapsed_seconds": budget.elapsed,
        "time_limit_seconds": budget.seconds,
        "spent_seconds": float(trials["spent_seconds"].sum()),
        "saved_seconds": float(trials["saved_seconds"].sum()),
        "front": len(read_table(run, "pareto")),
        "running": running.to_dict("records"),
        "failures": failures(trials).to_dict("records"),
    }


def _lines(run: str, facts: dict[str, Any]) -> list[str]:
    from raydib.analysis.wording import command, count, seconds
    from raydib.cli.tally import tally

    driver, limit, trials = facts["driver"], facts["time_limit_seconds"], facts["trial_limit"]
    lines = [
        f"{run}: {facts['state']}"
        + (f" (process {driver['pid']} on {driver['host']})" if driver else ""),
        f"Trials:    {tally(facts['trials']) or 'none'}{f'; at most {trials:,}' if trials else ''}",
        f"Time:      {seconds(facts['elapsed_seconds'])}{f' of {seconds(limit)}' if limit else ''}",
        f"Training:  {seconds(facts['spent_seconds'])} spent, "
        f"{seconds(facts['saved_seconds'])} saved by sharing stages",
        f"Hardware:  {facts['hardware'] or 'not yet known'}",
        f"Front:     {count(facts['front'], 'candidate')}",
    ]
    for each in facts["running"][:_SHOWN]:
        place = f"on {each['node']}" if each["node"] else "is starting"
        lines.append(f"Running:   trial {each['trial']} ({each['method']}) {place}")
    if len(facts["running"]) > _SHOWN:
        lines.append(f"           and {len(facts['running']) - _SHOWN} more; --json lists all")
    for each in facts["failures"][:_SHOWN]:
        lines.append(f"Failed:    {count(each['trials'], 'trial')}: {each['cause']}")
    if facts["state"] == "stopped":
        lines.append(f"To go on:  {command('resume', run)}")
    return lines
