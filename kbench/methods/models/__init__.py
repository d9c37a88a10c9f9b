"""Fitted models: arrays, and the code that predicts from them. None of it needs scikit-learn."""

from typing import Any, Protocol

import numpy as np


class Model(Protocol):
    """What a classifier of kbench's keeps after fitting, and what `kbench export` writes."""

    @property
    def vectors(self) -> np.ndarray:
        """The stored points."""

    @property
    def constants(self) -> dict[str, Any]:
        """The numbers and arrays that a program needs to give its scores, by their names in C."""

    @property
    def suits_float32(self) -> bool:
        """Whether that program may compute in the type that small processors have in hardware."""

    @property
    def diagnostics(self) -> dict[str, float]:
        """What the solver reports, such as whether it converged."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Shaped (rows, classes); the highest is the prediction."""

    def margins(self, X: np.ndarray) -> np.ndarray | None:
        """Shaped (rows, pairs of classes), if the model votes by pairs."""

    def check(self, n_features: int, n_classes: int) -> None:
        """Raise `ValueError` unless it can predict these classes from this many features."""


def count_distinct(vectors: np.ndarray) -> int:
    return len({row.tobytes() for row in np.asarray(vectors) + 0.0})  # -0.0 becomes 0.0


def largest_norm(coefficients: np.ndarray) -> float:
    """Among the outputs' columns. It magnifies the rounding of the kernel's values."""
    return float(np.sqrt(np.einsum("ij,ij->j", coefficients, coefficients).max()))


def require(*conditions: object) -> None:
    """For a model read from a file. Compiled loops check no bounds, so these must hold."""
    if not all(conditions):
        raise ValueError("the model's arrays do not fit together")


def is_array(array: np.ndarray, *shape: int) -> bool:
    """Of finite numbers, in this shape."""
    return array.shape == shape and array.dtype.kind in "iuf" and bool(np.isfinite(array).all())


def is_index(array: np.ndarray, limit: int) -> bool:
    return array.dtype.kind in "iu" and bool(((array >= 0) & (array < limit)).all())
