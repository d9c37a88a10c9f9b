"""A clock that stands still while Numba compiles, or loads what it compiled before."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from numba.core import event

Result = TypeVar("Result")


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

    def measure(
        self, work: Callable[..., Result], inputs: Callable[[], tuple]
    ) -> tuple[Result, float]:
        """The result, and the best time of up to five runs if they are short, each on new inputs."""
        times: list[float] = []
        while len(times) < 5 and sum(times) < (0.3 if len(times) == 1 else 0.05):
            arguments = inputs()
            start = self.now()
            result = work(*arguments)
            times.append(self.now() - start)
        return result, min(times)


CLOCK = Clock()
event.register("numba:compiler_lock", CLOCK)
