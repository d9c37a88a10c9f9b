"""Logistic and ridge regression over `Centres`."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from kbench.kernels import Kernel, Points
from kbench.solvers.centres import Centres, Grown, Trial, factor, grow, solve
from kbench.solvers.conjugate import Point, conjugate_gradients
from kbench.solvers.logistic import Fit, Loss, minimise
from kbench.solvers.operators import CentreOperator

ROUGH = 1e-2  # the tolerance while centres are still being added
RIDGE_STEPS = 100


def grow_logistic(
    kernel: Kernel, points: Points, loss: Loss, C: float, held_out: np.ndarray | None
) -> Grown:
    """New centres go where rows are misfitted."""

    def fit(centres: Centres, weights: np.ndarray, scores: np.ndarray | None) -> Trial:
        operator, part = CentreOperator(centres), loss._replace(weights=weights)
        return _trial(
            minimise(operator, part, C, operator.start(part, scores), ROUGH), loss.targets
        )

    return grow(kernel, points, loss.weights, held_out, fit)


def _trial(fit: Fit, targets: np.ndarray) -> Trial:
    misfit = np.abs(fit.probabilities - targets).max(axis=0)
    return Trial(fit.point.scores, -np.log(np.maximum(1 - misfit, 1e-6)), misfit)


class RidgeFit(NamedTuple):
    coefficients: np.ndarray  # (functions, centres)
    intercept: np.ndarray
    scores: np.ndarray
    converged: bool


def grow_ridge(
    kernel: Kernel,
    points: Points,
    signs: np.ndarray,
    weights: np.ndarray,
    ridge: float,
    held_out: np.ndarray | None,
) -> Grown:
    """New centres are drawn evenly, since every row bears on a squared loss."""

    def fit(centres: Centres, weights: np.ndarray, scores: np.ndarray | None) -> Trial:
        scores = fit_ridge(centres, signs, weights, ridge, scores, ROUGH).scores
        return Trial(
            scores, np.square(scores.clip(-1, 1) - signs).sum(axis=0), np.ones(len(weights))
        )

    return grow(kernel, points, weights, held_out, fit)


def fit_ridge(
    centres: Centres,
    targets: np.ndarray,
    weights: np.ndarray,
    ridge: float,
    start: np.ndarray | None,
    tol: float,
) -> RidgeFit:
    """Minimise sum weight (target - f - b)^2 + ridge |f|^2 by conjugate gradients.

    It stops when three steps together gain less than `tol` of the objective.
    """
    rows, shares = centres.rows, weights / weights.sum()
    stand_for = np.maximum(weights[rows] * centres.shares, 1e-6)
    lower = factor(centres.K, ridge / stand_for)

    def centred(values: np.ndarray) -> np.ndarray:
        return values - (values @ shares)[:, None]

    def on_centres(coefficients: np.ndarray) -> Point:
        return Point(
            coefficients, centres.values(coefficients), centres.values_on_centres(coefficients)
        )

    def gradient(point: Point) -> np.ndarray:
        """With errors in place of its scores; or, with those, the Hessian times it."""
        return centres.nearest_function(centred(point.scores) * weights) + ridge * point.parameters

    first = on_centres(
        np.zeros((len(targets), len(rows)))
        if start is None
        else centres.interpolate(centred(start)[:, rows])
    )
    iterates = conjugate_gradients(
        -gradient(first._replace(scores=first.scores - targets)),
        lambda residual: on_centres(solve(lower, residual / stand_for)),
        gradient,
    )
    gains: list[float] = []
    for change, _, gain in islice(iterates, RIDGE_STEPS):
        a, values, _ = first.moved(1.0, change)
        gains.append(2 * gain)
        objective = (np.square(centred(values - targets)) @ weights).sum()
        if converged := not gain or (len(gains) > 2 and sum(gains[-3:]) < tol * objective):
            break
    intercept = (targets - values) @ shares
    return RidgeFit(a, intercept, values + intercept[:, None], bool(converged))
