"""Splits as the arrays that a method sees."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kbench.data.splits import Split, folds_that_test
from kbench.support import thresholds
from kbench.tuning.metrics import Metric, Predictions
from kbench.tuning.preparation import Preparation, TrainingRows
from kbench.tuning.sample import Sample


class Fold(NamedTuple):
    train: TrainingRows
    X_test: np.ndarray
    truth: Predictions  # of the test rows, with nothing predicted yet

    @classmethod
    def of(cls, sample: Sample, split: Split, preparation: Preparation) -> Fold:
        train = preparation.fit(sample.take(split.train))
        X_test = train.preprocessor.transform(sample.X[split.test])
        return cls(train, X_test, sample.truth(split.test))


class Folds:
    """The usable splits of some training rows, for tuning and calibration."""

    def __init__(self, sample: Sample, splits: Sequence[Split], preparation: Preparation) -> None:
        self.sample, self.preparation = sample, preparation
        found = [(classes_tested(split, sample.y), split) for split in splits]
        # A race drops settings after its first fold, so that must test all the classes that it can.
        found.sort(key=lambda pair: -len(pair[0]))
        self.splits = [split for tested, split in found if tested]
        if len(set().union(*(tested for tested, _ in found))) < 2:
            self.splits = []  # they would favour a model that names one class only
        self._kept: dict[int, Fold] = {}

    def __len__(self) -> int:
        return len(self.splits)

    def __getitem__(self, at: int) -> Fold:
        fold = self._kept.get(at) or Fold.of(self.sample, self.splits[at], self.preparation)
        if fold.train.X.nbytes * len(self) < thresholds.KEPT_FOLDS_BYTES:
            self._kept[at] = fold
        return fold

    def enough_to_test(self, n_rows: int, metric: Metric) -> int:
        """How many of the first folds hold this many rows, and enough of any class that matters."""
        count = folds_that_test(self.splits, n_rows)
        if metric.is_mean_over_rows or not count:
            return count
        y, n_classes = self.sample.y, len(self.sample.classes)
        tested = np.cumsum(
            [np.bincount(y[test], minlength=n_classes) for _, test in self.splits], 0
        )
        has_all = (tested >= np.minimum(tested[-1], thresholds.ENOUGH_ROWS_OF_A_CLASS)).all(axis=1)
        return max(count, 1 + int(has_all.argmax()))

    @property
    def suit_threads(self) -> bool:
        return bool(self.splits) and len(self.splits[0].train) in thresholds.THREADED_FOLDS_ROWS

    @cached_property
    def whole(self) -> TrainingRows:
        """All the rows that the folds are of."""
        return self.preparation.fit(self.sample)

    def subsample(self, n_rows: int) -> Folds:
        """The first fold with few training rows, but with some of every class."""
        (train, test), y = self.splits[0], self.sample.y
        train = np.random.default_rng(0).permutation(train)
        counts = np.bincount(y[train])
        quota = np.maximum(30, counts * n_rows // len(train))
        kept = np.concatenate([train[y[train] == c][: quota[c]] for c in np.flatnonzero(counts)])
        some_tests = test[:: 1 + len(test) // thresholds.SCREENING_VALIDATION_ROWS]
        return Folds(self.sample, [Split(np.sort(kept), some_tests)], self.preparation)


def classes_tested(split: Split, y: np.ndarray) -> set[int]:
    """Among those that it trains on. None if it trains on one only, which makes it unusable."""
    trained = np.unique(y[split.train])
    return set(np.intersect1d(trained, y[split.test]).tolist()) if len(trained) > 1 else set()
