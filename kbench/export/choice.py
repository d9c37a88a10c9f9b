"""Choosing which of a run's models to export."""

from collections.abc import Iterator
from typing import NamedTuple

from kbench.report.answer import usable_metric
from kbench.report.conclusion import figures_of
from kbench.report.statistics.uncertainty import smallest_good_enough, within
from kbench.runs.store.measures import VECTORS, Cost
from kbench.runs.store.summary import Result, Run, best_of, distinct
from kbench.support.errors import InputError
from kbench.tuning.metrics import Metric


class Limit(NamedTuple):
    cost: Cost
    most: int

    def __str__(self) -> str:
        return f"{self.most:,} {'vectors' if self.cost is VECTORS else 'bytes'}"


class Pick(NamedTuple):
    result: Result
    why: str


def picks(run: Run, results: list[Result], limits: list[Limit]) -> Iterator[Pick]:
    """The model to export and why; under limits, then the next best, in case a refit passes them."""
    if not (portable := [result for result in results if result.is_portable]):
        raise InputError(
            f"kbench cannot write {', '.join(distinct(result.method for result in results))}: it "
            "writes only its own models, and those of a class with the method portable()"
        )
    metric = usable_metric(portable, run.metric)
    if not limits:
        yield _smallest(portable, results, metric)
        return
    for limit in limits:
        if not (fitting := within(portable, limit.cost, limit.most)):
            least = min(portable, key=lambda result: result[limit.cost])
            advice = (
                "sweep max_vectors in a config" if limit.cost is VECTORS else "run with --max-bytes"
            )
            raise InputError(
                f"no model has {limit} or fewer: the smallest, {least.column}, has "
                f"{least[limit.cost]:,.0f}; {advice} to get smaller ones"
            )
        portable = fitting
    why = f"the best model with at most {' and '.join(map(str, limits))}"
    for result in sorted(portable, key=lambda result: result.loss(metric)):
        yield Pick(result, f"{figures_of(result, metric)}: {why}")


def _smallest(portable: list[Result], results: list[Result], metric: Metric) -> Pick:
    """The run's recommendation. If that cannot be written, it says so, and what the substitute costs."""
    recommended, best = smallest_good_enough(results, metric), best_of(results, metric)
    assert recommended is not None and best is not None
    chosen = smallest_good_enough(portable, metric, best) or best_of(portable, metric)
    assert chosen is not None
    if chosen is not recommended:
        why = f"the run recommends {figures_of(recommended, metric)}, which kbench cannot write"
    elif len(results) == 1:
        why = "the only candidate"
    elif chosen is best:
        why = "the best, and nothing smaller comes close"
    else:
        why = f"the smallest model within one standard error of the best, {best.column}"
    return Pick(chosen, f"{figures_of(chosen, metric)}: {why}")
