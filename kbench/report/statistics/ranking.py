"""Across data sets: mean ranks, and which methods could be the best. Only like splits are paired."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from kbench.report.statistics import significance
from kbench.report.statistics.significance import ALPHA, datasets_needed, wilcoxon
from kbench.runs.store.summary import Result, by_row, distinct, grouped, having
from kbench.tuning.metrics import Measure


class Duel(NamedTuple):
    """Wilcoxon's two-sided test of a method against the baseline."""

    raw_p: float
    p: float  # with Holm's correction
    is_ahead: bool  # by signed ranks, though it may have won less often

    @property
    def is_significant(self) -> bool:
        return self.p < ALPHA


@dataclass(frozen=True)
class Ranking:
    methods: list[str]  # the best mean rank first
    datasets: list[str]
    losses: np.ndarray  # (datasets, methods); lower is better

    @classmethod
    def of(cls, results: Sequence[Result], measure: Measure) -> Ranking | None:
        """Over the largest block of methods and data sets that is complete and pairs throughout.

        None unless that has several of both.
        """
        rows = [{r.column: r for r in having(row, measure)} for row in by_row(results).values()]

        def complete(methods: list[str]) -> list[dict[str, Result]]:
            whole = [row for row in rows if all(method in row for method in methods)]
            return [row for row in whole if len({tuple(row[m].split_ids) for m in methods}) == 1]

        def extent(methods: list[str]) -> tuple[bool, int]:
            """Any block of several data sets beats one of a single data set."""
            whole = complete(methods)
            return len({row[methods[0]].dataset for row in whole}) > 1, len(methods) * len(whole)

        covering = distinct(result.column for result in results)
        covering.sort(key=lambda method: -sum(method in row for row in rows))
        options = [covering[:count] for count in range(len(covering), 1, -1)]
        methods = max(options, key=extent, default=[])
        if not methods or not (usable := complete(methods)):
            return None
        # Training sizes of one data set are not independent evidence, so they are averaged.
        datasets = grouped(usable, lambda row: row[methods[0]].dataset)
        if len(datasets) < 2:
            return None
        losses = np.array(
            [
                np.mean([[row[method].loss(measure) for method in methods] for row in sizes], 0)
                for sizes in datasets.values()
            ]
        )
        order = np.argsort(significance.ranks(losses).mean(axis=0), kind="stable")
        return cls([methods[at] for at in order], list(datasets), losses[:, order])

    def left_out(self, results: Sequence[Result]) -> list[str]:
        """The methods and data sets of these results that it does not cover."""
        methods = distinct(r.column for r in results if r.column not in self.methods)
        return methods + distinct(r.dataset for r in results if r.dataset not in self.datasets)

    @property
    def mean_ranks(self) -> np.ndarray:
        return significance.ranks(self.losses).mean(axis=0)

    def leads(self, a: int, b: int) -> np.ndarray:
        """By how much method a is ahead of method b on each data set."""
        return np.round(self.losses[:, b] - self.losses[:, a], significance.DIGITS)

    @property
    def _level(self) -> float:
        """For each of a method's comparisons, as Dunnett's quantile implies it."""
        return float(special.ndtr(-significance.dunnett_quantile(len(self.methods) - 1, math.inf)))

    def datasets_needed(self, against_baseline: bool = False) -> int:
        """For any method to be found worse than the best, or to differ from a baseline."""
        return datasets_needed(
            ALPHA / 2 / (len(self.methods) - 1) if against_baseline else self._level
        )

    @property
    def can_rule_out(self) -> bool:
        return len(self.datasets) >= self.datasets_needed()

    @cached_property
    def ruled_out(self) -> list[str]:
        """The methods that some other beats, by Wilcoxon's test."""
        places = range(len(self.methods))
        return [
            method
            for b, method in enumerate(self.methods)
            if self.can_rule_out and any(wilcoxon(self.leads(a, b)) < self._level for a in places)
        ]

    @property
    def contenders(self) -> list[str]:
        """The methods that could be the best."""
        return [method for method in self.methods if method not in self.ruled_out]

    @property
    def friedman_p(self) -> float | None:
        is_useful = self.can_rule_out and len(self.methods) > 2
        return significance.friedman(self.losses) if is_useful else None

    def duels(self, baseline: str | None) -> dict[str, Duel]:
        """By method. There are none where no result could make one significant."""
        if baseline not in self.methods or len(self.datasets) < self.datasets_needed(True):
            return {}
        base = self.methods.index(baseline)
        sides = {
            method: (wilcoxon(self.leads(at, base)), wilcoxon(self.leads(base, at)))
            for at, method in enumerate(self.methods)
            if at != base
        }
        raw = [min(1.0, 2 * min(both)) for both in sides.values()]
        tested = zip(sides.items(), raw, significance.holm(raw).tolist(), strict=True)
        return {
            method: Duel(raw_p, p, ahead < behind) for (method, (ahead, behind)), raw_p, p in tested
        }
