"""The kernel as an operator, on each route: the whole matrix, a factor's features, or some centres.

All precondition with the exact inverse of a Hessian built from rows sampled by their curvature.
"""

import numpy as np

from kbench.solvers.centres import Centres
from kbench.solvers.conjugate import Point
from kbench.solvers.linalg import (
    cholesky_plus,
    cholesky_solve,
    cholesky_solve_each,
    importance_sample,
    row_products,
    shifted_cholesky,
)
from kbench.solvers.logistic import Loss, Preconditioner
from kbench.support.compiled import submatrix
from kbench.support.parallel import blocks, pmap

BLOCK_ROWS = 4096
THREADED_ENTRIES = 300_000
RIDGE_SAMPLE = 1 / 8  # of the rows; its factor then costs about as much as a few products


class DenseOperator:
    """f = a @ K, with the inner product u K v', so that a step costs one product with K."""

    def __init__(self, K: np.ndarray, sampled_share: float | None = None) -> None:
        self.K, self.sampled_share = K, sampled_share
        self.rows = np.arange(len(K))

    def forward(self, parameters: np.ndarray) -> Point:
        values = row_products(self.K, self.rows, parameters[:, 1:])
        return Point(parameters, values + parameters[:, :1], np.hstack([parameters[:, :1], values]))

    def back(self, slopes: np.ndarray) -> np.ndarray:
        return np.hstack([slopes.sum(axis=1, keepdims=True), slopes])

    def restricted(self, rows: np.ndarray) -> tuple[DenseOperator, np.ndarray]:
        return DenseOperator(submatrix(self.K, rows, rows)), np.append(0, 1 + rows)

    def preconditioner(self, loss: Loss, p: np.ndarray, C: float) -> Preconditioner:
        k, n = p.shape
        if k == 1:
            sizes = loss.curvature(p)
        else:  # a row's Hessian is the sum over classes c of p_c (e_c - p)(e_c - p)'
            sizes = loss.weights * p * np.maximum(1 - 2 * p + (p * p).sum(axis=0), 0)
        # The more classes, the dearer a product, and the larger the sample that pays.
        share = self.sampled_share or (1 / 8 if k < 12 else 1 / 5)
        terms, factors = importance_sample(sizes.ravel(), max(200, int(share * n)))
        classes, rows = np.divmod(terms, n)
        V = np.ones((1, len(rows))) if k == 1 else np.eye(k)[:, classes] - p[:, rows]
        V *= np.sqrt(factors * sizes.ravel()[terms] / np.maximum((V * V).sum(axis=0), 1e-300))
        # The intercept acts here as one more feature, as strong as the kernel.
        constant = float(self.K.diagonal().mean()) or 1.0
        # Damping stands in for the curvature that the sample missed.
        missed = np.max(factors * sizes.ravel()[terms], where=factors > 1, initial=0)
        C = 1 / (1 / C + 0.1 * constant * missed)
        inner = submatrix(self.K, rows, rows)
        inner += constant
        narrow = V.astype(inner.dtype)
        inner *= narrow.T.copy() @ narrow
        inner.flat[:: len(rows) + 1] += 1 / C
        lower = shifted_cholesky(inner)
        distinct, place = np.unique(rows, return_inverse=True)
        targets = (np.arange(k)[:, None] * (n + 1) + rows + 1).ravel()

        def woodbury(residual: np.ndarray) -> np.ndarray:
            values = row_products(self.K, distinct, residual[:, 1:])[:, place]
            values += constant * residual[:, :1]
            correction = V * cholesky_solve(lower, (V * values).sum(axis=0))
            result = residual - np.bincount(targets, correction.ravel(), k * (n + 1)).reshape(k, -1)
            result[:, 0] = constant * (residual[:, 0] - correction.sum(axis=1))
            return C * result

        return woodbury

    def ridge_preconditioner(self, weights: np.ndarray, C: float) -> Preconditioner:
        rows, factors = importance_sample(weights, max(200, int(RIDGE_SAMPLE * len(weights))))
        stand_for, inner = weights[rows] * factors, submatrix(self.K, rows, rows)
        # The last pivots tell how much of a row the sample misses. Damping stands in for that.
        rounding = 1000 * np.finfo(inner.dtype).eps * inner.diagonal().max()
        missed = np.square(cholesky_plus(inner, rounding).diagonal()[-len(rows) // 10 :]).mean()
        C = 1 / (1 / C + missed * stand_for.mean())
        lower = cholesky_plus(inner, 1 / (C * stand_for))
        level = cholesky_solve_each(lower, np.ones((1, len(rows))))

        def woodbury(residual: np.ndarray) -> np.ndarray:
            correction = cholesky_solve_each(lower, row_products(self.K, rows, residual))
            correction -= correction.sum(axis=1, keepdims=True) * level / level.sum()
            result = residual.copy()
            result[:, rows] -= correction
            return C * result

        return woodbury


class FactorOperator:
    """f = parameters @ features, where `features` is (1 + dimension, rows) and starts with ones."""

    def __init__(self, features: np.ndarray) -> None:
        self.features = features
        self.parts = blocks(features.shape[1], BLOCK_ROWS)
        self.large = features.size > THREADED_ENTRIES

    def forward(self, parameters: np.ndarray) -> Point:
        narrow = parameters.astype(self.features.dtype)
        scores = np.empty((len(narrow), self.features.shape[1]))

        def fill(part: slice) -> None:
            scores[:, part] = narrow @ self.features[:, part]

        pmap(fill, self.parts, self.large)
        return Point(parameters, scores, parameters)

    def back(self, slopes: np.ndarray) -> np.ndarray:
        def share(part: slice) -> np.ndarray:
            return self.features[:, part] @ slopes[:, part].astype(self.features.dtype).T

        return np.ascontiguousarray(np.sum(pmap(share, self.parts, self.large), 0, float).T)

    def restricted(self, rows: np.ndarray) -> tuple[FactorOperator, np.ndarray]:
        every = np.arange(len(self.features))
        return FactorOperator(submatrix(self.features, every, rows)), every

    def hessian_factors(self, loss: Loss, p: np.ndarray, C: float) -> list[np.ndarray]:
        """The Cholesky factor of each function's own block of the Hessian."""
        size, (n_functions, n_rows) = len(self.features), p.shape
        n_sampled = 200 + min(
            3 * size, 3 * n_rows // n_functions
        )  # it lies near the class's own rows

        def block_factor(curvature: np.ndarray) -> np.ndarray:
            rows, factors = importance_sample(curvature, n_sampled)
            sample = submatrix(self.features, np.arange(size), rows)
            sample *= np.sqrt(curvature[rows] * factors).astype(sample.dtype)
            hessian = sample @ sample.T
            hessian.flat[size + 1 :: size + 1] += 1 / C
            hessian[0, 0] += 1e-6 / C
            return shifted_cholesky(hessian)

        return pmap(block_factor, loss.curvature(p), self.large)

    def preconditioner(self, loss: Loss, p: np.ndarray, C: float) -> Preconditioner:
        factors = self.hessian_factors(loss, p, C)
        return lambda residual: np.array(
            list(map(cholesky_solve, factors, residual, strict=True)), float
        )

    def moments(self, weights: np.ndarray) -> np.ndarray:
        """The weighted products of the features, in float64: the Hessian of a squared loss."""
        total = np.zeros((len(self.features), len(self.features)))
        for part in self.parts:
            scaled = self.features[:, part] * np.sqrt(weights[part])
            total += scaled @ scaled.T
        return total


class CentreOperator:
    """Like `DenseOperator`, with only the centres' functions."""

    def __init__(self, centres: Centres) -> None:
        self.centres = centres

    def forward(self, parameters: np.ndarray) -> Point:
        intercept, functions = parameters[:, :1], parameters[:, 1:]
        metric = np.hstack([intercept, self.centres.values_on_centres(functions)])
        return Point(parameters, self.centres.values(functions) + intercept, metric)

    def back(self, slopes: np.ndarray) -> np.ndarray:
        return np.hstack([slopes.sum(axis=1, keepdims=True), self.centres.nearest_function(slopes)])

    def preconditioner(self, loss: Loss, p: np.ndarray, C: float) -> Preconditioner:
        rows = self.centres.rows
        theirs = Loss(loss.targets[:, rows], loss.weights[rows] * self.centres.shares)
        return DenseOperator(self.centres.K, sampled_share=0.5).preconditioner(
            theirs, p[:, rows], C
        )

    def ridge_preconditioner(self, weights: np.ndarray, C: float) -> Preconditioner:
        stand_for = np.maximum(weights[self.centres.rows] * self.centres.shares, 1e-6)
        lower = cholesky_plus(self.centres.K, 1 / (C * stand_for))
        return lambda residual: cholesky_solve_each(lower, residual / stand_for)

    def start(self, intercept: np.ndarray, scores: np.ndarray | None) -> Point:
        """From the scores of another fit, if there is one."""
        flat = Point.flat(intercept, len(self.centres.rows), len(self.centres.points.X))
        if scores is None:
            return flat
        own = scores[:, self.centres.rows] - intercept[:, None]
        flat.parameters[:, 1:] = self.centres.interpolate(own)
        return self.forward(flat.parameters)
