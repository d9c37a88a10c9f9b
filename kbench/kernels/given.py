"""Kernels that the user gives: as a function, or as a matrix."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from kbench.kernels.base import Kernel, Points, inverse
from kbench.support.errors import FitError

SAMPLE_ROWS = 200


@dataclass(frozen=True, kw_only=True)
class Function(Kernel):
    """`function(A, B)` gives the matrix between two arrays of rows."""

    function: Callable[[np.ndarray, np.ndarray], np.ndarray]
    is_portable = False

    def block(self, left: Points, right: Points) -> np.ndarray:
        values = np.array(self.function(left.X.astype(float), right.X.astype(float)), left.X.dtype)
        if values.shape != (len(left.X), len(right.X)) or not np.isfinite(values).all():
            raise FitError("a kernel function must give a finite number for each pair of rows")
        return values

    def typical_size(self, X: np.ndarray) -> float:
        sample = Points.of(X[:: 1 + len(X) // SAMPLE_ROWS])
        return 1 / inverse(self.diagonal(sample).mean())


@dataclass(frozen=True, kw_only=True)
class Precomputed(Kernel):
    """A row is just its number: among the matrix's lines on the left, its columns on the right."""

    matrix: np.ndarray = field(default_factory=lambda: np.empty((0, 0)), compare=False)
    is_portable = allows_mapping = False
    takes_matrix = True

    def bound_to(self, X: np.ndarray) -> tuple[Kernel, np.ndarray]:
        return Precomputed(matrix=X.T), np.arange(len(X), dtype=float)[:, None]

    def block(self, left: Points, right: Points) -> np.ndarray:
        lines, columns = (points.X[:, 0].astype(int) for points in (left, right))
        return self.matrix[np.ix_(lines, columns)].astype(left.X.dtype)

    def typical_size(self, X: np.ndarray) -> float:
        return 1 / inverse(X.diagonal().mean())
