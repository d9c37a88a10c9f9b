"""The document that `kbench compare` prints."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kbench.analysis import significance
from kbench.analysis.comparison import Ranking, interval, tests_against
from kbench.analysis.results import (
    METRICS,
    Result,
    Run,
    best_of,
    by_row,
    distinct,
)
from kbench.analysis.significance import ALPHA
from kbench.errors import InputError, unknown
from kbench.report.changes import changes
from kbench.report.conclusion import COSTS, across, in_words, per_dataset
from kbench.report.document import Document, Entry, Passage, Table, show, show_p, significant
from kbench.report.tables import heading, metric_table, protocol_notes


def build_comparison(runs: Sequence[Run], metric: str | None, baseline: str | None) -> Document:
    metric = metric or runs[0].metric
    if metric not in METRICS:
        raise InputError(unknown("metric", metric, METRICS))
    results = _side_by_side(runs)
    columns = distinct(result.column for result in results)
    if baseline is not None and _find(results, baseline) is None:
        raise InputError(unknown("baseline", baseline, columns))

    parts: list[Table | Passage] = [metric_table(results, metric)]
    ranking = Ranking.of(results, metric)
    if ranking and len(ranking.datasets) > 1:
        parts += [_ranks(ranking, results), _pairs(ranking)]
    parts.append(_within(results, metric, baseline))
    sentences = [*across(ranking, metric), *per_dataset(results, metric)]
    if baseline:
        table, ratios = _ratios(results, metric, baseline)
        parts.append(table)
        sentences += ratios
    parts += changes(runs, results, metric)
    parts.append(Passage("Conclusion", sentences or ["No result has this metric yet."]))

    data: dict[str, Any] = {"metric": metric, "conclusion": sentences}
    data["results"] = [{"run": str(r.store.folder), **r.fields()} for r in results]
    if ranking:
        data |= {
            "mean_ranks": dict(zip(ranking.methods, ranking.mean_ranks.tolist(), strict=True)),
            "friedman_p": significance.friedman(ranking.scores)
            if len(ranking.datasets) > 1
            else None,
            "critical_difference": ranking.critical_difference,
        }
    return Document(" and ".join(run.name for run in runs), parts, data)


def _side_by_side(runs: Sequence[Run]) -> list[Result]:
    """A method that several runs have on the same data set carries each run's name."""
    names = [run.folder.resolve().name for run in runs]
    names = names if len(set(names)) == len(runs) else [f"run {at + 1}" for at in range(len(runs))]
    held = Counter(pair for run in runs for pair in {(r.dataset, r.method) for r in run.results})
    clashing = {method for (_, method), count in held.items() if count > 1}
    return [
        replace(result, prefix=f"{name}: " if result.method in clashing else "")
        for run, name in zip(runs, names, strict=True)
        for result in run.results
    ]


def _find(results: Sequence[Result], name: str | None) -> Result | None:
    return next((r for r in results if name in (r.column, r.column.removeprefix(r.prefix))), None)


def _ranks(ranking: Ranking, results: Sequence[Result]) -> Table:
    rows, count = [], len(ranking.methods)
    for a, (method, rank) in enumerate(zip(ranking.methods, ranking.mean_ranks, strict=True)):
        tally = map(sum, zip(*(ranking.record(a, b) for b in range(count) if b != a), strict=True))
        is_best = bool(rank == ranking.mean_ranks[0])
        rows.append(
            [Entry(method), Entry(f"{rank:.2f}", rank, is_best), *(Entry(str(n), n) for n in tally)]
        )
    notes = [
        f"Friedman's p is {show_p(significance.friedman(ranking.scores)).text}; "
        f"Nemenyi's critical difference is {ranking.critical_difference:.2f}"
    ]
    left_out = distinct(r.column for r in results if r.column not in ranking.methods)
    left_out += distinct(r.dataset for r in results if r.dataset not in ranking.datasets)
    if left_out:
        notes.append(f"left out, for gaps or unlike splits: {', '.join(left_out)}")
    title = f"Ranks over {len(ranking.datasets)} data sets"
    return Table(
        title,
        ["method", "mean rank", "wins", "ties", "losses"],
        rows,
        notes + protocol_notes(results),
    )


