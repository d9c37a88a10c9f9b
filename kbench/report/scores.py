"""Scores and costs as entries, and the table of one measure: data sets as rows, methods as columns."""

import statistics
from collections.abc import Collection, Iterator, Sequence

from kbench.report.document import ELSEWHERE, Entry, Table, heading, show, show_difference
from kbench.report.statistics.gaps import Gap
from kbench.report.statistics.uncertainty import interval, standard_error
from kbench.report.treatment import treatment_notes
from kbench.runs.store.measures import MODEL_BYTES, PREDICT_SECONDS
from kbench.runs.store.summary import Result, best_of, by_row, distinct, having
from kbench.support.text import counted, listed
from kbench.tuning.metrics import Measure, Metric

OPTIMISTIC = "Under best-cv the rows that chose each setting also scored it, which is optimistic."
WORSE, BETTER = "•", "◦"
SIZE_MARKS = {
    "pickle": ("(pickle)", "A pickle's size overstates a model beside the others' constants in C."),
    "earlier": ("(old)", "An old size is from kbench 0.3 or before, and mostly counts float64."),
}


def protocol_notes(results: Sequence[Result]) -> list[str]:
    return [OPTIMISTIC] if any(result.data.is_optimistic for result in results) else []


def caption(what: str, results: Sequence[Result]) -> str:
    """A sentence that says of which methods and data sets a table shows this."""
    methods = distinct(result.column for result in results)
    datasets = distinct(result.dataset for result in results)
    ways = distinct(result.data.description for result in results if result.splits)
    who = methods[0] if len(methods) == 1 else counted(len(methods), "method")
    where = datasets[0] if len(datasets) == 1 else counted(len(datasets), "data set")
    how = f", {'each ' * (len(datasets) > 1)}scored on {ways[0]}" if len(ways) == 1 else ""
    return f"The table shows {what} of {who} on {where}{how}."


def missing_entry(result: Result) -> Entry:
    return Entry("-" if result.splits else result.status)


def as_shown(value: float, measure: Measure, accuracy: bool) -> float:
    is_turned = accuracy and isinstance(measure, Metric) and measure.unit == "percent"
    return 1 - value if is_turned else value


def size_mark(result: Result) -> str:
    """What follows a size that is not of constants in C."""
    return f" {SIZE_MARKS[result.size_basis][0]}" if result.size_basis in SIZE_MARKS else ""


def cost_notes(results: Sequence[Result], *measures: Measure) -> list[str]:
    """What a reader must know of these results' sizes and times."""
    notes = [ELSEWHERE] if any(" †" in cost_marks(results, each) for each in measures) else []
    if MODEL_BYTES in measures:
        bases = distinct(result.size_basis for result in having(results, MODEL_BYTES))
        notes += [SIZE_MARKS[basis][1] for basis in bases if basis in SIZE_MARKS]
    if PREDICT_SECONDS in measures and (rows := by_row(having(results, PREDICT_SECONDS))):
        counts = [
            f"{statistics.fmean(split.n_test for _, split in row[0].splits):,.0f} rows of {name}"
            for name, row in rows.items()
        ]
        notes.append(f"The time to predict is for {listed(counts)}.")
    return notes


def cost_marks(results: Sequence[Result], measure: Measure) -> list[str]:
    """For each result: what follows a size or a time that is unlike the others."""
    usual = statistics.mode([r.conditions(measure) for r in having(results, measure)] or [None])

    def mark(result: Result) -> str:
        if not result.has(measure):
            return ""
        if measure is MODEL_BYTES:
            return size_mark(result)
        return "" if result.conditions(measure) == usual else " †"

    return list(map(mark, results))


def plain_column(
    results: Sequence[Result], measure: Measure, accuracy: bool = False
) -> list[Entry]:
    """Each result's mean alone."""

    def entry(result: Result, mark: str) -> Entry:
        if not result.has(measure):
            return missing_entry(result)
        value = as_shown(result[measure], measure, accuracy)
        return Entry(show(measure, value, uncertainty) + mark, value)

    uncertainty = _typical_uncertainty(results, measure)
    return list(map(entry, results, cost_marks(results, measure), strict=True))


