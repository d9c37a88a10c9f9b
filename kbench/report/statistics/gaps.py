"""On one data set: how far each method is behind the best of the others, or behind a baseline.

A method is worse than the best if it trails some other by more than Dunnett's quantile times their
paired standard error. That wrongly marks any one method at most 5% of the time, whichever came first.

Source: Hsu, "Constrained simultaneous confidence intervals for multiple comparisons with the best"
(Annals of Statistics 12, 1984).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbench.report.statistics.significance import ALPHA, DIGITS, dunnett_quantile
from kbench.report.statistics.uncertainty import Spread, spread_of_gaps
from kbench.runs.store.summary import Result, grouped, having
from kbench.tuning.metrics import Measure


class Gap(NamedTuple):
    """In the measure's units, and negative for a method that is ahead."""

    size: float
    low: float  # the ends of its 95% interval; infinite if nothing tells how sure it is
    high: float

    @property
    def is_worse(self) -> bool:
        return round(self.low, DIGITS) > 0

    @property
    def is_better(self) -> bool:
        return round(self.high, DIGITS) < 0

    @property
    def interval(self) -> tuple[float, float] | None:
        return (self.low, self.high) if math.isfinite(self.low) else None


def gaps_to_best(row: Sequence[Result], measure: Measure) -> dict[str, Gap]:
    """By column, for each result that shares its splits with another."""
    found: dict[str, Gap] = {}
    for paired in grouped(having(row, measure), lambda result: str(result.split_ids)).values():
        if len(paired) > 1:
            losses = [result.loss(measure) for result in paired]
            gaps = gaps_among(losses, spread_of_gaps(paired, measure))
            found |= {result.column: gap for result, gap in zip(paired, gaps, strict=True)}
    return found


def gaps_among(losses: Sequence[float], spread: Spread | None) -> list[Gap]:
    """Each loss's gap to the best of the others."""
    sizes, margins = _paired(losses, spread, ALPHA)
    np.fill_diagonal(sizes, -np.inf)
    np.fill_diagonal(margins, 0)
    ends = np.max([sizes, sizes - margins, sizes + margins], axis=2).T.tolist()
    return [Gap(*own) for own in ends]


def gaps_to(baseline: Result, row: Sequence[Result], measure: Measure) -> dict[str, Gap]:
    """By column. Either side may win, so each gets half of the level."""
    others = [r for r in having(row, measure) if r is not baseline]
    paired = [result for result in others if result.split_ids == baseline.split_ids]
    if not (paired and baseline.has(measure)):
        return {}
    losses = [result.loss(measure) for result in (baseline, *paired)]
    spread = spread_of_gaps([baseline, *paired], measure)
    sizes, margins = (each[1:, 0].tolist() for each in _paired(losses, spread, ALPHA / 2))
    return {
        result.column: Gap(size, size - margin, size + margin)
        for result, size, margin in zip(paired, sizes, margins, strict=True)
    }


def _paired(
    losses: Sequence[float], spread: Spread | None, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """How far each result (down) is behind each (across), and how much of that could be chance."""
    sizes = np.round(np.subtract.outer(losses, losses), DIGITS)
    if spread is None:
        return sizes, np.full(sizes.shape, np.inf)
    quantile = dunnett_quantile(len(losses) - 1, spread.degrees, level)
    return sizes, quantile * np.sqrt(spread.variance)
