"""The document that `kbench compare` prints."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kbench.report.baseline import against
from kbench.report.changes import changes, show_test
from kbench.report.conclusion import across, baseline_column, per_dataset, reference_and_tests
from kbench.report.document import (
    Document,
    Entry,
    Parts,
    Passage,
    Table,
    heading,
    show_count,
    show_p,
)
from kbench.report.scores import estimate, measure_table, protocol_notes
from kbench.report.statistics.comparison import Ranking
from kbench.report.statistics.fields import fields
from kbench.report.statistics.merging import side_by_side
from kbench.report.statistics.significance import friedman
from kbench.runs.store.measures import find_measure
from kbench.runs.store.summary import Result, Run, by_row, distinct, having
from kbench.tuning.metrics import Measure

BEST = "the best, with Holm's correction over all pairs"


def build_comparison(runs: Sequence[Run], metric: str | None, baseline: str | None) -> Document:
    measure = find_measure(metric) if metric else runs[0].metric
    results = side_by_side(runs)
    if baseline is not None:
        baseline = baseline_column(results, baseline)
    parts: Parts = [measure_table(results, measure)]
    data: dict[str, Any] = {"metric": measure.name}
    if ranking := Ranking.of(results, measure):
        data["mean_ranks"] = dict(zip(ranking.methods, ranking.mean_ranks.tolist(), strict=True))
        data["friedman_p"] = None
    if ranking and len(ranking.datasets) > 1:
        data["friedman_p"] = friedman(ranking.losses)
        parts += [_ranks(ranking, results, data["friedman_p"]), _pairs(ranking, baseline)]
    parts.append(_within(results, measure, baseline))
    sentences = [*across(ranking, measure, baseline), *per_dataset(results, measure, baseline)]
    if baseline:
        table, ratios = against(results, measure, baseline)
        parts.append(table)
        sentences += ratios
    parts += changes(runs, results, measure)
    parts.append(Passage("Conclusion", sentences or ["No result has this metric yet."]))
    data["conclusion"] = sentences
    data["results"] = [{"run": str(result.store.folder), **fields(result)} for result in results]
    return Document(" and ".join(run.name for run in runs), parts, data)


def _ranks(ranking: Ranking, results: Sequence[Result], friedman_p: float) -> Table:
    rows, places = [], range(len(ranking.methods))
    for a, (method, rank) in enumerate(zip(ranking.methods, ranking.mean_ranks, strict=True)):
        tally = np.sum([ranking.record(a, b) for b in places if b != a], axis=0).tolist()
        mean_rank = Entry(f"{rank:.2f}", rank, bool(rank == ranking.mean_ranks[0]))
        rows.append([Entry(method), mean_rank, *map(show_count, tally)])
    notes = [f"Friedman's p is {show_p(friedman_p).text}"]
    if left_out := ranking.left_out(results):
        notes.append(f"left out, for missing results or unlike splits: {', '.join(left_out)}")
    title = f"Ranks over {len(ranking.datasets)} data sets"
    header = ["method", "mean rank", "wins", "ties", "losses"]
    return Table(title, header, rows, notes + protocol_notes(results))


def _pairs(ranking: Ranking, baseline: str | None) -> Table:
    names = list(map(Entry, ranking.methods))
    rows = [
        [names[a], names[b], *map(show_count, ranking.record(a, b)), show_p(raw_p), show_p(p)]
        for (a, b), (_, p, raw_p) in ranking.pairwise(baseline).items()
    ]
    header = ["method", "against", "wins", "ties", "losses", "raw p", "p"]
    note = "p: Wilcoxon's signed-rank test, with Holm's correction over the pairs shown"
    return Table("Pairs of methods", header, rows, [note], keys=2)


def _within(results: Sequence[Result], measure: Measure, baseline: str | None) -> Table:
    rows, used = [], []
    for row in by_row(results).values():
        reference, tests = reference_and_tests(row, measure, baseline)
        if reference is None:
            continue
        used += [test.name for test in tests.values()]
        for result in sorted(having(row, measure), key=lambda result: result.loss(measure)):
            test = tests.get(result.column)
            entries = [Entry(result.row), Entry(result.column), *estimate(result, measure)]
            if baseline:
                entries.append(show_p(test.raw_p) if test else Entry(""))
            rows.append([*entries, show_test(test, result, reference)])
    notes = protocol_notes(results)
    if names := " or ".join(distinct(used)):
        family = f"{baseline}, with Holm's correction" if baseline else BEST
        notes.insert(0, f"p: {names} test against {family}")
    p_columns = ["raw p", "p"] if baseline else ["p"]
    header = ["data set", "method", heading(measure, capital=False), "95% interval", *p_columns]
    return Table("Within each data set", header, rows, notes, keys=2)
