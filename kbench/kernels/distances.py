"""The kernels that fall with a distance between rows."""

from typing import ClassVar

import numpy as np

from kbench.errors import FitError
from kbench.kernels import forms
from kbench.kernels.base import Kernel, Points, inverse
from kbench.kernels.forms import Form, measure_rows
from kbench.space import Axis, Space, powers

SAMPLE_ROWS = 200  # that a typical distance is measured on


class Exponential(Kernel):
    """exp(-gamma |x - z|)"""

    allows_centring = True
    measure: ClassVar[int] = forms.EUCLIDEAN
    profile: ClassVar[int] = forms.DECAY

    @property
    def form(self) -> Form:
        return Form(self.measure, self.profile, self.gamma)

    def diagonal(self, points: Points) -> np.ndarray:
        return np.ones_like(points.norms)

    def natural_gamma(self, X: np.ndarray, weights: np.ndarray | None = None) -> float:
        rows = np.ascontiguousarray(X[:: 1 + len(X) // SAMPLE_ROWS], float)
        measure_rows(self.form, rows, rows, distances := np.empty((len(rows), len(rows))))
        return inverse(distances.mean())

    def search_space(self, X: np.ndarray) -> Space:
        # Once it is wide, a narrower kernel acts as a larger C, so few widths need be tried.
        return {"gamma": Axis(powers(-5, 5, unit=self.natural_gamma(X)), slice(2, 9, 3))}


class Matern(Exponential):
    """(1 + r) exp(-r) with r = sqrt(3) gamma |x - z|: Matern's kernel of order 3/2."""

    profile = forms.MATERN


class Laplacian(Exponential):
    """exp(-gamma sum |x_i - z_i|)"""

    measure = forms.CITY_BLOCK


class ChiSquared(Exponential):
    """exp(-gamma sum (x_i - z_i)^2 / (x_i + z_i))"""

    allows_centring = allows_mapping = False
    measure = forms.CHI_SQUARED

    def check_rows(self, X: np.ndarray) -> None:
        if X.min() < 0:
            raise FitError(
                "the chi2 kernel takes no negative values; give it counts, with scale: none"
            )
