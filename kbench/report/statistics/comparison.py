"""Which method is better, and whether the difference is real. Only like splits are paired."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, TypeVar

import numpy as np

from kbench.report.statistics import significance
from kbench.report.statistics.significance import ALPHA
from kbench.runs.store.summary import Result, best_of, by_row, distinct, grouped, having
from kbench.tuning.metrics import Measure, Metric

Key = TypeVar("Key")


class Test(NamedTuple):
    name: str
    p: float  # after any correction for other comparisons
    raw_p: float

    @property
    def is_significant(self) -> bool:
        return self.p < ALPHA


@dataclass(frozen=True)
class Ranking:
    methods: list[str]  # the best mean rank first
    datasets: list[str]
    losses: np.ndarray  # (datasets, methods); lower is better

    @classmethod
    def of(cls, results: Sequence[Result], measure: Measure) -> "Ranking | None":
        """Over the largest block of methods and data sets that is complete and pairs throughout."""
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

    def record(self, a: int, b: int) -> tuple[int, int, int]:
        """Wins, ties and losses of method a against method b."""
        leads = self.leads(a, b)
        return int((leads > 0).sum()), int((leads == 0).sum()), int((leads < 0).sum())

    def favoured(self, a: int, b: int) -> tuple[int, int]:
        """The two, the one first that Wilcoxon's test favours. It may have won less often."""
        return (a, b) if significance.signed_ranks(self.leads(a, b)).sum() >= 0 else (b, a)

    def pairwise(self, baseline: str | None = None) -> dict[tuple[int, int], Test]:
        """Wilcoxon's test of every pair, or of those with the baseline, with Holm's correction."""
        pairs = list(combinations(range(len(self.methods)), 2))
        if baseline in self.methods:
            pairs = [pair for pair in pairs if self.methods.index(baseline) in pair]
        raw = {pair: significance.wilcoxon(self.leads(*pair)) for pair in pairs}
        return _corrected({pair: Test("Wilcoxon", p, p) for pair, p in raw.items()})


def difference(a: Result, b: Result, measure: Measure) -> Test | None:
    """The least favourable of the tests that apply; None if the two cannot be paired."""
    if a.split_ids != b.split_ids or not 0 < len(a.scores(measure)) == len(b.scores(measure)):
        return None
    tests = [Test(name, p, p) for name, p in _tests(a, b, measure)]
    if not tests:
        return None
    return tests[0]._replace(p=max(t.p for t in tests), raw_p=max(t.p for t in tests))


def _tests(a: Result, b: Result, measure: Measure) -> Iterator[tuple[str, float]]:
    """The first names the whole."""
    gap, gaps = a[measure] - b[measure], np.subtract(a.scores(measure), b.scores(measure))
    if not a.has_one_test_set and len(gaps) > 1:
        error = significance.resampled_error(gaps.tolist(), a.test_share)
        yield "corrected t", significance.t_test(gap, error, len(gaps))
        if not isinstance(measure, Metric) and np.ptp(gaps) == 0:  # a cost has no rows to go by
            yield "sign", significance.sign_flip(gaps)
    if not isinstance(measure, Metric):
        return
    ours, theirs = a.contributions(measure), b.contributions(measure)
    by_unit = ours.values - theirs.values
    name = "McNemar" if significance.are_of_one_size(by_unit) else "sign-flip"
    yield name, significance.sign_flip(by_unit)
    if a.has_one_test_set and len(by_unit) > 1:
        # More test rows cannot make up for few training rows, nor for the luck of a few seeds.
        _, split = a.splits[0]
        variance = np.square(ours.deviations - theirs.deviations).sum()
        extra = variance * max(0.0, split.n_test / split.n_train - 1)
        extra += gaps.var(ddof=1) / len(gaps) if len(gaps) > 1 else 0.0
        if extra > 1e-24:
            yield "t", significance.t_test(gap, math.sqrt(variance + extra), len(by_unit))


def tests_against(row: Sequence[Result], baseline: Result, measure: Measure) -> dict[str, Test]:
    """Each other method's test against one that was named beforehand, with Holm's correction."""
    others = [result for result in row if result is not baseline]
    return _corrected(
        {r.column: test for r in others if (test := difference(r, baseline, measure))}
    )


def tests_against_best(row: Sequence[Result], measure: Measure) -> dict[str, Test]:
    """Any method could have come out best, so the correction covers all pairs."""
    if (best := best_of(row, measure)) is None:
        return {}
    pairs = combinations([best, *(result for result in row if result is not best)], 2)
    tests = {(a.column, b.column): test for a, b in pairs if (test := difference(a, b, measure))}
    return {b: test for (a, b), test in _corrected(tests).items() if a == best.column}


def _corrected(tests: Mapping[Key, Test]) -> dict[Key, Test]:
    adjusted = significance.holm([test.p for test in tests.values()]).tolist() if tests else []
    return {key: tests[key]._replace(p=p) for key, p in zip(tests, adjusted, strict=True)}
