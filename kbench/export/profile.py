"""What each column looked like in training, so that later rows can be set against it."""

import math
from typing import NamedTuple

import numpy as np

from kbench.support import thresholds

LEVELS = 21
FEWEST_ROWS = 200  # of a sample, however wide it is


class Profile(NamedTuple):
    """A category counts as its position. A column with no values has NaN for its quantiles."""

    quantiles: np.ndarray  # (columns, LEVELS): values that occur, from the least to the greatest
    shares: np.ndarray  # (columns, LEVELS): of the values, those that are no greater
    missing: np.ndarray  # (columns,): the share of the rows

    @classmethod
    def of(cls, X: np.ndarray) -> Profile:
        most_rows = max(FEWEST_ROWS, thresholds.BLOCK_ENTRIES // X.shape[1])
        sample = X[:: math.ceil(len(X) / most_rows)]
        ordered, n_known = np.sort(sample, axis=0), (~np.isnan(sample)).sum(axis=0)
        places = np.rint(np.linspace(0, 1, LEVELS)[:, None] * np.maximum(n_known - 1, 0))
        quantiles = np.take_along_axis(ordered, places.astype(int), axis=0).astype(float)
        quantiles[0], quantiles[-1] = np.fmin.reduce(X), np.fmax.reduce(X)
        shares = counts_up_to(quantiles.T, sample) / np.maximum(n_known, 1)[:, None]
        return cls(quantiles.T, shares, np.isnan(X).mean(axis=0))

    def typical_rows(self, count: int) -> np.ndarray:
        """Each value is drawn from its column's quantiles, so no training row is given away."""
        rng, columns = np.random.default_rng(0), np.arange(len(self.quantiles))
        return self.quantiles[columns, rng.integers(LEVELS, size=(count, len(columns)))]


def counts_up_to(quantiles: np.ndarray, X: np.ndarray) -> np.ndarray:
    """For each column and each of its quantiles: how many rows have a value that is no greater."""
    return np.transpose([(level >= X).sum(axis=0) for level in quantiles.T])
