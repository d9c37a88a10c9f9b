"""Filling, scaling and encoding, learnt from training rows alone."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kbench.data.dataset import Column
from kbench.data.shares import Shares, slots_of
from kbench.data.wild import fences, medians
from kbench.support import thresholds

KNOTS = 17
FARTHEST = 1e30  # deviations beyond a bound; float32 must hold it
NOTHING = np.empty((0, 0))


class Scaling(NamedTuple):
    """Each column is shifted and multiplied. What lies beyond its bounds is squashed."""

    low: np.ndarray
    high: np.ndarray
    shift: np.ndarray
    factor: np.ndarray

    @classmethod
    def of(cls, shift: np.ndarray, spread: np.ndarray) -> Scaling:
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
    """Standard scaling of the values that are not wild. Their range gives the bounds."""
    low, high = fences(numbers)
    _, _, shift, factor = _standard(numbers)
    for j in np.flatnonzero((numbers.min(axis=0) < low) | (numbers.max(axis=0) > high)):
        column = numbers[:, j]
        tame = column[(low[j] <= column) & (column <= high[j])]
        low[j], high[j] = tame.min(), tame.max()
        _, _, (shift[j],), (factor[j],) = _standard(tame[:, None])
    return Scaling(low, high, shift, factor)


def _knots(numbers: np.ndarray) -> np.ndarray:
    """Evenly spaced quantiles, shaped (columns, knots)."""
    ordered = np.sort(numbers[:: 1 + len(numbers) // thresholds.MEDIAN_ROWS], axis=0)
    return ordered[np.rint(np.linspace(0, len(ordered) - 1, KNOTS)).astype(int)].T.copy()


def knot_ranks(knots: np.ndarray) -> np.ndarray:
    """Equal knots share their mean rank."""
    own, other = knots[:, :, None], knots[:, None]
    return (own > other).sum(axis=2) + (own == other).sum(axis=2) / 2


def _ranked(numbers: np.ndarray, knots: np.ndarray) -> np.ndarray:
    if not knots.size:
        return numbers
    return np.transpose(list(map(np.interp, numbers.T, knots, knot_ranks(knots), strict=True)))


def mapped(X: np.ndarray, mapping: np.ndarray) -> np.ndarray:
    """A vector weighs the columns, and a matrix mixes them."""
    if not mapping.size:
        return X
    return X * mapping if mapping.ndim == 1 else X @ mapping


SCALINGS: dict[str, Callable[[np.ndarray], Scaling]] = {
    "robust": _robust,
    "standard": _standard,
    "minmax": _minmax,
    "rank": _standard,  # of the ranks
    "none": _unscaled,
}


class Preprocessor(NamedTuple):
    """Feature j reads column `source[j]`: scaled if `level[j]` is NaN, else 1 where it equals that.

    The numeric ones come first. The last ones, if there are `shares`, look their level up in those.
    """

    source: np.ndarray
    level: np.ndarray  # -1 stands for a missing value
    fill: np.ndarray
    low: np.ndarray
    high: np.ndarray
    shift: np.ndarray
    factor: np.ndarray
    knots: np.ndarray = NOTHING  # if any, a number becomes its rank among these, before the shift
    mapping: np.ndarray = NOTHING  # if any, it comes last; see `mapped`
    shares: np.ndarray = NOTHING  # the tables of `Shares`, whose steps are in `factor`
    squashes: bool = True  # a model of format 3 clips to its bounds instead

    @classmethod
    def fit(
        cls, X: np.ndarray, columns: Sequence[Column], scale: str, shares: Shares | None = None
    ) -> Preprocessor:
        is_text = np.array([column.categories is not None for column in columns], bool)
        source = np.flatnonzero(~is_text)
        numbers = np.asarray(X[:, source] if is_text.any() else X, float)
        fill = medians(numbers)
        if np.isnan(numbers.sum()):
            numbers = np.where(np.isnan(numbers), fill, numbers)
        knots = _knots(numbers) if scale == "rank" else NOTHING
        scaling = SCALINGS[scale](_ranked(numbers, knots))
        parts = [(source, np.full(len(source), np.nan), fill, *scaling)]
        for j in np.setdiff1d(np.flatnonzero(is_text), shares.source if shares else []):
            levels = np.unique(np.nan_to_num(X[:, j], nan=-1))
            missing = np.full(len(levels), -1.0)
            parts.append((np.full(len(levels), j), levels, missing, *_unscaled(levels[None])))
        if shares:
            missing = np.full(len(shares.source), -1.0)
            scaling = _unscaled(missing[None])._replace(factor=shares.steps)
            parts.append((shares.source, missing, missing, *scaling))
        source, level, fill, low, high, shift, factor = map(
            np.concatenate, zip(*parts, strict=True)
        )
        tables = shares.tables if shares else NOTHING
        return cls(source, level, fill, low, high, shift, factor, knots, shares=tables)

    @classmethod
    def selecting(cls, source: np.ndarray) -> Preprocessor:
        """These columns, as they are."""
        zeros = np.zeros(len(source))
        return cls(source, zeros + np.nan, zeros, *_unscaled(zeros[None]))

    @property
    def n_numeric(self) -> int:
        return int(np.isnan(self.level).sum())

    @property
    def indicators(self) -> slice:
        return slice(self.n_numeric, len(self.source) - len(self.shares))

    @property
    def mixes_columns(self) -> bool:
        return self.mapping.size > 0 and self.mapping.ndim == 2

    @property
    def n_outputs(self) -> int:
        return self.mapping.shape[1] if self.mixes_columns else len(self.source)

    def transform(self, X: np.ndarray) -> np.ndarray:
        return mapped(self.scaled(X), self.mapping)

    def scaled(self, X: np.ndarray) -> np.ndarray:
        values = np.asarray(X.take(self.source, axis=1), float)
        np.copyto(values, self.fill, where=np.isnan(values))
        indicators = self.indicators
        values[:, indicators] = values[:, indicators] == self.level[indicators]
        for j, table in enumerate(self.shares, indicators.stop):
            values[:, j] = table[slots_of(values[:, j], len(table))]
        is_beyond = (values < self.low) | (values > self.high)
        rows, columns = np.divmod(np.flatnonzero(is_beyond), values.shape[1])
        beyond = values[rows, columns]
        values[rows, columns] = bounds = beyond.clip(self.low[columns], self.high[columns])
        if self.knots.size:
            values[:, : self.n_numeric] = _ranked(values[:, : self.n_numeric], self.knots)
        values -= self.shift
        values *= self.factor
        if self.squashes:
            values[rows, columns] += _squashed((beyond - bounds) * self.factor[columns])
        return values


def _squashed(excess: np.ndarray) -> np.ndarray:
    """Strictly rising, so wild values keep their order, but too slowly for them to set the scale."""
    return np.sign(excess) * np.log1p(np.minimum(np.abs(excess), FARTHEST))
