"""What a reviewer would object to."""

import math
from collections.abc import Callable, Iterator, Sequence

from kbench.results.summary import Result, distinct, having
from kbench.text import some


def objections(results: Sequence[Result]) -> list[str]:
    done = [result for result in results if result.splits]
    return [*_gaps(results), *_protocols(results), *_fits(done), *_timing(done)]


def _where(results: Sequence[Result], detail: Callable[[Result], str] = lambda r: "") -> str:
    return some(distinct(f"{r.column} on {r.row}{detail(r)}" for r in results), "; ")


def _gaps(results: Sequence[Result]) -> Iterator[str]:
    gaps = [result for result in results if result.status != "ok"]
    for status, message in distinct((result.status, result.message) for result in gaps):
        yield f"Missing ({status}: {message}): {_where([r for r in gaps if r.message == message])}."


def _protocols(results: Sequence[Result]) -> Iterator[str]:
    datasets = {result.dataset: result.data for result in results}
    if names := [name for name, data in datasets.items() if data["protocol"] == "best-cv"]:
        why = "the rows that chose each setting also scored it"
        yield f"Optimistic protocol (best-cv) on {', '.join(names)}: {why}."
    for name, data in datasets.items():
        if shared := data["shared_rows"]:
            yield f"{name}: {shared} of its {data['n_test']} test rows are also training rows."


def _fits(results: Sequence[Result]) -> Iterator[str]:
    def edges(result: Result) -> list[str]:
        """Those on which at least half of the splits agree."""
        named = [name for split in result.splits for name in split.get("open_edges", ())]
        return [name for name in distinct(named) if 2 * named.count(name) >= len(result.splits)]

    def is_idle(result: Result) -> bool:
        """Judged on both errors: a weighted model gives up plain error on purpose."""
        chance = 1 - 1 / max(1, sum(map(bool, result.splits[0]["class_rows"])))
        is_weighted = result.splits[0]["params"].get("class_weight")
        if is_weighted and result["balanced_error"] < chance - 1e-12:
            return False
        return result["error"] >= result["majority_error"] - 1e-12

    def is_misleading(result: Result) -> bool:
        return result["log_loss"] > math.log(len(result.data["classes"]))

    def missed(result: Result) -> float:
        return result.splits[0]["facts"].get("rank_tolerance", 0)

    if found := [result for result in results if edges(result)]:
        places = _where(found, lambda result: f" ({', '.join(edges(result))})")
        yield f"The best setting is on an edge of its grid, and still improving: {places}."
    if found := [r for r in results if all(split.get("flat") for split in r.splits)]:
        yield f"Every setting scored the same, so tuning had no effect: {_where(found)}."
    tuned = {result.row for result in results if result.splits[0]["tried"]}
    if found := [r for r in results if r.row in tuned and not r.splits[0]["tried"]]:
        yield f"Untuned beside tuned methods: {_where(found)}."
    if found := [r for r in results if not all(split["converged"] for split in r.splits)]:
        yield f"A fit did not converge: {_where(found)}."
    if found := [result for result in results if is_idle(result)]:
        yield f"No better than always guessing the majority class: {_where(found)}."
    if found := [r for r in having(results, "log_loss") if is_misleading(r) and not is_idle(r)]:
        yield f"Probabilities worse than a uniform guess: {_where(found)}."
    if found := [result for result in results if missed(result) > 1e-4]:
        places = _where(found, lambda result: f" ({missed(result):.2%} of its trace missed)")
        yield f"The kernel was approximated by a low-rank factor: {places}."


def _timing(results: Sequence[Result]) -> Iterator[str]:
    splits = [split for result in results for split in result.splits]
    causes = {
        "on different machines": {each for result in results for each in result.conditions},
        "beside different numbers of other cells": {split["beside"] for split in splits},
    }
    if unequal := [cause for cause, values in causes.items() if len(values) > 1]:
        yield f"Times were taken {' and '.join(unequal)}; run again with --retime."
    if len({split["tune_threads"] for split in splits if split["tried"]}) > 1:
        yield "Tuning times were taken with different thread counts; --fresh takes them alike."
