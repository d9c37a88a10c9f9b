"""The plane between two affine hulls, which is also the hyperdisks' if neither ball binds.

It is a direct solve of (K + ridge) c + b = signs with sum(c) = 0. In float32, up to three steps of
iterative refinement follow while the correction is large enough to move a score.
Source: the affine-hull classifier in Cevikalp, "Large margin classifier based on hyperdisks" (2011).
"""

import numpy as np

from kbench.solvers.linalg import cholesky, cholesky_solve
from kbench.support.compiled import jit


@jit
def hull_planes(
    K: np.ndarray, ridges: np.ndarray, signs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and an intercept for each row of `signs`. One factor serves them all."""
    G, n = K.copy(), len(K)
    for i in range(n):
        G[i, i] += ridges[i]
    lower = cholesky(G)
    level = cholesky_solve(lower, np.ones(n)).astype(np.float64)
    coefficients, intercepts = np.zeros(signs.shape), np.zeros(len(signs))
    for problem in range(len(signs)):
        c, residual = coefficients[problem], signs[problem].copy()
        for _ in range(4):  # a small ridge magnifies a float32 factor's rounding; so refine
            free = cholesky_solve(lower, residual).astype(np.float64)
            shift, size = free.sum() / level.sum(), 0.0
            intercepts[problem] += shift
            for i in range(n):
                c[i] += free[i] - shift * level[i]
                size += free[i] ** 2 * K[i, i] ** 2
            if K.itemsize == 8 or size < 1e6:
                break
            for i in range(n):
                row, fitted = K[i], intercepts[problem] + ridges[i] * c[i]
                for j in range(n):
                    fitted += row[j] * c[j]
                residual[i] = signs[problem, i] - fitted
    return coefficients, intercepts


@jit
def is_inside(
    K: np.ndarray,
    ridges: np.ndarray,
    c: np.ndarray,
    side: np.ndarray,
    centre: np.ndarray,
    radius: float,
) -> bool:
    """Whether the closest point that a hull plane `c` implies for one side lies in its ball."""
    total = 0.0
    for i in side:
        total += c[i]
    away = np.zeros(side[-1] + 1 - side[0], K.dtype)
    for p in range(len(side)):
        away[side[p] - side[0]] = c[side[p]] / total - centre[p]
    distance = 0.0
    for i in side:
        row, pull = K[i, side[0] :], K.dtype.type(0)
        for j in range(len(away)):
            pull += row[j] * away[j]
        distance += away[i - side[0]] * (pull + ridges[i] * away[i - side[0]])
    return distance <= radius**2 * (1 + 1e-9) or len(side) == 1
