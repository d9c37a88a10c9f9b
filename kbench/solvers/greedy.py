"""The import vector machine's forward selection, by Zhu and Hastie's revised rule.

Each round judges a sample of candidates by one Newton step from the current fit, adds the best
few, and refits. The rounds ignore the size asked for, so every prefix of a run is itself a run.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from kbench.compiled import jit, submatrix
from kbench.kernels import Kernel, Points, gram
from kbench.parallel import pmap
from kbench.solvers.basis import Basis, draw
from kbench.solvers.linalg import importance_sample, shifted_cholesky
from kbench.solvers.logistic import Fit, Loss, Point, minimise
from kbench.solvers.spaces import FeatureSpace

GROWTH = 0.2


class Selection(NamedTuple):
    rows: np.ndarray  # in the order chosen
    coefficients: np.ndarray  # (rows, functions)
    intercept: np.ndarray
    converged: bool


def select(
    kernel: Kernel,
    points: Points,
    loss: Loss,
    C: float,
    sizes: list[int],
    tol: float,
    rng: np.random.Generator,
) -> list[Selection]:
    """One model per size; growth ends sooner once a point lowers the objective by under `tol`."""
    largest = min(max(sizes), len(points.X))
    basis = Basis(kernel, points, largest + _batch(largest))
    fit = minimise(FeatureSpace(basis.features), loss, C, Point.prior(loss, 0), 1e-3)
    done: dict[int, Selection] = {}

    def refit(size: int, **budget: int) -> Fit:
        parameters = np.zeros((len(loss.targets), 1 + size))
        parameters[:, : fit.point.parameters.shape[1]] = fit.point.parameters
        start = Point(parameters, fit.point.scores, parameters)
        precision = 1e-6 if points.X.itemsize == 8 else 3e-4
        return minimise(
            FeatureSpace(basis.features[: 1 + size]), loss, C, start, precision, **budget
        )

    def finish(size: int) -> Selection:
        final = refit(size)
        weights = final.point.parameters
        coefficients = basis.coefficients(weights[:, 1:])
        return Selection(basis.pivots[:size], coefficients, weights[:, 0], final.converged)

    while added := _add_best(basis, loss, fit, C, rng):
        size = len(basis.pivots)
        done |= {wanted: finish(wanted) for wanted in set(sizes) - set(done) if wanted <= size}
        if len(done) == len(set(sizes)):
            break
        before, fit = fit.objective, refit(size, steps=2, inner=4)
        if tol > 0 and before - fit.objective < tol * added * fit.objective:
            break
    if unreached := set(sizes) - set(done):
        done |= dict.fromkeys(unreached, finish(len(basis.pivots)))
    return [done[size] for size in sizes]


def _batch(size: int) -> int:
    return max(2, int(np.ceil(GROWTH * size)))


def _add_best(basis: Basis, loss: Loss, fit: Fit, C: float, rng: np.random.Generator) -> int:
    known = len(basis.features)
    count = _batch(known - 1)
    slope = loss.slope(fit.probabilities)
    misfit = np.abs(slope).max(axis=0) + 1e-12
    novelty = np.sqrt(basis.residual.clip(0)) * (basis.residual > 2 * basis.floor)
    candidates = draw(misfit**0.6 * novelty, 64 + 6 * count, rng)
    if not len(candidates):
        return 0
    rows, factors = importance_sample(misfit, 12_000)
    slope = slope[:, rows] * factors
    # A row that is confidently wrong has no curvature, and would promise a boundless gain.
    curvatures = np.maximum(loss.curvature(fit.probabilities)[:, rows] * factors, 0.3 * abs(slope))

    old = submatrix(basis.features, np.arange(known), rows)
    new = gram(basis.kernel, basis.points.take(candidates), basis.points.take(rows))
    new -= basis.features[1:, candidates].T @ old[1:]
    columns = np.hstack([old.T, new.T])
    gradients = (slope.astype(columns.dtype) @ columns).astype(float)
    gradients[:, 1:known] += fit.point.parameters[:, 1:] / C
    penalty = basis.remainder(candidates)

    def project(c: int) -> tuple[np.ndarray, np.ndarray]:
        """One class's Hessian and gradient on the candidates, with the basis free to follow."""
        some, shares = importance_sample(curvatures[c], 4 * known + 300)
        sample = columns[some] * np.sqrt(curvatures[c, some] * shares)[:, None].astype(
            columns.dtype
        )
        hessian = sample.T @ sample
        leading = hessian[:known, :known] + np.eye(known, dtype=hessian.dtype) / C
        whiten = lapack.dtrtri(shifted_cholesky(leading), lower=True)[0].astype(hessian.dtype)
        overlap = whiten @ hessian[:known, known:]
        schur = hessian[known:, known:] - overlap.T @ overlap + penalty / C
        return schur, gradients[c, known:] - overlap.T @ (whiten @ gradients[c, :known])

    hessians, slopes = map(
        np.array, zip(*pmap(project, range(len(slope)), columns.size > 200_000), strict=True)
    )
    picks, lower = _pick(hessians, slopes, penalty, count, basis.floor, C)
    if len(picks):
        basis.add(candidates[picks], lower)
    return len(picks)


@jit
def _pick(
    hessians: np.ndarray,
    gradients: np.ndarray,
    kernel: np.ndarray,
    count: int,
    floor: float,
    C: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Take the best gradient^2 / curvature, project it out of the rest, and repeat.

    Also returns the Cholesky factor of `kernel` on the picks.
    """
    k, size = gradients.shape
    picks = np.empty(count, np.int64)
    bent, spanned = np.empty((k, count, size)), np.empty((count, size))
    curvature, novelty = np.empty((k, size)), np.empty(size)
    for j in range(size):
        novelty[j] = kernel[j, j]
        for c in range(k):
            curvature[c, j] = hessians[c, j, j]
    taken = 0
    while taken < count:
        best, best_gain = -1, -1.0
        for j in range(size):
            if novelty[j] > max(floor, 1e-3 * kernel[j, j]):
                gain = 0.0
                for c in range(k):
                    curvature[c, j] = max(curvature[c, j], novelty[j] / C, 1e-4 * hessians[c, j, j])
                    gain += gradients[c, j] ** 2 / curvature[c, j]
                if gain > best_gain:
                    best, best_gain = j, gain
        if best < 0:
            break
        _eliminate(kernel, spanned, novelty, taken, best)
        for c in range(k):
            share = gradients[c, best] / np.sqrt(curvature[c, best])
            _eliminate(hessians[c], bent[c], curvature[c], taken, best)
            for j in range(size):
                gradients[c, j] -= bent[c, taken, j] * share
        picks[taken], novelty[best] = best, 0
        taken += 1
    lower = np.zeros((taken, taken))
    for i in range(taken):
        for j in range(i + 1):
            lower[i, j] = spanned[j, picks[i]]
    return picks[:taken], lower


@jit
def _eliminate(
    matrix: np.ndarray, factor: np.ndarray, left: np.ndarray, step: int, pivot: int
) -> None:
    """One step of Cholesky: fill factor[step], and update the diagonal that is `left`."""
    row, root = factor[step], np.sqrt(left[pivot])
    for j in range(len(row)):
        row[j] = matrix[pivot, j]
    for earlier in range(step):
        share = factor[earlier, pivot]
        for j in range(len(row)):
            row[j] -= share * factor[earlier, j]
    for j in range(len(row)):
        row[j] /= root
        left[j] -= row[j] ** 2
