"""A model's decisions over the plane of two features, for the figure of its boundary."""

import numpy as np

from kbench.data.sample import Sample
from kbench.evaluation.pipeline import Pipeline
from kbench.records import DecisionMap

SIDE = 160
SHOWN_ROWS = 1500
MARGIN = 0.05


def decision_map(pipeline: Pipeline, train: Sample) -> DecisionMap:
    steps = pipeline.preprocessor
    raw = np.where(np.isnan(train.X), steps.fill, train.X).clip(steps.low, steps.high)
    low, high = raw.min(axis=0), raw.max(axis=0)
    corners = np.array([low - MARGIN * (high - low), high + MARGIN * (high - low)])
    ticks = np.linspace(corners[0], corners[1], SIDE).T
    plane = np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, 2)
    model, shown = pipeline.fitted.portable(), slice(None, None, 1 + len(train.y) // SHOWN_ROWS)
    vectors = np.empty((0, 2))
    if model and not steps.geometry_bytes:  # ranks and maps cannot be undone
        vectors = model.vectors / np.where(steps.factor == 0, 1, steps.factor) + steps.shift
        vectors = vectors.clip(steps.low, steps.high)  # as the rows are
    classes = pipeline.labels(plane).reshape(SIDE, SIDE).astype(np.int16)
    return DecisionMap(classes, corners, raw[shown], train.y[shown], vectors)
