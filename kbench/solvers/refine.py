"""Free a sparse logistic model's vectors from the training rows, and move them down its objective.

The weights live in the vectors' own orthonormal basis, which moves with them: plain coefficients
are large and cancel, so that the least move of a vector would wreck the fit. It stops after a fixed
number of L-BFGS steps. The idea of free vectors is from Wu, Schoelkopf and Bakir (JMLR 7, 2006).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from kbench.kernels import Kernel, Points
from kbench.kernels.matrices import gram
from kbench.solvers.linalg import shifted_cholesky
from kbench.solvers.logistic import Loss
from kbench.solvers.operators import FactorOperator
from kbench.support.parallel import blocks, pmap

ROUNDS, STEPS = 3, 30
BLOCK_ROWS = 2048


class Expansion(NamedTuple):
    vectors: np.ndarray
    coefficients: np.ndarray  # (vectors, functions)
    intercept: np.ndarray


class Objective:
    """The objective of vectors Z and weights (functions, 1 + vectors), the intercept first."""

    def __init__(self, kernel: Kernel, points: Points, loss: Loss, C: float) -> None:
        self.kernel, self.points, self.loss, self.C = kernel, points, loss, C
        self.parts = [
            (points.take(part), Loss(loss.targets[:, part].copy(), loss.weights[part]))
            for part in blocks(len(points.X), BLOCK_ROWS)
        ]

    def whitener(self, Z: np.ndarray) -> np.ndarray:
        """The inverse of the Cholesky factor of the vectors' kernel."""
        vectors = Points.of(Z)
        K = gram(self.kernel, vectors, vectors)
        K.flat[:: len(K) + 1] *= 1 + 1e-6
        return lapack.dtrtri(shifted_cholesky(K), lower=True)[0]

    def features(self, Z: np.ndarray) -> np.ndarray:
        dtype = self.points.X.dtype
        features = np.ones((1 + len(Z), len(self.points.X)), dtype)
        whiten, vectors = self.whitener(Z).astype(dtype), Points.of(Z, dtype)

        def fill(part: slice) -> None:
            features[1:, part] = whiten @ gram(self.kernel, vectors, self.points.take(part))

        pmap(fill, blocks(features.shape[1], BLOCK_ROWS))
        return features

    def __call__(self, Z: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The value, and its gradients in Z and in the weights."""
        dtype, whiten, B = self.points.X.dtype, self.whitener(Z), weights[:, 1:]
        A, vectors = (B @ whiten).astype(dtype), Points.of(Z, dtype)

        def share(part: tuple[Points, Loss]) -> tuple:
            rows, loss = part
            K = gram(self.kernel, vectors, rows)
            value, p = loss.evaluate(A @ K + weights[:, :1])
            slope = loss.slope(p).astype(dtype)
            by_vectors = self.kernel.gradient(A.T @ slope, K, vectors, rows)
            return value, slope.sum(axis=1, dtype=float), (slope @ K.T).astype(float), by_vectors

        value, by_intercept, by_A, by_Z = map(sum, zip(*pmap(share, self.parts), strict=True))
        by_B = by_A @ whiten.T
        # The basis moves too: the derivative of a Cholesky factor.
        half = np.tril(-B.T @ by_B)
        half.flat[:: len(half) + 1] /= 2
        by_K = whiten.T @ half @ whiten
        exact = Points.of(Z)
        by_Z += self.kernel.gradient(by_K + by_K.T, gram(self.kernel, exact, exact), exact, exact)
        by_weights = np.column_stack([by_intercept, by_B + B / self.C])
        return value + np.vdot(B, B) / (2 * self.C), by_Z, by_weights


def refine(kernel: Kernel, points: Points, loss: Loss, C: float, start: Expansion) -> Expansion:
    """A fixed budget of L-BFGS steps on vectors and weights together, rescaled between rounds."""
    objective, Z = Objective(kernel, points, loss, C), start.vectors.astype(float)
    B = np.linalg.solve(objective.whitener(Z).T, start.coefficients).T
    weights = np.column_stack([start.intercept, B])
    for _ in range(ROUNDS):
        Z, weights = _descend(objective, Z, weights)
    return Expansion(Z, (weights[:, 1:] @ objective.whitener(Z)).T, weights[:, 0])


def _scales(objective: Objective, Z: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """A length for the vectors and a matrix for each function's weights, for unit curvature."""
    operator = FactorOperator(objective.features(Z))
    _, p = objective.loss.evaluate(operator.forward(weights).scores)
    factors = operator.hessian_factors(objective.loss, p, objective.C)
    inverses = np.array([lapack.dtrtri(factor, lower=True)[0] for factor in factors])
    reach = 0.01 * (objective.points.X[:BLOCK_ROWS].std() or 1.0)
    probe = reach * np.random.default_rng(0).choice([-1.0, 1.0], Z.shape)
    curvature = (
        np.vdot(objective(Z + probe, weights)[1] - objective(Z - probe, weights)[1], probe) / 2
    )
    return reach * min(100, np.sqrt(Z.size / max(abs(curvature), 1e-300))), inverses


def _descend(
    objective: Objective, Z: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    length, inverses = _scales(objective, Z, weights)

    def unpack(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shift = (x[Z.size :].reshape(len(weights), 1, -1) @ inverses)[:, 0]
        return Z + length * x[: Z.size].reshape(Z.shape), weights + shift

    def value_and_gradient(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, by_Z, by_weights = objective(*unpack(x))
        return value, np.append(length * by_Z, inverses @ by_weights[:, :, None])

    options = {"maxiter": STEPS, "maxfun": 2 * STEPS, "ftol": 1e-5, "maxcor": 8}
    start = np.zeros(Z.size + weights.size)
    found = minimize(value_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    return unpack(found.x)
