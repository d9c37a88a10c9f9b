"""What a reviewer would object to."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from kbench.runs.store.summary import Result, distinct, having
from kbench.support.text import some
from kbench.tuning.metrics import BALANCED_ERROR, ERROR, LOG_LOSS

NEGLIGIBLE_TRACE = 1e-4


def objections(results: Sequence[Result]) -> list[str]:
    done = [result for result in results if result.splits]
    return [
        *missing(results),
        *_protocols(results),
        *_searches(done),
        *_fits(done),
        *_timing(done),
    ]


def _where(results: Sequence[Result], detail: Callable[[Result], str] = lambda r: "") -> str:
    return some(distinct(f"{r.column} on {r.row}{detail(r)}" for r in results), "; ")


def missing(results: Sequence[Result]) -> Iterator[str]:
    failed = [result for result in results if result.failure]
    for status, message in distinct((result.status, result.message) for result in failed):
        yield f"Missing ({status}: {message}): {_where([r for r in failed if r.message == message])}."


def _protocols(results: Sequence[Result]) -> Iterator[str]:
    datasets = {result.dataset: result.data for result in results}.values()
    if optimistic := [data for data in datasets if data.is_optimistic]:
        names = ", ".join(data.name for data in optimistic)
        why = "the rows that chose each setting also scored it"
        yield f"Optimistic protocol ({optimistic[0].protocol}) on {names}: {why}."
    for data in datasets:
        if shared := data.shared_rows:
            yield f"{data.name}: {shared} of its {data.n_test} test rows are also training rows."


def _open_edges(result: Result) -> list[str]:
    """Those on which at least half of the searches agree."""
    named = [name for search in result.searches for name in search.open_edges]
    return [name for name in distinct(named) if 2 * named.count(name) >= len(result.searches)]


def _searches(results: Sequence[Result]) -> Iterator[str]:
    if found := [result for result in results if _open_edges(result)]:
        places = _where(found, lambda result: f" ({', '.join(_open_edges(result))})")
        yield f"The best setting is on an edge of its grid, and still improving: {places}."
    if found := [r for r in results if r.searches and all(each.is_flat for each in r.searches)]:
        yield f"Every setting scored the same, so tuning had no effect: {_where(found)}."
    tuned = {result.row for result in results if result.searches}
    if found := [r for r in results if r.row in tuned and not (r.searches or r.learns_in_fit)]:
        yield f"Untuned beside tuned methods: {_where(found)}."


def _only_guesses(result: Result) -> bool:
    """A model that is after a rare class gives up plain error on purpose."""
    if result.metric is not ERROR or result.finished[0].params.get("class_weight"):
        chance = 1 - 1 / np.count_nonzero(result.confusion.sum(axis=1))
        if result[BALANCED_ERROR] < chance - 1e-12:
            return False
    guesses = [split.majority_error for _, split in result.splits]
    guessing = np.average(guesses, weights=[part.weights.sum() for part in result.predictions])
    return bool(result[ERROR] >= guessing - 1e-12)


def _lacked_centres(result: Result) -> bool:
    return any(split.fit.diagnostics.get("rank_is_limiting") for _, split in result.splits)


def _missed_trace(result: Result) -> float:
    return max(split.fit.diagnostics.get("rank_tolerance", 0) for _, split in result.splits)


def _fits(results: Sequence[Result]) -> Iterator[str]:
    if found := [result for result in results if not result.converged]:
        yield f"A fit did not converge: {_where(found)}."
    if found := [r for r in results if any(split.fit.ignored_weights for _, split in r.splits)]:
        yield f"Fitted without the weights, which it cannot take: {_where(found)}."
    if guessing := [result for result in results if _only_guesses(result)]:
        yield f"No better than always guessing the majority class: {_where(guessing)}."
    misleading = [
        r for r in having(results, LOG_LOSS) if r[LOG_LOSS] > math.log(len(r.data.classes))
    ]
    if found := [result for result in misleading if not _only_guesses(result)]:
        yield f"Probabilities worse than a uniform guess: {_where(found)}."
    if found := list(filter(_lacked_centres, results)):
        yield f"More centres than kbench allows would have fitted better: {_where(found)}."
    if found := [result for result in results if _missed_trace(result) > NEGLIGIBLE_TRACE]:
        places = _where(found, lambda result: f" ({_missed_trace(result):.2%} of its trace missed)")
        yield f"The kernel was approximated by a low-rank factor: {places}."


def _timing(results: Sequence[Result]) -> Iterator[str]:
    cells = [cell for result in results for cell in result.finished]
    timed = [cell.timing_conditions for cell in cells]
    causes = []
    if len({conditions.machine for conditions in timed}) > 1:
        causes.append("on different machines")
    if len({conditions.beside for conditions in timed}) > 1:
        causes.append("beside different numbers of other jobs")
    if causes:
        yield f"Times were taken {' and '.join(causes)}; run again with --retime."
    tuned = [cell.conditions for cell in cells if cell.search]
    if len({(conditions.machine, conditions.threads) for conditions in tuned}) > 1:
        unlike = "on different machines or with different thread counts"
        yield f"Tuning times were taken {unlike}; --fresh takes them alike."
