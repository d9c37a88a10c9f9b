"""Decision rules: from probabilities to labels."""

from typing import NamedTuple

import numpy as np


class Likeliest(NamedTuple):
    """The class with the largest probability, times its factor if there are any."""

    factors: list[float] | None = None

    def scores(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities * (self.factors or 1.0)

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        return self.scores(probabilities).argmax(axis=1)

    @property
    def constants(self) -> list[float]:
        return self.factors or []


class Threshold(NamedTuple):
    """The class of interest from this probability up, and otherwise the likeliest other."""

    positive: int
    probability: float

    def scores(self, probabilities: np.ndarray) -> np.ndarray:
        """The likeliest other class stands at the threshold, and the rest in proportion."""
        others = probabilities.copy()
        others[:, self.positive] = 0
        scores = self.probability * others / np.maximum(others.max(axis=1, keepdims=True), 1e-300)
        scores[:, self.positive] = probabilities[:, self.positive]
        return scores

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        others = probabilities.copy()
        others[:, self.positive] = -1
        is_positive = probabilities[:, self.positive] >= self.probability
        return np.where(is_positive, self.positive, others.argmax(axis=1))

    @property
    def constants(self) -> list[float]:
        return [self.probability]


Rule = Likeliest | Threshold
