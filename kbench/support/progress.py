"""Progress on standard error: a live bar on a terminal, and now and then a line in a log."""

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
            self._bar.stop()

    def begin(self, weights: list[float]) -> None:
        self._count, self._total, self._done, self._work = len(weights), sum(weights), 0, 0.0
        self._start, self._next_line = time.monotonic(), FIRST_LINE_SECONDS
        if sys.stderr.isatty() and self._bar is None:
            from rich import progress
            from rich.console import Console

            text = progress.TextColumn("{task.description}", markup=False)
            columns = (
                progress.SpinnerColumn(),
                progress.BarColumn(20),
                progress.TimeElapsedColumn(),
                text,
            )
            self._bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
            self._task = self._bar.add_task("starting")
            self._bar.start()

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
