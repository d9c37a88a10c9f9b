"""Splits as the arrays that a method sees."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbench import thresholds
from kbench.data.dataset import Dataset
from kbench.data.splits import Split
from kbench.evaluation.preparation import Preparation, TrainingRows
from kbench.metrics import Predictions


class Fold(NamedTuple):
    train: TrainingRows
    X_test: np.ndarray
    truth: Predictions  # of the test rows, with nothing predicted yet

    @classmethod
    def of(cls, data: Dataset, split: Split, preparation: Preparation) -> "Fold":
        train = preparation.fit(data, split.train)
        return cls(train, train.preprocessor.transform(data.X[split.test]), truth(data, split.test))


def truth(data: Dataset, rows: np.ndarray) -> Predictions:
    return Predictions(
        rows=rows,
        labels=data.y[rows],
        weights=np.ones(len(rows)) if data.weights is None else data.weights[rows],
        groups=rows if data.groups is None else data.groups[rows],
        n_classes=len(data.classes),
        positive=data.positive,
        predicted=np.empty(0, int),
    )


class Folds:
    """The usable splits of the rows that tuning and calibration may see."""

    def __init__(self, data: Dataset, splits: Sequence[Split], preparation: Preparation) -> None:
        self.data, self.preparation = data, preparation
        self.splits = [split for split in splits if self._is_usable(split)]
        self._kept: dict[int, Fold] = {}

    def __len__(self) -> int:
        return len(self.splits)

    def __getitem__(self, at: int) -> Fold:
        fold = self._kept.get(at) or Fold.of(self.data, self.splits[at], self.preparation)
        if fold.train.X.nbytes * len(self) < thresholds.KEPT_FOLDS_BYTES:
            self._kept[at] = fold
        return fold

    def _is_usable(self, split: Split) -> bool:
        """It trains on two classes or more, and tests at least one of them."""
        seen = np.unique(self.data.y[split.train])
        return len(seen) > 1 and bool(np.isin(self.data.y[split.test], seen).any())

    def subsample(self) -> "Folds":
        """The first fold with few training rows, but with some of every class."""
        (train, test), y = self.splits[0], self.data.y
        train = np.random.default_rng(0).permutation(train)
        counts = np.bincount(y[train])
        quota = np.maximum(30, counts * thresholds.SCREENING_ROWS // len(train))
        kept = np.concatenate([train[y[train] == c][: quota[c]] for c in np.flatnonzero(counts)])
        some_tests = test[:: 1 + len(test) // thresholds.SCREENING_VALIDATION_ROWS]
        return Folds(self.data, [Split(np.sort(kept), some_tests)], self.preparation)
