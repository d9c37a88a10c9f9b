"""Watching the rows that `predict` labels: columns that have changed, and the score on any labels."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kbench.export.file import PROMISED, ExportedModel, Promise
from kbench.export.profile import LEVELS, counts_up_to
from kbench.export.wording import figure, worded
from kbench.support.text import counted
from kbench.tuning.metrics import ERROR, Predictions, defined_score

HARMLESS_SHIFT = 0.2  # of the rows, beyond chance, that have crossed a quantile of training
HARMLESS_BLANKS = 0.05
CHANCE = 1.7  # Kolmogorov and Smirnov's factor at about 1%
MOST_PROBABILITIES = 20_000_000  # that are kept for a score


class ColumnGuard:
    def __init__(self, model: ExportedModel) -> None:
        self.model, self.n_rows = model, 0
        self.n_strange, self.n_missing = np.zeros((2, len(model.columns)), int)
        self.n_up_to = np.zeros((len(model.columns), LEVELS), int)
        # An unseen category is coded below zero.
        spans = (
            [0, np.inf] if c.categories else c.span or [-np.inf, np.inf] for c in model.columns
        )
        self.low, self.high = np.array(list(spans)).T

    def add(self, X: np.ndarray) -> None:
        self.n_rows += len(X)
        self.n_strange += ((self.low > X) | (self.high < X)).sum(axis=0)
        if profile := self.model.profile:
            self.n_missing += np.isnan(X).sum(axis=0)
            self.n_up_to += counts_up_to(profile.quantiles, X)

    def warnings(self) -> Iterator[str]:
        for j, column in enumerate(self.model.columns):
            for problem in filter(None, [self._blanks(j), self._strangers(j) or self._shift(j)]):
                yield f"column {column.name}: {problem}"

    def _blanks(self, j: int) -> str | None:
        if self.model.profile is None or not self.n_missing[j]:
            return None
        usual = self.model.profile.missing[j]
        chance = 3 * math.sqrt(usual * (1 - usual) * self._inverse_size(self.n_rows))
        if self.n_missing[j] / self.n_rows <= usual + HARMLESS_BLANKS + chance:
            return None
        before = f"{usual:.1%}" if usual else "none"
        return f"{self.n_missing[j]} of {self.n_rows} rows are blank, against {before} in training"

    def _strangers(self, j: int) -> str | None:
        column, count = self.model.columns[j], self.n_strange[j]
        if count and column.categories:
            return f"{count} rows hold a category that training never saw"
        if column.span and 2 * count > self.n_rows:
            span = " to ".join(f"{end:g}" for end in column.span)
            return f"{count} of {self.n_rows} rows are outside the training range, {span}"
        return None

    def _shift(self, j: int) -> str | None:
        profile, n_known = self.model.profile, self.n_rows - self.n_missing[j]
        if profile is None or not n_known or np.isnan(profile.quantiles[j]).any():
            return None
        then, now = profile.shares[j], self.n_up_to[j] / n_known
        at = np.abs(now - then).argmax()
        if abs(now[at] - then[at]) <= HARMLESS_SHIFT + CHANCE * math.sqrt(
            self._inverse_size(n_known)
        ):
            return None
        if self.model.columns[j].categories:
            return "its categories have other shares than in training"
        shares = f"{now[at]:.0%} of its values are at most {profile.quantiles[j, at]:g}"
        return f"it has shifted: {shares}, against {then[at]:.0%} in training"

    def _inverse_size(self, n_rows: int) -> float:
        """Both the new rows and the training rows are samples."""
        return 1 / n_rows + 1 / self.model.about["rows"]


class ScoreGuard:
    """A model that makes no promise is scored by its error."""

    def __init__(self, model: ExportedModel) -> None:
        self.promises, self.n_classes = model.promises, len(model.classes)
        self.needs_scores = any(PROMISED[each.metric].needs != "labels" for each in self.promises)
        self.confusion = np.zeros((self.n_classes, self.n_classes))
        self.n_unknown, self.kept = 0, list[Predictions]()

    def add(self, labels: np.ndarray, predicted: np.ndarray, scores: np.ndarray | None) -> None:
        """A label is NaN if it is blank, and negative if it is no class of the model's."""
        self.n_unknown += int((labels < 0).sum())
        rows = np.flatnonzero(labels >= 0)
        part = Predictions(
            rows,
            labels[rows].astype(int),
            np.ones(len(rows)),
            rows,
            self.n_classes,
            None,
            predicted[rows],
        )
        if self.needs_scores and self.confusion.sum() * self.n_classes < MOST_PROBABILITIES:
            self.kept.append(replace(part, scores=np.asarray(scores, np.float32)[rows]))
        self.confusion += part.confusion

    def findings(self) -> Iterator[str]:
        if self.n_unknown:
            yield f"left unscored: {counted(self.n_unknown, 'row')} with a label that training never saw"
        if not self.confusion.any():
            return
        for promise in self.promises or [Promise(ERROR.name, math.nan, None, None)]:
            metric = PROMISED[promise.metric]
            rows = Predictions.of_confusion(self.confusion, None)
            if metric.needs != "labels":
                rows = Predictions.pooled(self.kept)
            if (score := defined_score(metric, replace(rows, positive=promise.positive))) is None:
                continue
            where = f"on the file's {counted(round(rows.weights.sum()), 'labelled row')}"
            line = f"{where}, {metric.title.removeprefix('test ')} is {figure(metric.name, score)}"
            yield f"{line}; the promise was {worded(promise)}" if self.promises else line
