"""Histogram gradient boosting of the log loss, with the trees that scikit-learn's would grow.

Each column is cut into at most 255 bins. A tree splits its most promising leaf next, by the second-order
gain. Only the smaller child's histogram is summed, since the other is the parent's less that one.
On a few thousand rows the library spends most of its time between its compiled steps, and here a
whole tree is one step.

Source: Ke et al., "LightGBM: a highly efficient gradient boosting decision tree" (2017).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kbench.solvers.logistic import Loss
from kbench.support import thresholds
from kbench.support.compiled import jit
from kbench.support.parallel import pmap

MOST_BINS = 255
LEAST_CURVATURE = 1e-3  # of a leaf
THREADED_ENTRIES = 100_000
SLOPE, CURVATURE, COUNT = range(3)  # the sums that a bin of a histogram holds


class Nodes(NamedTuple):
    """One tree, the root first and each node before its children."""

    is_leaf: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray  # (nodes, 2)
    values: np.ndarray  # (nodes, what a leaf adds to each output that the tree feeds)


class Growth(NamedTuple):
    learning_rate: float
    most_leaves: int
    fewest_rows: int  # in a leaf
    ridge: float


class Bins(NamedTuple):
    """All columns' bins, end to end."""

    codes: np.ndarray  # (rows, columns): each value's bin within its column
    starts: np.ndarray  # of each column's bins, and the end of the last
    tops: np.ndarray  # the greatest value that each bin takes

    @classmethod
    def of(cls, X: np.ndarray) -> Bins:
        tops = list(map(_tops, X[:: 1 + len(X) // thresholds.MEDIAN_ROWS].T))
        codes = np.empty(X.shape, np.uint8)
        for j, own in enumerate(tops):
            codes[:, j] = np.searchsorted(own, X[:, j])
        return cls(codes, np.cumsum([0, *map(len, tops)]), np.concatenate(tops))


def _tops(column: np.ndarray) -> np.ndarray:
    if len(distinct := np.unique(column)) <= MOST_BINS:
        return np.append(distinct[:-1] / 2 + distinct[1:] / 2, np.inf)
    places = np.arange(1, MOST_BINS) * len(column)
    below, above = np.sort(column)[[(places - 1) // MOST_BINS, places // MOST_BINS]]
    return np.append(np.unique(below / 2 + above / 2), np.inf)


class _Leaf(NamedTuple):
    """With its best split, which sends the bins of `column` up to `last_bin` to the left."""

    rows: np.ndarray
    histogram: np.ndarray
    value: float
    gain: float
    column: int
    last_bin: int


def boost(bins: Bins, loss: Loss, growth: Growth) -> Iterator[list[Nodes]]:
    """Round after round, a tree for each of the loss's functions."""
    scores = np.repeat(loss.intercept[:, None], len(bins.codes), axis=1)
    while True:
        _, p = loss.evaluate(scores)
        by_function = zip(loss.slope(p), loss.curvature(p), scores, strict=True)
        grown = pmap(
            lambda own: _grow(bins, growth, *own), by_function, bins.codes.size > THREADED_ENTRIES
        )
        yield [Nodes(*arrays) for arrays in grown]


@jit
def _grow(
    bins: Bins, growth: Growth, slopes: np.ndarray, curvatures: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The arrays of `Nodes`. It adds the tree's values to `scores`."""
    rows = np.arange(len(slopes))
    nodes = [_leaf(bins, growth, rows, _histogram(bins, rows, slopes, curvatures))]
    children = np.zeros((2 * growth.most_leaves - 1, 2), np.int64)
    while len(nodes) < len(children):
        best, best_gain = -1, 0.0
        for at, node in enumerate(nodes):
            if node.gain > best_gain and not children[at, 0]:
                best, best_gain = at, node.gain
        if best < 0:
            break
        rows, larger, _, _, column, last_bin = nodes[best]
        n_left = partition(rows, bins.codes[:, column], last_bin)
        is_left_smaller, left, right = 2 * n_left < len(rows), rows[:n_left], rows[n_left:]
        smaller = _histogram(bins, left if is_left_smaller else right, slopes, curvatures)
        for at in range(len(larger)):
            larger[at] -= smaller[at]
        children[best, 0], children[best, 1] = len(nodes), len(nodes) + 1
        nodes.append(_leaf(bins, growth, left, smaller if is_left_smaller else larger))
        nodes.append(_leaf(bins, growth, right, larger if is_left_smaller else smaller))

    is_leaf, columns = np.empty(len(nodes), np.bool_), np.empty(len(nodes), np.int64)
    tops, values = np.empty(len(nodes)), np.empty((len(nodes), 1))
    for at, node in enumerate(nodes):
        is_leaf[at], columns[at], values[at, 0] = not children[at, 0], node.column, node.value
        tops[at] = bins.tops[bins.starts[node.column] + node.last_bin]
        if is_leaf[at]:
            for row in node.rows:
                scores[row] += node.value
    return is_leaf, columns, tops, children[: len(nodes)], values


@jit
def _histogram(
    bins: Bins, rows: np.ndarray, slopes: np.ndarray, curvatures: np.ndarray
) -> np.ndarray:
    """Three sums for each bin, end to end."""
    flat = np.zeros(3 * len(bins.tops))
    for row in rows:
        codes, slope, curvature = bins.codes[row], slopes[row], curvatures[row]
        for j in range(len(codes)):
            at = np.uint64(3 * (bins.starts[j] + codes[j]))  # unsigned, so that no index is checked
            flat[at] += slope
            flat[at + np.uint64(CURVATURE)] += curvature
            flat[at + np.uint64(COUNT)] += 1
    return flat


@jit
def _leaf(bins: Bins, growth: Growth, rows: np.ndarray, histogram: np.ndarray) -> _Leaf:
    """Gains are compared as fractions, which spares a division for each bin."""
    all_slope = all_curvature = 0.0
    for at in range(bins.starts[1]):
        all_slope += histogram[3 * at + SLOPE]
        all_curvature += histogram[3 * at + CURVATURE]
    step = -all_slope / (all_curvature + growth.ridge + 1e-15)
    best = unsplit = -all_slope * step
    column = last_bin = 0
    for j in range(len(bins.starts) - 1 if len(rows) >= 2 * growth.fewest_rows else 0):
        own = histogram[3 * bins.starts[j] : 3 * bins.starts[j + 1]]
        slope = curvature = count = 0.0
        for at in range(len(own) // 3 - 1):
            slope += own[3 * at + SLOPE]
            curvature += own[3 * at + CURVATURE]
            count += own[3 * at + COUNT]
            if count > len(rows) - growth.fewest_rows:
                break
            left, right = curvature + growth.ridge, all_curvature - curvature + growth.ridge
            above = slope**2 * right + (all_slope - slope) ** 2 * left
            if count >= growth.fewest_rows and above > best * left * right:
                is_large = min(curvature, all_curvature - curvature) >= LEAST_CURVATURE
                if is_large and own[3 * at + COUNT]:
                    best, column, last_bin = above / (left * right), j, at
    return _Leaf(rows, histogram, growth.learning_rate * step, best - unsplit, column, last_bin)


@jit
def partition(rows: np.ndarray, codes: np.ndarray, last: int) -> int:
    """Moves those whose code is at most `last` to the front, in their order, and counts them."""
    others, n_left = np.empty_like(rows), 0
    for i in range(len(rows)):
        row = rows[n_left] = others[i - n_left] = rows[i]
        n_left += codes[row] <= last
    for i in range(n_left, len(rows)):
        rows[i] = others[i - n_left]
    return n_left
