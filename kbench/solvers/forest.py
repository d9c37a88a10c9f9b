"""The trees of a random forest: CART by the Gini impurity, each on a bootstrap sample of the rows.

A node tries a few columns at random, and more only if those are all constant. Every possible split
is tried. Columns are ranked once for all trees, so a node need not sort: it tallies its rows by rank,
and a bitmap gives the ranks that it met in their order.

Source: Breiman, "Random forests" (Machine Learning 45, 2001).
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers

from kbench.solvers.boosting import Nodes, partition
from kbench.support.compiled import jit

trailing_zeros: Any = numbers.trailing_zeros


class RankedRows(NamedTuple):
    ranks: np.ndarray  # (columns, rows): each value's place among its column's distinct ones
    starts: np.ndarray  # of each column in `values`
    values: np.ndarray  # all columns' distinct values, end to end
    y: np.ndarray
    n_classes: int

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray) -> RankedRows:
        ranks, values = np.empty(X.shape[::-1], np.int32), []
        for j, column in enumerate(X.T):
            distinct, ranks[j] = np.unique(column, return_inverse=True)
            values.append(distinct)
        starts = np.cumsum([0, *map(len, values)])
        return cls(ranks, starts, np.concatenate(values), y.astype(np.int32), int(y.max()) + 1)


class Limits(NamedTuple):
    tried_columns: int
    fewest_rows: int  # distinct ones, in a leaf
    most_leaves: int
    deepest: int


class _Workspace(NamedTuple):
    counts: np.ndarray  # how often each row was drawn
    rows: np.ndarray  # those drawn, with each node's together
    columns: np.ndarray  # shuffled as they are tried
    tallies: np.ndarray  # (ranks, classes + 1): each class's count, then the distinct rows
    met: np.ndarray  # a bit for each rank
    met_words: np.ndarray  # a bit for each word of `met`
    order: np.ndarray  # the ranks that were met
    left: np.ndarray  # each class's count on the left of a split


class _Node(NamedTuple):
    """With its best split, which falls between the ranks `below` and `above` of `column`."""

    start: int
    stop: int
    depth: int
    gain: float  # negative if it has no split
    column: int
    below: int
    above: int


def grow(data: RankedRows, counts: np.ndarray, limits: Limits, rng: np.random.Generator) -> Nodes:
    """A leaf's values are its classes' shares."""
    rows, n_ranks = np.flatnonzero(counts), np.diff(data.starts).max()
    work = _Workspace(
        counts,
        rows,
        columns=np.arange(len(data.ranks)),
        tallies=np.zeros((n_ranks, data.n_classes + 1), np.int32),
        met=np.zeros(n_ranks // 64 + 1, np.int64),
        met_words=np.zeros(n_ranks // 64**2 + 1, np.int64),
        order=np.empty_like(rows),
        left=np.empty(data.n_classes, np.int64),
    )
    is_leaf, columns, thresholds, children, totals = _grow(data, work, limits, rng)
    shares = np.divide(totals, totals.sum(axis=1, keepdims=True), dtype=np.float32)
    return Nodes(is_leaf, columns.copy(), thresholds.copy(), children.copy(), shares)


@jit
def _grow(
    data: RankedRows, work: _Workspace, limits: Limits, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    most_nodes = 2 * min(limits.most_leaves, len(work.rows)) - 1
    totals = np.zeros((most_nodes, data.n_classes), np.int64)
    columns, thresholds = np.zeros(most_nodes, np.int32), np.zeros(most_nodes)
    children, is_leaf = np.zeros((most_nodes, 2), np.int32), np.ones(most_nodes, np.bool_)
    zero: Any = np.int64(0)  # a literal would have `_node` compiled twice
    nodes, waiting = [_node(data, work, limits, rng, zero, len(work.rows), zero, totals[0])], [0]
    while waiting and len(nodes) < most_nodes:
        # Only if there may be no room for every split does the best have to come first.
        for at in range(len(waiting) if limits.most_leaves < len(work.rows) else 0):
            if nodes[waiting[at]].gain > nodes[waiting[-1]].gain:
                waiting[at], waiting[-1] = waiting[-1], waiting[at]
        parent = waiting.pop()
        start, stop, depth, gain, column, below, above = nodes[parent]
        if gain < 0:
            continue
        values = data.values[data.starts[column] :]
        is_leaf[parent], columns[parent] = False, column
        thresholds[parent] = values[below] / 2 + values[above] / 2
        middle = start + partition(work.rows[start:stop], data.ranks[column], below)
        for side in range(2):
            first, end, child = middle if side else start, stop if side else middle, len(nodes)
            nodes.append(_node(data, work, limits, rng, first, end, depth + 1, totals[child]))
            children[parent, side] = child
            waiting.append(child)
    n = len(nodes)
    return is_leaf[:n], columns[:n], thresholds[:n], children[:n], totals[:n]


@jit
def _node(
    data: RankedRows,
    work: _Workspace,
    limits: Limits,
    rng: np.random.Generator,
    start: int,
    stop: int,
    depth: int,
    totals: np.ndarray,
) -> _Node:
    """It fills in each class's `totals`. A side's purity is its squared counts over its size."""
    columns, tallies, order, left = work.columns, work.tallies, work.order, work.left
    rows, size, all_squares = work.rows[start:stop], 0, 0
    for row in rows:
        totals[data.y[row]] += work.counts[row]
    for total in totals:
        size, all_squares = size + total, all_squares + total**2
    best, best_column, below, above, has_varied = 0.0, -1, 0, 0, False
    may_split = all_squares < size**2 and depth < limits.deepest
    for at in range(len(columns) if may_split and len(rows) >= 2 * limits.fewest_rows else 0):
        if at >= limits.tried_columns and has_varied:
            break
        drawn = at + int(rng.random() * (len(columns) - at))
        columns[at], columns[drawn] = columns[drawn], columns[at]
        n_ranks = _tally(data.ranks[columns[at]], data.y, rows, work)
        has_varied |= n_ranks > 1
        n_left = left_rows = 0
        for c in range(len(left)):
            left[c] = 0
        for i in range(n_ranks):
            rank, left_squares, right_squares = np.uint64(order[i]), 0, 0
            for c in range(len(left)):
                n_left += tallies[rank, c]
                left[c] += tallies[rank, c]
                left_squares += left[c] ** 2
                right_squares += (totals[c] - left[c]) ** 2
                tallies[rank, c] = 0
            left_rows += tallies[rank, -1]
            tallies[rank, -1] = 0
            if limits.fewest_rows <= left_rows <= len(rows) - limits.fewest_rows:
                purity = left_squares / n_left + right_squares / (size - n_left)
                if purity > best:
                    best, best_column, below, above = purity, columns[at], order[i], order[i + 1]
    gain = max(0.0, best - all_squares / size) if best_column >= 0 else -1.0
    return _Node(start, stop, depth, gain, best_column, below, above)


@jit
def _tally(ranks: np.ndarray, y: np.ndarray, rows: np.ndarray, work: _Workspace) -> int:
    """Fills in `tallies` and `order`, and returns how many ranks the rows have."""
    counts, _, _, tallies, met, met_words, order, _ = work
    for i in range(len(rows)):
        row = np.uint64(rows[i])  # unsigned, so that no index is checked
        rank = np.int64(ranks[row])
        tallies[np.uint64(rank), np.uint64(y[row])] += counts[row]
        tallies[np.uint64(rank), -1] += 1
        met[np.uint64(rank >> 6)] |= 1 << (rank & 63)
        met_words[np.uint64(rank >> 12)] |= 1 << (rank >> 6 & 63)
    n_ranks = 0
    for top in range(len(met_words)):
        while met_words[top]:
            word = 64 * top + trailing_zeros(met_words[top])
            while met[word]:
                order[n_ranks] = 64 * word + trailing_zeros(met[word])
                n_ranks += 1
                met[word] &= met[word] - 1
            met_words[top] &= met_words[top] - 1
    return n_ranks
