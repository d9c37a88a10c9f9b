"""Each method against a baseline: the gap in its score, and ratios of size and time."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kbench.report.conclusion import find_baseline
from kbench.report.document import ELSEWHERE, Entry, Table, show_difference, significant
from kbench.report.scores import protocol_notes
from kbench.report.statistics.comparison import Test, tests_against
from kbench.report.statistics.uncertainty import standard_error
from kbench.runs.store.measures import FIT_SECONDS, PREDICT_SECONDS, VECTORS, Cost
from kbench.runs.store.summary import Result, by_row, grouped, having
from kbench.tuning.metrics import Measure

RATIOS = {
    VECTORS: ("smaller", "larger"),
    FIT_SECONDS: ("faster to fit", "slower to fit"),
    PREDICT_SECONDS: ("faster to predict", "slower to predict"),
}


class Pair(NamedTuple):
    result: Result
    baseline: Result
    test: Test | None

    def ratio(self, cost: Cost) -> float | None:
        ours, theirs = self.result.mean(cost), self.baseline.mean(cost)
        return theirs / ours if ours and theirs else None

    def is_fair(self, cost: Cost) -> bool:
        return self.result.conditions(cost) == self.baseline.conditions(cost)

    def verdict(self, measure: Measure) -> str:
        if self.test is None:
            return "not comparable"
        gap = self.result[measure] - self.baseline[measure]
        side = "lower" if gap < 0 else "higher"
        if self.test.is_significant:
            return side
        is_small = abs(gap) <= (standard_error(self.baseline, measure) or 0) + 1e-12
        return "same" if is_small else f"{side} (not significantly)"


def against(results: Sequence[Result], measure: Measure, baseline: str) -> tuple[Table, list[str]]:
    """The table, and a sentence for each method."""
    pairs = list(_pairs(results, measure, baseline))
    header = ["data set", "method", "difference", *(better for better, _ in RATIOS.values())]
    notes = [] if all(pair.is_fair(FIT_SECONDS) for pair in pairs) else [ELSEWHERE]
    rows = [list(_entries(pair, measure)) for pair in pairs]
    table = Table(f"Against {baseline}", header, rows, notes + protocol_notes(results), keys=2)
    return table, [
        f"{column} against {baseline}: {', '.join(_phrases(own, measure))}."
        for column, own in grouped(pairs, lambda pair: pair.result.column).items()
    ]


def _pairs(results: Sequence[Result], measure: Measure, name: str) -> Iterator[Pair]:
    for row in by_row(results).values():
        if (baseline := find_baseline(row, name)) and baseline.scores(measure):
            tests = tests_against(row, baseline, measure)
            others = [result for result in having(row, measure) if result is not baseline]
            yield from (Pair(result, baseline, tests.get(result.column)) for result in others)


def _entries(pair: Pair, measure: Measure) -> Iterator[Entry]:
    result, baseline, _ = pair
    gap = result[measure] - baseline[measure]
    yield from (Entry(result.row), Entry(result.column))
    yield show_difference(measure, gap, standard_error(baseline, measure))
    for cost in RATIOS:
        ratio, mark = pair.ratio(cost), "" if pair.is_fair(cost) else " †"
        yield Entry(f"{significant(ratio, 2)}x{mark}" if ratio else "-", ratio)


def _phrases(pairs: Sequence[Pair], measure: Measure) -> Iterator[str]:
    name = measure.title.removeprefix("test ")
    verdicts = Counter(pair.verdict(measure) for pair in pairs)
    if set(verdicts) == {"same"}:
        yield f"same {name} within noise"
    elif len(pairs) == 1:
        yield f"{name} {pairs[0].verdict(measure)}"
    else:
        counts = " and ".join(f"{verdict} on {count}" for verdict, count in verdicts.items())
        yield f"{name} {counts} of {len(pairs)}"
    for cost, (better, worse) in RATIOS.items():
        if ratios := [
            ratio for pair in pairs if pair.is_fair(cost) and (ratio := pair.ratio(cost))
        ]:
            mean = statistics.geometric_mean(ratios)
            yield f"{significant(max(mean, 1 / mean), 2)} times {better if mean >= 1 else worse}"
