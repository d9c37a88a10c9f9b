"""Threads over fixed pieces of work, each with serial BLAS.

The pieces never depend on the thread count, so neither do the results.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_limit: int | None = None
_lock = threading.Lock()
_blas_users = 0
_blas_limiter: Any = None


@cache
def usable_cores() -> int:
    """Cores left by affinity masks, container quotas and SLURM, which may not enforce its count."""
    from joblib import cpu_count

    allotted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return min(cpu_count(), int(allotted)) if allotted.isdigit() else int(cpu_count())


def thread_count() -> int:
    # joblib sets the variable in its workers, so GridSearchCV(n_jobs=...) does not oversubscribe.
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return _limit or (asked.isdigit() and int(asked)) or usable_cores()


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Let kbench's classifiers use this many threads, inside a `with` block.

    Parameters
    ----------
    count : int
        Results never depend on it.

    Examples
    --------
    >>> import kbench
    >>> with kbench.threads(1):
    ...     model = kbench.SupportVectorMachine().fit([[0.0], [1.0]], [0, 1])
    """
    global _limit
    before, _limit = _limit, count
    try:
        yield
    finally:
        _limit = before


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads the second BLAS, which Numba calls)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread until the last thread that asked has left."""
    global _blas_users, _blas_limiter
    with _lock:
        if not _blas_users:
            _blas_limiter = _blas().limit(limits=1)
        _blas_users += 1
    try:
        yield
    finally:
        with _lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limiter.restore_original_limits()


@cache
def _helpers(count: int, process: int) -> ThreadPoolExecutor:
    """One pool per process: threads do not survive a fork."""
    return ThreadPoolExecutor(count, "kbench")


def pmap[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], when: bool = True
) -> list[Result]:
    """Map in order. The caller works too and idle threads join it, so calls may nest."""
    work = list(items)
    if not when or len(work) < 2 or (count := thread_count()) < 2:
        return [function(item) for item in work]
    results: list[Any] = [None] * len(work)
    waiting = iter(range(len(work)))

    def drain() -> None:
        for index in waiting:
            results[index] = function(work[index])

    pool = _helpers(count - 1, os.getpid())
    helpers = [pool.submit(drain) for _ in range(min(count, len(work)) - 1)]
    try:
        drain()
    finally:
        list(waiting)  # after an error, leave the helpers nothing more to start
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results


def blocks(length: int, size: int) -> list[slice]:
    """Cut a range into equal slices of at most `size`."""
    count = max(1, -(-length // size))
    return [slice(length * part // count, length * (part + 1) // count) for part in range(count)]
