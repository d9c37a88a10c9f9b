"""How sure a result's mean is, and its gaps to others on the same splits.

The variance is that among the tested units. Where splits share training rows, it is doubled: their
errors are then alike in a way that the units cannot show, and simulations put the factor at 1 to 2.
Where rows are tested again, as with new seeds, the variance among the splits is added.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbench.report.statistics.significance import NORMAL_QUANTILE, dunnett_quantile, wilson_interval
from kbench.runs.store.summary import Result
from kbench.tuning.metrics import Measure, Metric, Predictions

SHARED_TRAINING_FACTOR = 2.0
IMAGINED_ROWS = 2  # on which two methods differ, one each way


class Spread(NamedTuple):
    """Of a mean, or of the gap within each pair of some means."""

    variance: np.ndarray
    degrees: float  # of freedom


def standard_error(result: Result, measure: Measure) -> float | None:
    spread = _spread([result], measure, _sharing_factor(result))
    return spread and math.sqrt(spread.variance.item())


def interval(result: Result, measure: Measure) -> tuple[float, float] | None:
    """A 95% interval. For a proportion it is Wilson's, stretched where splits share training rows."""
    mean, factor = result[measure], _sharing_factor(result)
    if (spread := _spread([result], measure, factor)) is None:
        return None
    half = dunnett_quantile(1, spread.degrees) * math.sqrt(spread.variance.item())
    if not (isinstance(measure, Metric) and measure.is_proportion):
        if measure.greater_is_better:
            return mean - half, min(1.0, mean + half)
        return max(0.0, mean - half), mean + half
    mean, size = min(max(mean, 0.0), 1.0), _effective_rows(result, measure)
    if half > 1e-12 and 0 < mean < 1:
        size = min(size, factor * mean * (1 - mean) * (NORMAL_QUANTILE / half) ** 2)
    low, high = (mean + math.sqrt(factor) * (end - mean) for end in wilson_interval(mean, size))
    return max(0.0, low), min(1.0, high)


def spread_of_gaps(results: Sequence[Result], measure: Measure) -> Spread | None:
    """Shaped (results, results)."""
    first = results[0]
    distinct_splits = {split.id: split for _, split in first.splits}.values()
    n_trained = sum(split.n_train for split in distinct_splits)
    # More test rows cannot make up for the luck of a few training rows.
    factor = max(_sharing_factor(first), rows_tested(first) / n_trained)
    spread = _spread(results, measure, factor)
    if spread and isinstance(measure, Metric) and measure.needs == "labels":
        # Methods that happen to agree on these rows may not on others.
        heaviest = _distinct_rows(first, measure)[1].max()
        return spread._replace(variance=spread.variance + IMAGINED_ROWS * heaviest**2)
    return spread


def spread_on_folds(parts: Sequence[Predictions], metric: Metric) -> Spread | None:
    """The same for models' predictions of the same rows, each made out of fold."""
    noise = np.array([metric.contributions(part).deviations for part in parts])
    if noise.shape[1] < 2:
        return None
    variance, degrees = _among(noise)
    imagined = IMAGINED_ROWS / len(parts[0].rows) ** 2
    return Spread(SHARED_TRAINING_FACTOR * variance + imagined, degrees)


def _sharing_factor(result: Result) -> float:
    return 1.0 if result.has_one_test_set else SHARED_TRAINING_FACTOR


def _spread(results: Sequence[Result], measure: Measure, factor: float) -> Spread | None:
    """Of one result's mean, or of several results' gaps. None if there is but one unit."""
    noise = np.array([result.noise(measure) for result in results])
    if noise.shape[1] < 2:
        return None
    by_unit, first = _among(noise), results[0]
    by_unit = by_unit._replace(variance=factor * by_unit.variance)
    scores = np.array([result.scores(measure) for result in results])
    tests_rows_again = sum(split.n_test for _, split in first.splits) > rows_tested(first)
    if not (isinstance(measure, Metric) and tests_rows_again and scores.shape[1] > 1):
        return by_unit
    by_split = _among((scores - scores.mean(axis=1, keepdims=True)) / scores.shape[1])
    variance = by_unit.variance + by_split.variance
    # Satterthwaite's degrees of freedom, for all pairs together.
    doubt = sum(part.variance.sum() ** 2 / part.degrees for part in (by_unit, by_split))
    return Spread(variance, round(variance.sum() ** 2 / doubt) if doubt else by_unit.degrees)


def _among(noise: np.ndarray) -> Spread:
    """From `noise` shaped (results, units)."""
    n_results, n_units = noise.shape
    products = noise @ noise.T * (n_units / (n_units - 1))
    if n_results == 1:
        return Spread(products, n_units - 1)
    own = products.diagonal()
    return Spread(np.maximum(own[:, None] + own - 2 * products, 0), n_units - 1)


def rows_tested(result: Result) -> int:
    """A row that several splits test counts once."""
    return len(np.unique(np.concatenate([part.rows for part in result.predictions])))


def _distinct_rows(result: Result, metric: Metric) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The tested rows' labels, their shares of the metric, and their groups."""
    tested = Predictions.pooled(result.predictions)
    once = np.unique(tested.rows, return_index=True)[1]
    labels, weights = tested.labels[once], tested.weights[once]
    if metric.balances_classes or metric.row_losses is None:  # a rare class then decides much
        totals = np.bincount(labels, weights)
        weights = weights / np.where(totals, totals, 1)[labels]
    return labels, weights / weights.sum(), tested.groups[once]


def _effective_rows(result: Result, metric: Metric) -> float:
    """How many independent, equal rows the test rows are worth at most, however few the errors.

    Rows of a group that share a class may well share their errors too.
    """
    labels, weights, groups = _distinct_rows(result, metric)
    member = np.unique(groups, return_inverse=True)[1]
    as_rows = as_groups = 0.0
    for c in np.unique(labels):
        deviations = weights * ((labels == c) - weights @ (labels == c))
        as_rows += deviations @ deviations
        as_groups += np.square(np.bincount(member, deviations)).sum()
    if as_rows < 1e-24:  # one class, so nothing tells how alike a group's rows are
        return float(member.max() + 1)
    design_effect = max(1.0, as_groups / as_rows)
    return float(1 / (weights @ weights) / design_effect)
