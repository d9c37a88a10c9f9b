"""How sure a result's mean is.

Both its test rows and its splits give an estimate, and the larger holds: folds may agree by chance,
and rows say nothing of other training sets. Among rows, the group is the unit.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kbench.report.statistics import significance
from kbench.runs.store.measures import MODEL_BYTES, Cost
from kbench.runs.store.summary import Result, best_of, having
from kbench.tuning.metrics import Measure, Metric, Predictions


class Spread(NamedTuple):
    standard_error: float
    quantile: float  # how many standard errors a 95% interval reaches


def standard_error(result: Result, measure: Measure) -> float | None:
    return max((spread.standard_error for spread in _spreads(result, measure)), default=None)


def interval(result: Result, measure: Measure) -> tuple[float, float] | None:
    """A 95% confidence interval. For a proportion it is Wilson's, at the effective sample size."""
    if not (spreads := list(_spreads(result, measure))):
        return None
    mean, half = result[measure], max(error * quantile for error, quantile in spreads)
    if not (isinstance(measure, Metric) and measure.is_proportion):
        if measure.greater_is_better:
            return mean - half, min(1.0, mean + half)
        return max(0.0, mean - half), mean + half
    mean, size = min(max(mean, 0.0), 1.0), effective_rows(result, measure)
    if half > 1e-12 and 0 < mean < 1:
        size = min(size, mean * (1 - mean) * (significance.NORMAL_QUANTILE / half) ** 2)
    return significance.wilson_interval(mean, size)


def _spreads(result: Result, measure: Measure) -> Iterator[Spread]:
    if len(scores := result.scores(measure)) > 1:
        error = significance.resampled_error(scores, result.test_share)
        yield Spread(error, significance.t_quantile(len(scores)))
    if scores and isinstance(measure, Metric):
        deviations = result.contributions(measure).deviations
        n_units, error = len(deviations), float(np.linalg.norm(deviations))
        if measure.is_proportion and n_units == rows_tested(result):  # Wilson allows for few rows
            yield Spread(error, significance.NORMAL_QUANTILE)
        elif n_units > 1:
            error *= math.sqrt(n_units / (n_units - 1))
            yield Spread(error, significance.t_quantile(n_units))


def rows_tested(result: Result) -> int:
    """A row that several splits test counts once."""
    return len(np.unique(np.concatenate([part.rows for part in result.predictions])))


def effective_rows(result: Result, metric: Metric) -> float:
    """How many independent, equal rows the test rows are worth at most, however few the errors.

    Rows of a group that share a class may well share their errors too.
    """
    tested = Predictions.pooled(result.predictions)
    once = np.unique(tested.rows, return_index=True)[1]
    labels, weights = tested.labels[once], tested.weights[once]
    member = np.unique(tested.groups[once], return_inverse=True)[1]
    if metric.balances_classes or metric.row_losses is None:  # a rare class then decides much
        weights = weights / np.bincount(labels, weights)[labels]
    weights = weights / weights.sum()
    as_rows = as_groups = 0.0
    for c in np.unique(labels):
        deviations = weights * ((labels == c) - weights @ (labels == c))
        as_rows += deviations @ deviations
        as_groups += np.square(np.bincount(member, deviations)).sum()
    if as_rows < 1e-24:  # one class, so nothing tells how alike a group's rows are
        return float(member.max() + 1)
    design_effect = max(1.0, as_groups / as_rows)
    return float(1 / (weights @ weights) / design_effect)


def smallest_good_enough(
    results: Sequence[Result], metric: Metric, best: Result | None = None
) -> Result | None:
    """The fewest bytes within one standard error of the best score."""
    if (best := best or best_of(results, metric)) is None:
        return None
    limit = best.loss(metric) + (standard_error(best, metric) or 0) + 1e-12
    close = [result for result in having(results, metric) if result.loss(metric) <= limit]
    return min(close, key=lambda result: result.mean(MODEL_BYTES) or math.inf, default=None)


def within(results: Sequence[Result], cost: Cost, most: int) -> list[Result]:
    return [result for result in having(results, cost) if result[cost] <= most]
