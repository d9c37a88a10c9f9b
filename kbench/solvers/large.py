"""Logistic and ridge regression over `Centres`."""

import numpy as np

from kbench.kernels import Kernel, Points
from kbench.solvers.centres import Centres, Grown, Trial, grow
from kbench.solvers.logistic import Fit, Loss, minimise
from kbench.solvers.operators import CentreOperator
from kbench.solvers.ridge import solve_iteratively

ROUGH = 1e-2  # the tolerance while centres are still being added


def grow_logistic(
    kernel: Kernel, points: Points, loss: Loss, C: float, held_out: np.ndarray | None
) -> Grown:
    """New centres go where rows are misfitted."""

    def fit(centres: Centres, weights: np.ndarray, scores: np.ndarray | None) -> Trial:
        operator, part = CentreOperator(centres), loss._replace(weights=weights)
        return _trial(
            minimise(operator, part, C, operator.start(part.intercept, scores), ROUGH), loss.targets
        )

    return grow(kernel, points, loss.weights, held_out, fit)


def _trial(fit: Fit, targets: np.ndarray) -> Trial:
    misfit = np.abs(fit.probabilities - targets).max(axis=0)
    return Trial(fit.point.scores, -np.log(np.maximum(1 - misfit, 1e-6)), misfit)


def grow_ridge(
    kernel: Kernel,
    points: Points,
    signs: np.ndarray,
    weights: np.ndarray,
    C: float,
    held_out: np.ndarray | None,
) -> Grown:
    """New centres are drawn evenly, since every row bears on a squared loss."""

    def fit(centres: Centres, weights: np.ndarray, scores: np.ndarray | None) -> Trial:
        operator = CentreOperator(centres)
        start = operator.start(signs @ weights / weights.sum(), scores)
        scores = solve_iteratively(operator, signs, weights, C, start, ROUGH).scores
        losses = np.square(scores.clip(-1, 1) - signs).sum(axis=0)
        return Trial(scores, losses, np.ones(len(weights)))

    return grow(kernel, points, weights, held_out, fit)
