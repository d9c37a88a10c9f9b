"""Preconditioned conjugate gradients, under every Newton step and every iterated ridge solve."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from kbench.support.compiled import jit


class Point(NamedTuple):
    """Parameters with their images, which all add linearly, so that a step costs one product."""

    parameters: np.ndarray
    scores: np.ndarray
    metric: np.ndarray  # the parameters times the matrix of the inner product

    @classmethod
    def flat(cls, intercept: np.ndarray, dimension: int, n_rows: int) -> Point:
        """Functions that are zero, after these intercepts."""
        parameters = np.zeros((len(intercept), 1 + dimension))
        parameters[:, 0] = intercept
        return cls(parameters, intercept[:, None].repeat(n_rows, axis=1), parameters)

    def moved(self, step: float, direction: Point) -> Point:
        return Point(*(_moved(x, step, d) for x, d in zip(self, direction, strict=True)))


class Iterate(NamedTuple):
    solution: Point
    residual: np.ndarray
    gain: float  # by how much the last step lowered x'Ax / 2 - b'x


def conjugate_gradients(
    residual: np.ndarray,
    precondition: Callable[[np.ndarray], Point],
    multiply: Callable[[Point], np.ndarray],
) -> Iterator[Iterate]:
    """Approaches the solution of A x = `residual` from zero, for as long as the caller goes on."""
    solution: Point | None = None
    search: Point | None = None
    before = 0.0
    while True:
        guess = precondition(residual)
        size = float(np.vdot(residual, guess.metric))
        search = guess.moved(size / before, search) if search and before else guess
        product = multiply(search)
        curvature = float(np.vdot(product, search.metric))
        length = size / curvature if size > 0 and curvature > 0 else 0.0
        solution = solution.moved(length, search) if solution else search.moved(length - 1, search)
        residual, before = _moved(residual, -length, product), size
        yield Iterate(solution, residual, length * size / 2)


def _moved(x: np.ndarray, step: float, direction: np.ndarray) -> np.ndarray:
    """NumPy allocates the result: it asks for huge pages, which Numba does not."""
    _move(x, step, direction, result := np.empty(x.shape))
    return result


@jit
def _move(x: np.ndarray, step: float, direction: np.ndarray, out: np.ndarray) -> None:
    for c in range(x.shape[0]):
        for i in range(x.shape[1]):
            out[c, i] = x[c, i] + step * direction[c, i]
