"""From raw rows to what a method sees. This is the one place where preprocessing is fitted."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from kbench import thresholds
from kbench.data.preprocess import PRECOMPUTED, Preprocessor, mapped
from kbench.data.sample import Sample
from kbench.data.splits import sample_for_all_classes
from kbench.data.storage import rounded
from kbench.kernels import KERNELS
from kbench.records import Geometry
from kbench.solvers.relevance import learn_mapping, sample_size


class TrainingRows(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None  # with a mean of 1, so that their unit does not act as a penalty
    preprocessor: Preprocessor
    held_out: np.ndarray | None  # for a method's own choices, if random rows would not do


@dataclass(frozen=True)
class Preparation:
    """A map has seen labels, so each set of training rows gets its own. All methods share them."""

    geometry: Geometry
    is_rounded: bool = False  # for a method with a byte budget, which pays for all of it
    _mappings: dict[bytes, np.ndarray] = field(default_factory=dict)

    @classmethod
    def plain(cls, scale: str) -> "Preparation":
        return cls(Geometry(scale))

    def rounded(self) -> "Preparation":
        return Preparation(self.geometry, is_rounded=True)

    def fit(self, sample: Sample) -> TrainingRows:
        if self.geometry.scale == PRECOMPUTED:
            preprocessor = Preprocessor.selecting(sample.rows)
        else:
            preprocessor = Preprocessor.fit(sample.X, sample.columns, self.geometry.scale)
        if self.is_rounded:
            preprocessor = rounded(preprocessor, sample.X)
        weights = None if sample.weights is None else sample.weights / sample.weights.mean()
        X, held_out = preprocessor.transform(sample.X), sample.held_out()
        train = TrainingRows(X, sample.y, weights, preprocessor, held_out)
        if self.geometry.mapping == "none":
            return train
        if (key := sha256(sample.rows.tobytes()).digest()) not in self._mappings:
            self._mappings[key] = mapping_for(self.geometry, sampled(train))
        mapping = self._mappings[key]
        return train._replace(
            X=mapped(train.X, mapping), preprocessor=preprocessor._replace(mapping=mapping)
        )


def sampled(train: TrainingRows) -> TrainingRows:
    rows = sample_for_all_classes(train.y, sample_size(train.X.shape[1]))
    weights = None if train.weights is None else train.weights[rows]
    return train._replace(X=train.X[rows], y=train.y[rows], weights=weights, held_out=None)


def targets_and_weights(train: TrainingRows, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    weights = np.ones(len(train.y)) if train.weights is None else train.weights
    return train.y[:, None] == np.arange(n_classes), weights


def mapping_for(geometry: Geometry, train: TrainingRows) -> np.ndarray:
    is_full = geometry.mapping == "full" and train.X.shape[1] <= thresholds.FULL_MAP_COLUMNS
    targets, weights = targets_and_weights(train, train.y.max() + 1)
    return learn_mapping(KERNELS[geometry.kernel], train.X, targets, weights, is_full)
