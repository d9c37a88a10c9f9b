"""Runs tasks in a worker process, and turns a crash or a passed limit into a recorded failure."""

import os
import pickle
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import IO, Any, ClassVar

import psutil

from kbench.data.dataset import Dataset
from kbench.runs.store.records import Conditions, Failure
from kbench.runs.workers.machine import memory_limit_gb, processor
from kbench.runs.workers.task import Reply, Task
from kbench.support.bundled import PACKAGE
from kbench.support.progress import note

SERIAL = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
}
POLL_SECONDS = 0.25  # finding a worker's children reads every process, which takes milliseconds


class Supervisor:
    """One long-lived worker, replaced only after it dies. Use it from one thread."""

    busy: ClassVar[set[Supervisor]] = set()

    def __init__(self) -> None:
        self._process: subprocess.Popen | None = None
        self._holds: str | None = None  # the checksum of the data that the worker has
        self._beside = 0

    def start(self) -> subprocess.Popen:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            paths = [*filter(None, sys.path), str(PACKAGE.parent)]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "kbench.runs.workers.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | SERIAL | {"PYTHONPATH": os.pathsep.join(paths)},
                # Ctrl-C is the parent's to handle. Each system ignores the other's way to say so.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            self._replies: queue.SimpleQueue = queue.SimpleQueue()
            ends = self._process.stdout, self._replies
            threading.Thread(target=_relay, args=ends, daemon=True).start()
        return self._process

    def stop(self) -> None:
        process, self._process, self._holds = self._process, None, None
        if process is not None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
            process.wait()
            with suppress(OSError):
                process.stdin and process.stdin.close()

    def run(self, task: Task, data: Dataset, is_abandoned: Callable[[], bool]) -> Reply:
        limit = memory_limit_gb(task.memory_gb)
        self._beside = 0
        self.busy.add(self)
        for supervisor in list(self.busy):
            supervisor._beside = max(supervisor._beside, len(self.busy) - 1)
        try:
            reply = _refusal(task, limit) or self._watch(task, data, limit, is_abandoned)
        finally:
            self.busy.discard(self)
        conditions = Conditions(socket.gethostname(), processor(), task.threads, self._beside)
        return reply._replace(conditions=conditions)

    def _watch(
        self, task: Task, data: Dataset, limit: float, is_abandoned: Callable[[], bool]
    ) -> Reply:
        process = self.start()
        assert process.stdin is not None
        with suppress(OSError, ValueError):  # a dead worker is noticed below
            pickle.dump((task, None if self._holds == data.checksum else data), process.stdin, 5)
            process.stdin.flush()
        self._holds = data.checksum
        # The time limit leaves out starting up and compiling.
        paused, spent, last = True, 0.0, time.monotonic()
        while True:
            try:
                kind, content = self._replies.get(timeout=POLL_SECONDS)
            except queue.Empty:
                kind, content = "waiting", None
            now = time.monotonic()
            spent, last = spent + (0 if paused else now - last), now
            if kind == "done":
                return content
            if kind == "paused":
                paused = content
                continue
            if kind == "compiling":
                _say_that_it_compiles()
                continue
            if kind == "closed" or process.poll() is not None:
                failure = Failure("failed", _cause_of_death(process.wait()))
            elif task.seconds and spent > task.seconds * max(1, len(task.keys)):
                failure = Failure(
                    "timeout", f"passed the limit of {task.seconds:g} s", task.seconds
                )
            elif _resident_bytes(process.pid) > limit * 2**30:
                failure = Failure("out-of-memory", f"passed the limit of {limit:.3g} GB", limit)
            elif is_abandoned():
                failure = Failure("failed", "interrupted")
            else:
                continue
            self.stop()
            return Reply(failure)


@cache
def _say_that_it_compiles() -> None:
    note("compiling the solvers that this run uses; later runs start at once")


def _refusal(task: Task, limit: float) -> Reply | None:
    if task.fit_bytes <= limit * 2**30:
        return None
    message = (
        f"needs {task.fit_bytes / 2**30:,.1f} GB for {task.n_rows:,} rows, over the limit of "
        f"{limit:.3g} GB; use ivm, svm or nystroem, or max_rank for klr and lssvm"
    )
    return Reply(Failure("out-of-memory", message, limit))


def _relay(stream: IO[bytes], replies: queue.SimpleQueue[Any]) -> None:
    with stream, suppress(Exception):
        while True:
            replies.put(pickle.load(stream))
    replies.put(("closed", None))


def _resident_bytes(pid: int) -> int:
    with suppress(psutil.Error):
        worker = psutil.Process(pid)
        return sum(process.memory_info().rss for process in [worker, *worker.children(True)])
    return 0


def _cause_of_death(status: int) -> str:
    if status < 0:
        return f"the worker crashed: {signal.strsignal(-status)} (signal {-status})"
    return f"the worker exited with status {status}"
