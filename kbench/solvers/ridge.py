"""Kernel ridge regression, which on the signs of two classes is the least-squares SVM.

    minimise  sum_i weight_i * (target_i - f(x_i) - b)^2  +  |f|^2 / C

Few rows, or a factor's few features, are solved directly. Many rows take conjugate gradients, which stop
when three steps together gain less than `tol` of the objective. Arrays are shaped (functions, rows).

Source: Suykens and Vandewalle, "Least squares support vector machine classifiers" (1999).
"""

from contextlib import suppress
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from kbench.solvers.conjugate import Point, conjugate_gradients
from kbench.solvers.linalg import cholesky, cholesky_solve, cholesky_solve_each, shifted_cholesky
from kbench.solvers.logistic import Operator, Preconditioner, gradient
from kbench.solvers.operators import DenseOperator
from kbench.support import thresholds

MOST_STEPS, REFINEMENTS = 1000, 4
TOLERANCE, ROUGH_TOLERANCE = 1e-7, 1e-3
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


def solve_by_moments(moments: np.ndarray, products: np.ndarray, C: float) -> np.ndarray:
    """The parameters of a `FactorOperator`, from its `moments` and its weighted targets' `back`."""
    hessian = moments.copy()
    hessian.flat[len(hessian) + 1 :: len(hessian) + 1] += 1 / C
    return cholesky_solve_each(shifted_cholesky(hessian), products)


def solve_on_matrix(
    K: np.ndarray, targets: np.ndarray, weights: np.ndarray, C: float, tol: float = TOLERANCE
) -> RidgeFit:
    if len(K) <= thresholds.DIRECT_SOLVE_ROWS:
        with suppress(np.linalg.LinAlgError):  # the ridge is lost in rounding
            return _solve_directly(K, targets, 1 / (C * weights))
    start = Point.flat(targets @ weights / weights.sum(), len(K), len(K))
    return solve_iteratively(DenseOperator(K), targets, weights, C, start, tol)


def _solve_directly(K: np.ndarray, targets: np.ndarray, ridges: np.ndarray) -> RidgeFit:
    """From (K + ridges) c + b = targets and sum(c) = 0."""
    lower = cholesky(K, ridges)
    level = cholesky_solve(lower, np.ones(len(K))).astype(float)
    parameters, residual = np.zeros((len(targets), 1 + len(K))), targets
    intercepts, coefficients = parameters[:, :1], parameters[:, 1:]
    for _ in range(REFINEMENTS):  # a small ridge magnifies a float32 factor's rounding
        free = cholesky_solve_each(lower, residual)
        shifts = free.sum(axis=1, keepdims=True) / level.sum()
        intercepts += shifts
        coefficients += free - shifts * level
        if K.itemsize == 8 or np.linalg.norm(free * K.diagonal(), axis=1).max() < HARMLESS_STEP:
            break
        residual = targets - intercepts - coefficients * ridges - coefficients @ K
    return RidgeFit(parameters, targets - coefficients * ridges, True)
