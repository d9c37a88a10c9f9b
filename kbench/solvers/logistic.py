"""Penalised logistic regression by preconditioned Newton-CG.

    minimise  sum_i weight_i * cross_entropy(target_i, softmax(f(x_i) + b))  +  |f|^2 / (2C)

Arrays are shaped (functions, rows). Two classes use one function, against a fixed score of zero.
Parameters are shaped (functions, 1 + dimension) with the intercept first; an `Operator` says what
functions they stand for. It stops when a Newton step promises less than `tol` of the objective.

Source: the truncated Newton method of Nocedal and Wright, "Numerical Optimization", chapter 7.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from kbench.solvers.conjugate import Point, conjugate_gradients
from kbench.support import thresholds
from kbench.support.compiled import exp_in_place, jit
from kbench.support.parallel import blocks, pmap

type Preconditioner = Callable[[np.ndarray], np.ndarray]
CHUNK = 256
RARE_CLASS_ROWS = 60  # a coarse start keeps all the rows of a smaller class
COARSE_TOL = 3e-2
ROUGH_TOLERANCE = 1e-2  # for tuning: the scores settle long before the objective does
BLOCK_SCORES = 100_000

# Far from the optimum, a fresh Hessian is worth more than solving the old one well.
EARLY_NEWTON_STEPS, EARLY_CG_STEPS = 15, 6
EARLY_CG_TOLERANCE, CG_TOLERANCE = 0.95, 0.4
FAR = 30  # times the decrease at which it would stop

# The line search, in shares of the predicted decrease and of the step.
SUFFICIENT_DECREASE, SURPRISING_DECREASE = 0.1, 1.15
START_STRETCH, STEP_STRETCH = 0.08, 0.6


class Loss(NamedTuple):
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def of_labels(cls, y: np.ndarray, n_classes: int, weights: np.ndarray) -> Loss:
        classes = np.arange(1 if n_classes == 2 else 0, n_classes)
        return cls((y == classes[:, None]).astype(float), weights)

    def evaluate(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and the probabilities."""
        p = np.empty_like(scores)
        parts = blocks(scores.shape[1], 1 + BLOCK_SCORES // len(scores))
        return sum(pmap(lambda at: _cross_entropy(self, scores, p, at.start, at.stop), parts)), p

    def slope(self, p: np.ndarray) -> np.ndarray:
        return (p - self.targets) * self.weights

    def curvature(self, p: np.ndarray) -> np.ndarray:
        """The diagonal of each row's Hessian."""
        return p * (1 - p) * self.weights

    @property
    def intercept(self) -> np.ndarray:
        """Of the best model without functions."""
        share = np.clip(self.targets @ self.weights / self.weights.sum(), 1e-12, 1 - 1e-12)
        return np.log(share) - (np.log(share).mean() if len(share) > 1 else np.log1p(-share))


class Operator(Protocol):
    def forward(self, parameters: np.ndarray) -> Point:
        """With the scores of the rows, and the parameters times the operator's metric."""

    def back(self, slopes: np.ndarray) -> np.ndarray:
        """The gradient, in that metric, of a loss with these slopes."""

    def preconditioner(self, loss: Loss, p: np.ndarray, C: float) -> Preconditioner:
        """An approximate inverse of the Hessian."""


class DivisibleOperator(Operator, Protocol):
    def restricted(self, rows: np.ndarray) -> tuple[DivisibleOperator, np.ndarray]:
        """The operator on these rows alone, and the columns of the parameters that it keeps."""


class Fit(NamedTuple):
    point: Point
    probabilities: np.ndarray
    objective: float
    converged: bool


def cold_start(operator: DivisibleOperator, loss: Loss, C: float, dimension: int) -> Point:
    """On many rows, a rough fit to a third of them replaces the first Newton steps."""
    n = len(loss.weights)
    prior = Point.flat(loss.intercept, dimension, n)
    if n < thresholds.COARSE_START_ROWS or loss.targets.size < thresholds.COARSE_START_SCORES:
        return prior
    labels = loss.targets.argmax(axis=0) if len(loss.targets) > 1 else loss.targets[0].astype(int)
    is_rare = np.bincount(labels)[labels] < RARE_CLASS_ROWS
    rows = np.flatnonzero(is_rare | (np.arange(n) % 3 == 0))
    if 2 * len(rows) > n:
        return prior
    weights = loss.weights[rows] / np.where(is_rare[rows], 3, 1)
    few = Loss(np.ascontiguousarray(loss.targets[:, rows]), weights)
    coarse, columns = operator.restricted(rows)
    rough = minimise(coarse, few, C, cold_start(coarse, few, C, len(columns) - 1), COARSE_TOL)
    prior.parameters[:, columns] = rough.point.parameters
    return operator.forward(prior.parameters)


def minimise(
    operator: Operator,
    loss: Loss,
    C: float,
    start: Point,
    tol: float,
    steps: int = 80,
    inner: int = 60,
) -> Fit:
    """Take at most `steps` Newton steps, each of at most `inner` conjugate-gradient steps."""

    def at(point: Point) -> Fit:
        value, p = loss.evaluate(point.scores)
        return Fit(point, p, value + _penalty(point, C), False)

    def stretch(fit: Fit, direction: Point, factor: float) -> Fit:
        """Go on while that pays: on separable rows the loss is exponential, and Newton falls short."""
        while (further := at(fit.point.moved(factor, direction))).objective < 0.999 * fit.objective:
            fit = further
        return fit

    fit, predicted_decrease, products = at(start), np.inf, 0
    is_whole_fit = steps > 2  # and not a quick update between the IVM's rounds
    if is_whole_fit and start.parameters[:, 1:].any():  # a larger C mostly scales the old answer up
        fit = stretch(fit, start, START_STRETCH)
    for number in range(steps):
        p, point, enough = fit.probabilities, fit.point, tol * fit.objective
        if number % 2 == 0 or products > 3:
            precondition = operator.preconditioner(loss, p, C)
        is_far = is_whole_fit and number < EARLY_NEWTON_STEPS and predicted_decrease > FAR * enough
        descent = -gradient(operator, loss.slope(p), point.parameters, C)
        if is_far:
            limit, cg_tolerance = EARLY_CG_STEPS, EARLY_CG_TOLERANCE
        else:
            limit, cg_tolerance = inner, CG_TOLERANCE
        direction, predicted_decrease, products = _newton_step(
            operator, loss, p, C, descent, precondition, limit, cg_tolerance
        )
        length, trial = 1.0, at(point.moved(1.0, direction))
        if predicted_decrease <= (enough / 10 if is_far else enough):
            return min(fit, trial, key=lambda each: each.objective)._replace(converged=True)
        if fit.objective - trial.objective > SURPRISING_DECREASE * predicted_decrease:
            trial = stretch(trial, direction, STEP_STRETCH)
        while (
            not trial.objective < fit.objective - SUFFICIENT_DECREASE * length * predicted_decrease
        ):
            if (length := length / 3) < 1e-8:
                return fit._replace(converged=predicted_decrease <= 100 * enough)
            trial = at(point.moved(length, direction))
        fit = trial
    return fit


def _penalty(point: Point, C: float) -> float:
    intercepts = point.parameters[:, 0]
    return float(np.vdot(point.parameters, point.metric) - intercepts @ intercepts) / (2 * C)


def gradient(
    operator: Operator, slopes: np.ndarray, parameters: np.ndarray, C: float
) -> np.ndarray:
    """Of the penalised objective, for a loss with these slopes."""
    total = operator.back(slopes)
    total[:, 1:] += parameters[:, 1:] / C
    return total


def _newton_step(
    operator: Operator,
    loss: Loss,
    p: np.ndarray,
    C: float,
    residual: np.ndarray,
    precondition: Preconditioner,
    limit: int,
    cg_tolerance: float,
) -> tuple[Point, float, int]:
    """Truncated CG: the step, the fall in the objective that it promises, and the products used."""

    def guess(residual: np.ndarray) -> Point:
        parameters = precondition(residual)
        if len(parameters) > 1:  # softmax ignores what all classes share
            parameters -= parameters.mean(axis=0)
        return operator.forward(parameters)

    def times_hessian(search: Point) -> np.ndarray:
        return gradient(operator, _hessian_product(loss, p, search.scores), search.parameters, C)

    predicted_decrease = 0.0
    for count, iterate in enumerate(conjugate_gradients(residual, guess, times_hessian), 1):
        predicted_decrease += iterate.gain
        if count == limit or count * iterate.gain <= cg_tolerance * predicted_decrease:
            break
    return iterate.solution, predicted_decrease, count


def _hessian_product(loss: Loss, p: np.ndarray, u: np.ndarray) -> np.ndarray:
    _apply_row_hessians(loss.weights, p, u, np.zeros(p.shape[1]), result := np.empty(p.shape))
    return result


@jit
def _apply_row_hessians(
    weights: np.ndarray, p: np.ndarray, u: np.ndarray, mean: np.ndarray, out: np.ndarray
) -> None:
    k, n = p.shape
    for c in range(k):
        for i in range(n):
            mean[i] += p[c, i] * u[c, i]
    for c in range(k):
        for i in range(n):
            out[c, i] = weights[i] * p[c, i] * (u[c, i] - mean[i])


@jit
def _cross_entropy(loss: Loss, scores: np.ndarray, p: np.ndarray, first: int, stop: int) -> float:
    k, value = len(scores), 0.0
    for start in range(first, stop, CHUNK):
        size = min(CHUNK, stop - start)
        top, total, fitted = np.zeros(size), np.zeros(size), np.zeros(size)
        if k > 1:
            top[:] = -np.inf
        for c in range(k):
            score, target = scores[c, start:], loss.targets[c, start:]
            for i in range(size):
                top[i] = score[i] if score[i] > top[i] else top[i]
                fitted[i] += target[i] * score[i]
        if k == 1:
            for i in range(size):
                total[i] = -top[i]
            exp_in_place(total)
        for c in range(k):
            score, share = scores[c, start:], p[c, start : start + size]
            for i in range(size):
                share[i] = score[i] - top[i]
            exp_in_place(share)
            for i in range(size):
                total[i] += share[i]
        for c in range(k):
            share = p[c, start:]
            for i in range(size):
                share[i] /= total[i]
        for i in range(size):
            value += loss.weights[start + i] * (top[i] - fitted[i] + np.log(total[i]))
    return value
