"""The kernels that fall with a distance between rows."""

import numpy as np

from kbench.kernels import formulas
from kbench.kernels.base import Kernel, Points, inverse
from kbench.kernels.forms import measure_rows
from kbench.kernels.formulas import Formula
from kbench.support.errors import FitError
from kbench.support.space import Axis, Space, powers

SAMPLE_ROWS = 200  # that a typical distance is measured on


class Exponential(Kernel):
    """exp(-gamma |x - z|)"""

    allows_centring = True
    formula = Formula(formulas.squared_step, True, formulas.decay)

    def diagonal(self, points: Points) -> np.ndarray:
        return np.ones_like(points.norms)

    def natural_gamma(self, X: np.ndarray, weights: np.ndarray | None = None) -> float:
        rows = np.ascontiguousarray(X[:: 1 + len(X) // SAMPLE_ROWS], float)
        assert self.form is not None
        measure_rows(self.form, rows, rows, distances := np.empty((len(rows), len(rows))))
        return inverse(distances.mean())

    def search_space(self, X: np.ndarray) -> Space:
        # Once it is wide, a narrower kernel acts as a larger C, so few widths need be tried.
        return {"gamma": Axis(powers(-5, 5, unit=self.natural_gamma(X)), slice(2, 9, 3))}


class Matern(Exponential):
    """(1 + r) exp(-r) with r = sqrt(3) gamma |x - z|: Matern's kernel of order 3/2."""

    formula = Formula(formulas.squared_step, True, formulas.matern)

    def slope_and_shift(self) -> tuple[float, float]:
        return 3**0.5 * self.gamma, 0.0


class Laplacian(Exponential):
    """exp(-gamma sum |x_i - z_i|)"""

    formula = Formula(formulas.absolute_step, False, formulas.decay)


class ChiSquared(Exponential):
    """exp(-gamma sum (x_i - z_i)^2 / (x_i + z_i))"""

    allows_centring = allows_mapping = False
    formula = Formula(formulas.relative_step, False, formulas.decay)

    def check_rows(self, X: np.ndarray) -> None:
        if X.min() < 0:
            raise FitError(
                "the chi2 kernel takes no negative values; give it counts, with scale: none"
            )
