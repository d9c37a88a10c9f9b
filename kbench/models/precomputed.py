"""What a method predicts with when its kernel is precomputed."""

from dataclasses import dataclass, replace

import numpy as np

from kbench.kernels.given import Precomputed, row_numbers
from kbench.models.kernel import KernelModel


@dataclass(frozen=True)
class PrecomputedModel:
    """Takes each row's kernel values with all training rows. Its vectors are those rows' numbers."""

    expansion: KernelModel

    @classmethod
    def of(cls, model: KernelModel) -> "PrecomputedModel":
        return cls(replace(model, kernel=Precomputed()))  # without the training matrix

    @property
    def vectors(self) -> np.ndarray:
        return self.expansion.vectors

    @property
    def support(self) -> np.ndarray | None:
        return self.expansion.support

    @property
    def nbytes(self) -> int:
        return self.expansion.nbytes

    @property
    def diagnostics(self) -> dict[str, float]:
        return self.expansion.diagnostics

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self._on(X).scores(row_numbers(0, len(X)))

    def margins(self, X: np.ndarray) -> np.ndarray | None:
        return self._on(X).margins(row_numbers(0, len(X)))

    def _on(self, X: np.ndarray) -> KernelModel:
        return replace(self.expansion, kernel=Precomputed(matrix=X.T))
