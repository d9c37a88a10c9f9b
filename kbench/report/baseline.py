"""Each method against a baseline: the gap in its score, and ratios of size and time."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kbench.report.document import ELSEWHERE, Entry, Table, show, significant
from kbench.report.tables import protocol_notes
from kbench.results.comparison import Test, tests_against
from kbench.results.significance import ALPHA
from kbench.results.summary import METRICS, Result, by_row, grouped, having

COSTS = {
    "vectors": ("smaller", "larger"),
    "fit_seconds": ("faster to fit", "slower to fit"),
    "predict_seconds": ("faster to predict", "slower to predict"),
}


class Duel(NamedTuple):
    result: Result
    base: Result
    test: Test | None

    def ratio(self, cost: str) -> float | None:
        ours, theirs = self.result.mean(cost), self.base.mean(cost)
        return theirs / ours if ours and theirs else None

    def is_fair(self, cost: str) -> bool:
        return cost == "vectors" or self.result.conditions == self.base.conditions

    def verdict(self, metric: str) -> str:
        if self.test is None:
            return "not comparable"
        gap = self.result[metric] - self.base[metric]
        side = "lower" if gap < 0 else "higher"
        if self.test.p < ALPHA:
            return side
        is_small = abs(gap) <= (self.base.standard_error(metric) or 0) + 1e-12
        return "same" if is_small else f"{side} (not significantly)"


def find_baseline(results: Sequence[Result], name: str | None) -> Result | None:
    return next((r for r in results if name in (r.column, r.column.removeprefix(r.prefix))), None)


def against(results: Sequence[Result], metric: str, baseline: str) -> tuple[Table, list[str]]:
    """The table, and a sentence for each method."""
    duels = list(_duels(results, metric, baseline))
    header = ["data set", "method", "difference", *(better for better, _ in COSTS.values())]
    notes = [] if all(duel.is_fair("fit_seconds") for duel in duels) else [ELSEWHERE]
    rows = [list(_entries(duel, metric)) for duel in duels]
    table = Table(f"Against {baseline}", header, rows, notes + protocol_notes(results), keys=2)
    return table, [
        f"{column} against {baseline}: {', '.join(_phrases(own, metric))}."
        for column, own in grouped(duels, lambda duel: duel.result.column).items()
    ]


def _duels(results: Sequence[Result], metric: str, baseline: str) -> Iterator[Duel]:
    for row in by_row(results).values():
        if (base := find_baseline(row, baseline)) and base.scores(metric):
            tests = tests_against(row, base, metric)
            others = [result for result in having(row, metric) if result is not base]
            yield from (Duel(result, base, tests.get(result.column)) for result in others)


def _entries(duel: Duel, metric: str) -> Iterator[Entry]:
    result, base, _ = duel
    gap = result[metric] - base[metric]
    yield from (Entry(result.row), Entry(result.column))
    yield Entry("-+"[gap >= 0] + show(metric, abs(gap), base.standard_error(metric)), gap)
    for cost in COSTS:
        ratio, mark = duel.ratio(cost), "" if duel.is_fair(cost) else " †"
        yield Entry(f"{significant(ratio, 2)}x{mark}" if ratio else "-", ratio)


def _phrases(duels: Sequence[Duel], metric: str) -> Iterator[str]:
    name = METRICS[metric].removeprefix("test ")
    verdicts = Counter(duel.verdict(metric) for duel in duels)
    if set(verdicts) == {"same"}:
        yield f"same {name} within noise"
    elif len(duels) == 1:
        yield f"{name} {duels[0].verdict(metric)}"
    else:
        counts = " and ".join(f"{verdict} on {count}" for verdict, count in verdicts.items())
        yield f"{name} {counts} of {len(duels)}"
    for cost, (better, worse) in COSTS.items():
        if ratios := [
            ratio for duel in duels if duel.is_fair(cost) and (ratio := duel.ratio(cost))
        ]:
            mean = statistics.geometric_mean(ratios)
            yield f"{significant(max(mean, 1 / mean), 2)} times {better if mean >= 1 else worse}"
