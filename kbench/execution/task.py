"""What is sent to a worker, and what comes back."""

from typing import Any, NamedTuple

import numpy as np

from kbench.execution.code import Code
from kbench.execution.design import Design


class Task(NamedTuple):
    """Cells of one method on one split. There are several only where a sweep shares its tuning."""

    keys: list[str]
    variants: list[dict[str, Any]]  # each cell's sweep value
    dataset: str
    design: Design
    place: tuple[int, int, int | None]  # repeat, fold, rows per class
    code: Code
    params: dict[str, Any]
    grid: dict[str, list] | None
    versions: dict[str, str | None]
    seconds: float | None
    memory_gb: float | None
    least_bytes: int = 0
    threads: int = 1
    retime: dict[str, Any] | None = None  # a chosen setting, to be timed and nothing more


class Outcome(NamedTuple):
    record: dict[str, Any]
    arrays: dict[str, np.ndarray]


def failure(task: Task, status: str, message: str) -> list[Outcome]:
    return [Outcome({"status": status, "message": message}, {}) for _ in task.keys]
