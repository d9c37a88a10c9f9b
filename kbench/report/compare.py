"""The document that `kbench compare` prints."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kbench.errors import InputError, unknown
from kbench.report.baseline import against, find_baseline
from kbench.report.changes import changes, show_test
from kbench.report.conclusion import across, per_dataset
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
from kbench.report.tables import metric_table, protocol_notes
from kbench.results.comparison import Ranking, interval, tests_against
from kbench.results.significance import friedman
from kbench.results.summary import METRICS, Result, Run, best_of, by_row, distinct, having


def build_comparison(runs: Sequence[Run], metric: str | None, baseline: str | None) -> Document:
    metric = metric or runs[0].metric
    if metric not in METRICS:
        raise InputError(unknown("metric", metric, METRICS))
    results = _side_by_side(runs)
    columns = distinct(result.column for result in results)
    if baseline is not None and find_baseline(results, baseline) is None:
        if swept := distinct(f"'{r.column}'" for r in results if r.method == baseline):
            raise InputError(f"{baseline} is swept, so name one of {', '.join(swept)}")
        raise InputError(unknown("baseline", baseline, columns))

    parts: Parts = [metric_table(results, metric)]
    ranking = Ranking.of(results, metric)
    if ranking and len(ranking.datasets) > 1:
        parts += [_ranks(ranking, results), _pairs(ranking)]
    parts.append(_within(results, metric, baseline))
    sentences = [*across(ranking, metric), *per_dataset(results, metric)]
    if baseline:
        table, ratios = against(results, metric, baseline)
        parts.append(table)
        sentences += ratios
    parts += changes(runs, results, metric)
    parts.append(Passage("Conclusion", sentences or ["No result has this metric yet."]))

    data: dict[str, Any] = {"metric": metric, "conclusion": sentences}
    data["results"] = [{"run": str(r.store.folder), **r.fields()} for r in results]
    if ranking:
        data |= {
            "mean_ranks": dict(zip(ranking.methods, ranking.mean_ranks.tolist(), strict=True)),
            "friedman_p": friedman(ranking.scores) if len(ranking.datasets) > 1 else None,
            "critical_difference": ranking.critical_difference,
        }
    return Document(" and ".join(run.name for run in runs), parts, data)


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
    return (a.row, a.column) == (b.row, b.column) and a.records == b.records


def _ranks(ranking: Ranking, results: Sequence[Result]) -> Table:
    rows, places = [], range(len(ranking.methods))
    for a, (method, rank) in enumerate(zip(ranking.methods, ranking.mean_ranks, strict=True)):
        tally = np.sum([ranking.record(a, b) for b in places if b != a], axis=0).tolist()
        mean_rank = Entry(f"{rank:.2f}", rank, bool(rank == ranking.mean_ranks[0]))
        rows.append([Entry(method), mean_rank, *map(show_count, tally)])
    notes = [
        f"Friedman's p is {show_p(friedman(ranking.scores)).text}; "
        f"Nemenyi's critical difference is {ranking.critical_difference:.2f}"
    ]
    left_out = distinct(r.column for r in results if r.column not in ranking.methods)
    left_out += distinct(r.dataset for r in results if r.dataset not in ranking.datasets)
    if left_out:
        notes.append(f"left out, for gaps or unlike splits: {', '.join(left_out)}")
    title = f"Ranks over {len(ranking.datasets)} data sets"
    header = ["method", "mean rank", "wins", "ties", "losses"]
    return Table(title, header, rows, notes + protocol_notes(results))


def _pairs(ranking: Ranking) -> Table:
    names = list(map(Entry, ranking.methods))
    rows = [
        [names[a], names[b], *map(show_count, ranking.record(a, b)), show_p(p)]
        for (a, b), p in ranking.pairwise().items()
    ]
    header = ["method", "against", "wins", "ties", "losses", "p"]
    note = "p: Wilcoxon's signed-rank test, with Holm's correction over all pairs"
    return Table("Pairs of methods", header, rows, [note], keys=2)


def _within(results: Sequence[Result], metric: str, baseline: str | None) -> Table:
    rows, used = [], []
    for row in by_row(results).values():
        if (reference := find_baseline(row, baseline) or best_of(row, metric)) is None:
            continue
        tests = tests_against(row, reference, metric)
        used += [test.name for test in tests.values()]
        for result in sorted(having(row, metric), key=lambda result: result[metric]):
            p = show_test(tests.get(result.column), result, reference)
            rows.append([Entry(result.row), Entry(result.column), *_estimate(result, metric), p])
    notes = protocol_notes(results)
    if names := " or ".join(distinct(used)):
        notes.insert(0, f"p: {names} test against {baseline or 'the best'}, with Holm's correction")
    header = ["data set", "method", heading(metric).lower(), "95% interval", "p"]
    return Table("Within each data set", header, rows, notes, keys=2)


def _estimate(result: Result, metric: str) -> tuple[Entry, Entry]:
    """The mean and its interval."""
    error, span = result.standard_error(metric), Entry("-")
    if ends := interval(result, metric):
        span = Entry(" to ".join(show(metric, end, error) for end in ends), ends[0])
    return Entry(show(metric, result[metric], error), result[metric]), span
