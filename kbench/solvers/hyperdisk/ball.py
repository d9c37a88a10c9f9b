"""The smallest enclosing ball in a kernel's feature space, through its dual.

    maximise  sum_i a_i k(x_i, x_i) - a'Ka   with  0 <= a <= ceiling  and  sum(a) = 1

SMO solves it until no pair of rows violates optimality by more than rounding would.
Source: Tax and Duin's support vector data description, as Cevikalp uses it.
"""

from typing import NamedTuple

import numpy as np

from kbench.solvers.rows import KernelRows, load
from kbench.solvers.smo import solve


class Ball(NamedTuple):
    weights: np.ndarray  # the centre, as a convex combination of the rows
    radius: float
    converged: bool


def enclosing_ball(rows: KernelRows, ridges: np.ndarray, ceiling: float) -> Ball:
    """The smallest ball round the rows, when none may weigh more than `ceiling`."""
    n = len(rows.members)
    ceiling = max(float(ceiling), 1 / n)
    norms = rows.diagonal + ridges
    rows = rows._replace(diagonal=norms)
    stored = np.flatnonzero(rows.slot[:n] >= 0)
    rows.store[rows.slot[stored], stored] = norms[stored]
    a = np.clip(1 - ceiling * np.arange(n), 0, ceiling)
    gradient = norms / 2
    for first in range(0, np.count_nonzero(a), 64):
        some = np.arange(first, min(n, first + 64))
        load(rows, some)
        gradient -= a[some] @ rows.store[rows.slot[some]]
    spread = max(np.ptp(gradient), 1e-6 * norms.max(), 1e-300)
    tol = spread * (1e-8 if rows.store.itemsize == 8 else 1e-6)
    bounds = np.zeros(n), np.full(n, ceiling)
    offset, converged = solve(rows, a, gradient, *bounds, float(gradient.mean()), tol)
    squared_radius = 2 * offset + a @ (norms / 2 - gradient)
    return Ball(a, float(np.sqrt(max(squared_radius, 0))), converged)
