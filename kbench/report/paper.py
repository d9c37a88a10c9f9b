"""Methods across data sets: the overview that leads a report, and the table for a paper."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kbench.report.conclusion import across, find_baseline, reference_and_tests
from kbench.report.departures import departure_notes
from kbench.report.document import FINE, Entry, Parts, Table, heading, show, show_count, show_p
from kbench.report.scores import as_shown, geometry_notes, measure_table, protocol_notes
from kbench.report.statistics.comparison import Ranking
from kbench.runs.store.measures import MODEL_BYTES, TUNE_SECONDS
from kbench.runs.store.summary import Result, by_row, grouped, having
from kbench.support.text import some
from kbench.tuning.metrics import Measure, Metric

WORSE, BETTER = "•", "◦"

Column = dict[str, Entry]  # by method


def overview(results: Sequence[Result], metric: Metric, accuracy: bool) -> Parts:
    """A row for each method, however many data sets there are."""
    ranking = Ranking.of(results, metric)
    if ranking is None or len(ranking.datasets) < 2:
        return []
    columns = dict(_standing(ranking, metric, accuracy))
    columns |= {"size": _medians(results, MODEL_BYTES), "tune": _medians(results, TUNE_SECONDS)}
    columns["tried"] = _tried(results)
    rows = [
        [Entry(method), *(each.get(method, Entry("-")) for each in columns.values())]
        for method in ranking.methods
    ]
    notes = [
        "wins: where it is best or tied for best; size and tuning time are medians; tried: settings"
    ]
    notes += [*list(across(ranking, metric, None))[1:], *_left_out(ranking, results)]
    if any(result.training_size for result in results):
        notes.append("a data set's training sizes are averaged")
    notes += protocol_notes(results) + geometry_notes(results)
    title = f"{heading(metric, accuracy)} over {len(ranking.datasets)} data sets"
    return [Table(title, ["method", *columns], rows, notes)]


def paper_table(
    results: Sequence[Result], metric: Metric, accuracy: bool, baseline: str | None
) -> Table:
    """The table of a metric, with marks for significance and closing rows."""
    table = measure_table(results, metric, accuracy)
    methods, rows = table.header[1:], []
    for (name, *entries), row in zip(table.rows, by_row(results).values(), strict=True):
        marks = _marks(row, metric, baseline)
        marked = (
            e._replace(text=e.text + marks.get(m, ""))
            for m, e in zip(methods, entries, strict=True)
        )
        rows.append([name, *marked])
    notes = table.notes + departure_notes(results)
    if baseline:
        notes.append(
            f"marked {WORSE} or {BETTER}: significantly worse or better than {baseline} (5%, Holm)"
        )
    elif len(methods) > 1:
        notes.append(
            f"marked {WORSE}: significantly worse than the best (5%, Holm's correction over all pairs)"
        )
    closing: dict[str, Column] = {}
    if (ranking := Ranking.of(results, metric)) and len(ranking.datasets) > 1:
        closing |= _standing(ranking, metric, accuracy)
        notes += _left_out(ranking, results)
        if baseline in ranking.methods:
            closing |= _against(ranking, baseline)
            notes.append(f"p: Wilcoxon's test against {baseline} over the data sets")
    closing["settings tried"] = _tried(results)
    rows += [
        [Entry(name), *(each.get(m, Entry("-")) for m in methods)] for name, each in closing.items()
    ]
    return replace(table, rows=rows, notes=notes, closing_rows=len(closing))


def _marks(row: Sequence[Result], metric: Metric, baseline: str | None) -> dict[str, str]:
    if baseline and not find_baseline(row, baseline):
        return {}
    reference, tests = reference_and_tests(row, metric, baseline)
    if reference is None:
        return {}
    return {
        result.column: WORSE if result.loss(metric) > reference.loss(metric) else BETTER
        for result in row
        if result.column in tests and tests[result.column].is_significant
    }


def _standing(ranking: Ranking, metric: Metric, accuracy: bool) -> Iterator[tuple[str, Column]]:
    losses, ranks = ranking.losses.mean(axis=0), ranking.mean_ranks
    wins = (ranking.losses == ranking.losses.min(axis=1, keepdims=True)).sum(axis=0)
    means = [as_shown(metric.as_loss(loss), metric, accuracy) for loss in losses]
    columns = {
        "mean": (
            Entry(show(metric, m, FINE), m, bool(loss == losses.min()))
            for m, loss in zip(means, losses, strict=True)
        ),
        "mean rank": (Entry(f"{rank:.2f}", rank, bool(rank == ranks.min())) for rank in ranks),
        "wins": (Entry(str(count), int(count), bool(count == wins.max())) for count in wins),
    }
    for name, entries in columns.items():
        yield name, dict(zip(ranking.methods, entries, strict=True))


def _against(ranking: Ranking, baseline: str) -> dict[str, Column]:
    place = ranking.methods.index(baseline)
    tests = {
        ranking.methods[a + b - place]: test for (a, b), test in ranking.pairwise(baseline).items()
    }
    return {
        "raw p": {method: show_p(test.raw_p) for method, test in tests.items()},
        "p (Holm)": {method: show_p(test.p) for method, test in tests.items()},
    }


def _medians(results: Sequence[Result], cost: Measure) -> Column:
    by_method = grouped(having(results, cost), lambda result: result.column)
    medians = {method: statistics.median(r[cost] for r in own) for method, own in by_method.items()}
    return {method: Entry(show(cost, median), median) for method, median in medians.items()}


def _tried(results: Sequence[Result]) -> Column:
    by_method = grouped(
        (result for result in results if result.splits), lambda result: result.column
    )
    return {
        m: show_count(round(statistics.fmean(r.settings_tried for r in own)))
        for m, own in by_method.items()
    }


def _left_out(ranking: Ranking, results: Sequence[Result]) -> list[str]:
    names = ranking.left_out(results)
    return [f"left out of the means and ranks, for missing results: {some(names)}"] if names else []
