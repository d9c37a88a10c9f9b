"""The document that `kbench compare` prints."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kbench.errors import InputError, unknown
from kbench.metrics import Measure
from kbench.report.baseline import against
from kbench.report.changes import changes, show_test
from kbench.report.conclusion import across, find_baseline, per_dataset
from kbench.report.document import (
    Document,
    Entry,
    Parts,
    Passage,
    Table,
    heading,
    show,
    show_count,
    show_p,
)
from kbench.report.scores import measure_table, protocol_notes
from kbench.results.comparison import Ranking, tests_against, tests_against_best
from kbench.results.fields import fields
from kbench.results.measures import find_measure
from kbench.results.significance import friedman
from kbench.results.summary import Result, Run, best_of, by_row, distinct, having
from kbench.results.uncertainty import interval, standard_error

BEST = "the best, with Holm's correction over all pairs"


def build_comparison(runs: Sequence[Run], metric: str | None, baseline: str | None) -> Document:
    measure = find_measure(metric) if metric else runs[0].metric
    results = _side_by_side(runs)
    if baseline is not None:
        baseline = _baseline_column(results, baseline)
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


def _baseline_column(results: Sequence[Result], name: str) -> str:
    if found := find_baseline(results, name):
        return found.column
    if swept := distinct(f"'{result.column}'" for result in results if result.method == name):
        raise InputError(f"{name} is swept, so name one of {', '.join(swept)}")
    raise InputError(unknown("baseline", name, distinct(result.column for result in results)))


def _side_by_side(runs: Sequence[Run]) -> list[Result]:
    """A copy of a stored result counts once; methods that still clash carry their runs' names."""
    names = [run.folder.resolve().name for run in runs]
    names = names if len(set(names)) == len(runs) else [f"run {at + 1}" for at in range(len(runs))]
    kept: list[tuple[str, Result]] = []
    for run, name in zip(runs, names, strict=True):
        earlier = [result for _, result in kept]
        changed = {r.method for r in run.results if not any(_is_copy(r, old) for old in earlier)}
        kept += [(name, result) for result in run.results if result.method in changed]
    held = Counter(pair[1:] for pair in {(name, r.dataset, r.method) for name, r in kept})
    clashing = {method for (_, method), count in held.items() if count > 1}
    return [replace(r, prefix=f"{name}: " if r.method in clashing else "") for name, r in kept]


def _is_copy(a: Result, b: Result) -> bool:
    return (a.row, a.column) == (b.row, b.column) and a.outcomes == b.outcomes


def _ranks(ranking: Ranking, results: Sequence[Result], friedman_p: float) -> Table:
    rows, places = [], range(len(ranking.methods))
    for a, (method, rank) in enumerate(zip(ranking.methods, ranking.mean_ranks, strict=True)):
        tally = np.sum([ranking.record(a, b) for b in places if b != a], axis=0).tolist()
        mean_rank = Entry(f"{rank:.2f}", rank, bool(rank == ranking.mean_ranks[0]))
        rows.append([Entry(method), mean_rank, *map(show_count, tally)])
    notes = [f"Friedman's p is {show_p(friedman_p).text}"]
    left_out = distinct(r.column for r in results if r.column not in ranking.methods)
    left_out += distinct(r.dataset for r in results if r.dataset not in ranking.datasets)
    if left_out:
        notes.append(f"left out, for gaps or unlike splits: {', '.join(left_out)}")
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
        if reference := find_baseline(row, baseline):
            tests = tests_against(row, reference, measure)
        elif reference := best_of(row, measure):
            tests = tests_against_best(row, measure)
        else:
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


def estimate(result: Result, measure: Measure) -> tuple[Entry, Entry]:
    """The mean and its interval."""
    error, span = standard_error(result, measure), Entry("-")
    if ends := interval(result, measure):
        span = Entry(" to ".join(show(measure, end, error) for end in ends), ends[0])
    return Entry(show(measure, result[measure], error), result[measure]), span
