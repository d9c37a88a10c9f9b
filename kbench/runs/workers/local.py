"""Tasks on this machine's cores, as many at once as its memory allows."""

import queue
import threading
from bisect import insort
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

import psutil

from kbench.data.dataset import Dataset
from kbench.runs.workers.machine import memory_bytes
from kbench.runs.workers.supervisor import Supervisor
from kbench.runs.workers.task import Handler, Task


def expected_bytes(task: Task, data: Dataset) -> int:
    """The worker itself, copies of the data, and what the method expects."""
    return 2**28 + 6 * 8 * data.X.size + task.fit_bytes


@contextmanager
def local_workers(count: int) -> Iterator[list[Supervisor]]:
    """They start at once, so that they import while the caller checks the methods."""
    with ExitStack() as stack:
        supervisors = [Supervisor() for _ in range(count)]
        for supervisor in supervisors:
            stack.callback(supervisor.stop)
            supervisor.start()
        yield supervisors


def run_locally(
    tasks: list[Task], datasets: Mapping[str, Dataset], workers: list[Supervisor], handle: Handler
) -> None:
    room = min(memory_bytes(), psutil.virtual_memory().available)
    waiting = list(tasks)
    running: list[int] = []  # the bytes that each is expected to need
    changed, stopping = threading.Condition(), threading.Event()
    finished: queue.SimpleQueue = queue.SimpleQueue()

    def need(task: Task) -> int:
        return expected_bytes(task, datasets[task.dataset])

    def claim() -> Task | None:
        with changed:
            while not stopping.is_set():
                for at in range(len(waiting)):
                    if not running or sum(running) + need(waiting[at]) <= room:
                        running.append(need(waiting[at]))
                        return waiting.pop(at)
                changed.wait(0.1)
        return None

    def serve(supervisor: Supervisor) -> None:
        try:
            while task := claim():
                finished.put((task, supervisor.run(task, datasets[task.dataset], stopping.is_set)))
                with changed:
                    running.remove(need(task))
                    changed.notify_all()
        except Exception as error:
            finished.put(error)

    servers = [threading.Thread(target=serve, args=[each], daemon=True) for each in workers]
    try:
        for server in servers:
            server.start()
        unanswered = len(tasks)
        while unanswered:
            if isinstance(result := finished.get(), Exception):
                raise result
            further = handle(*result)
            unanswered += len(further) - 1
            with changed:
                for task in further:
                    insort(waiting, task, key=lambda each: each.rank)
                changed.notify_all()
    finally:
        stopping.set()
        with changed:
            changed.notify_all()
        for server in servers:
            server.join(0.5)
