"""Which columns a model relies on, and which rows it is surest to get wrong, on held-out rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbench import thresholds
from kbench.evaluation.calibration import calibrate
from kbench.evaluation.final import FinalModel
from kbench.evaluation.folds import Folds, truth
from kbench.evaluation.method import Method
from kbench.metrics import Metric, Predictions
from kbench.parallel import pmap

FEWEST_ROWS = 50
SHUFFLES = 5  # at most


class Explanation(NamedTuple):
    losses: np.ndarray  # (folds, columns): how much worse the metric is with that column shuffled
    held_out: list[Predictions]  # of each fold


def explain(method: Method, folds: Folds, metric: Metric) -> Explanation:
    """A column is shuffled as the user has it, so all of a category's indicators move together."""
    calibrator = calibrate(method, {}, folds) if method.needs_calibration({}) else None
    data, losses, held_out = folds.data, [], []
    for at, split in enumerate(folds.splits):
        train = folds[at].train
        model = FinalModel(train.preprocessor, method.fit({}, train), calibrator)
        held_out.append(
            _predict(model, data.X[split.test], truth(data, split.test), method.has_scores)
        )
        most = max(FEWEST_ROWS, thresholds.PERMUTED_CELLS // len(data.columns))
        rows = np.random.default_rng(at).permutation(split.test)[:most]
        losses.append(
            _losses(model, data.X[rows], truth(data, rows), metric, method.is_thread_safe)
        )
    return Explanation(np.array(losses), held_out)


def _predict(model: FinalModel, X: np.ndarray, rows: Predictions, with_scores: bool) -> Predictions:
    return replace(
        rows, predicted=model.labels(X), scores=model.probabilities(X) if with_scores else None
    )


def _losses(
    model: FinalModel, X: np.ndarray, rows: Predictions, metric: Metric, on_threads: bool
) -> list[float]:
    def loss(X: np.ndarray) -> float:
        return metric.as_loss(metric.score(_predict(model, X, rows, metric.needs != "labels")))

    def without(column: int) -> float:
        shuffled, losses = X.copy(), []
        for seed in range(n_shuffles):
            shuffled[:, column] = np.random.default_rng(seed).permutation(X[:, column])
            losses.append(loss(shuffled) - usual)
        return float(np.mean(losses))

    usual, n_shuffles = loss(X), min(SHUFFLES, max(1, thresholds.PERMUTED_CELLS // X.size))
    return pmap(without, range(X.shape[1]), on_threads)
