"""How good a set of predictions is. To add a metric, write its function and list it in `METRICS`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

LEAST_PROBABILITY = 1e-15
CALIBRATION_BINS = 10
JACKKNIFE_BLOCKS = 50


@dataclass(frozen=True)
class Predictions:
    """What a model said of some rows. Classes are positions among the data set's."""

    rows: np.ndarray  # their places in the data set
    labels: np.ndarray
    weights: np.ndarray
    groups: np.ndarray  # a row that has no group is its own
    n_classes: int
    positive: int | None  # the class of interest; None averages over the classes
    predicted: np.ndarray  # while tuning, several settings' may be stacked on a first axis
    scores: np.ndarray | None = None  # (rows, classes); probabilities, unless only ranks matter
    times: np.ndarray | None = None  # if the rows are split in time order

    @classmethod
    def pooled(cls, parts: Sequence[Predictions]) -> Predictions:
        """Several splits' rows, end to end."""
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name, value in vars(parts[0]).items()
            if isinstance(value, np.ndarray)
        }
        return replace(parts[0], **joined)

    @classmethod
    def of_confusion(cls, confusion: np.ndarray, positive: int | None) -> Predictions:
        """A weighted row for each entry, which is all that a metric of labels needs."""
        labels, predicted = np.nonzero(confusion > 0)
        rows, weights = np.arange(len(labels)), confusion[labels, predicted]
        return cls(rows, labels, weights, rows, len(confusion), positive, predicted)

    def take(self, positions: np.ndarray) -> Predictions:
        by_row: dict[str, Any] = {
            name: value[positions]
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray) and len(value)
        }
        return replace(self, **by_row)

    @property
    def class_totals(self) -> np.ndarray:
        return np.bincount(self.labels, self.weights, self.n_classes)

    @property
    def confusion(self) -> np.ndarray:
        """The weight of the rows of each class (down) that were given each class (across)."""
        k = self.n_classes
        return np.bincount(self.labels * k + self.predicted, self.weights, k * k).reshape(k, k)

    @property
    def classes_of_interest(self) -> list[int]:
        return list(range(self.n_classes)) if self.positive is None else [self.positive]

    def scores_of(self, c: int | np.ndarray) -> np.ndarray:
        """Each row's score for one class, or for a class of its own."""
        assert self.scores is not None
        return np.asarray(self.scores[np.arange(len(self.labels)), c], float)


@dataclass(frozen=True, kw_only=True)
class Measure:
    """Anything that a table can show for a result."""

    name: str
    title: str
    unit: Literal["percent", "number", "count", "bytes", "seconds"] = "number"
    greater_is_better: bool = False

    def as_loss(self, value: float) -> float:
        """Lower is better. A score that is better when greater is at most 1."""
        return 1 - value if self.greater_is_better else value


class Contributions(NamedTuple):
    """A score as a sum over independent units: groups of rows, or blocks of whole groups."""

    units: np.ndarray
    shares: np.ndarray  # of the rows' weight
    deviations: np.ndarray  # from what a typical unit of that share adds; they sum to about zero


@dataclass(frozen=True, kw_only=True)
class Metric(Measure):
    """Give `row_losses` if the metric is their weighted mean, and otherwise `function`."""

    needs: Literal["labels", "scores", "probabilities"]
    row_losses: Callable[[Predictions], np.ndarray] | None = None
    function: Callable[[Predictions], float] | None = None
    is_proportion: bool = False  # it lies between 0 and 1
    balances_classes: bool = False  # each class counts alike, however few its rows

    @property
    def is_mean_over_rows(self) -> bool:
        """Whether each row has a loss that no other row changes."""
        return self.row_losses is not None and not self.balances_classes

    @property
    def needs_a_rule(self) -> bool:
        """Whether its best label may be another than the likeliest class."""
        return self.needs == "labels" and self.name != "error"

    def score(self, predictions: Predictions) -> float:
        """NaN if these rows do not define it, as when they lack the class of interest."""
        if not predictions.weights.any():
            return math.nan
        if self.row_losses:
            return float(np.average(self.row_losses(predictions), weights=predictions.weights))
        assert self.function is not None
        return float(self.function(predictions))

    def contributions(self, predictions: Predictions) -> Contributions:
        """From the rows' losses if there are any, else by leaving out one block at a time."""
        weights, score = predictions.weights / predictions.weights.sum(), self.score(predictions)
        if self.row_losses is None:
            return self._jackknife(predictions, weights, score)
        units, member = np.unique(predictions.groups, return_inverse=True)
        losses = self.row_losses(predictions)
        typical: np.ndarray | float = score
        if self.balances_classes:  # how many rows a class has then adds no noise
            labels = predictions.labels
            totals = np.bincount(labels, weights)
            typical = (np.bincount(labels, weights * losses) / np.where(totals, totals, 1))[labels]
        sums = (np.bincount(member, weights * x) for x in (1.0, losses - typical))
        return Contributions(units, *sums)

    def _jackknife(
        self, predictions: Predictions, weights: np.ndarray, score: float
    ) -> Contributions:
        # Scrambled, or the blocks of a periodic file would differ from each other by design.
        groups = predictions.groups.astype(np.int64)
        scrambled = groups * 2654435761 % 4294967291 % JACKKNIFE_BLOCKS
        block = np.where(groups < JACKKNIFE_BLOCKS, groups, scrambled)  # a few groups stay apart
        units, member = np.unique(block, return_inverse=True)
        shares = np.bincount(member, weights)
        without = [self.score(replace(predictions, weights=weights * (block != u))) for u in units]
        deviations = np.nan_to_num(score - np.array(without)) * (1 - shares)
        deviations -= shares * deviations.sum()
        return Contributions(units, shares, deviations)