def estimate(result: Result, measure: Measure, accuracy: bool = False) -> tuple[Entry, Entry]:
    """The mean and its interval."""
    error, span = standard_error(result, measure), Entry("-")
    if ends := interval(result, measure):
        low, high = sorted(as_shown(end, measure, accuracy) for end in ends)
        span = Entry(f"{show(measure, low, error)} to {show(measure, high, error)}", low)
    value = as_shown(result[measure], measure, accuracy)
    text = show(measure, value, error) + size_mark(result) * (measure is MODEL_BYTES)
    return Entry(text, value), span


def show_gap(gap: Gap | None, measure: Measure, marks_better: bool = False) -> tuple[Entry, Entry]:
    """Its size, marked if it is significant, and its interval."""
    if gap is None:
        return Entry("-"), Entry("-")
    error = (gap.high - gap.low) / 4 if gap.interval else None
    size = show_difference(measure, gap.size, error)
    size = size._replace(text=size.text + gap_mark(gap, marks_better))
    if not gap.interval:
        return size, Entry("-")
    low, high = (show_difference(measure, end, error).text for end in gap.interval)
    return size, Entry(f"{low} to {high}", gap.low)


def gap_mark(gap: Gap, marks_better: bool) -> str:
    return WORSE if gap.is_worse else BETTER if marks_better and gap.is_better else ""


def gap_legend(marks: Collection[str], baseline: str | None) -> list[str]:
    """Of the marks that occur."""
    sides = {WORSE: "worse", BETTER: "better"}
    return [
        f"{mark} is significantly {side} than {baseline or 'the best'}, at 5%."
        for mark, side in sides.items()
        if mark in marks
    ]


def measure_table(
    results: Sequence[Result], measure: Measure, accuracy: bool = False, order: Sequence[str] = ()
) -> Table:
    """The best of each row is marked. The methods in `order` come first."""
    leading = [result for method in order for result in results if result.method == method]
    columns, rows, notes = distinct(result.column for result in [*leading, *results]), [], []
    unlike = dict(zip(map(id, results), cost_marks(results, measure), strict=True))
    for row in by_row(results).values():
        best, entries = best_of(row, measure), dict.fromkeys(columns, Entry(""))
        if len({tuple(result.split_ids) for result in row if result.splits}) > 1:
            best = None
            notes.append("No best is marked where the splits differ.")
        uncertainty = _typical_uncertainty(row, measure)
        for result in row:
            if not result.has(measure):
                entries[result.column] = missing_entry(result)
                continue
            marks = dict(_marks(result, measure, uncertainty))
            notes += marks.values()
            value = as_shown(result[measure], measure, accuracy)
            is_best = best and len(row) > 1 and result.loss(measure) == best.loss(measure)
            text = show(measure, value, uncertainty) + "".join(marks) + unlike[id(result)]
            entries[result.column] = Entry(text, value, bool(is_best))
        rows.append([Entry(row[0].row), *entries.values()])
    notes = distinct(notes) + cost_notes(results, measure) + protocol_notes(results)
    if isinstance(measure, Metric):
        notes += treatment_notes(results)
    sentence = caption(f"the {heading(measure, accuracy, capital=False)}", results)
    title, header = heading(measure, accuracy), ["data set", *columns]
    return Table(title, header, rows, notes, across="method", caption=sentence)


def _typical_uncertainty(row: Sequence[Result], measure: Measure) -> float | None:
    """It only sets the decimals, so the deviation serves, which needs no stored rows."""
    sizes = [
        result.deviation(measure) if len(result.splits) > 1 else standard_error(result, measure)
        for result in having(row, measure)
    ]
    known = [size for size in sizes if size]
    return statistics.median(known) if known else None


def _marks(
    result: Result, measure: Measure, uncertainty: float | None
) -> Iterator[tuple[str, str]]:
    """What follows a score, and the note that explains it."""
    if not isinstance(measure, Metric):
        return
    if (spread := result.deviation(measure)) is not None:
        yield f" ± {show(measure, spread, uncertainty)}", "± is the deviation over splits."
    if not result.converged:
        yield " ‡", "‡ marks a fit that did not converge."
