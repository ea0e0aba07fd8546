"""A search as it goes: a live screen on a terminal, and plain lines anywhere else."""

import contextlib
import sys
from datetime import timedelta
from types import TracebackType

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table

from raydib.analysis import wording
from raydib.analysis.run import open_run
from raydib.cli.table import front_table, plain
from raydib.cli.tally import tally
from raydib.metrics import METRICS
from raydib.search.session import Progress, Watcher
from raydib.store.records import TrialRecord

_LAST_ROWS = 16


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")


class Display(Watcher):
    def __init__(self, run: str) -> None:
        self._run = run
        # The stream of this moment: during the search, sys.stdout leads to the log.
        self._console = Console(file=sys.stdout, highlight=False, force_jupyter=False)
        self._spinner = Spinner("dots", "Reading the data")
        self._live = Live(
            self._spinner,
            console=self._console,
            refresh_per_second=4,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._interactive = self._console.is_interactive
        self._latest: Progress | None = None
        self._first: tuple[float, int] | None = None  # the clock and the count when work began

    def __enter__(self) -> "Display":
        if self._interactive:
            self._live.start()
        return self

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        if self._interactive:
            with contextlib.suppress(OSError):  # the terminal has hung up
                self._live.stop()

    def note(self, text: str) -> None:
        self._console.print(plain(text), soft_wrap=True)

    def loading(self, what: str, done: int, total: int) -> None:
        self._live.update(_line(what, done / max(total, 1), f"{done:,} of {total:,}"))

    def starting(self, text: str) -> None:
        self.note(text)
        self._live.update(Spinner("dots", "Starting Ray"))

    def trial(self, record: TrialRecord) -> None:
        if record.status == "failed":
            self.note(f"trial {record.trial} ({record.method}) failed: {record.error}")
        elif not self._interactive and self._latest:
            metric = self._latest.metric
            scores = [row[metric] for visit in record.visits for row in visit.candidates]
            best = min(scores, key=lambda score: score * METRICS[metric], default=None)
            found = (
                "" if best is None else f", {wording.NAMES[metric]} {wording.score(metric, best)}"
            )
            self.note(
                f"[{clock(self._latest.elapsed)}] trial {record.trial} ({record.method}) "
                f"{record.status}{found}, {wording.seconds(record.spent_seconds)} spent"
            )

    def progress(self, progress: Progress) -> None:
        self._latest = progress
        if self._interactive:
            self._live.update(self._screen(progress))

    def _screen(self, progress: Progress) -> RenderableType:
        done = sum(progress.statuses[name] for name in ("complete", "pruned", "failed"))
        began, before = self._first = self._first or (progress.elapsed, done)
        shares, left = [0.0], []
        if progress.total:
            shares.append(done / progress.total)
            if done > before:
                left.append((progress.elapsed - began) / (done - before) * (progress.total - done))
        if progress.time_limit:
            shares.append(progress.elapsed / progress.time_limit)
            left.append(max(progress.time_limit - progress.elapsed, 0))
        count = f"{done:,}{f' of {progress.total:,}' if progress.total else ''} trials"
        times = clock(progress.elapsed) + (f", about {clock(min(left))} left" if left else "")
        lines: list[RenderableType] = [
            _line(count, max(shares), times),
            plain(tally(progress.statuses), "dim"),
        ]
        if len(progress.front):
            rows = _spread(len(progress.front), max(self._console.height - 10, 4))
            lines += ["", front_table(progress.front.iloc[rows], progress.metric, progress.cost)]
        return Group(*lines)

    def farewell(self, *, stopped: bool, address: str | None = None) -> None:
        """The last screen: the front, and the next command to type."""
        run = open_run(self._run)
        about, front = run.folder.description, run.front
        summary = tally(run.trials["status"].value_counts().to_dict()) or "none"
        elapsed = clock(run.folder.budget().elapsed)
        self.note("")
        self.note(f"{'Stopped' if stopped else 'Finished'} after {elapsed}. Trials: {summary}.")
        if len(front):
            rows = _spread(len(front), _LAST_ROWS)
            part = "" if len(rows) == len(front) else f"{len(rows)} of "
            self.note(f"The front ({part}{wording.count(len(front), 'candidate')}):")
            self.note("")
            self._console.print(front_table(front.iloc[rows], about.metric, about.cost))
        self.note("")
        cluster = ["--address", address] if address else []
        if stopped or front.empty:
            more = [] if stopped else ["--time-limit", "10m"]
            self.note(f"To go on:  {wording.command('resume', self._run, *more, *cluster)}")
        else:
            self.note(f"See the results:      {wording.command('report', self._run)}")
            self.note(
                f"Take the best model:  {wording.command('export', self._run, '--out', 'model')}"
            )


def _spread(count: int, most: int) -> list[int]:
    """Row numbers from first to last, evenly thinned."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round()).astype(int).tolist()


def _line(left: str, share: float, right: str) -> Table:
    line = Table.grid(padding=(0, 2))
    line.add_row(plain(left), ProgressBar(total=1, completed=share, width=28), right)
    return line
