"""A comparison in plain sentences."""

import statistics
from collections.abc import Iterator, Sequence

from kbench.analysis import significance
from kbench.analysis.comparison import Ranking, tests_against
from kbench.analysis.results import (
    METRICS,
    RATES,
    Result,
    best_of,
    by_row,
    distinct,
    smallest_good_enough,
)
from kbench.analysis.significance import ALPHA
from kbench.report.document import show, significant

COSTS = {
    "vectors": ("smaller", "larger"),
    "fit_seconds": ("faster to fit", "slower to fit"),
    "predict_seconds": ("faster to predict", "slower to predict"),
}


def across(ranking: Ranking | None, metric: str) -> Iterator[str]:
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
        unit, tests = "%" * (metric in RATES), tests_against(row, best, metric)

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


def in_words(own: dict[str, list], metric: str) -> str:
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
