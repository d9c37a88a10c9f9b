"""The tables that a config asks for: some data sets by some methods, with their means."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

from kbench.report.departures import departure_notes
from kbench.report.document import FINE, Entry, Parts, Table, heading, show, show_difference
from kbench.report.scores import measure_table
from kbench.runs.store.manifest import TableInfo
from kbench.runs.store.measures import MEASURES
from kbench.runs.store.summary import Result, Run, distinct
from kbench.tuning.metrics import Measure


def own_tables(run: Run, accuracy: bool) -> Parts:
    """One that is left with no results, as by `--methods`, is not shown."""
    return [
        _table(info, results, accuracy or info.accuracy)
        for info in run.manifest.tables
        if (results := _chosen(run.results, info))
    ]


def _chosen(results: Sequence[Result], info: TableInfo) -> list[Result]:
    """With the data sets in the order that the table names them."""
    return [
        result
        for dataset in info.datasets or distinct(result.dataset for result in results)
        for result in results
        if result.dataset == dataset and result.method in info.methods
    ]


def _table(info: TableInfo, results: list[Result], accuracy: bool) -> Table:
    """Several measures stand one above the other."""
    measures = [MEASURES[name] for name in info.measures]
    blocks = [_block(info, results, measure, accuracy) for measure in measures]
    notes = distinct(note for block in blocks for note in block.notes) + departure_notes(results)
    if len(blocks) == 1:
        title = f"{info.title}: {heading(measures[0], accuracy, capital=False)}"
        return replace(
            blocks[0], title=title, notes=notes, caption=f"{info.title}. {blocks[0].caption}"
        )
    rows = [[Entry(block.title), *row] for block in blocks for row in block.rows]
    return Table(info.title, ["measure", *blocks[0].header], rows, notes, keys=2)


def _block(info: TableInfo, results: list[Result], measure: Measure, accuracy: bool) -> Table:
    table = measure_table(results, measure, accuracy, info.methods)
    header, rows, against = table.header, table.rows, info.against
    if has_mean := len({result.dataset for result in results}) > 1:
        means = [_mean([row[at].value for row in rows]) for at in range(1, len(header))]
        rows = [*rows, [Entry("mean"), *(_entry(measure, mean) for mean in means)]]
    if against in header[1:]:
        base = header.index(against, 1)
        others = [at for at in range(1, len(header)) if at != base]
        header = header + [f"{header[at]} minus {against}" for at in others]
        rows = [row + [_difference(measure, row[at], row[base]) for at in others] for row in rows]
    return replace(table, header=header, rows=rows, across="", closing_rows=int(has_mean))


def _mean(values: list[float | None]) -> float | None:
    """A mean over only some of the data sets would compare with no other."""
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if len(known) == len(values) else None


def _entry(measure: Measure, value: float | None) -> Entry:
    return Entry("-" if value is None else show(measure, value, FINE), value)


def _difference(measure: Measure, own: Entry, base: Entry) -> Entry:
    if own.value is None or base.value is None:
        return Entry("-")
    return show_difference(measure, round(own.value - base.value, 12), FINE)
