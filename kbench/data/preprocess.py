"""Filling, scaling and encoding, learnt from training rows alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbench.data.dataset import Column


class Preprocessor(NamedTuple):
    """Output j reads column `source[j]`: scaled if `level[j]` is NaN, else 1 where it equals that."""

    source: np.ndarray
    level: np.ndarray  # -1 stands for a missing cell
    fill: np.ndarray
    shift: np.ndarray
    factor: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, columns: Sequence[Column], scale: str) -> "Preprocessor":
        is_text = np.array([column.categories is not None for column in columns])
        source = np.flatnonzero(~is_text)
        numbers = np.asarray(X[:, source] if is_text.any() else X, float)
        fill = numbers.mean(axis=0)
        if len(gaps := np.flatnonzero(np.isnan(fill))):
            numbers = numbers.copy()
        for j in gaps:
            missing = np.isnan(numbers[:, j])
            fill[j] = numbers[missing, j] = 0 if missing.all() else np.median(numbers[~missing, j])

        shift, factor = np.zeros(len(source)), np.ones(len(source))
        if scale != "none":
            low, high = numbers.min(axis=0), numbers.max(axis=0)
            if scale == "minmax":
                shift, spread = (low + high) / 2, (high - low) / 2
            else:
                shift, spread = numbers.mean(axis=0), numbers.std(axis=0)
            varies = (high > low) & (spread > 0)
            factor = np.divide(1, spread, out=np.zeros(len(source)), where=varies)

        parts = [(source, np.full(len(source), np.nan), fill, shift, factor)]
        for j in np.flatnonzero(is_text):
            levels = np.unique(np.nan_to_num(X[:, j], nan=-1))
            ones = np.ones(len(levels))
            parts.append((np.full(len(levels), j), levels, -ones, 0 * ones, ones))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def transform(self, X: np.ndarray) -> np.ndarray:
        values = np.asarray(X.take(self.source, axis=1), float)
        np.copyto(values, self.fill, where=np.isnan(values))
        if (first := int(np.isnan(self.level).sum())) < len(self.level):
            values[:, first:] = values[:, first:] == self.level[first:]
        values -= self.shift
        values *= self.factor
        return values
