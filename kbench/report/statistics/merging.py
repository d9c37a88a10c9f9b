"""Several runs as one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kbench.runs.store.summary import Result, Run, by_row
from kbench.support.errors import InputError


def merged(runs: Sequence[Run]) -> Run:
    """Under the first run's metric. The results on a data set must have the same splits."""
    if len(runs) == 1:
        return runs[0]
    results = side_by_side(runs)
    for name, row in by_row(results).items():
        folders = {tuple(r.split_ids): str(r.store.folder) for r in row if r.splits}
        if len(folders) > 1:
            raise InputError(
                f"{' and '.join(folders.values())} split {name} differently, so their results cannot "
                "be paired; give them the same data, seed and protocol, or see them in kbench compare"
            )
    manifest = replace(
        runs[0].manifest,
        name=" and ".join(run.name for run in runs),
        datasets=list({result.dataset: result.data for result in results}.values()),
        methods=[method for run in runs for method in run.manifest.methods],
        published=list(dict.fromkeys(each for run in runs for each in run.manifest.published)),
        tables=[],  # each names one run's methods
    )
    return Run(runs[0].folder, manifest, results, [path for run in runs for path in run.damaged])


def side_by_side(runs: Sequence[Run]) -> list[Result]:
    """Under the first run's metric.

    A copy of a stored result counts once, and methods that still clash carry their runs' names.
    """
    _require_one_class_of_interest(runs)
    names = [run.folder.resolve().name for run in runs]
    names = names if len(set(names)) == len(runs) else [f"run {at + 1}" for at in range(len(runs))]
    kept: list[tuple[str, Result]] = []
    for run, name in zip(runs, names, strict=True):
        earlier = [result for _, result in kept]
        changed = {r.method for r in run.results if not any(_is_copy(r, old) for old in earlier)}
        kept += [(name, result) for result in run.results if result.method in changed]
    held = Counter(pair[1:] for pair in {(name, r.dataset, r.method) for name, r in kept})
    clashing = {method for (_, method), count in held.items() if count > 1}
    shared: dict[str, Any] = {"metric": runs[0].metric, "has_own_rivals": len(runs) == 1}
    return [replace(r, prefix=f"{name}: " * (r.method in clashing), **shared) for name, r in kept]


def _require_one_class_of_interest(runs: Sequence[Run]) -> None:
    """Otherwise one class's F1 would stand against another's."""
    first: dict[str, tuple[Run, str]] = {}
    for run in runs:
        for data in run.manifest.datasets:
            if data.positive is None and len(data.classes) <= 2:  # unreadable, or of format 1
                continue
            own = "all classes" if data.positive is None else data.classes[data.positive]
            other_run, other = first.setdefault(data.name, (run, own))
            if other != own:
                raise InputError(
                    f"{other_run.folder} scores {data.name} for {other}, and {run.folder} for {own}, "
                    "so their results cannot be paired; give them the same class of interest "
                    "(--positive)"
                )


def _is_copy(a: Result, b: Result) -> bool:
    return (a.row, a.column) == (b.row, b.column) and a.outcomes == b.outcomes
