"""The smallest enclosing ball in a kernel's feature space, through its dual.

    maximise  sum_i a_i k(x_i, x_i) - a'Ka   with  0 <= a_i <= ceiling weight_i  and  sum(a) = 1

SMO solves it until no pair of rows violates optimality by more than `tol` of the rows' spread.
Source: Tax and Duin's support vector data description, as Cevikalp uses it.
"""

from typing import NamedTuple

import numpy as np

from kbench.solvers.rows import KernelRows, combine
from kbench.solvers.smo import ample_steps, solve


class Ball(NamedTuple):
    centre: np.ndarray  # as a convex combination of the rows
    pull: np.ndarray  # the centre's product with each row
    squared_radius: float
    converged: bool


def enclosing_ball(rows: KernelRows, weights: np.ndarray, ceiling: float, tol: float) -> Ball:
    """A ceiling of 1 caps no row, and the lowest makes the centre the rows' mean."""
    n, norms = len(weights), rows.diagonal
    caps = np.ones(n) if ceiling == 1 else max(ceiling, 1 / weights.sum()) * weights
    centre = np.clip(1 - (caps.cumsum() - caps), 0, caps)
    gradient = norms / 2 - combine(rows, centre)
    tol *= max(np.ptp(gradient), 1e-6 * norms.max(), 1e-300)
    start = float(gradient.mean())
    offset, converged = solve(rows, centre, gradient, np.zeros(n), caps, start, tol, ample_steps(n))
    pull = norms / 2 - gradient
    return Ball(centre, pull, max(float(2 * offset + centre @ pull), 0), converged)
