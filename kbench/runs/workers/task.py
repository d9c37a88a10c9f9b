"""What is sent to a worker, and what comes back."""

from collections.abc import Callable
from typing import Any, NamedTuple

from kbench.data.dataset import Dataset
from kbench.runs.store.records import Conditions, Failure
from kbench.support.errors import describe
from kbench.support.parallel import threads


class Task(NamedTuple):
    """Work on one data set, for one cell, for several that share fits, or for none but a geometry."""

    keys: list[str]
    dataset: str
    work: Callable[..., list[Any]]  # of the data set
    seconds: float | None  # for each key
    memory_gb: float | None
    n_rows: int  # that it trains on
    fit_bytes: int  # what its method expects to need
    versions: dict[str, str | None]  # that the worker must have too
    threads: int = 1
    rank: int = 0  # of those that are due, the lowest runs first
    geometry: str | None = None  # names the learnt geometry that it makes or, with keys, waits for


class Reply(NamedTuple):
    answers: list[Any] | Failure
    conditions: Conditions = Conditions()
    imports: dict[str, str | None] | None = None  # the user's files that the worker has loaded


type Handler = Callable[[Task, Reply], list[Task]]
"""Takes each reply, and gives the tasks that it has made due."""


def perform(task: Task, data: Dataset) -> Reply:
    try:
        with threads(task.threads):
            return Reply(task.work(data))
    except MemoryError as error:
        return Reply(Failure("out-of-memory", describe(error)))
    except (Exception, SystemExit) as error:
        return Reply(Failure("failed", describe(error)))
