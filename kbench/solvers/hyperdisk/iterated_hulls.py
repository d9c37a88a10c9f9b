"""The plane of `hulls` without a factor of the whole matrix, so its cost is the square of the rows.

Conjugate gradients solve (K + ridge) c + b = signs with sum(c) = 0. The preconditioner is a low-rank
factor of K, plus the diagonal that it misses. It stops when the rows' scores are within `TOLERANCE`.

Source: Diaz, Epperly, Frangella, Tropp and Webber, "Robust, randomized preconditioning for kernel
ridge regression" (2023).
"""

import math
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from kbench.kernels import Kernel, Points
from kbench.solvers.basis import factorise
from kbench.solvers.conjugate import Point, conjugate_gradients
from kbench.solvers.linalg import cholesky_solve, row_products, shifted_cholesky

TOLERANCE = 3e-4  # a root mean square, against scores of 1
RANK_PER_ROOT = 4  # of the rows; the factor then costs about as much as ten steps
ROWS_PER_STEP = 25  # with more steps than this allows, a direct solve would be quicker


class Hulls(NamedTuple):
    coefficients: np.ndarray  # (problems, rows)
    intercepts: np.ndarray
    converged: bool


class IteratedHulls:
    """For the kernel matrix K of these points, and any ridges."""

    def __init__(self, kernel: Kernel, points: Points, K: np.ndarray) -> None:
        self.K, self.basis = K, factorise(kernel, points, RANK_PER_ROOT * math.isqrt(len(K)))

    def solve(self, ridges: np.ndarray, signs: np.ndarray) -> Hulls:
        """For each row of `signs`. A row of ones is solved beside them, and gives the intercepts."""
        n_rows, precondition = len(self.K), self._woodbury(ridges)

        def guess(residual: np.ndarray) -> Point:
            coefficients = precondition(residual)
            return Point(coefficients, self.times(coefficients), coefficients)

        iterates = conjugate_gradients(
            np.vstack([signs, np.ones(n_rows)]),
            guess,
            lambda at: at.scores + ridges * at.parameters,
        )
        for iterate in islice(iterates, 1 + n_rows // ROWS_PER_STEP):
            if converged := np.square(iterate.residual).mean(axis=1).max() < TOLERANCE**2:
                break
        free, level = iterate.solution.parameters[:-1], iterate.solution.parameters[-1]
        intercepts = free.sum(axis=1) / level.sum()
        return Hulls(free - intercepts[:, None] * level, intercepts, bool(converged))

    def times(self, vectors: np.ndarray) -> np.ndarray:
        return row_products(self.K, np.arange(len(self.K)), vectors)

    def _woodbury(self, ridges: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        scale = (ridges + self.basis.residual.clip(0)) ** -0.5
        F = self.basis.features[1:] * scale
        lower = shifted_cholesky(F @ F.T + np.eye(len(F)))

        def inverse(residual: np.ndarray) -> np.ndarray:
            seen = row_products(F, np.arange(len(F)), residual * scale)
            explained = np.array([cholesky_solve(lower, each) for each in seen]) @ F
            return (residual * scale - explained) * scale

        return inverse
