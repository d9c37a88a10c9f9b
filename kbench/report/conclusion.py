"""A comparison in plain sentences."""

from collections.abc import Iterator, Sequence

from kbench.report.document import show
from kbench.report.statistics import significance
from kbench.report.statistics.comparison import Ranking, Test, tests_against, tests_against_best
from kbench.report.statistics.uncertainty import smallest_good_enough, standard_error
from kbench.runs.store.measures import MODEL_BYTES
from kbench.runs.store.summary import Result, best_of, by_row, distinct, grouped
from kbench.support.errors import InputError, unknown
from kbench.support.text import counted
from kbench.tuning.metrics import Measure, Metric


def across(ranking: Ranking | None, measure: Measure, baseline: str | None) -> Iterator[str]:
    if ranking is None:
        return
    count, tests, ranks = len(ranking.datasets), ranking.pairwise(baseline), ranking.mean_ranks
    if count > 1:
        leaders = f"{', '.join(ranking.methods[: sum(ranks == ranks[0])])} ({ranks[0]:.2f})"
        yield f"Best mean rank for {measure.title} over {count} data sets: {leaders}."
    if count < (needed := significance.datasets_needed(len(tests))):
        yield (
            f"With {counted(count, 'data set')} there are too few for any Wilcoxon "
            f"test between these {len(ranking.methods)} methods to reach significance, however "
            f"large the differences; it takes {needed}."
        )
    elif pairs := [ranking.favoured(*pair) for pair, test in tests.items() if test.is_significant]:
        winners = grouped(pairs, lambda pair: ranking.methods[pair[0]])
        claims = "; ".join(
            f"{winner} beats {', '.join(ranking.methods[b] for _, b in own)}"
            for winner, own in winners.items()
        )
        yield f"Significant across data sets at the 5% level: {claims}."
    else:
        yield "No pair differs significantly across data sets; that does not show that they are equal."


def find_baseline(results: Sequence[Result], name: str | None) -> Result | None:
    return next((r for r in results if name in (r.column, r.column.removeprefix(r.prefix))), None)


def reference_and_tests(
    row: Sequence[Result], measure: Measure, baseline: str | None
) -> tuple[Result | None, dict[str, Test]]:
    """The baseline where the row has it, or else the best; and each other method's test against it."""
    if reference := find_baseline(row, baseline):
        return reference, tests_against(row, reference, measure)
    return best_of(row, measure), tests_against_best(row, measure)


def baseline_column(results: Sequence[Result], name: str) -> str:
    if found := find_baseline(results, name):
        return found.column
    if swept := distinct(f"'{result.column}'" for result in results if result.method == name):
        raise InputError(f"{name} is swept, so name one of {', '.join(swept)}")
    raise InputError(unknown("baseline", name, distinct(result.column for result in results)))


def score_text(result: Result, measure: Measure) -> str:
    text = show(measure, result[measure], standard_error(result, measure))
    return f"{text}%" if measure.unit == "percent" else text


def superlative(measure: Measure) -> str:
    if measure.greater_is_better:
        return "highest"
    return "fewest" if measure.unit == "count" else "lowest"


def per_dataset(results: Sequence[Result], measure: Measure, baseline: str | None) -> Iterator[str]:
    for name, row in by_row(results).items():
        if (best := best_of(row, measure)) is None:
            continue
        figure = f"{superlative(measure)} {measure.title}, {score_text(best, measure)}"
        sentence = f"{name}: {best.column} has the {figure}"
        if isinstance(measure, Metric):
            sentence += _lead(row, best, measure, baseline)
            sentence += _smallest(row, best, measure)
        yield f"{sentence}."


def _lead(row: Sequence[Result], best: Result, metric: Metric, baseline: str | None) -> str:
    """From the same tests as the table: against the baseline if there is one."""
    reference, tests = reference_and_tests(row, metric, baseline)
    side = "above" if metric.greater_is_better else "below"
    if reference and reference is not best:  # only the gap to the baseline was tested
        if best.column not in tests:
            return ""
        how = "significantly" if tests[best.column].is_significant else "but not significantly"
        return f", {how} {side} {reference.column}"
    if beaten := [column for column, test in tests.items() if test.is_significant]:
        return f", significantly {side} {', '.join(beaten)}"
    return ", but no gap is significant" if tests else ""


def _smallest(row: Sequence[Result], best: Result, metric: Metric) -> str:
    paired = [result for result in row if result.split_ids == best.split_ids]
    small = smallest_good_enough(paired, metric)
    if small is None or len(paired) < 2 or not small.mean(MODEL_BYTES):
        return ""
    return f". The smallest model within one standard error is {figures_of(small, metric)}"


def figures_of(result: Result, metric: Metric) -> str:
    size = result.mean(MODEL_BYTES)
    figures = [
        f"{metric.title} {score_text(result, metric)}",
        *([show(MODEL_BYTES, size)] if size else []),
    ]
    return f"{result.column} ({', '.join(figures)})"
