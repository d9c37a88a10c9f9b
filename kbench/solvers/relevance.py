"""Learning where the classes change, as recursive feature machines do.

Kernel ridge regression on the classes' indicators is a cheap stand-in for any kernel classifier.
The outer products of its gradients, averaged over some rows, say which directions matter. Rows are
then mapped by the square root of that matrix, or of its diagonal. The source repeats this, but
on tabular data a second round overfits as much as it gains.

Source: Radhakrishnan, Beaglehole, Pandit and Belkin, "Mechanism for feature learning in neural
networks and backpropagation-free machine learning models" (Science, 2024).
"""

import math
from dataclasses import replace

import numpy as np

from kbench.kernels import Kernel, Points, formulas
from kbench.kernels.matrices import gram
from kbench.solvers.ridge import solve_on_matrix
from kbench.support import thresholds
from kbench.support.parallel import serial_blas

MAP_WIDTH = 2.0
GRADIENT_ROWS = 250
GRADIENT_OUTPUTS = 32  # more classes are mixed at random into this many
GRADIENT_RIDGE = 0.1
NEGLIGIBLE = 1e-4  # of the largest eigenvalue


class RidgeRegression:
    """One kernel on some rows, ready for any ridge. `width` is in units of a typical distance."""

    def __init__(
        self, kernel: Kernel, width: float, X: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> None:
        self.kernel = replace(kernel, gamma=kernel.natural_gamma(X) / width)
        self.centre, self.weights = X.mean(axis=0), weights
        self.targets = np.array(targets.T, float)
        self.rows = self._points(X)
        self.K = gram(self.kernel, self.rows, self.rows)
        self._solved: dict[float, np.ndarray] = {}

    def predict(self, X: np.ndarray, ridges: list[float]) -> list[np.ndarray]:
        K = gram(self.kernel, self._points(X), self.rows)
        return [K @ each[1:] + each[0] for each in map(self.parameters, ridges)]

    def gradients(self) -> np.ndarray:
        """Of each output at some rows, shaped (rows times outputs, features), up to a factor."""
        coefficients = self.parameters(GRADIENT_RIDGE)[1:]
        if (n_outputs := coefficients.shape[1]) > GRADIENT_OUTPUTS:
            shape = n_outputs, GRADIENT_OUTPUTS
            coefficients = coefficients @ np.random.default_rng(0).standard_normal(
                shape, np.float32
            )
        X, some = self.rows.X, slice(None, None, 1 + len(self.K) // GRADIENT_ROWS)
        K, formula = self.K[some], self.kernel.formula
        assert formula is not None
        if formula.term is formulas.absolute_step:
            pairs = zip(X[some], K, strict=True)
            return np.vstack([(coefficients.T * k) @ np.sign(X - x) for x, k in pairs])
        if formula.takes_root:  # the kernel has a kink at each row, which is left out
            distances = -np.log(np.maximum(K, 1e-30))
            K = np.divide(K, distances, out=np.zeros_like(K), where=distances > 1e-5)
        return np.vstack([(K * own) @ X - (K @ own)[:, None] * X[some] for own in coefficients.T])

    def parameters(self, ridge: float) -> np.ndarray:
        """Shaped (1 + rows, outputs), the intercepts first."""
        if ridge not in self._solved:
            fit = solve_on_matrix(self.K, self.targets, self.weights, 1 / ridge)
            self._solved[ridge] = fit.parameters.T.astype(np.float32)
        return self._solved[ridge]

    def _points(self, X: np.ndarray) -> Points:
        return Points.of((X - self.centre).clip(-1e15, 1e15), np.float32)


def sample_size(n_columns: int) -> int:
    return min(thresholds.GEOMETRY_ROWS, int(math.sqrt(thresholds.GEOMETRY_OPERATIONS / n_columns)))


def learn_mapping(
    kernel: Kernel, X: np.ndarray, targets: np.ndarray, weights: np.ndarray, is_full: bool
) -> np.ndarray:
    """A matrix, or a weight for each feature. It keeps the rows' total variance."""
    with serial_blas():
        gradients = (
            RidgeRegression(kernel, MAP_WIDTH, X, targets, weights).gradients().astype(float)
        )
        if not gradients.any():
            return np.ones(X.shape[1])
        mapping = _root_of_outer_products(gradients, is_full)
        variance = (X @ mapping if is_full else X * mapping).var(axis=0).sum()
    return mapping * math.sqrt(X.var(axis=0).sum() / (variance or 1.0))


def _root_of_outer_products(gradients: np.ndarray, is_full: bool) -> np.ndarray:
    """A matrix with a column for each direction that matters, or else a weight for each feature."""
    if not is_full:
        return np.linalg.norm(gradients, axis=0)
    values, axes = np.linalg.eigh(gradients.T @ gradients)
    kept = np.flatnonzero(values > NEGLIGIBLE * values[-1])[::-1]
    return axes[:, kept] * np.sqrt(values[kept])
