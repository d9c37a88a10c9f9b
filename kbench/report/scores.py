"""The table of one measure: data sets as rows, methods as columns."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence

from kbench.report.document import ELSEWHERE, Entry, Table, heading, show
from kbench.report.statistics.uncertainty import interval, standard_error
from kbench.runs.store.measures import GEOMETRY_SECONDS
from kbench.runs.store.summary import Result, best_of, by_row, distinct, having
from kbench.support.text import some
from kbench.tuning.metrics import Measure, Metric

OPTIMISTIC = "best-cv: the rows that chose each setting also scored it, so these are optimistic"


def protocol_notes(results: Sequence[Result]) -> list[str]:
    return [OPTIMISTIC] if any(result.data.is_optimistic for result in results) else []


def geometry_notes(results: Sequence[Result]) -> list[str]:
    if not (learnt := [result for result in results if result.has_learnt_geometry]):
        return []
    plain = distinct(r.prefix + r.method for r in results if r.splits and not r.has_learnt_geometry)
    note = "geometry: learned" + (f" (plain for {some(plain)})" if plain else "")
    if len(by_row(results)) == 1:
        usual = Counter(str(cell.geometry) for cell in learnt[0].finished).most_common(1)[0][0]
        seconds = show(GEOMETRY_SECONDS, learnt[0][GEOMETRY_SECONDS])
        note += f", once a split in {seconds}; most often {usual}"
    return [note]


def missing_entry(result: Result) -> Entry:
    return Entry("-" if result.splits else result.status)


def as_shown(value: float, measure: Measure, accuracy: bool) -> float:
    return (
        1 - value
        if accuracy and isinstance(measure, Metric) and measure.unit == "percent"
        else value
    )


def measure_table(
    results: Sequence[Result], measure: Measure, accuracy: bool = False, order: Sequence[str] = ()
) -> Table:
    """The best of each row is marked. The methods in `order` come first."""
    leading = [result for method in order for result in results if result.method == method]
    columns, rows, notes = distinct(result.column for result in [*leading, *results]), [], []
    usual = statistics.mode([r.conditions(measure) for r in having(results, measure)] or [None])
    for row in by_row(results).values():
        best, entries = best_of(row, measure), dict.fromkeys(columns, Entry(""))
        if len({tuple(result.split_ids) for result in row if result.splits}) > 1:
            best = None
            notes.append("no best is marked where the splits differ")
        uncertainty = _typical_uncertainty(row, measure)
        for result in row:
            if not result.scores(measure):
                entries[result.column] = missing_entry(result)
                if result.failure:
                    subject = result.dataset if result.data.problem else result.column
                    notes.append(f"{result.status}, {subject}: {result.message}")
                continue
            marks = dict(_marks(result, measure, uncertainty))
            if result.conditions(measure) != usual:
                marks["†"] = ELSEWHERE
            notes += marks.values()
            value = as_shown(result[measure], measure, accuracy)
            is_best = best and len(row) > 1 and result.loss(measure) == best.loss(measure)
            text = " ".join([show(measure, value, uncertainty), *marks])
            entries[result.column] = Entry(text, value, bool(is_best))
        rows.append([Entry(row[0].row), *entries.values()])
    notes = distinct(notes) + protocol_notes(results)
    if isinstance(measure, Metric):
        notes += geometry_notes(results)
    return Table(heading(measure, accuracy), ["data set", *columns], rows, notes, across="method")


def _typical_uncertainty(row: Sequence[Result], measure: Measure) -> float | None:
    """It only sets the decimals, so the deviation serves, which needs no stored rows."""
    sizes = [r.deviation(measure) or standard_error(r, measure) for r in having(row, measure)]
    known = [size for size in sizes if size]
    return statistics.median(known) if known else None


def _marks(
    result: Result, measure: Measure, uncertainty: float | None
) -> Iterator[tuple[str, str]]:
    """What follows a score, and the note that explains it."""
    if not isinstance(measure, Metric):
        return
    if (spread := result.deviation(measure)) is not None:
        yield f"± {show(measure, spread, uncertainty)}", "± is the deviation over splits"
    if not result.converged:
        yield "‡", "‡ a fit did not converge"


def estimate(result: Result, measure: Measure) -> tuple[Entry, Entry]:
    """The mean and its interval."""
    error, span = standard_error(result, measure), Entry("-")
    if ends := interval(result, measure):
        span = Entry(" to ".join(show(measure, end, error) for end in ends), ends[0])
    return Entry(show(measure, result[measure], error), result[measure]), span
