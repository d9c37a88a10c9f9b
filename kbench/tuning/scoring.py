"""Scoring settings: their answers on each validation fold, and the loss of those answers together."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from kbench.methods.models.calibrator import Scores
from kbench.solvers.search import ValidationLoss
from kbench.support import thresholds
from kbench.support.parallel import blocks
from kbench.support.space import Setting
from kbench.tuning.calibration import fit_calibrator
from kbench.tuning.deciding import ruled_score
from kbench.tuning.folds import Fold, Folds
from kbench.tuning.method import Method
from kbench.tuning.metrics import ERROR, Metric, Predictions


def answers_on(
    fold: Fold, method: Method, settings: list[Setting], with_scores: bool, rough: bool
) -> list[np.ndarray | Exception]:
    """Each setting's scores, or else only its labels."""
    answers: list[np.ndarray | Exception] = [ValueError("path gave no scores")] * len(settings)
    label_type = np.min_scalar_type(-len(method.classes))
    for positions, given in method.path(fold.train, fold.X_test, settings, with_scores, rough):
        if isinstance(given, Exception):
            for at in positions:
                answers[at] = given
            continue
        has_scores = given.ndim == 3
        has_nan = np.ravel(np.isnan(given.reshape(len(given), -1)).any(axis=1))
        if not with_scores:
            given = (given.argmax(axis=2) if has_scores else given).astype(label_type)
        for at, answer, is_broken in zip(positions, given, has_nan, strict=True):
            answers[at] = ValueError("NaN scores") if is_broken else answer
    return answers


class PooledJudge:
    """Scores the folds' rows together, so that a fold which lacks a class changes nothing.

    Only a ranking metric is a mean over folds, of those on which it exists. Scores that the pipeline
    `calibrates` are calibrated here too, by one calibrator for all the folds.
    """

    def __init__(
        self, metric: Metric, folds: Folds, calibrates: bool, also: Metric | None = None
    ) -> None:
        self.metric, self.calibrates, self.also = metric, calibrates, also
        self.truths = [folds.sample.truth(split.test) for split in folds.splits]
        self._pooled_truth = cache(lambda n_folds: Predictions.pooled(self.truths[:n_folds]))

    def __call__(self, answers: list[list[np.ndarray]]) -> list[ValidationLoss]:
        truth = self._pooled_truth(len(answers[0]))
        if self.metric.needs == "labels":
            answers = [
                [each.argmax(axis=1) if each.ndim == 2 else each for each in own] for own in answers
            ]
        if self.metric.row_losses is None:
            losses = self._of_whole(answers, truth)
        else:
            parts = blocks(len(answers), 1 + thresholds.BLOCK_ENTRIES // len(truth.rows))
            losses = [loss for part in parts for loss in self._of_rows(answers[part], truth)]
        if (also := self.also) is None:
            return losses
        scores = (ruled_score(also, self._predictions(own, truth)) for own in answers)
        return [loss._replace(score=score) for loss, score in zip(losses, scores, strict=True)]

    def _predictions(self, answers: list[np.ndarray], truth: Predictions) -> Predictions:
        joined = np.concatenate(answers)
        if self.metric.needs == "labels":
            return replace(truth, predicted=joined.astype(int))
        if self.metric.needs == "scores":
            scores = _leads(joined)
        elif self.calibrates:
            # Scores that need recentring vary too little to carry over to the final fit safely.
            calibrator = fit_calibrator([Scores(joined)], truth.labels, truth.weights, False)
            scores = calibrator.probabilities(Scores(joined))
        else:
            scores = softmax(joined, axis=1)
        return replace(truth, predicted=scores.argmax(axis=1), scores=scores)

    def _of_rows(self, answers: list[list[np.ndarray]], truth: Predictions) -> list[ValidationLoss]:
        """For a metric that is a mean over rows, many settings at once."""
        assert self.metric.row_losses is not None
        if self.metric.needs == "labels":
            predicted = np.array(list(map(np.concatenate, answers)), int)
            losses = self.metric.row_losses(replace(truth, predicted=predicted))
        else:
            predicted, losses = np.empty((2, len(answers), len(truth.rows)))
            for at, own in enumerate(answers):
                predictions = self._predictions(own, truth)
                predicted[at], losses[at] = (
                    predictions.predicted,
                    self.metric.row_losses(predictions),
                )
        shares = truth.weights / truth.weights.sum()
        means, errors = losses @ shares, (predicted != truth.labels) @ shares
        member = np.unique(truth.groups, return_inverse=True)[1]
        by_group = csr_array((shares, (np.arange(len(member)), member)))
        variances = np.square((losses - means[:, None]) @ by_group).sum(axis=1)
        return list(
            map(ValidationLoss, means.tolist(), variances.tolist(), errors.tolist(), strict=True)
        )

    def _of_whole(
        self, answers: list[list[np.ndarray]], truth: Predictions
    ) -> list[ValidationLoss]:
        """Such a metric is slow to resample, so the best setting's noise serves all."""
        means, errors = [], []
        for own in answers:
            parts = self._parts(own, truth)
            scores = [score for score in map(self.metric.score, parts) if not math.isnan(score)]
            # Rows that do not define the metric favour no setting.
            means.append(self.metric.as_loss(sum(scores) / len(scores)) if scores else 0.0)
            errors.append(ERROR.score(Predictions.pooled(parts)))
        parts = self._parts(answers[int(np.argmin(means))], truth)
        parts = [part for part in parts if not math.isnan(self.metric.score(part))]
        deviations = [self.metric.contributions(part).deviations / len(parts) for part in parts]
        variance = float(sum(own @ own for own in deviations))
        return [
            ValidationLoss(mean, variance, error) for mean, error in zip(means, errors, strict=True)
        ]

    def _parts(self, answers: list[np.ndarray], truth: Predictions) -> list[Predictions]:
        if self.metric.needs != "scores":
            return [self._predictions(answers, truth)]
        return [self._predictions([own], self.truths[at]) for at, own in enumerate(answers)]


def _leads(scores: np.ndarray) -> np.ndarray:
    """Each class's score less the best other class's, which ranks rows as a probability would."""
    scores = np.maximum(scores, -1e30, dtype=float)
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    return scores - np.where(scores == best[:, None], second[:, None], best[:, None])
