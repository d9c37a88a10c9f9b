"""What a kernel must say of itself."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from kbench.kernels.forms import Form, apply_profile, measure_rows
from kbench.kernels.formulas import PROFILES, TERMS, Formula
from kbench.support import thresholds
from kbench.support.parallel import blocks
from kbench.support.space import Space


class Points(NamedTuple):
    """Rows and their squared norms, in the precision that the kernel is computed in."""

    X: np.ndarray
    norms: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, dtype: DTypeLike = np.float64) -> Points:
        X = np.ascontiguousarray(X, dtype=dtype)
        return cls(X, np.einsum("ij,ij->i", X, X))

    def take(self, rows: np.ndarray | slice) -> Points:
        return Points(self.X[rows], self.norms[rows])


@dataclass(frozen=True)
class Kernel:
    """A subclass gives `block`, or a `formula`, and ignores parameters that it does not need."""

    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    formula: ClassVar[Formula | None] = None
    allows_centring: ClassVar[bool] = False  # moving the origin changes no model with an intercept
    allows_mapping: ClassVar[bool] = True  # a learnt geometry may come before it
    takes_matrix: ClassVar[bool] = False  # a row holds its kernel values with the training rows
    is_definite: ClassVar[bool] = True
    is_differentiable: ClassVar[bool] = False  # it gives `gradient`, so vectors can be refined
    is_linear: ClassVar[bool] = False
    is_portable: ClassVar[bool] = True  # a file can name it

    @cached_property
    def form(self) -> Form | None:
        """Without one, the SVM needs a problem's whole matrix, and C and ONNX cannot be written."""
        if self.formula is None:
            return None
        term, takes_root, profile = self.formula
        gamma, coef0 = self.slope_and_shift()
        positions = TERMS.index(term), takes_root, PROFILES.index(profile)
        return Form(*positions, float(gamma), int(self.degree), float(coef0))

    def slope_and_shift(self) -> tuple[float, float]:
        """What its measure is multiplied by, and what is then added, before its profile."""
        return self.gamma, 0.0

    def block(self, left: Points, right: Points) -> np.ndarray:
        """The kernel values, shaped (left, right)."""
        if self.form is None:
            raise NotImplementedError
        values = np.empty((len(left.X), len(right.X)), left.X.dtype)
        measure_rows(self.form, left.X, right.X, values)
        apply_profile(self.form, values, left.norms, right.norms)
        return values

    def bound_to(self, X: np.ndarray) -> tuple[Kernel, np.ndarray]:
        """The kernel and the rows to compute with, for rows as a caller gives them."""
        return self, X

    def diagonal(self, points: Points) -> np.ndarray:
        """k(x, x) for each point."""
        parts = map(points.take, blocks(len(points.X), 64))
        return np.concatenate([self.block(part, part).diagonal() for part in parts])

    def gradient(
        self, by_K: np.ndarray, K: np.ndarray, vectors: Points, rows: Points
    ) -> np.ndarray:
        """Carry a gradient in K(vectors, rows) back to the vectors. It may overwrite `by_K`."""
        raise NotImplementedError

    def check_rows(self, X: np.ndarray) -> None:
        """Raise `FitError` if it is not defined on them."""

    def rounding_gain(self, squared_norm: float) -> float:
        """By how much a relative error in rows of this size is magnified in the kernel's values."""
        return 1.0

    def suits_float32(self, points: Points, weight: float) -> bool:
        """Whether rounding moves a score by about 0.001 at most, with coefficients of this norm."""
        farthest, largest = float(points.norms.max()), float(np.abs(self.diagonal(points)).max())
        is_in_range = all(1e-12 < size < 1e12 for size in (largest, farthest, self.gamma))
        gain = max(weight * largest, 2 * self.rounding_gain(farthest))
        return is_in_range and gain < thresholds.HARMLESS_GAIN

    def natural_gamma(self, X: np.ndarray, weights: np.ndarray | None = None) -> float:
        """The gamma at which a typical pair of rows gives the kernel an argument near one."""
        return 1.0

    def typical_size(self, X: np.ndarray) -> float:
        """A typical k(x, x), which the default ranges of C and of a ridge are measured against."""
        return 1.0

    def search_space(self, X: np.ndarray) -> Space:
        """The default values of the kernel's own parameters."""
        return {}


def inverse(size: float) -> float:
    """Rows that are all alike have no size, and then any unit will do."""
    return 1 / float(size) if size > 0 else 1.0
