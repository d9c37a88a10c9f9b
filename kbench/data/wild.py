"""Wild values: numbers so far from the rest of their column that they would set its scale alone."""

from collections.abc import Iterator

import numpy as np

from kbench.data.dataset import Dataset
from kbench.support import thresholds
from kbench.support.text import counted

REACH = 6  # times a far but usual distance from the median: about 12 deviations of a normal column
CODE_GAP = 3  # times the range of a column's other values
FEWEST_OTHER_VALUES = 4
NINES = 10.0 ** np.arange(2, 10) - 1
FAR_SHARE, FEWEST_FAR = 0.05, 3  # the values beyond that usual distance


def _sample(numbers: np.ndarray) -> np.ndarray:
    """A copy, with a line for each column."""
    return numbers[:: 1 + len(numbers) // thresholds.MEDIAN_ROWS].T.copy()


def medians(numbers: np.ndarray) -> np.ndarray:
    """Of the values that are present; 0 if none is."""
    ordered = _sample(numbers)
    ordered.sort()  # NaN goes last
    present, lines = np.count_nonzero(~np.isnan(ordered), axis=1), np.arange(len(ordered))
    return np.nan_to_num((ordered[lines, (present - 1) // 2] + ordered[lines, present // 2]) / 2)


def fences(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values at the median do not count, so a column of mostly zeros is judged by its other values."""
    centre = medians(numbers)
    distances = np.fmax(np.abs(_sample(numbers) - centre[:, None]), 0)
    distances.sort()
    counts = np.count_nonzero(distances, axis=1)
    far = np.maximum(FAR_SHARE * counts, np.minimum(FEWEST_FAR, counts // 4)).astype(int)
    reach = np.where(counts > 0, REACH * distances[np.arange(len(far)), -1 - far], np.inf)
    return centre - reach, centre + reach


def describe_wild_values(data: Dataset) -> Iterator[str]:
    """A line for each column whose wild values at least double its standard deviation."""
    low, high = fences(np.asarray(data.X, float))
    has_wild = (np.fmin.reduce(data.X) < low) | (np.fmax.reduce(data.X) > high)
    for j in np.flatnonzero(has_wild):
        column = data.X[:, j]
        is_wild = (column < low[j]) | (column > high[j])
        tame = column[~is_wild]
        if data.columns[j].categories is None and np.nanstd(column) >= 2 * np.nanstd(tame):
            worst = int(np.nanargmax(np.abs(column - np.nanmean(tame))))
            yield (
                f"column {data.columns[j].name} has {counted(is_wild.sum(), 'wild value')}, such as "
                f"{column[worst]:.10g} at {data.place(worst)}; the others lie between "
                f"{np.nanmin(tame):.4g} and {np.nanmax(tame):.4g}"
            )


def describe_missing_codes(data: Dataset) -> Iterator[str]:
    """A line for each column that repeats one value far from all others, however often it does."""
    ordered = _sample(np.asarray(data.X, float))
    for sign in -1, 1:
        values = sign * ordered
        end = np.fmax.reduce(values, axis=1)
        is_end = values == end[:, None]
        others = np.where(is_end, np.nan, values)
        least, greatest = np.fmin.reduce(others, axis=1), np.fmax.reduce(others, axis=1)
        is_far = end - greatest > CODE_GAP * (greatest - least)
        is_odd_sign = np.isin(end, NINES) & (greatest <= 0) & (sign < 0)  # -99 among incomes
        for j in np.flatnonzero(
            (is_far | is_odd_sign) & (end != 0) & (is_end.sum(axis=1) >= FEWEST_FAR)
        ):
            column, code = data.columns[j], sign * end[j]
            if column.categories is None and len(np.unique(others[j])) > FEWEST_OTHER_VALUES:
                low, high = sorted(sign * np.array([least[j], greatest[j]]))
                rows = counted(np.sum(data.X[:, j] == code), "row")
                yield (
                    f"column {column.name} holds {code:.10g} in {rows}, and "
                    f"otherwise lies between {low:.4g} and {high:.4g}; if that is a code for a missing "
                    "value, leave those fields empty"
                )
