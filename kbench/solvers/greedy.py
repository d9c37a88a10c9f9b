"""The import vector machine's forward selection, by Zhu and Hastie's revised rule.

It minimises the objective of `logistic` over functions of a few chosen rows. Each round judges a
sample of candidates by one Newton step from the current fit, adds the best (a few, once the model is
no longer small), and refits. It stops at the size asked for, or when a row lowers the objective by too
little. The rounds ignore that size, so every prefix of a run is itself a run.

The rule "exact" tries every row in each round. The rule "rough", which is for tuning, doubles the
rows in each round.

Source: Zhu and Hastie, "Kernel logistic regression and the import vector machine".
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from kbench.kernels import Kernel, Points
from kbench.kernels.matrices import all_measures
from kbench.solvers.basis import Basis, draw, factorise
from kbench.solvers.conjugate import Point
from kbench.solvers.linalg import importance_sample, shifted_cholesky
from kbench.solvers.logistic import ROUGH_TOLERANCE, Fit, Loss, minimise
from kbench.solvers.newton_rule import add_best_row
from kbench.solvers.operators import FactorOperator
from kbench.support.compiled import jit, submatrix
from kbench.support.parallel import pmap

SMALL_MODEL = 10  # vectors, up to which a round adds only one
GROWTH = 0.2  # each round adds this share of the rows already chosen
JUDGING_ROWS = 2000, 12_000  # the least and the most that candidates are judged on
MISFIT_POWER = 0.6  # below 1, so that rows that are nearly right are drawn too
LEAST_CURVATURE = 0.3  # of a row's slope
FIRST_ROUGH_BATCH = 8
THREADED_ENTRIES = 200_000


class Selection(NamedTuple):
    rows: np.ndarray  # in the order chosen
    coefficients: np.ndarray  # (rows, functions)
    intercept: np.ndarray
    converged: bool


class Stop(NamedTuple):
    """Growth ends once a row gains less than both."""

    share: float  # of the objective, most of which may be noise that no model could remove
    amount: float = np.inf

    def is_reached(self, gain: float, objective: float) -> bool:
        return self.share > 0 and gain < min(self.share * objective, self.amount)


def select(
    kernel: Kernel,
    points: Points,
    loss: Loss,
    C: float,
    sizes: list[int],
    stop: Stop,
    rng: np.random.Generator,
    rule: str = "fast",
) -> list[Selection]:
    """One model per size, unless growth stops sooner."""
    (n, d), largest = points.X.shape, min(max(sizes), len(points.X))
    takes_every_row = stop.share == 0 and min(sizes) >= n
    if takes_every_row:
        basis = factorise(kernel, points, n)
    else:
        measures = all_measures(kernel.form, points) if kernel.form and d > n else None
        basis = Basis(kernel, points, largest + _usual_round(largest).added, measures)
    flat = Point.flat(loss.intercept, 0, n)
    fit = minimise(FactorOperator(basis.features[:1]), loss, C, flat, 1e-3)
    done: dict[int, Selection] = {}
    is_exact = rule == "exact"
    precision = 1e-6 if points.X.itemsize == 8 else 3e-4
    precision = ROUGH_TOLERANCE if rule == "rough" else precision

    def refit(size: int, **budget: int) -> Fit:
        parameters = np.zeros((len(loss.targets), 1 + size))
        parameters[:, : fit.point.parameters.shape[1]] = fit.point.parameters
        start = Point(parameters, fit.point.scores, parameters)
        operator = FactorOperator(basis.features[: 1 + size])
        return minimise(operator, loss, C, start, precision, **budget)

    def finish(size: int) -> Selection:
        final = refit(size)
        weights = final.point.parameters
        coefficients = basis.coefficients(weights[:, 1:])
        return Selection(basis.pivots[:size], coefficients, weights[:, 0], final.converged)

    def add() -> int:
        if is_exact:
            return add_best_row(basis, loss, fit, C)
        size = len(basis.pivots)
        counts = _rough_round(size, largest) if rule == "rough" else _usual_round(size)
        return _add_best(basis, loss, fit, C, counts, rng)

    while (basis.residual > 2 * basis.floor).any() and (added := add()):
        size = len(basis.pivots)
        done |= {wanted: finish(wanted) for wanted in set(sizes) - set(done) if wanted <= size}
        if len(done) == len(set(sizes)):
            break
        before, fit = fit.objective, refit(size) if is_exact else refit(size, steps=2, inner=4)
        if stop.is_reached((before - fit.objective) / added, fit.objective):
            break
    if unreached := set(sizes) - set(done):
        done |= dict.fromkeys(unreached, finish(len(basis.pivots)))
    return [done[size] for size in sizes]


class Round(NamedTuple):
    """How many rows a round draws, judges together, and adds."""

    drawn: int
    shortlisted: int
    added: int


def _usual_round(size: int) -> Round:
    if size < SMALL_MODEL:
        return Round(200, 30, 1)
    added = max(3, int(np.ceil(GROWTH * size)))
    return Round(64 + 6 * added, 12 + 3 * added, added)


def _rough_round(size: int, largest: int) -> Round:
    added = min(max(FIRST_ROUGH_BATCH, size), largest - size)
    return Round(8 + 4 * added, 8 + 2 * added, added)


class Shortlist(NamedTuple):
    """The basis's functions, then the candidates', on a sample of the rows.

    Sampling noise far outweighs rounding, so the columns are float32, scaled to stay in its range.
    """

    candidates: np.ndarray
    columns: np.ndarray  # (rows, functions)
    lengths: np.ndarray  # what each column was divided by
    gradients: np.ndarray  # (classes, functions)
    curvatures: np.ndarray  # (classes, rows)


def _shortlist(
    basis: Basis, loss: Loss, fit: Fit, C: float, counts: Round, rng: np.random.Generator
) -> Shortlist:
    """Candidates are drawn among the misfitted rows, and judged alone with the basis held still."""
    slope = loss.slope(fit.probabilities)
    misfit = np.abs(slope).max(axis=0) + 1e-12
    residual = np.sqrt(basis.residual.clip(0)) * (basis.residual > 2 * basis.floor)
    candidates = draw(misfit**MISFIT_POWER * residual, counts.drawn, rng)
    rows, factors = importance_sample(misfit, int(np.clip(len(misfit) // 2, *JUDGING_ROWS)))
    slope = slope[:, rows] * factors
    # A row that is confidently wrong has no curvature, and would promise a boundless gain.
    curvatures = loss.curvature(fit.probabilities)[:, rows] * factors
    curvatures = np.maximum(curvatures, LEAST_CURVATURE * abs(slope))

    old = submatrix(basis.features, np.arange(len(basis.features)), rows)
    new = basis.gram(candidates, rows)
    new -= basis.features[1:, candidates].T @ old[1:]
    by_new = slope.astype(new.dtype) @ new.T
    own_curvature = curvatures.astype(new.dtype) @ (new * new).T + basis.residual[candidates] / C
    gains = (by_new**2 / own_curvature).sum(axis=0)
    best = np.argsort(-gains, kind="stable")[: counts.shortlisted]

    gradients = np.hstack([slope.astype(old.dtype) @ old.T, by_new[:, best]], dtype=float)
    gradients[:, 1 : len(old)] += fit.point.parameters[:, 1:] / C
    functions = np.vstack([old, new[best]])
    lengths = np.sqrt(np.einsum("ji,ji->j", functions, functions) + 1 / C)
    columns = np.divide(functions.T, lengths, out=np.empty(functions.shape[::-1], np.float32))
    return Shortlist(candidates[best], columns, lengths, gradients / lengths, curvatures)


def _add_best(
    basis: Basis, loss: Loss, fit: Fit, C: float, counts: Round, rng: np.random.Generator
) -> int:
    """Extend the basis by one round's picks, and return their number."""
    known, shortlist = len(basis.features), _shortlist(basis, loss, fit, C, counts, rng)
    candidates, columns, lengths, gradients, curvatures = shortlist
    ridge = np.diag(1 / (C * lengths[:known] ** 2)).astype(np.float32)

    def project(c: int) -> tuple[np.ndarray, np.ndarray]:
        """One class's Hessian and gradient on the candidates, with the basis free to follow."""
        some, shares = importance_sample(curvatures[c], 3 * known + 200)
        sample = columns[some]
        sample *= np.sqrt(curvatures[c, some] * shares, dtype=np.float32)[:, None]
        hessian = sample.T @ sample
        upper = shifted_cholesky(hessian[:known, :known] + ridge).T
        whiten = lapack.strtri(upper, overwrite_c=True)[0].T
        overlap = whiten @ hessian[:known, known:]
        followed = (whiten @ gradients[c, :known].astype(np.float32)) @ overlap
        return hessian[known:, known:] - overlap.T @ overlap, gradients[c, known:] - followed

    by_class = pmap(project, range(len(gradients)), columns.size > THREADED_ENTRIES)
    hessians, slopes = (np.array(part, float) for part in zip(*by_class, strict=True))
    kernel, unit = basis.remainder(candidates), lengths[known:]
    hessians = hessians * np.outer(unit, unit) + kernel / C
    picks, lower = _pick(hessians, slopes * unit, kernel, counts.added, basis.floor, C)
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
    hessian_factors, spanned = np.empty((k, count, size)), np.empty((count, size))
    curvature, residual = np.empty((k, size)), np.empty(size)
    for j in range(size):
        residual[j] = kernel[j, j]
        for c in range(k):
            curvature[c, j] = hessians[c, j, j]
    taken = 0
    while taken < count:
        best, best_gain = -1, -1.0
        for j in range(size):
            if residual[j] > max(floor, 1e-3 * kernel[j, j]):
                gain = 0.0
                for c in range(k):
                    curvature[c, j] = max(
                        curvature[c, j], residual[j] / C, 1e-4 * hessians[c, j, j]
                    )
                    gain += gradients[c, j] ** 2 / curvature[c, j]
                if gain > best_gain:
                    best, best_gain = j, gain
        if best < 0:
            break
        _eliminate(kernel, spanned, residual, taken, best)
        for c in range(k):
            share = gradients[c, best] / np.sqrt(curvature[c, best])
            _eliminate(hessians[c], hessian_factors[c], curvature[c], taken, best)
            for j in range(size):
                gradients[c, j] -= hessian_factors[c, taken, j] * share
        picks[taken], residual[best] = best, 0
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
