"""A stored result's data and method, as the run had them."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from kbench.config.schema import DatasetSpec
from kbench.data.copies import find_copies, merge_groups
from kbench.data.dataset import Dataset
from kbench.data.preprocess import PRECOMPUTED
from kbench.data.protocols import PROTOCOLS
from kbench.errors import InputError
from kbench.evaluation.folds import Folds
from kbench.evaluation.method import Method
from kbench.evaluation.preparation import Preparation
from kbench.evaluation.spec import USUAL_TUNING_FOLDS, find_method
from kbench.execution.loading import load
from kbench.records import CellResult, Geometry
from kbench.results import format_2
from kbench.results.summary import Result, Run


def best_validated(result: Result) -> CellResult:
    """Among the splits' settings, the one to use again. Test rows play no part in it."""
    return min(result.finished, key=lambda cell: cell.search.validation_loss if cell.search else 0)


def method_of(
    run: Run, result: Result, cell: CellResult, data: Dataset
) -> tuple[Method, Preparation]:
    """With the setting and the geometry that this cell chose."""
    name = result.spec.method
    method = Method(
        find_method(name, cell.params, {}, {}, _project_folder(run)), data.classes, cell.seed
    )
    scale = PRECOMPUTED if cell.params.get("kernel") == PRECOMPUTED else result.data.scale
    return method, method.own(Preparation(cell.geometry or Geometry(scale)))


def folds_of(
    run: Run, result: Result, data: Dataset, rows: np.ndarray, preparation: Preparation
) -> Folds:
    """Of these rows, split as the run's tuning was."""
    if not result.data.in_time_order:
        data = replace(data, groups=merge_groups(data.groups, find_copies(data).groups), times=None)
    inner = PROTOCOLS[result.data.protocol].inner
    return Folds(data, inner(data, rows, USUAL_TUNING_FOLDS, [run.manifest.seed]), preparation)


def _project_folder(run: Run) -> Path:
    """Where the config's paths start from now: the first place that holds the user's code."""
    manifest = run.manifest
    code = [
        manifest.locations(name, run.folder) for name in manifest.inputs if name.endswith(".py")
    ]
    has_moved = all(places[0].exists() for places in code)
    return manifest.locations(".", run.folder)[0 if has_moved else -1]


def reload(run: Run, result: Result) -> Dataset:
    """The data as the run had it, whether its files moved with the run or stayed."""
    spec, problems = result.data.spec, []
    files = {
        key: run.manifest.locations(spec[key], run.folder)
        for key in ("path", "test")
        if spec.get(key)
    }
    for places in product(*files.values()):
        if missing := [place for place in places if not place.exists()]:
            problems.append(f"{missing[0]}: no such file; the run's data is needed again")
            continue
        moved = dict(zip(files, map(str, places), strict=True))
        data = load(DatasetSpec.model_validate(spec | moved), Path())
        if result.data.positive is not None:
            data = replace(data, positive=result.data.positive)
        if result.data.checksum in (data.checksum, format_2.checksum(data)):
            return data
        problems.insert(0, f"the data of {result.dataset} has changed since this run; run it again")
    raise InputError(problems[0])
