"""The rows that become an SGF network's Gaussians, and their distances within their classes."""

from functools import cached_property
from typing import Any

import numpy as np

from kbench.methods.training_set import TrainingSet
from kbench.solvers.neighbours import nearest, reduce_rows


class GaussianRows:
    """If `training` extends that of `earlier`, only the distances that have changed are found."""

    def __init__(
        self, training: TrainingSet, reduce: bool, k1: int, earlier: GaussianRows | None = None
    ) -> None:
        self.training, self.reduce, self.k1 = training, reduce, k1
        self.rows, self.X, self.y = np.arange(len(training.y)), training.X, training.y
        if reduce:  # in the caller's order, since that decides what is deleted
            given = np.argsort(training.order)
            self.rows = np.sort(given[reduce_rows(training.X[given], training.y[given])])
            self.X, self.y = training.X[self.rows], training.y[self.rows]
        self.spread = float(np.sqrt(training.X.var(axis=0).sum())) or 1.0
        self.n_same_class = np.bincount(self.y)[self.y] - 1
        # A row is its own nearest. Where a class has too few rows, the rest are infinitely far.
        self.distances = np.full((len(self.y), 1 + min(k1, int(self.n_same_class.max()))), np.inf)
        is_known = np.zeros(len(self.y), bool)
        if earlier and not (reduce or earlier.reduce) and earlier.k1 == k1:
            is_known = training.order < earlier.training.n_given
            self.distances[is_known, : earlier.distances.shape[1]] = earlier.distances
        for label in np.unique(self.y[~is_known]):
            own = slice(*np.searchsorted(self.y, [label, label + 1]))
            _complete(self.X[own], self.distances[own], int(is_known[own].sum()))

    @cached_property
    def summed_distances(self) -> np.ndarray:
        return self.distances.cumsum(axis=1)

    def log_weights(self, class_weight: Any) -> np.ndarray | float:
        if class_weight is None and self.training.sample_weight is None:
            return 0.0
        return np.log(self.training.weights(class_weight)[self.rows])


def _complete(X: np.ndarray, distances: np.ndarray, n_known: int) -> None:
    """The first rows' distances are known among themselves. Bring in the rest, in place."""
    width, known, new = distances.shape[1], X[:n_known], X[n_known:]
    found = nearest(X, new, width).distances
    distances[n_known:, : found.shape[1]] = found
    if not n_known:
        return
    changed = np.flatnonzero(nearest(new, known, 1).distances[:, 0] < distances[:n_known, -1])
    both = np.hstack([distances[changed], nearest(new, known[changed], width).distances])
    distances[changed] = np.sort(both, axis=1)[:, :width]
