"""What the RBF network predicts with: a weighted sum of Gaussians, each of its own width."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kbench.kernels import Gaussian, Linear, Points
from kbench.kernels.matrices import gram
from kbench.methods.models import is_array, largest_norm, require
from kbench.support.compiled import exp_in_place
from kbench.support.parallel import blocks, pmap, serial_blas


@dataclass(frozen=True)
class RBFModel:
    vectors: np.ndarray
    widths: np.ndarray
    weights: np.ndarray  # (vectors + 1, classes), the bias last
    diagnostics: dict[str, float] = field(default_factory=dict)

    @property
    def constants(self) -> dict[str, Any]:
        return {
            "vectors": self.vectors,
            "widths": self.widths,
            "weights": self.weights[:-1],
            "intercept": self.weights[-1],
        }

    @property
    def suits_float32(self) -> bool:
        narrowest = Gaussian(gamma=self.widths.min() ** -2)
        return narrowest.suits_float32(Points.of(self.vectors), largest_norm(self.weights))

    def check(self, n_features: int, n_classes: int) -> None:
        n_vectors = len(self.vectors)
        require(
            is_array(self.vectors, n_vectors, n_features),
            is_array(self.widths, n_vectors) and (self.widths > 0).all(),
            is_array(self.weights, n_vectors + 1, n_classes),
        )

    def scores(self, X: np.ndarray) -> np.ndarray:
        def score(part: slice) -> np.ndarray:
            return activations(self.vectors, self.widths, X[part]).T @ self.weights

        with serial_blas():
            return np.concatenate(pmap(score, blocks(len(X), 256)))

    def margins(self, X: np.ndarray) -> None:
        return None


def activations(centres: np.ndarray, widths: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Shaped (centres + 1, rows), ending in ones."""
    mean = centres.mean(axis=0)
    left, right = Points.of(centres - mean), Points.of((X - mean).clip(-1e100, 1e100))
    hidden = np.zeros((len(centres) + 1, len(X)))
    exponent = 2 * gram(Linear(), left, right) - left.norms[:, None] - right.norms
    np.divide(exponent, widths[:, None] ** 2, out=hidden[:-1])
    exp_in_place(hidden.ravel())
    return hidden
