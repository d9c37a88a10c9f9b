"""Scoring settings on validation folds. Preprocessing is learnt inside each fold."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from kbench.data.dataset import Dataset
from kbench.data.preprocess import Preprocessor
from kbench.data.splits import Split
from kbench.errors import FitError
from kbench.evaluation.calibration import Calibrator, Scores
from kbench.evaluation.method import Method
from kbench.metrics import row_log_loss
from kbench.space import Setting

CALIBRATION_ROWS = 2500


class Arrays(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    preprocessor: Preprocessor

    @classmethod
    def of(cls, data: Dataset, split: Split, scale: str) -> "Arrays":
        train = data.X[split.train]
        fitted = Preprocessor.fit(train, data.columns, scale)
        test = fitted.transform(data.X[split.test])
        return cls(fitted.transform(train), data.y[split.train], test, data.y[split.test], fitted)


class FoldLoss(NamedTuple):
    """Sums over a fold's validation rows."""

    loss: float
    squared_loss: float
    errors: float
    rows: float


class Folds:
    """Splits of the rows that tuning may see."""

    def __init__(self, data: Dataset, splits: Sequence[Split], scale: str, metric: str) -> None:
        self.data, self.scale, self.metric = data, scale, metric
        self.splits = [split for split in splits if self._can_teach(split)]
        labels = np.concatenate([data.y[split.test] for split in splits])
        counts = np.bincount(labels, minlength=len(data.classes))
        even = len(labels) / np.count_nonzero(counts) / np.maximum(counts, 1)
        self.class_costs = even if metric == "balanced_error" else np.ones(len(counts))
        self._kept: dict[int, Arrays] = {}

    def _can_teach(self, split: Split) -> bool:
        seen = np.unique(self.data.y[split.train])
        return len(seen) > 1 and bool(np.isin(self.data.y[split.test], seen).any())

    def arrays(self, fold: int) -> Arrays:
        arrays = self._kept.get(fold) or Arrays.of(self.data, self.splits[fold], self.scale)
        if arrays.X.nbytes * len(self.splits) < 2**28:
            self._kept[fold] = arrays
        return arrays

    def score(
        self, method: Method, fold: int, settings: list[Setting]
    ) -> list[FoldLoss | Exception]:
        X, y, X_valid, y_valid, _ = self.arrays(fold)
        results: list[FoldLoss | Exception] = [ValueError("path gave no scores")] * len(settings)
        for positions, answers in method.path(X, y, X_valid, settings, self.metric == "log_loss"):
            if isinstance(answers, Exception):
                results[positions[0]] = answers
                continue
            for at, tally in zip(positions, self._tally(method, answers, y_valid), strict=True):
                results[at] = ValueError("NaN scores") if math.isnan(tally.loss) else tally
        return results

    def _tally(self, method: Method, answers: np.ndarray, y: np.ndarray) -> list[FoldLoss]:
        """From each setting's labels or scores. Its loss is NaN if a score is."""
        costs, has_scores = self.class_costs[y], answers.ndim == 3
        wrong = (answers.argmax(axis=2) if has_scores else answers) != y
        sums = wrong @ np.column_stack([costs, costs**2, np.ones(len(y))])
        if has_scores:
            for own, scores in zip(sums, answers, strict=True):
                if np.isnan(scores).any():
                    own[0] = np.nan
                elif self.metric == "log_loss":
                    losses = row_log_loss(y, _probabilities(method, scores, y))
                    own[:2] = losses.sum(), losses @ losses
        return [FoldLoss(loss, squared, errors, len(y)) for loss, squared, errors in sums.tolist()]

    def calibrator(self, method: Method, setting: Setting) -> Calibrator:
        """Fitted on out-of-fold scores, from as many folds as its few parameters need."""
        k = len(self.data.classes)
        found, labels = [], [np.empty(0, int)]
        for fold in range(len(self.splits)):
            X, y, X_test, y_test, _ = self.arrays(fold)
            some = slice(None, None, 1 + len(y_test) * k * k // 20_000_000)
            with suppress(FitError):
                fitted = method.make(setting).fit(
                    method.defensive_copy(X), method.defensive_copy(y)
                )
                found.append(method.evidence(fitted, X_test[some], np.unique(y)))
                labels.append(y_test[some])
            if sum(map(len, labels)) >= CALIBRATION_ROWS:
                break
        y = np.concatenate(labels)
        evidence = found or [Scores(np.empty((0, k)))]
        return Calibrator.fit(evidence, y, method.row_weights(setting, y))


def _probabilities(method: Method, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    if method.has_probabilities:
        return softmax(scores, axis=1)
    return Calibrator.fit([Scores(scores)], y, np.ones(len(y))).probabilities(Scores(scores))
