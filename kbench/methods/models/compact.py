"""What the compact machine predicts with: Gaussians around prototypes, behind a projection."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from kbench.methods.models import is_array, require
from kbench.methods.models.kernel import KernelModel

FLOAT_BYTES = 4


def n_outputs(n_classes: int) -> int:
    return 1 if n_classes == 2 else n_classes


def compact_bytes(n_features: int, n_components: int, n_prototypes: int, n_classes: int) -> int:
    outputs = n_outputs(n_classes)
    integers = n_features * n_components + n_prototypes * (n_components + outputs)
    return integers + FLOAT_BYTES * (2 * n_components + outputs + 2)


@dataclass(frozen=True)
class CompactModel:
    """With z = x @ projection * scales + offsets, the outputs are
    exp(-gamma |z - vectors|^2) @ weights * weight_scale + intercept.

    The three matrices are of 8-bit integers, and all else is in float32.
    """

    projection: np.ndarray
    scales: np.ndarray
    offsets: np.ndarray
    vectors: np.ndarray
    gamma: float
    weights: np.ndarray
    weight_scale: float
    intercept: np.ndarray
    diagnostics: dict[str, float] = field(default_factory=dict)

    suits_float32 = True

    @cached_property
    def expansion(self) -> KernelModel:
        """The model on projected rows."""
        coefficients = self.weights * self.weight_scale
        return KernelModel.of(self.vectors, coefficients, self.intercept, gamma=self.gamma)

    @property
    def constants(self) -> dict[str, Any]:
        return {
            "projection": self.projection,
            "scales": self.scales,
            "offsets": self.offsets,
            "vectors": self.vectors,
            "kernel_gamma": self.gamma,
            "weights": self.weights,
            "weight_scale": self.weight_scale,
            "intercept": self.intercept,
        }

    def check(self, n_features: int, n_classes: int) -> None:
        (n_prototypes, n_components), outputs = self.vectors.shape, n_outputs(n_classes)
        require(
            is_array(self.projection, n_features, n_components),
            is_array(self.scales, n_components) and is_array(self.offsets, n_components),
            is_array(self.weights, n_prototypes, outputs) and is_array(self.intercept, outputs),
        )
        self.expansion.check(n_components, n_classes)

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.expansion.scores(
            X @ (self.projection * self.scales.astype(float)) + self.offsets
        )

    def margins(self, X: np.ndarray) -> None:
        return None