def errors(p: Predictions) -> np.ndarray:
    return p.predicted != p.labels


def balanced_errors(p: Predictions) -> np.ndarray:
    totals = p.class_totals
    costs = totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, 1)
    return errors(p) * costs[p.labels]


def log_losses(p: Predictions) -> np.ndarray:
    return -np.log(np.maximum(p.scores_of(p.labels), LEAST_PROBABILITY))


def squared_errors(p: Predictions) -> np.ndarray:
    assert p.scores is not None
    return np.square(p.scores, dtype=float).sum(axis=1) - 2 * p.scores_of(p.labels) + 1


def reliability(given: np.ndarray, came_true: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each of ten equal bins of probability: the rows' weight, and that claimed and achieved."""
    bins = np.minimum(given * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return np.array(
        [np.bincount(bins, weights * x, CALIBRATION_BINS) for x in (1, given, came_true)]
    )


def calibration_error(p: Predictions) -> float:
    """The worst among the top probability's and each class's, so that a rare class's bias shows."""
    assert p.scores is not None
    worst = 0.0
    for c in [p.scores.argmax(axis=1), *range(p.n_classes)]:
        total, claimed, achieved = reliability(p.scores_of(c), p.labels == c, p.weights)
        worst = max(worst, np.abs(claimed - achieved).sum() / total.sum())
    return worst


def hits_by_threshold(p: Predictions, c: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A class's distinct scores, falling, and the weight of its own and other rows at or above each."""
    return cumulative_hits(p.scores_of(c), p.labels == c, p.weights)


def cumulative_hits(
    scores: np.ndarray, is_own: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    thresholds, place = np.unique(-scores, return_inverse=True)
    own, others = (np.bincount(place, weights * rows).cumsum() for rows in (is_own, ~is_own))
    return -thresholds, own, others


def _mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else math.nan


def auc(p: Predictions) -> float:
    areas = []
    for c in p.classes_of_interest:
        _, own, others = hits_by_threshold(p, c)
        if own[-1] and others[-1]:
            area = np.trapezoid(np.append(0, own), np.append(0, others))
            areas.append(float(area / (own[-1] * others[-1])))
    return _mean(areas)


def average_precision(p: Predictions) -> float:
    averages = []
    for c in p.classes_of_interest:
        _, own, others = hits_by_threshold(p, c)
        if own[-1]:
            precision = own / np.maximum(own + others, 1e-300)
            averages.append(np.diff(own, prepend=0) @ precision / own[-1])
    return _mean(averages)


def f1(p: Predictions) -> float:
    confusion = p.confusion
    given, actual = confusion.sum(axis=0), confusion.sum(axis=1)
    held = [c for c in p.classes_of_interest if actual[c]]  # which no method has a say in
    return _mean([2 * confusion[c, c] / (given[c] + actual[c]) for c in held])


def recall(p: Predictions) -> float:
    confusion = p.confusion
    actual = confusion.sum(axis=1)
    return _mean([confusion[c, c] / actual[c] for c in p.classes_of_interest if actual[c]])


def precision(p: Predictions) -> float:
    """A class that is never named counts as 0."""
    confusion = p.confusion
    given, actual = confusion.sum(axis=0), confusion.sum(axis=1)
    return _mean([confusion[c, c] / (given[c] or 1) for c in p.classes_of_interest if actual[c]])


def mcc(p: Predictions) -> float:
    shares = p.confusion / p.weights.sum()
    given, actual = shares.sum(axis=0), shares.sum(axis=1)
    if np.count_nonzero(actual) < 2:
        return math.nan
    spread = (1 - given @ given) * (1 - actual @ actual)
    return (shares.trace() - given @ actual) / math.sqrt(spread) if spread > 1e-14 else 0.0


ERROR = Metric(
    name="error",
    title="test error",
    unit="percent",
    needs="labels",
    row_losses=errors,
    is_proportion=True,
)
BALANCED_ERROR = replace(
    ERROR,
    name="balanced_error",
    title="balanced error",
    row_losses=balanced_errors,
    balances_classes=True,
)
LOG_LOSS = Metric(name="log_loss", title="log loss", needs="probabilities", row_losses=log_losses)
BRIER = Metric(name="brier", title="Brier score", needs="probabilities", row_losses=squared_errors)
_PROPORTION = Metric(name="", title="", needs="scores", greater_is_better=True, is_proportion=True)
# Only for tables: tuning for either alone would reward naming a class always, or hardly ever.
RECALL = replace(_PROPORTION, name="recall", title="recall", needs="labels", function=recall)
PRECISION = replace(RECALL, name="precision", title="precision", function=precision)

METRICS = {
    metric.name: metric
    for metric in [
        ERROR,
        BALANCED_ERROR,
        LOG_LOSS,
        BRIER,
        Metric(
            name="calibration_error",
            title="calibration error",
            needs="probabilities",
            function=calibration_error,
        ),
        replace(_PROPORTION, name="auc", title="AUC", function=auc),
        replace(
            _PROPORTION,
            name="average_precision",
            title="average precision",
            function=average_precision,
        ),
        replace(_PROPORTION, name="f1", title="F1", needs="labels", function=f1),
        Metric(name="mcc", title="MCC", needs="labels", function=mcc, greater_is_better=True),
    ]
}


def defined_score(metric: Metric, predictions: Predictions) -> float | None:
    """None where the model gave too little for this metric, or the rows do not define it."""
    if metric.needs != "labels" and predictions.scores is None:
        return None
    score = metric.score(predictions)
    return None if math.isnan(score) else score
