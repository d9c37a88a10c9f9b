"""Watching the rows that `predict` labels: columns that have changed, and the score on any labels."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kbench.data.readers.datafile import DataFile
from kbench.data.readers.fields import parse_numbers
from kbench.export.file import PROMISED, ExportedModel, Promise
from kbench.export.profile import LEVELS, counts_up_to
from kbench.export.wording import figure, worded
from kbench.support.text import counted
from kbench.tuning.metrics import ERROR, Predictions, defined_score

HARMLESS_SHIFT = 0.2  # of the rows, beyond chance, that have crossed a quantile of training
HARMLESS_BLANKS = 0.05
CHANCE = 1.7  # Kolmogorov and Smirnov's factor at about 1%
MOST_WARNINGS = 10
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

    def warnings(self) -> list[str]:
        """Blank columns come first, since they do the most harm."""
        found = [
            f"column {column.name}: {problem}"
            for find in (self._blanks, self._shift, self._new_categories)
            for j, column in enumerate(self.model.columns)
            if (problem := find(j))
        ]
        if len(found) > MOST_WARNINGS + 1:
            return [*found[:MOST_WARNINGS], f"and {len(found) - MOST_WARNINGS} more such changes"]
        return found

    def _blanks(self, j: int) -> str | None:
        if self.model.profile is None or not self.n_missing[j]:
            return None
        usual = self.model.profile.missing[j]
        chance = 3 * math.sqrt(usual * (1 - usual) * self._inverse_size(self.n_rows))
        if self.n_missing[j] / self.n_rows <= usual + HARMLESS_BLANKS + chance:
            return None
        before = f"{usual:.1%}" if usual else "none"
        return f"{self.n_missing[j]} of {self.n_rows} rows are blank, against {before} in training"

    def _new_categories(self, j: int) -> str | None:
        if self.n_strange[j] and self.model.columns[j].categories:
            return f"{self.n_strange[j]} rows hold a category that training never saw"
        return None

    def _shift(self, j: int) -> str | None:
        if (span := self.model.columns[j].span) and 2 * self.n_strange[j] > self.n_rows:
            where = f"outside the training range, {span[0]:g} to {span[1]:g}"
            return f"{self.n_strange[j]} of {self.n_rows} rows are {where}"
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
        self.model, self.n_classes = model, len(model.classes)
        self.needs_scores = any(PROMISED[each.metric].needs != "labels" for each in model.promises)
        self.confusion, self.kept = np.zeros((self.n_classes, self.n_classes)), list[Predictions]()
        self.n_rows = self.n_unknown = 0
        self.lacks_weights = False

    def add(
        self,
        datafile: DataFile,
        labels: np.ndarray,
        predicted: np.ndarray,
        scores: np.ndarray | None,
    ) -> None:
        """A label is NaN if it is blank, and negative if it is no class of the model's."""
        rows = np.flatnonzero(labels >= 0)
        known, weights = labels[rows].astype(int), self._weights(datafile)[rows]
        part = Predictions(rows, known, weights, rows, self.n_classes, None, predicted[rows])
        if self.needs_scores and self.n_rows * self.n_classes < MOST_PROBABILITIES:
            self.kept.append(replace(part, scores=np.asarray(scores, np.float32)[rows]))
        self.confusion += part.confusion
        self.n_rows += len(rows)
        self.n_unknown += int((labels < 0).sum())

    def _weights(self, datafile: DataFile) -> np.ndarray:
        """From the column that the run was weighted by. A row without one does not count."""
        name = self.model.about.get("weight")
        if name is None or (at := datafile.index(name)) is None:
            self.lacks_weights = name is not None
            return np.ones(len(datafile))
        weights = parse_numbers(datafile.columns[at], datafile.decimal).values
        return np.where(np.isfinite(weights) & (weights > 0), weights, 0)

    def findings(self) -> Iterator[str]:
        if self.n_unknown:
            rows = counted(self.n_unknown, "row")
            yield f"left unscored: {rows} with a label that training never saw"
        for promise in self.model.promises or [Promise(ERROR.name, math.nan, None, None)]:
            if self.confusion.any() and (line := self._score(promise)):
                yield line + self._beside(promise) if self.model.promises else line

    def _score(self, promise: Promise) -> str | None:
        metric, n_rows = PROMISED[promise.metric], self.n_rows
        rows = Predictions.of_confusion(self.confusion, None)
        if metric.needs != "labels":
            rows = Predictions.pooled(self.kept)
            n_rows = len(rows.rows)
        if (score := defined_score(metric, replace(rows, positive=promise.positive))) is None:
            return None
        name = metric.title.removeprefix("test ")
        return f"on the file's {counted(n_rows, 'labelled row')}, {name} is {figure(metric.name, score)}"

    def _beside(self, promise: Promise) -> str:
        text = f"; the promise was {worded(promise)}"
        if self.lacks_weights:
            text += f", but by the weights of {self.model.about['weight']}, which the file lacks"
        if self.model.about.get("is_optimistic"):
            text += ", from an optimistic protocol"
        return text
