"""Which method is better, and whether the difference is real. Only like splits are paired."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from kbench.metrics import row_log_loss
from kbench.results import significance
from kbench.results.summary import RATES, Result, by_row, distinct, grouped, having


class Test(NamedTuple):
    name: str
    p: float


@dataclass(frozen=True)
class Ranking:
    methods: list[str]  # the best mean rank first
    datasets: list[str]
    scores: np.ndarray  # (datasets, methods)

    @classmethod
    def of(cls, results: Sequence[Result], metric: str) -> "Ranking | None":
        """Over the largest block of methods and data sets that has no gap and pairs throughout."""
        rows = [{r.column: r for r in having(row, metric)} for row in by_row(results).values()]

        def complete(methods: list[str]) -> list[dict[str, Result]]:
            whole = [row for row in rows if all(method in row for method in methods)]
            return [row for row in whole if len({tuple(row[m].split_ids) for m in methods}) == 1]

        covering = distinct(result.column for result in results)
        covering.sort(key=lambda method: -sum(method in row for row in rows))
        options = [covering[:count] for count in range(len(covering), 1, -1)]
        methods = max(options, key=lambda option: len(option) * len(complete(option)), default=[])
        if not methods or not (usable := complete(methods)):
            return None
        # Training sizes of one data set are not independent evidence, so they are averaged.
        datasets = grouped(usable, lambda row: row[methods[0]].dataset)
        scores = np.array(
            [
                np.mean([[row[method][metric] for method in methods] for row in sizes], axis=0)
                for sizes in datasets.values()
            ]
        )
        order = np.argsort(significance.ranks(scores).mean(axis=0), kind="stable")
        return cls([methods[at] for at in order], list(datasets), scores[:, order])

    @property
    def mean_ranks(self) -> np.ndarray:
        return significance.ranks(self.scores).mean(axis=0)

    @property
    def critical_difference(self) -> float:
        return significance.critical_difference(len(self.methods), len(self.datasets))

    def record(self, a: int, b: int) -> tuple[int, int, int]:
        """Wins, ties and losses of method a against method b."""
        lead = np.round(self.scores[:, b] - self.scores[:, a], 12)
        return int((lead > 0).sum()), int((lead == 0).sum()), int((lead < 0).sum())

    def pairwise(self) -> dict[tuple[int, int], float]:
        """Wilcoxon's p-values after Holm's correction, over all pairs."""
        pairs = list(combinations(range(len(self.methods)), 2))
        raw = [significance.wilcoxon(self.scores[:, a] - self.scores[:, b]) for a, b in pairs]
        return dict(zip(pairs, significance.holm(raw).tolist(), strict=True))


def difference(a: Result, b: Result, metric: str) -> Test | None:
    """The test that fits; None if the two cannot be paired."""
    if a.split_ids != b.split_ids or not (a.scores(metric) and b.scores(metric)):
        return None
    if not a.has_one_test_set:
        gaps = np.subtract(a.scores(metric), b.scores(metric))
        return Test("corrected t", significance.paired_t(gaps, a.test_share))
    if metric not in (*RATES, "log_loss") or a.splits[0]["n_test"] < 2:
        return None
    losses = [_row_losses(result, metric) for result in (a, b)]
    if metric == "error":
        # With several seeds on one test set, the median seed speaks for them.
        p_values = map(significance.mcnemar, losses[0] > 0, losses[1] > 0)
        return Test("McNemar", statistics.median(p_values))
    return Test("paired t", significance.paired_t((losses[0] - losses[1]).mean(axis=0)))


def _row_losses(result: Result, metric: str) -> np.ndarray:
    """Shaped (seeds, test rows)."""
    losses = []
    for key in result.cells:
        if metric == "log_loss":
            cell = result.store.arrays(key, "labels", "probabilities")
            losses.append(row_log_loss(cell["labels"], cell["probabilities"]))
        else:
            cell = result.store.arrays(key, "labels", "predictions")
            y = cell["labels"]
            costs = len(y) / np.bincount(y)[y] if metric == "balanced_error" else 1.0
            losses.append((cell["predictions"] != y) * costs)
    return np.array(losses)


def interval(result: Result, metric: str) -> tuple[float, float] | None:
    """A 95% confidence interval."""
    mean, error = result.mean(metric), result.standard_error(metric)
    if mean is None or error is None:
        return None
    rows = result.splits[0]["n_test"]
    if result.has_one_test_set and metric == "error":
        return significance.wilson_interval(mean, rows)
    observations = rows if result.has_one_test_set else len(result.splits)
    low, high = significance.t_interval(mean, error, max(2, observations))
    if metric in RATES:  # folds that happen to agree are no more certain than their rows allow
        floor, ceiling = significance.wilson_interval(mean, result.rows_tested)
        return min(low, floor), min(1.0, max(high, ceiling))
    return low, high


def tests_against(row: Sequence[Result], reference: Result, metric: str) -> dict[str, Test]:
    """Each other method's test against the reference, with Holm's correction."""
    others = [result for result in row if result is not reference]
    tests = {r.column: test for r in others if (test := difference(r, reference, metric))}
    adjusted = significance.holm([test.p for test in tests.values()]).tolist() if tests else []
    return {column: Test(tests[column].name, p) for column, p in zip(tests, adjusted, strict=True)}
