"""The one way that loops are compiled, and the arithmetic that lets them vectorise."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numpy as np
from filelock import FileLock
from numba import float32, njit
from numba.core.caching import FunctionCache
from numba.extending import overload

from kbench.support.bundled import source_digest

LOCK_SECONDS = 10

# Sums may be reordered, but infinities keep their meaning.
OPTIONS: Any = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # Each caller optimises its own copy of a function. Were the copies linked by name, the first to
    # be loaded would serve all, and results would depend on what the process ran before.
    "forceinline": True,
}


class _ForgivingCache(FunctionCache):
    """Whatever goes wrong in loading or saving costs only a compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:
            with suppress(OSError):
                self.flush()  # a damaged index would stop the next save too
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        # Numba numbers its files with no lock, so two processes could give two versions one file.
        lock = FileLock(Path(self.cache_path, "kbench.lock"), timeout=LOCK_SECONDS)
        with suppress(Exception), lock:
            super().save_overload(sig, data)


def jit[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use; cache beside the source, or else in the user's cache folder."""
    # Numba's cache watches only the function's own file, but holds the code of all that it calls.
    function.__qualname__ += f"_{source_digest(function.__module__)[:12]}"
    compiled = njit(**OPTIONS)(function)
    with suppress(RuntimeError):  # neither place can be written
        compiled._cache = _ForgivingCache(function)
    return cast(Function, compiled)


def exponential(x: Any) -> Any:
    """exp(min(x, 0)) to about the last bit. In a compiled loop it vectorises, unlike libm's.

    Negligible results become zero, since denormal numbers slow everything that meets them.
    """
    raise NotImplementedError("only compiled code can call it")


@overload(exponential, jit_options=OPTIONS, strict=False)
def _exponential_for(kind: Any) -> Callable[[Any], Any]:
    return _exp32 if kind == float32 else _exp64


def _exp32(value: Any) -> Any:
    f = np.float32
    x = value if value < 0 else f(0)
    whole = np.rint(x * f(1.442695))
    r = f(x - whole * f(0.6931472))
    tail = f(1 / 24) + r * (f(0.008367) + r * f(0.001392))
    series = f(1) + r * (f(1) + r * (f(0.5) + r * (f(0.1666651) + r * tail)))
    power = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return series * power if x > f(-40) else f(0)


def _exp64(value: Any) -> Any:
    x = value if value < 0 else 0.0
    twos = np.rint(x * 1.4426950408889634)
    rest = x - twos * 0.6931471805599453
    total = 1.0
    for term in range(12, 0, -1):
        total = 1.0 + total * (rest * (1.0 / term))
    scale = np.int64((np.int64(np.int32(twos)) + 1023) << 52).view(np.float64)
    return total * scale if x > -150 else 0.0


@jit
def exp_in_place(values: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = exponential(values[i])


@jit
def submatrix(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    result = np.empty((len(rows), len(columns)), matrix.dtype)
    for p in range(len(rows)):
        source, target = matrix[rows[p]], result[p]
        for q in range(len(columns)):
            target[q] = source[np.uint64(columns[q])]
    return result
