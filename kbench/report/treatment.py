"""One line on what some methods got and others did not: a geometry, a kernel, or more tuning."""

import statistics
from collections.abc import Callable, Iterator, Sequence

from kbench.runs.store.summary import Result, by_row, distinct, grouped
from kbench.support.text import listed

UNEQUAL_EFFORT = 4  # times the settings


def treatment_notes(results: Sequence[Result]) -> list[str]:
    done = [result for result in results if result.splits and not result.learns_in_fit]
    blends, sentences = [result for result in results if result.is_blend], []
    if done and all(result.has_learnt_geometry for result in done):
        sentences.append("Every method's scaling and distance were learnt from its training rows.")
    if clauses := [*_geometries(done), *_kernels(done), *_efforts(done)]:
        sentences.append(f"Not treated alike: {'; '.join(clauses)}.")
    return [" ".join(sentences)] * bool(sentences) + distinct(map(_blend_note, blends))


def _blend_note(blend: Result) -> str:
    pairs = zip(blend.spec.params["members"], blend.spec.params["weights"], strict=True)
    shares = [f"{weight:.0%} {name}" for name, weight in pairs]
    return f"The probabilities of {_name(blend)} are {listed(shares)}."


def _odd_ones(results: Sequence[Result], is_odd: Callable[[Result], bool]) -> str:
    """The methods of which this is true on a data set where it is not true of all."""
    mixed = (row for row in by_row(results).values() if not all(map(is_odd, row)))
    return listed(distinct(_name(result) for row in mixed for result in row if is_odd(result)))


def _name(result: Result) -> str:
    return result.prefix + result.method


def _geometries(results: Sequence[Result]) -> Iterator[str]:
    learnt = [result for result in results if result.has_learnt_geometry]
    if plain := _odd_ones(results, lambda result: not result.has_learnt_geometry):
        yield f"a scaling and a distance were learnt for all but {plain}"
    elif 0 < len(learnt) < len(results):
        yield f"a scaling and a distance were learnt only on {listed(list(by_row(learnt)))}"
    if without := _odd_ones(learnt, _lacks_learnt_kernel):
        yield f"{without} did not get the learnt kernel"


def _lacks_learnt_kernel(result: Result) -> bool:
    return any(
        cell.geometry and cell.geometry.kernel != cell.params.get("kernel", "rbf")
        for cell in result.finished
    )


def _kernels(results: Sequence[Result]) -> Iterator[str]:
    """Those that the config chose. A swept one is in the method's name already."""

    def chosen(result: Result) -> str:
        spec = result.spec
        kernels = (spec.grid or {}).get("kernel") or [spec.params.get("kernel", "rbf")]
        return " or ".join(map(str, kernels))

    if len(by_kernel := grouped(results, chosen)) > 1:
        for kernel, own in by_kernel.items():
            if kernel != "rbf":
                yield f"{listed(distinct(map(_name, own)))} had the kernel {kernel}"


def _efforts(results: Sequence[Result]) -> Iterator[str]:
    if untuned := _odd_ones(results, lambda result: not result.searches):
        yield f"there was no tuning for {untuned}"
    tuned = [result for result in results if result.searches]
    if by_loss := _odd_ones(tuned, lambda result: result.objective is not result.metric):
        yield f"{by_loss} had settings chosen for good probabilities"
    most_folds = {name: max(map(_folds, row)) for name, row in by_row(tuned).items()}
    if hurried := _odd_ones(tuned, lambda result: _folds(result) < most_folds[result.row]):
        yield f"tuning scored fewer folds for {hurried}"
    tried = {
        name: round(statistics.fmean(result.settings_tried for result in own))
        for name, own in grouped(tuned, _name).items()
    }
    if tried and max(tried.values()) > UNEQUAL_EFFORT * min(tried.values()):
        least, most = (extreme(tried, key=tried.__getitem__) for extreme in (min, max))
        yield f"{most} tried {tried[most]:,} settings and {least} {tried[least]}"


def _folds(result: Result) -> int:
    return max(search.folds for search in result.searches)
