"""A model's decisions over the plane of two features, for the figure of its boundary."""

import numpy as np

from kbench.evaluation.fitted import Fitted
from kbench.evaluation.folds import TrainingRows
from kbench.records import DecisionMap

SIDE = 160
SHOWN_ROWS = 1500
MARGIN = 0.05


def decision_map(fitted: Fitted, train: TrainingRows) -> DecisionMap:
    low, high = train.X.min(axis=0), train.X.max(axis=0)
    corners = np.array([low - MARGIN * (high - low), high + MARGIN * (high - low)])
    ticks = np.linspace(corners[0], corners[1], SIDE).T
    plane = np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, 2)
    model, shown = fitted.portable(), slice(None, None, 1 + len(train.y) // SHOWN_ROWS)
    shift, factor = train.preprocessor.shift, train.preprocessor.factor

    def unscaled(X: np.ndarray) -> np.ndarray:
        return X / np.where(factor == 0, 1, factor) + shift

    return DecisionMap(
        classes=fitted.labels(plane).reshape(SIDE, SIDE).astype(np.int16),
        corners=unscaled(corners),
        points=unscaled(train.X[shown]),
        labels=train.y[shown],
        vectors=unscaled(model.vectors if model else np.empty((0, 2))),
    )
