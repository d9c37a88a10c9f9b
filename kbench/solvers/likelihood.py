"""A weight for each column, by the marginal likelihood of a Gaussian process on the classes' indicators.

    K = signal * exp(-sum_j weight_j |x_j - z_j|) + CONSTANT + noise / row weight on the diagonal

The logarithm of a column's weight is a shared part and its own, and all logarithms have normal priors.
L-BFGS stops after a few steps, since further ones overfit.

Source: Rasmussen and Williams, "Gaussian processes for machine learning" (2006), section 5.4.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from kbench.kernels import Points
from kbench.kernels.distances import Laplacian
from kbench.kernels.matrices import gram
from kbench.solvers.linalg import cholesky_inverse, cholesky_plus
from kbench.support.compiled import jit
from kbench.support.parallel import blocks, pmap

STEPS = 8
CONSTANT = 0.3
FIRST_NOISE = 0.4
FIRST_DISTANCE = 0.56  # between a typical pair of rows
SHARED_DEVIATION, OWN_DEVIATION = 2.0, 1.0  # of the priors
FARTHEST = 7.0  # that a logarithm may move, so that float32 holds the matrix
THREADED_OPERATIONS = 1e7


class Hyperparameters(NamedTuple):
    signal: float
    noise: float
    weights: np.ndarray  # of the columns


class MarginalLikelihood:
    """Its parameters are logarithms, from the start's: signal, noise, the shared part, the own parts."""

    def __init__(self, X: np.ndarray, y: np.ndarray, row_weights: np.ndarray) -> None:
        self.X, self.row_weights = X - X.mean(axis=0), row_weights
        indicators = y[:, None] == np.unique(y)
        centred = indicators - np.average(indicators, axis=0, weights=row_weights)
        self.n_outputs = centred.shape[1] - 1  # since each row's indicators sum to one
        variance = np.average(np.square(centred).sum(axis=1), weights=row_weights)
        self.targets = (centred * np.sqrt(self.n_outputs / variance)).astype(np.float32)
        self.first_weight = FIRST_DISTANCE * Laplacian().natural_gamma(X)
        self.deviations = np.repeat([SHARED_DEVIATION, OWN_DEVIATION], [3, X.shape[1]])

    def hyperparameters(self, logs: np.ndarray) -> Hyperparameters:
        weights = self.first_weight * np.exp(logs[2] + logs[3:])
        return Hyperparameters(
            float(np.exp(logs[0])), FIRST_NOISE * float(np.exp(logs[1])), weights
        )

    def loss_and_gradient(self, logs: np.ndarray) -> tuple[float, np.ndarray]:
        """Of minus the logarithm of the likelihood times the priors."""
        signal, noise, weights = self.hyperparameters(logs)
        points, ridges = Points.of(self.X * weights, np.float32), noise / self.row_weights
        K = gram(Laplacian(), points, points)
        K *= signal
        lower = cholesky_plus(K + np.float32(CONSTANT), ridges)
        solved = lapack.spotrs(lower.T, self.targets)[0]
        loss = np.sum(solved * self.targets, dtype=float) / 2
        loss += self.n_outputs * np.log(lower.diagonal()).sum(dtype=float)

        # The lower triangle of twice the gradient by K.
        by_K = cholesky_inverse(lower)
        by_noise = (self.n_outputs * by_K.diagonal() - np.square(solved).sum(axis=1)) @ ridges / 2
        by_signal = _weigh_by_kernel(by_K, self.n_outputs, solved @ solved.T, K)
        by_own = -_distance_sums(by_K, points.X.T.copy())
        gradient = np.concatenate([[by_signal, by_noise, by_own.sum()], by_own])
        priors = logs / self.deviations**2
        return float(loss + logs @ priors / 2), gradient + priors


def learn_hyperparameters(X: np.ndarray, y: np.ndarray, row_weights: np.ndarray) -> Hyperparameters:
    problem, start = MarginalLikelihood(X, y, row_weights), np.zeros(3 + X.shape[1])

    def bounded(logs: np.ndarray) -> tuple[float, np.ndarray]:
        # Bounds given to the solver would make its first step as long as the gradient.
        return problem.loss_and_gradient(logs.clip(-FARTHEST, FARTHEST))

    options = {"maxiter": STEPS, "maxfun": 2 * STEPS}
    found = minimize(bounded, start, jac=True, method="L-BFGS-B", options=options)
    return problem.hyperparameters(found.x.clip(-FARTHEST, FARTHEST))


@jit
def _weigh_by_kernel(
    inverse: np.ndarray, n_outputs: int, outer: np.ndarray, K: np.ndarray
) -> float:
    """Makes `inverse` (n_outputs * inverse - outer) * K, and returns half its symmetric sum."""
    total = 0.0
    for i in range(len(K)):
        for k in range(i + 1):
            inverse[i, k] = (np.float32(n_outputs) * inverse[i, k] - outer[i, k]) * K[i, k]
            total += inverse[i, k]
        total -= inverse[i, i] / 2
    return total


def _distance_sums(factors: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each column: the sum, over the pairs of rows i > k, of factors[i, k] |x_i - x_k|."""
    is_large = factors.size * len(columns) > THREADED_OPERATIONS
    parts = blocks(len(columns), 16)
    return np.concatenate(pmap(lambda part: _sum_pairs(factors, columns[part]), parts, is_large))


@jit
def _sum_pairs(factors: np.ndarray, columns: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(columns))
    for i in range(len(factors)):
        row = factors[i]
        for j in range(len(columns)):
            values, total = columns[j], np.float32(0)
            own = values[i]
            for k in range(i):
                total += row[k] * abs(own - values[k])
            totals[j] += total
    return totals
