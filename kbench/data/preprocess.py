"""Filling, scaling and encoding, learnt from training rows alone."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kbench.data.dataset import Column
from kbench.data.wild import fences, medians

PRECOMPUTED = (
    "precomputed"  # in place of a scaling: the columns are kernel values, one for each row
)


class Scaling(NamedTuple):
    """Each column is clipped to its bounds, shifted, and multiplied."""

    low: np.ndarray
    high: np.ndarray
    shift: np.ndarray
    factor: np.ndarray

    @classmethod
    def of(cls, shift: np.ndarray, spread: np.ndarray) -> "Scaling":
        """Without bounds. A column with no spread becomes zero."""
        factor = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 0)
        return cls(np.full(len(shift), -np.inf), np.full(len(shift), np.inf), shift, factor)


def _unscaled(numbers: np.ndarray) -> Scaling:
    return Scaling.of(np.zeros(numbers.shape[1]), np.ones(numbers.shape[1]))


def _minmax(numbers: np.ndarray) -> Scaling:
    least, greatest = numbers.min(axis=0), numbers.max(axis=0)
    return Scaling.of((least + greatest) / 2, (greatest - least) / 2)


def _standard(numbers: np.ndarray) -> Scaling:
    varies = np.ptp(numbers, axis=0) > 0  # rounding gives a constant column a tiny deviation
    return Scaling.of(numbers.mean(axis=0), numbers.std(axis=0) * varies)


def _robust(numbers: np.ndarray) -> Scaling:
    """Standard scaling of the cells that are not wild. The wild ones are clipped to those."""
    low, high = fences(numbers)
    _, _, shift, factor = _standard(numbers)
    for j in np.flatnonzero((numbers.min(axis=0) < low) | (numbers.max(axis=0) > high)):
        column = numbers[:, j]
        tame = column[(low[j] <= column) & (column <= high[j])]
        low[j], high[j] = tame.min(), tame.max()
        _, _, (shift[j],), (factor[j],) = _standard(tame[:, None])
    return Scaling(low, high, shift, factor)


SCALINGS: dict[str, Callable[[np.ndarray], Scaling]] = {
    "robust": _robust,
    "standard": _standard,
    "minmax": _minmax,
    "none": _unscaled,
}


class Preprocessor(NamedTuple):
    """Output j reads column `source[j]`: scaled if `level[j]` is NaN, else 1 where it equals that.

    The numeric outputs come first.
    """

    source: np.ndarray
    level: np.ndarray  # -1 stands for a missing cell
    fill: np.ndarray
    low: np.ndarray
    high: np.ndarray
    shift: np.ndarray
    factor: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, columns: Sequence[Column], scale: str) -> "Preprocessor":
        is_text = np.array([column.categories is not None for column in columns])
        source = np.flatnonzero(~is_text)
        numbers = np.asarray(X[:, source] if is_text.any() else X, float)
        fill = medians(numbers)
        if np.isnan(numbers.sum()):
            numbers = np.where(np.isnan(numbers), fill, numbers)
        parts = [(source, np.full(len(source), np.nan), fill, *SCALINGS[scale](numbers))]
        for j in np.flatnonzero(is_text):
            levels = np.unique(np.nan_to_num(X[:, j], nan=-1))
            missing = np.full(len(levels), -1.0)
            parts.append((np.full(len(levels), j), levels, missing, *_unscaled(levels[None])))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def selecting(cls, source: np.ndarray) -> "Preprocessor":
        """These columns, as they are."""
        zeros = np.zeros(len(source))
        return cls(source, zeros + np.nan, zeros, *_unscaled(zeros[None]))

    @property
    def n_numeric(self) -> int:
        return int(np.isnan(self.level).sum())

    def transform(self, X: np.ndarray) -> np.ndarray:
        values = np.asarray(X.take(self.source, axis=1), float)
        np.copyto(values, self.fill, where=np.isnan(values))
        indicators = values[:, self.n_numeric :]
        indicators[:] = indicators == self.level[self.n_numeric :]
        np.clip(values, self.low, self.high, out=values)
        values -= self.shift
        values *= self.factor
        return values
