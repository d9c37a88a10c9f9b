"""Logistic and ridge regression over `Centres`."""

from typing import NamedTuple

import numpy as np

from kbench.kernels import Kernel, Points
from kbench.solvers.centres import Centres, Grown, Trial, factor, grow, solve
from kbench.solvers.logistic import Fit, Loss, Point, Preconditioner, minimise
from kbench.solvers.spaces import KernelSpace

ROUGH = 1e-2  # the tolerance while centres are still being added
RIDGE_STEPS = 100


class CentreSpace:
    """Like `KernelSpace`, with only the centres' functions."""

    def __init__(self, centres: Centres) -> None:
        self.centres = centres

    def forward(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        intercept, functions = parameters[:, :1], parameters[:, 1:]
        metric = np.hstack([intercept, self.centres.values_on_centres(functions)])
        return self.centres.values(functions) + intercept, metric

    def back(self, slopes: np.ndarray) -> np.ndarray:
        return np.hstack([slopes.sum(axis=1, keepdims=True), self.centres.nearest_function(slopes)])

    def preconditioner(self, loss: Loss, p: np.ndarray, C: float) -> Preconditioner:
        rows = self.centres.rows
        theirs = Loss(loss.targets[:, rows], loss.weights[rows] * self.centres.shares)
        return KernelSpace(self.centres.K, sampled_share=0.5).preconditioner(theirs, p[:, rows], C)

    def start(self, loss: Loss, scores: np.ndarray | None) -> Point:
        """From the scores of another fit, if there is one."""
        prior = Point.prior(loss, len(self.centres.rows))
        if scores is None:
            return prior
        own = scores[:, self.centres.rows] - prior.parameters[:, :1]
        prior.parameters[:, 1:] = self.centres.interpolate(own)
        return Point.of(self, prior.parameters)


def grow_logistic(
    kernel: Kernel, points: Points, loss: Loss, C: float, held_out: np.ndarray | None
) -> Grown:
    """New centres go where rows are misfitted."""

    def fit(centres: Centres, weights: np.ndarray, scores: np.ndarray | None) -> Trial:
        space, part = CentreSpace(centres), loss._replace(weights=weights)
        return _trial(minimise(space, part, C, space.start(part, scores), ROUGH), loss.targets)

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

    def gradient(coefficients: np.ndarray, errors: np.ndarray) -> np.ndarray:
        return centres.nearest_function(centred(errors) * weights) + ridge * coefficients

    a = np.zeros((len(targets), len(rows)))
    if start is not None:
        a = centres.interpolate(centred(start)[:, rows])
    values = centres.values(a)
    residual, search, before = -gradient(a, values - targets), np.zeros_like(a), np.inf
    gains: list[float] = []
    for _ in range(RIDGE_STEPS):
        guess = solve(lower, residual / stand_for)
        size = np.vdot(residual, centres.values_on_centres(guess))
        search = guess + size / before * search
        moves = centres.values(search)
        product = gradient(search, moves)
        curvature = np.vdot(product, centres.values_on_centres(search))
        length = size / curvature if size > 0 and curvature > 0 else 0.0
        a, values = a + length * search, values + length * moves
        residual, before = residual - length * product, size
        gains.append(length * size)
        objective = (np.square(centred(values - targets)) @ weights).sum()
        if converged := not length or (len(gains) > 2 and sum(gains[-3:]) < tol * objective):
            break
    intercept = (targets - values) @ shares
    return RidgeFit(a, intercept, values + intercept[:, None], bool(converged))
