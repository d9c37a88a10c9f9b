"""What a run's screen adds where a class is rare."""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbench.data.dataset import is_skewed
from kbench.report.document import Entry
from kbench.runs.store.summary import Result
from kbench.support.text import listed
from kbench.tuning.metrics import METRICS, PRECISION, RECALL, Metric, Predictions, defined_score

RARE_METRICS = [RECALL, PRECISION, METRICS["average_precision"]]


class RareClass(NamedTuple):
    position: int
    name: str
    share: float  # of the tested rows

    @classmethod
    def of(cls, results: Sequence[Result]) -> RareClass | None:
        """The class of interest if that is rare, or else the rarest class if that is."""
        if (result := next((each for each in results if each.splits), None)) is None:
            return None
        totals, positive = result.confusion.sum(axis=1), result.predictions[0].positive
        rarest = int(np.where(totals > 0, totals, np.inf).argmin())
        for c in [rarest] if positive is None else [positive, rarest]:
            if totals[c] and is_skewed(np.array([totals[c], totals.max()])):
                return cls(c, result.data.classes[c], totals[c] / totals.sum())
        return None

    def note(self, columns: list[str]) -> str:
        share = f"{100 * self.share:.2g}% of the rows"
        return f"{listed(columns).capitalize()} are for the rare class {self.name}, {share}."

    def entry(self, result: Result, metric: Metric) -> Entry:
        parts = [replace(part, positive=self.position) for part in result.predictions]
        if parts and metric.needs == "labels":
            parts = [Predictions.pooled(parts)]
        scores = [score for part in parts if (score := defined_score(metric, part)) is not None]
        return (
            Entry(f"{statistics.fmean(scores):.2f}", statistics.fmean(scores))
            if scores
            else Entry("-")
        )
