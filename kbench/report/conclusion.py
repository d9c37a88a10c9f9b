"""A comparison in plain sentences."""

import statistics
from collections.abc import Iterator, Sequence

from kbench.methods import WITH_KERNEL, YARDSTICKS
from kbench.report.document import show, with_unit
from kbench.report.scores import size_mark
from kbench.report.statistics.gaps import Gap, gaps_to_best
from kbench.report.statistics.ranking import Ranking
from kbench.report.statistics.recommendation import (
    budget_of,
    recommend,
    recommended_results,
    smallest,
    usable_metric,
)
from kbench.report.statistics.uncertainty import standard_error
from kbench.runs.store.measures import MODEL_BYTES
from kbench.runs.store.summary import Result, best_of, final_rows, grouped, having
from kbench.support.text import listed, some
from kbench.tuning.metrics import Measure

KERNEL_METHODS = (*WITH_KERNEL, "ard", "compact")


def across(results: Sequence[Result], measure: Measure) -> Iterator[str]:
    """The one sentence on several data sets, if they have methods in common."""
    if (ranking := Ranking.of(results, measure)) is None:
        return
    ranks, count = ranking.mean_ranks, len(ranking.datasets)
    leaders = ranking.methods[: sum(ranks == ranks[0])]
    sentence = (
        f"{listed(leaders)} {_verb(leaders, 'has', 'have')} the best mean rank for {measure.title} "
        f"over {count} data sets ({ranks[0]:.2f})"
    )
    left = ranking.contenders
    if not ranking.can_rule_out:
        needed = ranking.datasets_needed()
        yield f"{sentence}, but {count} are too few to rule any method out; it takes {needed}."
    elif not ranking.ruled_out:
        yield f"{sentence}, but none is significantly worse than another, so any could be the best."
    else:
        worse = f"{listed(ranking.ruled_out)} {_verb(ranking.ruled_out, 'is', 'are')}"
        only = f", so only {listed(left)} could be the best" if left else " than some other"
        yield f"{sentence}; {worse} significantly worse{only}."


def within_each(results: Sequence[Result], measure: Measure) -> Iterator[str]:
    """What the rows of several data sets show, each taken alone."""
    rows = final_rows(results)
    if unpaired := [name for name, row in rows.items() if not _is_paired(row)]:
        yield f"On {listed(unpaired)} the splits differ, so the results cannot all be paired."
    found = {name: gaps_to_best(row, measure) for name, row in rows.items() if name not in unpaired}
    worse = [column for gaps in found.values() for column, gap in gaps.items() if gap.is_worse]
    if counts := sorted(grouped(worse, str).values(), key=len, reverse=True):
        times = [f"{own[0]} on {len(own)}" for own in counts]
        yield f"Significantly worse than the best of a data set: {listed(times)} of {len(found)}."
    if unseen := {name: size for name, gaps in found.items() if (size := least_visible_gap(gaps))}:
        where = f"On {listed(list(unseen))}" if len(unseen) < len(rows) else "On each data set"
        yield f"{where}, {_nothing_differs(measure, min(unseen.values()), max(unseen.values()))}."


def least_visible_gap(gaps: dict[str, Gap]) -> float | None:
    """Where no method is worse than the best: how far behind a typical one would have had to be."""
    margins = [gap.size - gap.low for gap in gaps.values() if gap.interval]
    is_level = not any(gap.is_worse for gap in gaps.values())
    return statistics.median(margins) if margins and is_level else None


def recommendations(results: Sequence[Result], max_bytes: int | None) -> Iterator[str]:
    paired = [result for row in final_rows(results).values() if _is_paired(row) for result in row]
    by_method = grouped(recommended_results(paired, max_bytes), lambda result: result.column)
    places = [f"{name} on {listed([r.dataset for r in own])}" for name, own in by_method.items()]
    if places:
        yield f"Recommended{'' if results[0].has_own_rivals else ' of these'}: {some(places, '; ')}."


def advice(row: Sequence[Result], max_bytes: int | None) -> Iterator[str]:
    """On one data set."""
    metric, limits = usable_metric(row), budget_of(max_bytes)
    if (best := best_of(row, metric)) is None:
        return
    if not _is_paired(row):
        yield from standing(row, metric)
        return
    if (pick := recommend(row, limits)) is None:
        yield f"No model fits in {max_bytes:,} bytes; the method compact is made for a budget."
    else:
        unwritten = "" if pick.result.is_portable else ", though kbench cannot export it"
        use = "Use" if best.has_own_rivals else "Of these, use"
        yield f"{use} {figures_of(pick.result, metric)}: it is {pick.why}{unwritten}."
    yield from standing(row, metric, pick and pick.result)
    if pick and (small := smallest(row, limits)) and small.result is not pick.result:
        how = ", which export --smallest writes" * (
            best.has_own_rivals and small.result.is_portable
        )
        yield f"The smallest that could be as good is {figures_of(small.result, metric)}{how}."
    rival = best_of((result for result in row if result.spec.method in KERNEL_METHODS), metric)
    if best.spec.method in YARDSTICKS and rival and best.loss(metric) < rival.loss(metric):
        yield f"No kernel method wins here: {best.column} is ahead of the best of them, {rival.column}."


def standing(row: Sequence[Result], measure: Measure, it: Result | None = None) -> Iterator[str]:
    """Which methods could be the best on one data set. `it` has just been named."""
    best, gaps = best_of(row, measure), gaps_to_best(row, measure)
    if best is None or len(having(row, measure)) < 2:
        return
    worse = [column for column, gap in gaps.items() if gap.is_worse]
    sentence = f"The best is {figures_of(best, measure)}"
    if it and it.loss(measure) == best.loss(measure):
        best, sentence = it, "It has the best score"
    rivals = [column for column in gaps if column not in [*worse, best.column]]
    if len(gaps) < len(having(row, measure)):
        sentence += ", though results on other splits cannot be paired"
    if worse and len(worse) == len(gaps) - 1 == len(having(row, measure)) - 1:
        yield f"{sentence}, significantly ahead of all others."
    elif len(worse) > len(rivals) > 0:
        yield f"{sentence}; all but {listed(rivals)} are significantly worse."
    elif worse:
        yield f"{sentence}; {listed(worse)} {_verb(worse, 'is', 'are')} significantly worse."
    elif size := least_visible_gap(gaps):
        yield f"{sentence}, but {_nothing_differs(measure, size)}."
    else:
        yield f"{sentence}."


def figures_of(result: Result, measure: Measure) -> str:
    figures = (
        f"{measure.title} {with_unit(measure, result[measure], standard_error(result, measure))}"
    )
    if measure is not MODEL_BYTES and (size := result.mean(MODEL_BYTES)):
        figures += f", {show(MODEL_BYTES, size)}"
    return f"{result.column} ({figures}{size_mark(result)})"


def _is_paired(row: Sequence[Result]) -> bool:
    return len({tuple(result.split_ids) for result in row if result.splits}) < 2


def _nothing_differs(measure: Measure, *sizes: float) -> str:
    shown = " to ".join(dict.fromkeys(show(measure, size, min(sizes) / 2) for size in sizes))
    unit = " points" if measure.unit == "percent" else ""
    return f"no gap is significant; only one above about {shown}{unit} could have been seen"


def _verb(subjects: Sequence[str], one: str, several: str) -> str:
    return one if len(subjects) == 1 else several
