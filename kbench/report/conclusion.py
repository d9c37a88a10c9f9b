"""A comparison in plain sentences."""

from collections.abc import Iterator, Sequence

from kbench.report.document import show
from kbench.results import significance
from kbench.results.comparison import Ranking, tests_against
from kbench.results.significance import ALPHA
from kbench.results.summary import (
    METRICS,
    RATES,
    SCORES,
    Result,
    best_of,
    by_row,
    smallest_good_enough,
)


def across(ranking: Ranking | None, metric: str) -> Iterator[str]:
    if ranking is None:
        return
    count, pairs = len(ranking.datasets), ranking.pairwise()
    first = ranking.methods[: sum(ranking.mean_ranks == ranking.mean_ranks[0])]
    if count > 1:
        leaders = f"{', '.join(first)} ({ranking.mean_ranks[0]:.2f})"
        yield f"Best mean rank for {METRICS[metric]} over {count} data sets: {leaders}."
    if count < (needed := significance.datasets_needed(len(pairs))):
        yield (
            f"With {count} data set{'s' * (count > 1)} there are too few for any Wilcoxon "
            f"test between these {len(ranking.methods)} methods to reach significance, however "
            f"large the differences; it takes {needed}."
        )
    elif claims := [_claim(ranking, *pair) for pair, p in pairs.items() if p < ALPHA]:
        yield f"Significant across data sets at the 5% level: {', '.join(claims)}."
    else:
        yield "No pair differs significantly across data sets; that does not show that they are equal."


def _claim(ranking: Ranking, a: int, b: int) -> str:
    wins, _, losses = ranking.record(a, b)
    winner, loser = (a, b) if wins >= losses else (b, a)
    return f"{ranking.methods[winner]} beats {ranking.methods[loser]}"


def per_dataset(results: Sequence[Result], metric: str) -> Iterator[str]:
    def score(result: Result) -> str:
        return show(metric, result[metric], result.standard_error(metric)) + "%" * (metric in RATES)

    for name, row in by_row(results).items():
        if (best := best_of(row, metric)) is None:
            continue
        least = "fewest" if metric == "vectors" else "lowest"
        sentence = f"{name}: {best.column} has the {least} {METRICS[metric]}, {score(best)}"
        if metric not in SCORES:
            yield sentence + "."
            continue
        tests = tests_against(row, best, metric)
        if beaten := [column for column, test in tests.items() if test.p < ALPHA]:
            sentence += f", significantly below {', '.join(beaten)}"
        elif tests:
            sentence += ", but no gap is significant"
        paired = [result for result in row if result.split_ids == best.split_ids]
        small = smallest_good_enough(paired, metric)
        if small and len(paired) > 1 and (vectors := small.mean("vectors")):
            size = f"{vectors:,.0f} vectors" + ("" if small is best else f", {score(small)}")
            sentence += f". The smallest model within one standard error is {small.column} ({size})"
        yield sentence + "."
