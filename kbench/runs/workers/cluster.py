"""Tasks on a Dask cluster. Data and code travel with them, so no file system is shared."""

import queue
import threading
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from itertools import count
from typing import Any

from kbench.data.dataset import Dataset
from kbench.runs.store.records import Failure
from kbench.runs.workers.supervisor import Supervisor
from kbench.runs.workers.task import Handler, Reply, Task
from kbench.support.errors import InputError, describe
from kbench.support.progress import note

POLL_SECONDS = 2

_supervisors: dict[int, Supervisor] = {}


def _supervise(task: Task, data: Dataset) -> Reply:
    """Runs in a Dask worker's thread. Dask has no deadlines, so the cell gets its own process."""
    from distributed import get_worker

    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    supervisor = _supervisors.setdefault(threading.get_ident(), Supervisor())
    return supervisor.run(task, data, lambda: state.state == "cancelled")


def _stop_idle() -> None:
    for supervisor in set(_supervisors.values()) - Supervisor.busy:
        supervisor.stop()


class _Opaque:
    """Hides a value from Dask, which would otherwise look inside tuples for tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unpack(task: _Opaque, data: _Opaque) -> _Opaque:
    return _Opaque(_supervise(task.content, data.content))


def run_on_cluster(
    tasks: list[Task], datasets: Mapping[str, Dataset], address: str, handle: Handler
) -> None:
    """If the scheduler is lost, the tasks that remain get no reply, and so stay pending."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: install kbench's cluster extra") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
    with client, warnings.catch_warnings():
        # Sent as tasks rather than scattered, so that the scheduler can replace a lost copy.
        warnings.filterwarnings("ignore", "Sending large graph")
        names = {task.dataset for task in tasks}
        sent = {name: client.submit(_Opaque, datasets[name], pure=False) for name in names}
        order = count()

        def submit(task: Task) -> Any:
            arguments = _Opaque(task), sent[task.dataset]
            return client.submit(_unpack, *arguments, pure=False, priority=-next(order))

        try:
            _gather(client, tasks, submit, handle)
            client.run(_stop_idle, on_error="ignore")
        except CancelledError, OSError, RuntimeError:
            note(f"lost the scheduler at {address}; the same command resumes the run")


def _gather(client: Any, tasks: list[Task], submit: Callable[[Task], Any], handle: Handler) -> None:
    finished: queue.SimpleQueue = queue.SimpleQueue()
    futures: dict[Any, Task] = {}

    def start(due: list[Task]) -> None:
        for task in due:
            futures[future := submit(task)] = task
            future.add_done_callback(finished.put)

    start(tasks)
    had_workers = True
    while futures:
        try:
            future = finished.get(timeout=POLL_SECONDS)
        except queue.Empty:
            if client.status != "running":
                raise CancelledError from None
            has_workers = bool(client.nthreads())
            if had_workers and not has_workers:
                note("waiting for workers: the scheduler has none (start one with dask worker)")
            had_workers = has_workers
            continue
        try:
            reply = future.result().content
        except Exception as error:
            if future.cancelled() or client.status != "running":
                raise CancelledError from error
            reply = Reply(Failure("failed", f"the cluster lost this cell: {describe(error)}"))
        start(handle(futures.pop(future), reply))
        future.release()
