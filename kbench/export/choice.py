"""Choosing which of a run's models to export."""

from kbench.errors import InputError, unknown
from kbench.metrics import ERROR, Metric
from kbench.results.measures import VECTORS
from kbench.results.summary import Result, Run, best_of, distinct, having
from kbench.results.uncertainty import smallest_good_enough


def candidates(run: Run, dataset: str | None, method: str | None) -> list[Result]:
    """The finished results on one data set whose models kbench can write."""
    names = distinct(result.dataset for result in run.results)
    if dataset is None and len(names) > 1:
        listed = ", ".join(names)
        raise InputError(f"this run has several data sets; name one with --dataset: {listed}")
    results = run.select(None, [dataset or names[0]]).results
    results = [result for result in results if result.per_class == results[-1].per_class]
    if method is not None:
        known = distinct(result.method for result in results)
        if not (results := [r for r in results if method in (r.method, r.column)]):
            raise InputError(unknown("method", method, known))
    if not (finished := [result for result in results if result.splits]):
        gap = f"{results[0].status}: {results[0].message}"
        raise InputError(f"there is no finished model to export ({gap})")
    if not (portable := [result for result in finished if is_portable(run, result)]):
        names = distinct(result.method for result in finished)
        raise InputError(
            f"kbench cannot write {', '.join(names)}: it writes only its own models, "
            "and those of a class with the method portable()"
        )
    return portable


def is_portable(run: Run, result: Result) -> bool:
    method = run.manifest.methods[result.entry]
    return method.is_portable or all(split.fit.is_portable for _, split in result.splits)


def choose(results: list[Result], metric: Metric, max_vectors: int | None) -> tuple[Result, str]:
    """The result to export, and why."""
    metric = metric if having(results, metric) else ERROR
    if max_vectors is None:
        chosen, why = _smallest(results, metric)
    else:
        chosen = _best_within(results, metric, max_vectors)
        why = f"the best model with at most {max_vectors} vectors"
    figures = f"{metric.title} {chosen[metric]:.4f}, {chosen[VECTORS]:,.0f} vectors"
    return chosen, f"{chosen.column} ({figures}): {why}"


def _smallest(results: list[Result], metric: Metric) -> tuple[Result, str]:
    chosen, best = smallest_good_enough(results, metric), best_of(results, metric)
    assert chosen is not None and best is not None
    if len(results) == 1:
        return chosen, "the only candidate"
    if chosen is best:
        return chosen, "the best, and nothing smaller comes close"
    return chosen, f"the smallest model within one standard error of the best, {best.column}"


def _best_within(results: list[Result], metric: Metric, max_vectors: int) -> Result:
    if best := best_of([result for result in results if result[VECTORS] <= max_vectors], metric):
        return best
    least = min(results, key=lambda result: result[VECTORS])
    raise InputError(
        f"no model has {max_vectors} vectors or fewer: the smallest, {least.column}, has "
        f"{least[VECTORS]:,.0f}; sweep max_vectors in a config to get smaller ones"
    )
