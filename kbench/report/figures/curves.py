"""The curves of a data set's probabilities: ROC, precision against recall, and reliability."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from kbench.report.figures.canvas import Looks
from kbench.runs.store.summary import Result, best_of, grouped
from kbench.support.text import printable
from kbench.tuning.metrics import LOG_LOSS, Predictions, cumulative_hits, reliability

CURVE_POINTS = 400
FEWEST_BINNED_ROWS = 10


def roc(looks: Looks, axes: Axes, row: list[Result]) -> None:
    axes.plot([0, 1], [0, 1], color="0.8", lw=1)
    for result, own, others in _hits(looks, row):
        _line(looks, axes, result, np.append(0, others / others[-1]), np.append(0, own / own[-1]))
    axes.set(xlabel="False positive rate", ylabel=f"Recall of {_class_of_interest(row[0])}")


def precision_recall(looks: Looks, axes: Axes, row: list[Result]) -> None:
    for result, own, others in _hits(looks, row):
        _line(looks, axes, result, own / own[-1], own / (own + others))
    axes.set(xlabel=f"Recall of {_class_of_interest(row[0])}", ylabel="Precision", ylim=(0, 1.03))


def reliability_curves(looks: Looks, axes: Axes, row: list[Result]) -> None:
    """Of the class of interest, or else of each class in turn, so that a rare one's bias shows."""
    axes.plot([0, 1], [0, 1], color="0.8", lw=1)
    for result in _one_for_each_method(looks, row):
        bins = np.sum(list(map(_reliability_bins, result.predictions)), axis=0)
        rows, claimed, achieved = bins[:, bins[0] >= min(FEWEST_BINNED_ROWS, bins[0].max())]
        axes.plot(claimed / rows, achieved / rows, **looks.of_line(result))
    name = _class_of_interest(row[0])
    axes.set(xlabel=f"Probability given to {name}", ylabel="Share of rows in it")


def _one_for_each_method(looks: Looks, row: list[Result]) -> Iterator[Result]:
    """Of a sweep, the recommended value, or else the one with the lowest log loss."""
    for own in grouped(row, lambda result: result.method).values():
        yield next(filter(looks.is_recommended, own), best_of(own, LOG_LOSS) or own[0])


def _line(looks: Looks, axes: Axes, result: Result, x: np.ndarray, y: np.ndarray) -> None:
    length = np.cumsum(np.hypot(np.diff(x, prepend=0), np.diff(y, prepend=0)))
    shown = np.unique(np.searchsorted(length, np.linspace(0, length[-1], CURVE_POINTS)))
    axes.plot(x[shown], y[shown], markevery=0.25, **looks.of_line(result))


def _class_of_interest(result: Result) -> str:
    positive = result.predictions[0].positive
    return "a class" if positive is None else printable(result.data.classes[positive])


def _hits(looks: Looks, row: list[Result]) -> Iterator[tuple[Result, np.ndarray, np.ndarray]]:
    """For each method, true and false positives as its threshold falls, over all splits and classes."""
    for result in _one_for_each_method(looks, row):
        parts = result.predictions
        each = [
            (p.scores_of(c), p.labels == c, p.weights) for p in parts for c in p.classes_of_interest
        ]
        _, true, false = cumulative_hits(*map(np.concatenate, zip(*each, strict=True)))
        if true[-1] and false[-1]:
            yield result, true, false


def _reliability_bins(part: Predictions) -> np.ndarray:
    weights = part.weights / part.weights.mean()
    each = [
        reliability(part.scores_of(c), part.labels == c, weights) for c in part.classes_of_interest
    ]
    return np.sum(each, axis=0)
