"""Kernel ridge regression, which on the signs of two classes is the least-squares SVM.

    minimise  sum_i weight_i * (target_i - f(x_i) - b)^2  +  |f|^2 / C

Few rows, or a factor's few features, are solved directly. Many rows take conjugate gradients, which stop
when three steps together gain less than `tol` of the objective. Arrays are shaped (functions, rows).

Source: Suykens and Vandewalle, "Least squares support vector machine classifiers" (1999).
"""

from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from kbench.solvers.conjugate import Point, conjugate_gradients
from kbench.solvers.linalg import cholesky, cholesky_solve, shifted_cholesky
from kbench.solvers.logistic import Operator, Preconditioner, gradient
from kbench.support.compiled import jit

MOST_STEPS = 1000
HARMLESS_STEP = 1e3  # in scores: float32 rounds a smaller step too finely to move one


class RidgeOperator(Operator, Protocol):
    def ridge_preconditioner(self, weights: np.ndarray, C: float) -> Preconditioner:
        """An approximate inverse of the Hessian, for parameters without their intercept."""


class RidgeFit(NamedTuple):
    parameters: np.ndarray  # the intercept first
    scores: np.ndarray
    converged: bool


def solve_iteratively(
    operator: RidgeOperator,
    targets: np.ndarray,
    weights: np.ndarray,
    C: float,
    start: Point,
    tol: float,
) -> RidgeFit:
    """The best intercept centres the errors, so the steps leave it out."""
    shares, precondition = weights / weights.sum(), operator.ridge_preconditioner(weights, C)

    def centred(values: np.ndarray) -> np.ndarray:
        return values - (values @ shares)[:, None]

    def slope(parameters: np.ndarray, errors: np.ndarray) -> np.ndarray:
        return gradient(operator, centred(errors) * weights, parameters, C)

    def guess(residual: np.ndarray) -> Point:
        parameters = np.zeros(residual.shape)
        parameters[:, 1:] = precondition(residual[:, 1:])
        return operator.forward(parameters)

    descent = -slope(start.parameters, start.scores - targets)
    iterates = conjugate_gradients(descent, guess, lambda step: slope(step.parameters, step.scores))
    gains: list[float] = []
    for change, _, gain in islice(iterates, MOST_STEPS):
        parameters, scores, metric = start.moved(1.0, change)
        loss = (np.square(centred(scores - targets)) @ weights).sum()
        objective = loss + np.vdot(parameters[:, 1:], metric[:, 1:]) / C
        gains.append(2 * gain)
        if converged := not gain or (len(gains) > 2 and sum(gains[-3:]) < tol * objective):
            break
    shift = (targets - scores) @ shares
    parameters[:, 0] += shift
    return RidgeFit(parameters, scores + shift[:, None], bool(converged))


def solve_by_moments(moments: np.ndarray, targets: np.ndarray, C: float) -> np.ndarray:
    """The parameters of features that start with ones. `targets` is constant within each class.

    `moments` is shaped (classes, features, features), and `targets` (functions, classes).
    """
    hessian = moments.sum(axis=0)
    hessian.flat[len(hessian) + 1 :: len(hessian) + 1] += 1 / C
    lower = shifted_cholesky(hessian)
    return np.array([cholesky_solve(lower, each) for each in targets @ moments[:, 0]])


@jit
def solve_directly(K: np.ndarray, ridges: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The parameters, from (K + ridges) c + b = targets and sum(c) = 0. A ridge is 1 / (C weight)."""
    G, n = K.copy(), len(K)
    for i in range(n):
        G[i, i] += ridges[i]
    lower = cholesky(G)
    level = cholesky_solve(lower, np.ones(n)).astype(np.float64)
    parameters = np.zeros((len(targets), 1 + n))
    for function in range(len(targets)):
        c, residual = parameters[function, 1:], targets[function].copy()
        for _ in range(4):  # a small ridge magnifies a float32 factor's rounding; so refine
            free = cholesky_solve(lower, residual).astype(np.float64)
            shift, size = free.sum() / level.sum(), 0.0
            parameters[function, 0] += shift
            for i in range(n):
                c[i] += free[i] - shift * level[i]
                size += free[i] ** 2 * K[i, i] ** 2
            if K.itemsize == 8 or size < HARMLESS_STEP**2:
                break
            for i in range(n):
                row, fitted = K[i], parameters[function, 0] + ridges[i] * c[i]
                for j in range(n):
                    fitted += row[j] * c[j]
                residual[i] = targets[function, i] - fitted
    return parameters
