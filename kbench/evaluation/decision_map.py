"""A model's decisions over the plane of two features, for the figure of its boundary."""

import numpy as np

from kbench.evaluation.fitted import Fitted
from kbench.evaluation.preparation import TrainingRows
from kbench.records import DecisionMap

SIDE = 160
SHOWN_ROWS = 1500
MARGIN = 0.05


def decision_map(fitted: Fitted, train: TrainingRows, raw: np.ndarray) -> DecisionMap:
    """`raw` holds the training rows in the data's own units."""
    steps = train.preprocessor
    raw = np.where(np.isnan(raw), steps.fill, raw).clip(steps.low, steps.high)
    low, high = raw.min(axis=0), raw.max(axis=0)
    corners = np.array([low - MARGIN * (high - low), high + MARGIN * (high - low)])
    ticks = np.linspace(corners[0], corners[1], SIDE).T
    plane = np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, 2)
    model, shown = fitted.portable(), slice(None, None, 1 + len(train.y) // SHOWN_ROWS)
    vectors = np.empty((0, 2))
    if model and not steps.geometry_bytes:  # ranks and maps cannot be undone
        vectors = model.vectors / np.where(steps.factor == 0, 1, steps.factor) + steps.shift
    classes = fitted.labels(steps.transform(plane)).reshape(SIDE, SIDE).astype(np.int16)
    return DecisionMap(classes, corners, raw[shown], train.y[shown], vectors)
