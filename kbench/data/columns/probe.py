"""Measuring whether a reading of the columns matters: one nearest neighbour, on some training rows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kbench.data.columns.values import Values
from kbench.data.dataset import Column
from kbench.data.preprocess import Preprocessor

ROWS, COLUMNS = 1500, 200
ROWS_PER_GROUP = 30
LEAST_GAP, LEAST_STANDARD_ERRORS = 0.03, 3
PERIODS = 10


class Finding(NamedTuple):
    """The probe's balanced error under random splits, and under stricter ones."""

    random: float
    strict: float
    matters: bool
    closeness: float  # the share of rows whose nearest neighbour the strict splits take away

    @property
    def size(self) -> float:
        return self.strict - self.random if self.matters else 0.0


class Probe:
    def __init__(self, features: Mapping[int, Values], y: np.ndarray) -> None:
        self.features, self.y = features, y

    def of_groups(self, column: int, groups: np.ndarray) -> Finding:
        """Whether the other columns predict better for known groups than for new ones."""
        rng = np.random.default_rng(0)
        order = rng.permutation(len(groups))
        order = order[np.argsort(rng.permutation(groups.max() + 1)[groups[order]], kind="stable")]
        # Whole groups, up to a size: a sample of rows would seldom hold two of one group.
        size = max(ROWS_PER_GROUP, ROWS // (groups.max() + 1))
        is_early = np.append([True] * size, groups[order[size:]] != groups[order[:-size]])
        rows = rng.permutation(order[is_early[: len(order)]][:ROWS])
        distances, is_same = self._distances(rows, column), groups[rows] == groups[rows, None]
        distances[is_same & (distances < 1e-9)] = np.inf  # exact copies stay together anyway
        return self._gap(rows, distances, np.ones_like(is_same), ~is_same)

    def of_time(self, column: int, times: np.ndarray, groups: np.ndarray | None) -> Finding:
        """Whether the past predicts what follows worse than as many random rows would."""
        order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
        # Stretches of adjacent rows, as it is adjacent rows that may be near copies.
        periods = np.array_split(order, PERIODS)
        rows = np.concatenate([period[: ROWS // PERIODS] for period in periods])
        period = np.searchsorted(times[[each[0] for each in periods]], times[rows], "right")
        is_earlier = period < period[:, None]
        mixed = np.random.default_rng(0).permuted(is_earlier, axis=1)
        is_tested = period > PERIODS // 2
        distances = self._distances(rows, column)
        if groups is not None:  # which every split keeps together already
            distances[groups[rows] == groups[rows, None]] = np.inf
        return self._gap(rows, distances, mixed, is_earlier, is_tested)

    def _distances(self, rows: np.ndarray, without: int) -> np.ndarray:
        used = [values for j, values in self.features.items() if j != without]
        used = used[:: 1 + len(used) // COLUMNS]
        raw = np.array([values.numbers[rows] for values in used]).reshape(len(used), len(rows)).T
        columns = [Column("", 0, values.categories) for values in used]
        X = Preprocessor.fit(raw, columns, "robust").transform(raw)
        norms = np.einsum("ij,ij->i", X, X)
        distances = norms[:, None] + norms - 2 * X @ X.T
        np.fill_diagonal(distances, np.inf)
        return distances

    def _gap(
        self,
        rows: np.ndarray,
        distances: np.ndarray,
        random: np.ndarray,
        strict: np.ndarray,
        is_tested: np.ndarray | bool = True,
    ) -> Finding:
        y = self.y[rows]
        nearest = [
            np.where(allowed, distances, np.inf).argmin(axis=1) for allowed in (random, strict)
        ]
        before, after = (1.0 * (y[each] != y) for each in nearest)
        weights = is_tested / np.bincount(y)[y].clip(10)
        weights /= weights.sum() or 1.0
        gaps = weights * (after - before)
        matters = gaps.sum() > max(LEAST_GAP, LEAST_STANDARD_ERRORS * float(np.linalg.norm(gaps)))
        closeness = np.mean(~strict[np.arange(len(y)), distances.argmin(axis=1)])
        return Finding(weights @ before, weights @ after, bool(matters), float(closeness))
