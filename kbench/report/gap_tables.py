"""Within each data set: every method's gap to the best, or which methods could be the best."""

from collections.abc import Sequence

from kbench.report.conclusion import least_visible_gap
from kbench.report.document import Entry, Table, heading, show
from kbench.report.scores import (
    caption,
    cost_notes,
    estimate,
    gap_legend,
    gap_mark,
    missing_entry,
    protocol_notes,
    show_gap,
)
from kbench.report.statistics.gaps import gaps_to_best
from kbench.runs.store.summary import Result, best_of, by_row, having
from kbench.support.text import some
from kbench.tuning.metrics import Measure

GAP = "A gap is the paired distance behind the best of the other methods."


def gap_table(results: Sequence[Result], measure: Measure, accuracy: bool = False) -> Table:
    rows, marks = [], set[str]()
    for name, row in by_row(results).items():
        gaps = gaps_to_best(row, measure)
        marks.update(gap_mark(gap, False) for gap in gaps.values())
        for result in sorted(having(row, measure), key=lambda result: result.loss(measure)):
            size, span = show_gap(gaps.get(result.column), measure)
            score = estimate(result, measure, accuracy)
            rows.append([Entry(name), Entry(result.column), *score, size, span])
        rows += [
            [Entry(name), Entry(result.column), missing_entry(result), *[Entry("")] * 3]
            for result in row
            if not result.has(measure)
        ]
    name = heading(measure, accuracy, capital=False)
    header = [
        "data set",
        "method",
        name.removeprefix("test "),
        "95% interval",
        "gap",
        "its interval",
    ]
    notes = [GAP, *gap_legend(marks, None), *cost_notes(results, measure), *protocol_notes(results)]
    sentence = caption(f"the {name} and its gap to the best", results)
    return Table("Gaps to the best", header, rows, notes, keys=2, caption=sentence)


def contenders_table(results: Sequence[Result], measure: Measure) -> Table:
    """One row for each data set."""
    rows = []
    for name, row in by_row(results).items():
        if (best := best_of(row, measure)) is None:
            rows.append([Entry(name), missing_entry(row[0]), Entry(""), Entry("")])
            continue
        gaps = gaps_to_best(row, measure)
        worse = [column for column, gap in gaps.items() if gap.is_worse]
        verdict = some(worse) or "-"
        if size := least_visible_gap(gaps):
            verdict = f"none; it would take a gap of {show(measure, size, size / 2)}"
        rows.append([Entry(name), Entry(best.column), estimate(best, measure)[0], Entry(verdict)])
    name = heading(measure, capital=False).removeprefix("test ")
    header = ["data set", "best", name, "significantly worse"]
    notes = ["Choose data sets with --datasets to see every gap.", *protocol_notes(results)]
    sentence = caption("the best, and which are significantly worse,", results)
    return Table("Within each data set", header, rows, notes, is_whole=True, caption=sentence)
