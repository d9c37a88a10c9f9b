"""Scoring many settings on one validation fold."""

import math
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from kbench.evaluation.calibration import fit_calibrator
from kbench.evaluation.folds import Fold
from kbench.evaluation.method import Method
from kbench.metrics import Metric, Predictions
from kbench.models.calibrator import Scores
from kbench.search import FoldLoss
from kbench.space import Setting


def score_settings(
    method: Method, fold: Fold, settings: list[Setting], metric: Metric
) -> list[FoldLoss | Exception]:
    results: list[FoldLoss | Exception] = [ValueError("path gave no scores")] * len(settings)
    scorer = _Scorer(metric, fold.truth)
    with_scores = metric.needs != "labels"
    for positions, answers in method.path(fold.train, fold.X_test, settings, with_scores):
        if isinstance(answers, Exception):
            for at in positions:
                results[at] = answers
            continue
        if with_scores:
            losses = [
                scorer.of_scores(scores, _are_logits(method, settings[at]))
                for at, scores in zip(positions, answers, strict=True)
            ]
        else:
            losses = scorer.of_labels(answers.argmax(axis=2) if answers.ndim == 3 else answers)
        for at, answer, loss in zip(positions, answers, losses, strict=True):
            has_nan = answer.ndim == 2 and np.isnan(answer).any()
            results[at] = ValueError("NaN scores") if has_nan else loss
    if scorer.best is None:
        return results
    variance = scorer.variance_of_best()
    return [r._replace(variance=variance) if isinstance(r, FoldLoss) else r for r in results]


def _are_logits(method: Method, setting: Setting) -> bool:
    return method.has_probabilities and not method.needs_calibration(setting)


class _Scorer:
    """A metric that is no mean over rows is slow to resample: the best setting's noise serves all."""

    def __init__(self, metric: Metric, truth: Predictions) -> None:
        self.metric, self.truth, self.weight = metric, truth, float(truth.weights.sum())
        self.best: tuple[float, Predictions] | None = None
        groups, member = np.unique(truth.groups, return_inverse=True)
        self._sum_by_group = None
        if len(groups) < len(member):
            self._sum_by_group = csr_array((truth.weights, (np.arange(len(member)), member)))

    def of_labels(self, predicted: np.ndarray) -> list[FoldLoss]:
        """For several settings, stacked."""
        if self.metric.row_losses is None:
            return [self._of_whole(replace(self.truth, predicted=own)) for own in predicted]
        losses = self.metric.row_losses(replace(self.truth, predicted=predicted))
        return self._of_rows(losses, predicted)

    def of_scores(self, scores: np.ndarray, are_logits: bool) -> FoldLoss:
        scores = np.nan_to_num(scores, posinf=np.inf, neginf=-np.inf)  # the caller refuses NaN
        predicted = scores.argmax(axis=1)
        if self.metric.needs == "scores":
            scores = _leads(scores)
        elif are_logits:
            scores = softmax(scores, axis=1)
        else:
            calibrator = fit_calibrator([Scores(scores)], self.truth.labels, self.truth.weights)
            scores = calibrator.probabilities(Scores(scores))
        predictions = replace(self.truth, predicted=predicted, scores=scores)
        if self.metric.row_losses is None:
            return self._of_whole(predictions)
        return self._of_rows(self.metric.row_losses(predictions)[None], predicted[None])[0]

    def _of_rows(self, losses: np.ndarray, predicted: np.ndarray) -> list[FoldLoss]:
        weights = self.truth.weights
        totals, errors = losses @ weights, (predicted != self.truth.labels) @ weights
        deviations = losses - totals[:, None] / self.weight
        if self._sum_by_group is None:
            deviations *= weights
        else:
            deviations = deviations @ self._sum_by_group
        variances = np.einsum("sg,sg->s", deviations, deviations)
        sums = totals, variances, errors, np.full(len(totals), self.weight)
        return list(map(FoldLoss._make, np.transpose(sums).tolist()))

    def _of_whole(self, predictions: Predictions) -> FoldLoss:
        loss = self.metric.as_loss(self.metric.score(predictions))
        if math.isnan(loss):  # these rows do not define the metric, so they favour no setting
            return FoldLoss(0.0, 0.0, 0.0, 0.0)
        if self.best is None or loss < self.best[0]:
            self.best = loss, predictions
        errors = float((predictions.predicted != predictions.labels) @ predictions.weights)
        return FoldLoss(loss * self.weight, math.nan, errors, self.weight)

    def variance_of_best(self) -> float:
        assert self.best is not None
        deviations = self.metric.contributions(self.best[1]).deviations
        return float(deviations @ deviations) * self.weight**2


def _leads(scores: np.ndarray) -> np.ndarray:
    """Each class's score less the best other class's, which ranks rows as a probability would."""
    scores = np.maximum(scores, -1e30, dtype=float)
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    return scores - np.where(scores == best[:, None], second[:, None], best[:, None])
