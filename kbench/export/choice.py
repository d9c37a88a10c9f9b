"""Choosing which of a run's models to export."""

from kbench.errors import InputError, unknown
from kbench.methods import MAIN
from kbench.results.summary import (
    METRICS,
    Result,
    Run,
    best_of,
    distinct,
    having,
    smallest_good_enough,
)

WRITABLE = (*MAIN, "affine-hull", "rbf-network")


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
    specs = run.manifest["config"]["methods"]
    if not (results := [r for r in results if specs[r.entry]["method"] in WRITABLE]):
        raise InputError(f"kbench can write only its own models: {', '.join(WRITABLE)}")
    if not (finished := [result for result in results if result.splits]):
        gap = f"{results[0].status}: {results[0].message}"
        raise InputError(f"there is no finished model to export ({gap})")
    return finished


def choose(results: list[Result], metric: str, max_vectors: int | None) -> tuple[Result, str]:
    """The result to export, and why."""
    metric = metric if having(results, metric) else "error"
    if max_vectors is None:
        chosen, why = _smallest(results, metric)
    else:
        chosen = _best_within(results, metric, max_vectors)
        why = f"the best model with at most {max_vectors} vectors"
    figures = f"{METRICS[metric]} {chosen[metric]:.4f}, {chosen['vectors']:,.0f} vectors"
    return chosen, f"{chosen.column} ({figures}): {why}"


def _smallest(results: list[Result], metric: str) -> tuple[Result, str]:
    chosen, best = smallest_good_enough(results, metric), best_of(results, metric)
    assert chosen is not None and best is not None
    if len(results) == 1:
        return chosen, "the only candidate"
    if chosen is best:
        return chosen, "the best, and nothing smaller comes close"
    return chosen, f"the smallest model within one standard error of the best, {best.column}"


def _best_within(results: list[Result], metric: str, max_vectors: int) -> Result:
    if best := best_of([result for result in results if result["vectors"] <= max_vectors], metric):
        return best
    least = min(results, key=lambda result: result["vectors"])
    raise InputError(
        f"no model has {max_vectors} vectors or fewer: the smallest, {least.column}, has "
        f"{least['vectors']:,.0f}; sweep max_vectors in a config to get smaller ones"
    )
