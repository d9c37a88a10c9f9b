"""Fitted models: arrays, and the code that predicts from them. None of it needs scikit-learn."""

from typing import Protocol

import numpy as np


class Model(Protocol):
    """What a classifier of kbench's keeps after fitting, and what `kbench export` writes."""

    @property
    def vectors(self) -> np.ndarray:
        """The stored points."""

    @property
    def nbytes(self) -> int:
        """The bytes needed to predict."""

    @property
    def diagnostics(self) -> dict[str, float]:
        """What the solver reports, such as whether it converged."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Shaped (rows, classes); the highest is the prediction."""

    def margins(self, X: np.ndarray) -> np.ndarray | None:
        """Shaped (rows, pairs of classes), if the model votes by pairs."""


def count_distinct(vectors: np.ndarray) -> int:
    return len({row.tobytes() for row in np.asarray(vectors) + 0.0})  # -0.0 becomes 0.0
