"""What is sent to a worker, and what comes back."""

from collections.abc import Callable
from typing import Any, NamedTuple

from kbench.data.dataset import Dataset
from kbench.errors import describe
from kbench.parallel import threads
from kbench.records import Conditions, Failure


class Task(NamedTuple):
    """Work on one data set, for one cell, or for several where a sweep shares its fits."""

    keys: list[str]
    dataset: str
    work: Callable[[Dataset], list[Any]]
    seconds: float | None  # for each key
    memory_gb: float | None
    n_rows: int  # that it trains on
    fit_bytes: int  # what its method expects to need
    versions: dict[str, str | None]  # that the worker must have too
    threads: int = 1


class Reply(NamedTuple):
    answers: list[Any] | Failure
    conditions: Conditions = Conditions()
    imports: dict[str, str | None] | None = None  # the user's files that the worker has loaded


def perform(task: Task, data: Dataset) -> Reply:
    try:
        with threads(task.threads):
            return Reply(task.work(data))
    except MemoryError as error:
        return Reply(Failure("out-of-memory", describe(error)))
    except (Exception, SystemExit) as error:
        return Reply(Failure("failed", describe(error)))
