"""From raw rows to what a method sees. This is the one place where preprocessing is fitted."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from kbench.data.preprocess import Preprocessor, mapped
from kbench.data.shares import Shares, has_many_levels, learn_shares
from kbench.data.splits import sample_for_all_classes
from kbench.data.storage import input_bytes, rounded
from kbench.kernels import KERNELS
from kbench.solvers.relevance import learn_mapping, sample_size
from kbench.support import thresholds
from kbench.tuning.records import Geometry
from kbench.tuning.sample import Sample

SHARES_FOLDS = 10


class TrainingRows(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None  # with a mean of 1, so that their unit acts as no penalty
    preprocessor: Preprocessor = Preprocessor.selecting(np.empty(0, int))
    held_out: np.ndarray | None = None  # for a method's own choices, if random rows would not do
    later_bytes: int | None = None

    @property
    def reservation(self) -> dict[str, int]:
        """Tells a method with a byte budget what the rest of its pipeline takes of that."""
        if self.later_bytes is None:
            return {}
        return {"reserved_bytes": input_bytes(self.preprocessor) + self.later_bytes}


@dataclass(frozen=True)
class Preparation:
    """A map has seen labels, so each set of training rows gets its own. All methods share them."""

    geometry: Geometry
    later_bytes: int | None = None  # of a method's budget, for the steps after it
    is_kernel_matrix: bool = False  # each column is the kernel with one row of the data set
    _mappings: dict[bytes, np.ndarray] = field(default_factory=dict)

    @classmethod
    def plain(cls, scale: str) -> Preparation:
        return cls(Geometry(scale))

    def on_a_budget(self, later_bytes: int) -> Preparation:
        """Rounded, since the method pays for all of it."""
        return Preparation(self.geometry, later_bytes)

    def fit(self, sample: Sample) -> TrainingRows:
        weights = None if sample.weights is None else sample.weights / sample.weights.mean()
        shares = _shares(sample, weights)
        if self.is_kernel_matrix:
            preprocessor = Preprocessor.selecting(sample.rows)
        else:
            preprocessor = Preprocessor.fit(sample.X, sample.columns, self.geometry.scale, shares)
        if self.later_bytes is not None:
            preprocessor = rounded(preprocessor, sample.X)
        X, held_out = preprocessor.transform(sample.X), sample.held_out()
        if shares:
            X[:, -len(shares.source) :] = shares.out_of_fold
        train = TrainingRows(X, sample.y, weights, preprocessor, held_out, self.later_bytes)
        if self.geometry.mapping == "none":
            return train
        if (key := sha256(sample.rows.tobytes()).digest()) not in self._mappings:
            self._mappings[key] = mapping_for(self.geometry, sampled(train))
        mapping = self._mappings[key]
        return train._replace(
            X=mapped(train.X, mapping), preprocessor=preprocessor._replace(mapping=mapping)
        )


def _shares(sample: Sample, weights: np.ndarray | None) -> Shares | None:
    if not any(map(has_many_levels, sample.columns)):
        return None
    weights = np.ones(len(sample.y)) if weights is None else weights
    return learn_shares(sample.X, sample.y, weights, sample.columns, sample.parts(SHARES_FOLDS))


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
