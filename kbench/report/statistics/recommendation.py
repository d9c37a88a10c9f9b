"""Which model to use. The screen, `compare`, the JSON report, `export` and `explain` all ask here."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from kbench.report.statistics.gaps import gaps_to_best
from kbench.report.statistics.uncertainty import standard_error
from kbench.runs.store.measures import MODEL_BYTES, VECTORS, Cost
from kbench.runs.store.summary import Result, best_of, final_rows, having
from kbench.tuning.metrics import ERROR, Metric


class Limit(NamedTuple):
    cost: Cost
    most: int

    def __str__(self) -> str:
        return f"{self.most:,} {'vectors' if self.cost is VECTORS else 'bytes'}"

    def allows(self, result: Result) -> bool:
        return result.has(self.cost) and result[self.cost] <= self.most


class Recommendation(NamedTuple):
    result: Result
    why: str  # completes "it is ..."


def usable_metric(results: Sequence[Result]) -> Metric:
    """The run's, though a run without probabilities can be tuned for one that it does not store."""
    return results[0].metric if having(results, results[0].metric) else ERROR


def budget_of(max_bytes: int | None) -> list[Limit]:
    return [Limit(MODEL_BYTES, max_bytes)] if max_bytes else []


def recommend(row: Sequence[Result], limits: Sequence[Limit] = ()) -> Recommendation | None:
    """Among the results on one data set. None if none has finished within the limits.

    The best score is mostly luck, so a blend or a smaller model is preferred where it is close.
    """
    if not (candidates := _candidates(row, limits)):
        return None
    metric = usable_metric(row)
    if len(scored := having(row, metric)) == 1 and not limits:
        return Recommendation(scored[0], "the only candidate")
    result, why = _among(candidates, metric, limits)
    if result.is_portable and not all(each.is_portable for each in scored):
        why += ", among those that kbench can export"
    return Recommendation(result, why)


def _among(candidates: list[Result], metric: Metric, limits: Sequence[Limit]) -> Recommendation:
    best = min(candidates, key=lambda result: (result.loss(metric), _size(result)))
    if limits:
        return Recommendation(best, f"the best with at most {' and '.join(map(str, limits))}")
    contenders = _contenders(candidates, metric)
    if blend := best_of((result for result in contenders if result.is_blend), metric):
        return Recommendation(blend, "a mean of several models, and none is clearly better")
    if any(result.is_blend for result in candidates):
        return Recommendation(best, "the best, and the blend is clearly beaten")
    most = best.loss(metric) + (standard_error(best, metric) or 0) + 1e-12
    pick = min((result for result in contenders if result.loss(metric) <= most), key=_size)
    if pick is best:
        return Recommendation(pick, "the best, with nothing smaller within one standard error")
    return Recommendation(pick, "the smallest within one standard error of the best")


def _contenders(results: Sequence[Result], metric: Metric) -> list[Result]:
    """Those that could be the best."""
    gaps = gaps_to_best(results, metric)
    return [each for each in results if each.column not in gaps or not gaps[each.column].is_worse]


def recommended_results(results: Sequence[Result], max_bytes: int | None) -> list[Result]:
    """One for each data set that has any."""
    picks = (recommend(row, budget_of(max_bytes)) for row in final_rows(results).values())
    return [pick.result for pick in picks if pick]


def smallest(row: Sequence[Result], limits: Sequence[Limit] = ()) -> Recommendation | None:
    """The fewest bytes among the models that could be the best."""
    contenders = {result.column for result in _contenders(row, usable_metric(row))}
    if not (left := [each for each in _candidates(row, limits) if each.column in contenders]):
        return recommend(row, limits)
    return Recommendation(min(left, key=_size), "the smallest that could be the best")


def _candidates(row: Sequence[Result], limits: Sequence[Limit]) -> list[Result]:
    """Only what `export` can write, unless it can write nothing."""
    scored = having(row, usable_metric(row))
    portable = [result for result in scored if result.is_portable] or scored
    return [result for result in portable if all(limit.allows(result) for limit in limits)]


def _size(result: Result) -> float:
    return result.mean(MODEL_BYTES) or math.inf
