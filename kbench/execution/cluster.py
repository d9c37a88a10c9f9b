"""Tasks on a Dask cluster. Data and code travel with them, so no file system is shared."""

import threading
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

from kbench.data.dataset import Dataset
from kbench.errors import InputError, describe
from kbench.execution.local import Replies
from kbench.execution.supervisor import Supervisor
from kbench.execution.task import Reply, Task
from kbench.records import Failure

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


class _Parcel:
    """Hides a value from Dask, which would otherwise look inside tuples for tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unpack(task: _Parcel, data: _Parcel) -> _Parcel:
    return _Parcel(_supervise(task.content, data.content))


def run_on_cluster(tasks: list[Task], datasets: Mapping[str, Dataset], address: str) -> Replies:
    try:
        from distributed import Client, as_completed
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
        sent = {name: client.submit(_Parcel, datasets[name], pure=False) for name in names}
        submit = partial(client.submit, _unpack, pure=False)
        futures = {
            submit(_Parcel(task), sent[task.dataset], priority=-at): task
            for at, task in enumerate(tasks)
        }
        for future in as_completed(list(futures), loop=client.loop):
            task = futures.pop(future)
            try:
                yield task, future.result().content
            except Exception as error:
                message = f"the cluster lost this cell: {describe(error)}"
                yield task, Reply(Failure("failed", message))
            future.release()
        client.run(_stop_idle, on_error="ignore")