def _pairs(ranking: Ranking) -> Table:
    rows = [
        [
            Entry(ranking.methods[a]),
            Entry(ranking.methods[b]),
            *(Entry(str(count), count) for count in ranking.record(a, b)),
            show_p(p),
        ]
        for (a, b), p in ranking.pairwise().items()
    ]
    note = "p: Wilcoxon's signed-rank test, with Holm's correction over all pairs"
    return Table(
        "Pairs of methods",
        ["method", "against", "wins", "ties", "losses", "p"],
        rows,
        [note],
        keys=2,
    )


def _within(results: Sequence[Result], metric: str, baseline: str | None) -> Table:
    rows, used = [], []
    for row in by_row(results).values():
        reference = _find(row, baseline) or best_of(row, metric)
        tests = tests_against(row, reference, metric)
        used += [name for name, _ in tests.values()]
        for result in sorted(
            (r for r in row if r.scores(metric)), key=lambda r: r.mean(metric) or 0
        ):
            mean, error, ends = (
                result.mean(metric) or 0,
                result.standard_error(metric),
                interval(result, metric),
            )
            span = (
                Entry(" to ".join(show(metric, end, error) for end in ends), ends[0])
                if ends
                else Entry("-")
            )
            unpaired = reference is not None and result.split_ids != reference.split_ids
            fallback = Entry(
                "reference" if result is reference else "other splits" if unpaired else "-"
            )
            p = show_p(tests[result.column][1]) if result.column in tests else fallback
            rows.append(
                [
                    Entry(result.row),
                    Entry(result.column),
                    Entry(show(metric, mean, error), mean),
                    span,
                    p,
                ]
            )
    against = baseline or "the best"
    notes = (
        [f"p: {' or '.join(distinct(used))} test against {against}, with Holm's correction"]
        if used
        else []
    )
    header = ["data set", "method", heading(metric).lower(), "95% interval", "p"]
    return Table("Within each data set", header, rows, notes + protocol_notes(results), keys=2)


def _ratios(results: Sequence[Result], metric: str, baseline: str) -> tuple[Table, list[str]]:
    rows, notes = [], []
    gathered: dict[str, dict[str, list]] = {}
    for row in by_row(results).values():
        if (base := _find(row, baseline)) is None or not base.scores(metric):
            continue
        tests = tests_against(row, base, metric)
        for result in (r for r in row if r is not base and r.scores(metric)):
            gap, own = (
                (result.mean(metric) or 0) - (base.mean(metric) or 0),
                gathered.setdefault(result.column, {}),
            )
            p = tests.get(result.column, ("", None))[1]
            verdict = (
                "not comparable"
                if p is None
                else "same"
                if p >= ALPHA
                else "lower"
                if gap < 0
                else "higher"
            )
            own.setdefault("verdicts", []).append(verdict)
            entries = [
                Entry("-+"[gap >= 0] + show(metric, abs(gap), base.standard_error(metric)), gap)
            ]
            for cost in COSTS:
                ours, theirs = result.mean(cost), base.mean(cost)
                unlike = cost != "vectors" and result.conditions != base.conditions
                notes += ["† timed on another machine, or with another thread count"] * unlike
                ratio = theirs / ours if ours and theirs else None
                entries.append(
                    Entry(f"{significant(ratio, 2)}x{' †' * unlike}" if ratio else "-", ratio)
                )
                own.setdefault(cost, []).extend([ratio] if ratio and not unlike else [])
            rows.append([Entry(result.row), Entry(result.column), *entries])
    header = ["data set", "method", "difference", *(better for better, _ in COSTS.values())]
    table = Table(
        f"Against {baseline}", header, rows, distinct(notes) + protocol_notes(results), keys=2
    )
    return table, [
        f"{column} against {baseline}: {in_words(own, metric)}." for column, own in gathered.items()
    ]
