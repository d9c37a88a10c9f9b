"""Models of formats 1 to 3, in the shape of today's. They predict as they did when they were written."""

from typing import Any

import numpy as np

from kbench.data.preprocess import NOTHING
from kbench.methods.models.calibrator import Calibrator, Scores


class FavouringCalibrator(Calibrator):
    """Where a label is not the most probable class, it shares evenly with those that passed it."""

    def probabilities(self, scores: Scores) -> np.ndarray:
        p, labels = super().probabilities(scores), scores.by_class.argmax(axis=1)
        rows = np.arange(len(p))
        rivals = p >= p[rows, labels][:, None] * (1 - 1e-5)
        p = np.where(rivals, np.mean(p, axis=1, where=rivals, keepdims=True), p)
        p[rows, labels] *= np.where(rivals.sum(axis=1) > 1, 1 + 1e-4, 1)
        return p / p.sum(axis=1, keepdims=True)


def upgrade(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> type[Calibrator]:
    """Fills in what these formats lack, and gives the kind of calibrator that the model had."""
    unbounded = np.full(len(arrays["source"]), np.inf)
    lacking = {"low": -unbounded, "high": unbounded, "knots": NOTHING, "mapping": NOTHING}
    arrays["shares"] = NOTHING
    for name, array in lacking.items():  # in formats 1 and 2
        arrays.setdefault(name, array)
    header.setdefault("decimal", ".")  # format 1 lacks this, and a column's percent and span
    header |= {"squashes": False, "weight": 1.0, "promises": []}
    header["rule"] = header.pop("threshold", None)
    favours = (header["calibrator"] or {}).pop("follows_label", True)
    return FavouringCalibrator if favours else Calibrator
