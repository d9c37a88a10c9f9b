"""Methods across data sets: their standings, and the table for a paper."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

from kbench.report.baseline import find_baseline
from kbench.report.departures import departure_notes
from kbench.report.document import FINE, Entry, Parts, Table, heading, show, show_count, show_p
from kbench.report.scores import (
    WORSE,
    as_shown,
    caption,
    cost_notes,
    gap_legend,
    gap_mark,
    measure_table,
    protocol_notes,
    size_mark,
)
from kbench.report.statistics.gaps import gaps_to, gaps_to_best
from kbench.report.statistics.ranking import Ranking
from kbench.report.treatment import treatment_notes
from kbench.runs.store.measures import MODEL_BYTES, TUNE_SECONDS
from kbench.runs.store.summary import Result, by_row, grouped, having
from kbench.support.text import listed
from kbench.tuning.metrics import Measure

type Column = dict[str, Entry]  # by method


def standings(
    results: Sequence[Result], measure: Measure, accuracy: bool, baseline: str | None
) -> Parts:
    """A row for each method, however many data sets there are."""
    if (ranking := Ranking.of(results, measure)) is None:
        return []
    columns = _summaries(ranking, measure, accuracy, baseline)
    columns = {"mean rank": columns["mean rank"]} | columns
    columns["median size"] = _medians(results, MODEL_BYTES)
    columns["median tuning"] = _medians(results, TUNE_SECONDS)
    rows = [
        [Entry(method), *(each.get(method, Entry("-")) for each in columns.values())]
        for method in ranking.methods
    ]
    notes = _ranking_notes(ranking, results, baseline) + cost_notes(results, MODEL_BYTES)
    notes += protocol_notes(results) + treatment_notes(results)
    title = f"{heading(measure, accuracy)} over {len(ranking.datasets)} data sets"
    sentence = caption(f"the mean rank by {measure.title}", results)
    return [Table(title, ["method", *columns], rows, notes, caption=sentence)]


def paper_table(
    results: Sequence[Result],
    metric: Measure,
    accuracy: bool,
    baseline: str | None,
    is_brief: bool,
) -> Table:
    """The table of a metric, with marks for significance and closing rows."""
    table = measure_table(results, metric, accuracy)
    methods, rows, used = table.header[1:], [], set[str]()
    for (name, *entries), row in zip(table.rows, by_row(results).values(), strict=True):
        marks = _marks(row, metric, baseline)
        used.update(marks.values())
        pairs = zip(methods, entries, strict=True)
        rows.append([name, *(e._replace(text=e.text + marks.get(m, "")) for m, e in pairs)])
    notes = gap_legend(used, baseline) + table.notes
    closing: dict[str, Column] = {}
    if ranking := Ranking.of(results, metric):
        closing |= _summaries(ranking, metric, accuracy, baseline)
        notes += _ranking_notes(ranking, results, baseline)
    closing["settings tried"] = _tried(results)
    if is_brief:
        closing = {name: column for name, column in closing.items() if name.startswith("mean")}
    rows += [
        [Entry(name), *(each.get(m, Entry("-")) for m in methods)] for name, each in closing.items()
    ]
    sentence = table.caption
    if baseline:
        sentence += f" Each is tested against {baseline}."
    notes += departure_notes(results)
    return replace(table, rows=rows, notes=notes, closing_rows=len(closing), caption=sentence)


def _marks(row: Sequence[Result], metric: Measure, baseline: str | None) -> dict[str, str]:
    if baseline is None:
        gaps = gaps_to_best(row, metric)
    else:
        gaps = gaps_to(own, row, metric) if (own := find_baseline(row, baseline)) else {}
    return {column: gap_mark(gap, bool(baseline)) for column, gap in gaps.items()}


def _summaries(
    ranking: Ranking, measure: Measure, accuracy: bool, baseline: str | None
) -> dict[str, Column]:
    """What the data sets say together of each method."""
    losses, ranks = ranking.losses.mean(axis=0), ranking.mean_ranks
    wins = (ranking.losses == ranking.losses.min(axis=1, keepdims=True)).sum(axis=0)
    columns: dict[str, Column] = {"mean": {}, "mean rank": {}, "wins": {}}
    for method, loss, rank, count in zip(
        ranking.methods, losses, ranks, wins.tolist(), strict=True
    ):
        mean = as_shown(measure.as_loss(loss), measure, accuracy)
        mark = WORSE if baseline is None and method in ranking.ruled_out else ""
        columns["mean"][method] = Entry(show(measure, mean, FINE), mean, bool(loss == losses.min()))
        columns["mean rank"][method] = Entry(f"{rank:.2f}{mark}", rank, bool(rank == ranks.min()))
        columns["wins"][method] = Entry(str(count), count, bool(count == wins.max()))
    if duels := ranking.duels(baseline):
        columns["raw p"] = {method: show_p(duel.raw_p) for method, duel in duels.items()}
        columns["p (Holm)"] = {method: show_p(duel.p) for method, duel in duels.items()}
    return columns


def _ranking_notes(ranking: Ranking, results: Sequence[Result], baseline: str | None) -> list[str]:
    notes = []
    if baseline is None and ranking.ruled_out:
        notes.append(f"A rank with {WORSE} loses to another method by Wilcoxon's test, at 5%.")
    if ranking.duels(baseline):
        notes.append(f"Each p is of Wilcoxon's test against {baseline} over the data sets.")
    if (p := ranking.friedman_p) is not None:
        notes.append(f"Friedman's p for the ranks is {show_p(p).text}.")
    if any(result.training_size for result in results):
        notes.append("Means and ranks average a data set's training sizes.")
    if names := ranking.left_out(results):
        notes.append(f"Means and ranks leave out {listed(names)}, for missing or unpaired results.")
    return notes


def _medians(results: Sequence[Result], cost: Measure) -> Column:
    def median(own: list[Result]) -> Entry:
        value = statistics.median(result[cost] for result in own)
        return Entry(show(cost, value) + size_mark(own[0]) * (cost is MODEL_BYTES), value)

    by_method = grouped(having(results, cost), lambda result: result.column)
    return {method: median(own) for method, own in by_method.items()}


def _tried(results: Sequence[Result]) -> Column:
    by_method = grouped((each for each in results if each.splits), lambda result: result.column)
    return {
        method: show_count(round(statistics.fmean(result.settings_tried for result in own)))
        for method, own in by_method.items()
    }
