"""Progress on standard error: a live table and bar on a terminal, and now and then a line in a log."""

import sys
import time
from datetime import timedelta
from typing import Any, Self

from kbench.support.text import printable

FIRST_LINE_SECONDS, LONGEST_SILENCE_SECONDS = 30.0, 600.0


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


class Progress:
    def __init__(self) -> None:
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._live.stop()

    def begin(self, weights: list[float]) -> None:
        self._count, self._total, self._done, self._work = len(weights), sum(weights), 0, 0.0
        self._start, self._next_line = time.monotonic(), FIRST_LINE_SECONDS
        if sys.stderr.isatty() and self._bar is None:
            from rich import progress
            from rich.console import Console
            from rich.live import Live

            text = progress.TextColumn("{task.description}", markup=False)
            columns = (
                progress.SpinnerColumn(),
                progress.BarColumn(20),
                progress.TimeElapsedColumn(),
                text,
            )
            self._bar = progress.Progress(*columns)
            self._task = self._bar.add_task("starting")
            self._live = Live(self._bar, console=Console(stderr=True), transient=True)
            self._live.start()

    def show(self, rows: list[list[str]]) -> None:
        """A table above the bar, with its header first."""
        if self._bar is None:
            return
        from rich.console import Group
        from rich.table import Column, Table
        from rich.text import Text

        (first, *others), *body = ([Text(printable(field)) for field in row] for row in rows)
        table = Table(Column(first), *(Column(name, justify="right") for name in others), box=None)
        for row in body:
            table.add_row(*row)
        self._live.update(Group(table, self._bar))

    def advance(self, text: str, weight: float, problem: str | None = None) -> None:
        self._done, self._work = self._done + 1, self._work + weight
        elapsed = time.monotonic() - self._start
        left = elapsed * max(0, self._total / self._work - 1)
        counter = f"{self._done}/{self._count}, about {timedelta(seconds=round(left))} left"
        if problem:
            note(f"[{counter}] {text}: {problem}")
        elif self._bar is None and elapsed >= self._next_line:
            self._next_line = elapsed + min(elapsed, LONGEST_SILENCE_SECONDS)
            note(f"[{counter}] {text}")
        if self._bar:
            self._bar.update(
                self._task, total=self._total, completed=self._work, description=counter
            )
