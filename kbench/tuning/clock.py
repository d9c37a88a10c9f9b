"""A clock that stands still while Numba compiles, or loads what it compiled before."""

import threading
import time
from collections.abc import Callable
from typing import Any

from numba.core import event

MOST_RUNS = 3
WORTH_ANOTHER_RUN = 0.05  # seconds so far


class Clock(event.Listener):
    def __init__(self) -> None:
        self.on_pause: Callable[[bool], None] = lambda paused: None
        self._lock = threading.Lock()
        self._depth, self._paused_at, self._lost = 0, 0.0, 0.0

    def now(self) -> float:
        return time.perf_counter() - self._lost

    def on_start(self, _: Any) -> None:
        with self._lock:
            self._depth += 1
            if self._depth == 1:
                self._paused_at = time.perf_counter()
                self.on_pause(True)

    def on_end(self, _: Any) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self._lost += time.perf_counter() - self._paused_at
                self.on_pause(False)

    def measure[Result](
        self, prepare: Callable[[], Callable[[], Result]], may_repeat: bool = True
    ) -> tuple[Result, float]:
        """The first run's result, and the best time of several runs if they are short.

        `prepare` is not timed, and returns the work for one run.
        """
        result, seconds = self._run(prepare())
        if not may_repeat:
            return result, seconds
        times = [seconds]
        while len(times) < MOST_RUNS and sum(times) < WORTH_ANOTHER_RUN:
            times.append(self._run(prepare())[1])
        return result, min(times)

    def _run[Result](self, work: Callable[[], Result]) -> tuple[Result, float]:
        start = self.now()
        result = work()
        return result, self.now() - start


class OnCompiling(event.Listener):
    """Calls back when Numba starts on a function that it has not cached."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self.callback = callback
        event.register("numba:compile", self)

    def on_start(self, _: Any) -> None:
        self.callback()

    def on_end(self, _: Any) -> None:
        pass


CLOCK = Clock()
event.register("numba:compiler_lock", CLOCK)
