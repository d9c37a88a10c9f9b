"""The kernels that follow from dot products, which BLAS computes fastest."""

import numpy as np

from kbench.kernels import formulas
from kbench.kernels.base import Kernel, Points, inverse
from kbench.kernels.forms import apply_profile
from kbench.kernels.formulas import Formula
from kbench.support.space import Axis, Space, powers


def total_variance(X: np.ndarray, weights: np.ndarray | None = None) -> float:
    if weights is None:
        return float(X.var(axis=0).sum())
    deviations = X - np.average(X, axis=0, weights=weights)
    return float(np.average(np.einsum("ij,ij->i", deviations, deviations), weights=weights))


class Gaussian(Kernel):
    """exp(-gamma |x - z|^2)"""

    allows_centring = True
    is_differentiable = True
    formula = Formula(formulas.squared_step, False, formulas.decay)

    def diagonal(self, points: Points) -> np.ndarray:
        return np.ones_like(points.norms)

    def gradient(
        self, by_K: np.ndarray, K: np.ndarray, vectors: Points, rows: Points
    ) -> np.ndarray:
        by_K *= K
        towards_rows = by_K @ rows.X - by_K.sum(axis=1)[:, None] * vectors.X
        return 2 * self.gamma * towards_rows.astype(float)

    def rounding_gain(self, squared_norm: float) -> float:
        return 1 + self.gamma * squared_norm  # |x|^2 - 2 x.z + |z|^2 cancels

    def natural_gamma(self, X: np.ndarray, weights: np.ndarray | None = None) -> float:
        return inverse(total_variance(X, weights))

    def search_space(self, X: np.ndarray) -> Space:
        return {"gamma": Axis(powers(-12, 8, unit=self.natural_gamma(X)), slice(3, 17, 3))}


class Linear(Kernel):
    """x.z"""

    allows_centring = True
    is_differentiable = True
    is_linear = True
    formula = Formula(formulas.product, False, formulas.identity)

    def slope_and_shift(self) -> tuple[float, float]:
        return 1.0, 0.0

    def diagonal(self, points: Points) -> np.ndarray:
        return points.norms.copy()

    def gradient(
        self, by_K: np.ndarray, K: np.ndarray, vectors: Points, rows: Points
    ) -> np.ndarray:
        return (by_K @ rows.X).astype(float)

    def typical_size(self, X: np.ndarray) -> float:
        return 1 / inverse(total_variance(X))


class Polynomial(Kernel):
    """(gamma x.z + coef0)^degree"""

    is_differentiable = True
    formula = Formula(formulas.product, False, formulas.polynomial)

    def slope_and_shift(self) -> tuple[float, float]:
        return self.gamma, self.coef0

    def diagonal(self, points: Points) -> np.ndarray:
        values = points.norms[None].copy()
        assert self.form is not None
        apply_profile(self.form, values, points.norms, points.norms)
        return values[0]

    def gradient(
        self, by_K: np.ndarray, K: np.ndarray, vectors: Points, rows: Points
    ) -> np.ndarray:
        base = self.gamma * (vectors.X @ rows.X.T) + self.coef0
        by_K *= self.gamma * self.degree * base ** (self.degree - 1)
        return (by_K @ rows.X).astype(float)

    def natural_gamma(self, X: np.ndarray, weights: np.ndarray | None = None) -> float:
        return inverse(np.average(np.einsum("ij,ij->i", X, X), weights=weights))

    def search_space(self, X: np.ndarray) -> Space:
        gammas = Axis(powers(-8, 4, unit=self.natural_gamma(X)), slice(1, None, 3))
        return {"gamma": gammas, "coef0": Axis([1.0])}


class Sigmoid(Polynomial):
    """tanh(gamma x.z + coef0)"""

    is_definite = False
    is_differentiable = False  # the objective has no minimum away from the kernel's positive part
    formula = Formula(formulas.product, False, formulas.sigmoid)

    def search_space(self, X: np.ndarray) -> Space:
        return super().search_space(X) | {"coef0": Axis([0.0, -1.0, 1.0])}
