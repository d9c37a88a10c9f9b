"""The document that `kbench compare` prints."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from kbench.analysis import significance
from kbench.analysis.comparison import Ranking, difference, interval
from kbench.analysis.results import (
    METRICS,
    RATES,
    Result,
    Run,
    best_of,
    by_row,
    distinct,
    smallest_good_enough,
)
from kbench.analysis.significance import ALPHA
from kbench.errors import InputError, unknown
from kbench.report.changes import changes
from kbench.report.document import Document, Entry, Passage, Table, show, show_p, significant
from kbench.report.tables import heading, metric_table, protocol_notes

COSTS = {
    "vectors": ("smaller", "larger"),
    "fit_seconds": ("faster to fit", "slower to fit"),
    "predict_seconds": ("faster to predict", "slower to predict"),
}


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
    sentences = [*_across(ranking, metric), *per_dataset(results, metric)]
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


def _against(
    row: Sequence[Result], reference: Result | None, metric: str
) -> dict[str, tuple[str, float]]:
    """Each other method's test against the reference, with Holm's correction."""
    others = [result for result in row if result is not reference]
    tests = {
        r.column: test for r in others if reference and (test := difference(r, reference, metric))
    }
    adjusted = significance.holm([p for _, p in tests.values()]).tolist() if tests else []
    return {
        column: (name, p) for (column, (name, _)), p in zip(tests.items(), adjusted, strict=True)
    }


def _within(results: Sequence[Result], metric: str, baseline: str | None) -> Table:
    rows, used = [], []
    for row in by_row(results).values():
        reference = _find(row, baseline) or best_of(row, metric)
        tests = _against(row, reference, metric)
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


def _across(ranking: Ranking | None, metric: str) -> Iterator[str]:
    if ranking is None:
        return
    count, pairs = len(ranking.datasets), ranking.pairwise()
    first = [
        m
        for m, rank in zip(ranking.methods, ranking.mean_ranks, strict=True)
        if rank == ranking.mean_ranks[0]
    ]
    if count > 1:
        leaders = f"{', '.join(first)} ({ranking.mean_ranks[0]:.2f})"
        yield f"Best mean rank for {METRICS[metric]} over {count} data sets: {leaders}."
    if count < (needed := significance.datasets_needed(len(pairs))):
        yield (
            f"With {count} data set{'s' * (count > 1)} there are too few for any Wilcoxon "
            f"test between these {len(ranking.methods)} methods to reach significance, however "
            f"large the differences; it takes {needed}."
        )
    elif real := [
        sorted(pair, key=lambda a: -ranking.record(a, sum(pair) - a)[0])
        for pair, p in pairs.items()
        if p < ALPHA
    ]:
        claims = ", ".join(f"{ranking.methods[a]} beats {ranking.methods[b]}" for a, b in real)
        yield f"Significant across data sets at the 5% level: {claims}."
    else:
        yield "No pair differs significantly across data sets; that does not show that they are equal."


def per_dataset(results: Sequence[Result], metric: str) -> Iterator[str]:
    for name, row in by_row(results).items():
        if (best := best_of(row, metric)) is None:
            continue
        unit, tests = "%" * (metric in RATES), _against(row, best, metric)

        def score(result: Result, unit: str = unit) -> str:
            return show(metric, result.mean(metric) or 0, result.standard_error(metric)) + unit

        sentence = f"{name}: {best.column} has the lowest {METRICS[metric]}, {score(best)}"
        if tests:
            beaten = [column for column, (_, p) in tests.items() if p < ALPHA]
            sentence += (
                f", significantly below {', '.join(beaten)}"
                if beaten
                else ", but no gap is significant"
            )
        paired = [result for result in row if result.split_ids == best.split_ids]
        small = smallest_good_enough(paired, metric)
        if small and len(paired) > 1 and (vectors := small.mean("vectors")):
            size = f"{vectors:,.0f} vectors" + ("" if small is best else f", {score(small)}")
            sentence += f". The smallest model within one standard error is {small.column} ({size})"
        yield sentence + "."


def _ratios(results: Sequence[Result], metric: str, baseline: str) -> tuple[Table, list[str]]:
    rows, notes = [], []
    gathered: dict[str, dict[str, list]] = {}
    for row in by_row(results).values():
        if (base := _find(row, baseline)) is None or not base.scores(metric):
            continue
        tests = _against(row, base, metric)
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
        f"{column} against {baseline}: {_in_words(own, metric)}."
        for column, own in gathered.items()
    ]


def _in_words(own: dict[str, list], metric: str) -> str:
    name, verdicts = METRICS[metric].removeprefix("test "), own["verdicts"]
    if set(verdicts) == {"same"}:
        phrases = [f"same {name} within noise"]
    else:
        counts = [f"{verdict} on {verdicts.count(verdict)}" for verdict in distinct(verdicts)]
        phrases = [
            f"{name} {' and '.join(counts)} of {len(verdicts)}"
            if len(verdicts) > 1
            else f"{name} {verdicts[0]}"
        ]
    for cost, (better, worse) in COSTS.items():
        if own[cost]:
            ratio = statistics.geometric_mean(own[cost])
            phrases.append(
                f"{significant(max(ratio, 1 / ratio), 2)} times {better if ratio >= 1 else worse}"
            )
    return ", ".join(phrases)
