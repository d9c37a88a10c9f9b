"""Each method against a baseline: the gap in its score, and ratios of size and time."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kbench.report.document import ELSEWHERE, Entry, Table, heading, significant
from kbench.report.scores import (
    caption,
    estimate,
    gap_legend,
    gap_mark,
    missing_entry,
    protocol_notes,
    show_gap,
)
from kbench.report.statistics.gaps import Gap, gaps_to
from kbench.report.statistics.ranking import Ranking
from kbench.runs.store.measures import FIT_SECONDS, MODEL_BYTES, PREDICT_SECONDS, Cost
from kbench.runs.store.summary import Result, by_row, distinct, grouped, having
from kbench.support.errors import InputError, unknown
from kbench.tuning.metrics import Measure

RATIOS = {
    MODEL_BYTES: ("smaller", "larger"),
    FIT_SECONDS: ("faster to fit", "slower to fit"),
    PREDICT_SECONDS: ("faster to predict", "slower to predict"),
}


class Pair(NamedTuple):
    result: Result
    baseline: Result
    gap: Gap | None

    def ratio(self, cost: Cost) -> float | None:
        if cost is MODEL_BYTES and self.result.size_basis != self.baseline.size_basis:
            return None
        ours, theirs = self.result.mean(cost), self.baseline.mean(cost)
        return theirs / ours if ours and theirs else None

    def is_fair(self, cost: Cost) -> bool:
        return self.result.conditions(cost) == self.baseline.conditions(cost)

    @property
    def verdict(self) -> str:
        if self.gap is None:
            return "not comparable"
        if self.gap.is_worse or self.gap.is_better:
            return f"significantly {'worse' if self.gap.is_worse else 'better'}"
        return "not significantly different"


def find_baseline(results: Sequence[Result], name: str | None) -> Result | None:
    return next((r for r in results if name in (r.column, r.column.removeprefix(r.prefix))), None)


def baseline_column(results: Sequence[Result], name: str) -> str:
    if found := find_baseline(results, name):
        return found.column
    if swept := distinct(f"'{result.column}'" for result in results if result.method == name):
        raise InputError(f"{name} is swept, so name one of {', '.join(swept)}")
    raise InputError(unknown("baseline", name, distinct(result.column for result in results)))


def baseline_table(results: Sequence[Result], measure: Measure, baseline: str) -> Table:
    pairs = {(p.result.row, p.result.column): p for p in _pairs(results, measure, baseline)}
    name = heading(measure, capital=False).removeprefix("test ")
    header = ["data set", "method", name, "gap", "its interval", *(a for a, _ in RATIOS.values())]
    rows = []
    for result in results:
        score = estimate(result, measure)[0] if result.has(measure) else missing_entry(result)
        pair = pairs.get((result.row, result.column))
        rest = _entries(pair, measure) if pair else [Entry("")] * (2 + len(RATIOS))
        rows.append([Entry(result.row), Entry(result.column), score, *rest])
    notes = [f"A gap is the paired distance behind {baseline}."]
    notes += gap_legend({gap_mark(p.gap, True) for p in pairs.values() if p.gap}, baseline)
    notes += [] if all(pair.is_fair(FIT_SECONDS) for pair in pairs.values()) else [ELSEWHERE]
    notes += protocol_notes(results)
    sentence = caption(f"the score, size and speed, against {baseline},", results)
    return Table(f"Against {baseline}", header, rows, notes, keys=2, caption=sentence)


def baseline_sentences(results: Sequence[Result], measure: Measure, baseline: str) -> Iterator[str]:
    ranking = Ranking.of(results, measure)
    duels = ranking.duels(baseline) if ranking else {}
    for column, own in grouped(
        _pairs(results, measure, baseline), lambda p: p.result.column
    ).items():
        verdicts = Counter(pair.verdict for pair in own)
        verdict = " and ".join(f"{each} on {count}" for each, count in verdicts.items())
        verdict = f"{verdict} of {len(own)}" if len(own) > 1 else own[0].verdict
        if (duel := duels.get(column)) and duel.is_significant:
            verdict = f"significantly {'better' if duel.is_ahead else 'worse'} over the data sets"
        phrases = [f"{measure.title.removeprefix('test ')} {verdict}", *_ratios(own)]
        yield f"{column} against {baseline}: {', '.join(phrases)}."


def _pairs(results: Sequence[Result], measure: Measure, name: str) -> Iterator[Pair]:
    for row in by_row(results).values():
        if (baseline := find_baseline(row, name)) and baseline.has(measure):
            gaps = gaps_to(baseline, row, measure)
            others = [result for result in having(row, measure) if result is not baseline]
            yield from (Pair(result, baseline, gaps.get(result.column)) for result in others)


def _entries(pair: Pair, measure: Measure) -> Iterator[Entry]:
    yield from show_gap(pair.gap, measure, marks_better=True)
    for cost in RATIOS:
        ratio, mark = pair.ratio(cost), "" if pair.is_fair(cost) else " †"
        yield Entry(f"{significant(ratio, 2)}x{mark}" if ratio else "-", ratio)


def _ratios(pairs: Sequence[Pair]) -> Iterator[str]:
    for cost, (ahead, behind) in RATIOS.items():
        fair = [pair for pair in pairs if pair.is_fair(cost)]
        if ratios := [ratio for pair in fair if (ratio := pair.ratio(cost))]:
            mean = statistics.geometric_mean(ratios)
            yield f"{significant(max(mean, 1 / mean), 2)} times {ahead if mean >= 1 else behind}"
