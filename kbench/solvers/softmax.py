"""A softmax over a few terms that all classes share, and an offset for each class.

    minimise  -sum targets log softmax(slopes . terms + offsets)  +  ridge |offsets|^2 / 2

Projected Newton steps keep each slope at or above its least value. It stops when a step would gain
less than `TOLERANCE` of the targets' total.
"""

from typing import NamedTuple

import numpy as np

from kbench.support.compiled import exp_in_place, jit

TOLERANCE = 1e-6
MOST_STEPS, MOST_HALVINGS = 50, 20


class SoftmaxProblem(NamedTuple):
    terms: np.ndarray  # (terms, classes, rows)
    fixed: np.ndarray  # (classes, rows), added to the logits as it is
    targets: np.ndarray  # (classes, rows); a row's sum is its weight
    ridge: float


def fit_softmax(
    problem: SoftmaxProblem, slopes: np.ndarray, least: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes and the offsets, starting from these slopes."""
    n_classes, enough = len(problem.targets), TOLERANCE * problem.targets.sum()
    x = np.append(slopes, np.zeros(n_classes))
    lower = np.append(least, np.full(n_classes, -np.inf))
    loss, gradient, hessian = _derivatives(problem, x)
    for _ in range(MOST_STEPS):
        is_free = (x > lower) | (gradient < 0)
        system = hessian * np.outer(is_free, is_free) + np.diag(~is_free + enough * TOLERANCE)
        step = np.linalg.solve(system, gradient * is_free)
        if step @ gradient < enough:
            break
        for _ in range(MOST_HALVINGS):
            trial = np.maximum(x - step, lower)
            if (found := _derivatives(problem, trial))[0] < loss:
                break
            step /= 2
        else:
            break
        x, (loss, gradient, hessian) = trial, found
    return x[: len(slopes)], x[len(slopes) :]


@jit
def _derivatives(problem: SoftmaxProblem, x: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The loss, its gradient and its Hessian."""
    terms, fixed, targets, ridge = problem
    n_terms, n_classes, n_rows = terms.shape
    p, top = fixed.copy(), np.full(n_rows, -np.inf)
    for c in range(n_classes):
        for t in range(n_terms):
            for i in range(n_rows):
                p[c, i] += x[t] * terms[t, c, i]
        for i in range(n_rows):
            p[c, i] += x[n_terms + c]
            top[i] = p[c, i] if p[c, i] > top[i] else top[i]
    loss, totals, weights = 0.0, np.zeros(n_rows), np.zeros(n_rows)
    for c in range(n_classes):
        for i in range(n_rows):
            p[c, i] -= top[i]
            loss -= targets[c, i] * p[c, i]
        exp_in_place(p[c])
        for i in range(n_rows):
            totals[i] += p[c, i]
            weights[i] += targets[c, i]
    for i in range(n_rows):
        loss += weights[i] * np.log(totals[i])

    # The Hessian is a covariance under p: second moments, less the products of the means.
    gradient, moments = np.zeros(len(x)), np.zeros((len(x), len(x)))
    means, weighted = np.zeros((len(x), n_rows)), np.empty((len(x), n_rows))
    for c in range(n_classes):
        own = n_terms + c
        for i in range(n_rows):
            means[own, i] = p[c, i] / totals[i]
            p[c, i] = means[own, i] * weights[i]
        mass = _total(p[c])
        loss += ridge * x[own] ** 2 / 2
        gradient[own], moments[own, own] = mass - _total(targets[c]) + ridge * x[own], mass + ridge
        for t in range(n_terms):
            for i in range(n_rows):
                means[t, i] += means[own, i] * terms[t, c, i]
                weighted[t, i] = p[c, i] * terms[t, c, i]
            moments[t, own] = moments[own, t] = _total(weighted[t])
            gradient[t] += moments[t, own] - np.dot(targets[c], terms[t, c])
            for other in range(n_terms):
                moments[t, other] += np.dot(weighted[t], terms[other, c])
    for at in range(len(x)):
        for i in range(n_rows):
            weighted[at, i] = means[at, i] * weights[i]
    return loss, gradient, moments - np.dot(weighted, means.T)


@jit
def _total(values: np.ndarray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total
