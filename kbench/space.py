"""Default search spaces, scaled to the data."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kbench.kernels import GAUSSIAN, KINDS, LINEAR, POLYNOMIAL, natural_gamma


class Axis(NamedTuple):
    """Values in order, the simplest model first; the search starts from those at `coarse`."""

    values: Sequence[Any]
    coarse: slice = slice(None)


Space = dict[str, Axis]


def powers(first: int, last: int, step: int = 1, unit: float = 1.0) -> list[float]:
    return [unit * 2.0**power for power in range(first, last + (1 if step > 0 else -1), step)]


def widths(X: np.ndarray, kind: int = GAUSSIAN) -> Axis:
    unit = natural_gamma(X, kind)
    if kind == GAUSSIAN:
        return Axis(powers(-12, 8, unit=unit), slice(3, 17, 3))
    return Axis(powers(-8, 4, unit=unit), slice(1, None, 3))


def kernel_space(X: np.ndarray, kernel: str) -> Space:
    kind = KINDS[kernel]
    if kind == LINEAR:
        return {}
    if kind == GAUSSIAN:
        return {"gamma": widths(X)}
    return {
        "gamma": widths(X, kind),
        "coef0": Axis([1.0] if kind == POLYNOMIAL else [0.0, -1.0, 1.0]),
    }


def kernel_size(X: np.ndarray, kernel: str) -> float:
    """A typical k(x, x), which C and the ridge are measured against."""
    return 1 / natural_gamma(X) if KINDS[kernel] == LINEAR else 1.0


def penalties(X: np.ndarray, kernel: str, coarse: slice = slice(2, 8, 2)) -> Axis:
    return Axis(powers(-4, 16, 2, unit=1 / kernel_size(X, kernel)), coarse)
