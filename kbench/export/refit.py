"""Fitting one of a run's models again, on all rows."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from kbench.config.schema import DatasetSpec
from kbench.data.copies import find_copies, merge_groups
from kbench.data.dataset import Column, Dataset
from kbench.data.protocols import PROTOCOLS
from kbench.errors import InputError
from kbench.evaluation.calibration import calibrate
from kbench.evaluation.folds import Folds
from kbench.evaluation.method import Method
from kbench.evaluation.preparation import Preparation
from kbench.evaluation.spec import USUAL_TUNING_FOLDS, find_method
from kbench.execution.loading import load
from kbench.export.file import ExportedModel
from kbench.records import Geometry
from kbench.results.summary import Result, Run


def refit(run: Run, result: Result, max_vectors: int | None) -> ExportedModel:
    data, folder = reload(run, result), _project_folder(run)
    # Among the splits' settings, the one that validated best: test rows play no part in it.
    cell = min(result.finished, key=lambda cell: cell.search.validation_loss if cell.search else 0)
    name, rows = run.manifest.methods[result.entry].method, np.arange(len(data.y))
    method = Method(find_method(name, cell.params, {}, {}, folder), data.classes, cell.seed)
    preparation = method.own(Preparation(cell.geometry or Geometry(result.data.scale)))
    train = preparation.fit(data, rows)
    setting: dict[str, int] = {}
    fitted = method.fit(setting, train)
    if max_vectors and fitted.estimator.n_vectors_ > max_vectors:  # more rows gave it more vectors
        if "max_vectors" not in method.parameters:
            kept = fitted.estimator.n_vectors_
            raise InputError(
                f"on all rows {result.column} keeps {kept} vectors, over {max_vectors}"
            )
        setting = {"max_vectors": max_vectors}
        fitted = method.fit(setting, train)

    calibrator = None
    if method.needs_calibration(setting):
        grouped = data
        if not result.data.in_time_order:
            groups = merge_groups(data.groups, find_copies(data).groups)
            grouped = replace(data, groups=groups, times=None)
        inner = PROTOCOLS[result.data.protocol].inner
        splits = inner(grouped, rows, USUAL_TUNING_FOLDS, [run.manifest.seed])
        calibrator = calibrate(method, setting, Folds(grouped, splits, preparation))
    core = fitted.portable()
    assert core is not None
    about = {
        "dataset": data.name,
        "method": name,
        "params": cell.params | setting,
        "rows": len(data.y),
        "converged": bool(core.diagnostics.get("converged", True)),
    }
    classes = np.array(data.classes)[fitted.seen].tolist()
    label = (data.label or Column("label", len(data.columns)))._replace(categories=classes)
    spans = np.transpose([np.fmin.reduce(data.X), np.fmax.reduce(data.X)]).tolist()
    columns = [
        column if column.categories else column._replace(span=span)
        for column, span in zip(data.columns, spans, strict=True)
    ]
    layout = label, data.file_width, data.decimal
    return ExportedModel(core, train.preprocessor, calibrator, columns, classes, *layout, about)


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
        if data.checksum == result.data.checksum:
            return data
        problems.insert(0, f"the data of {result.dataset} has changed since this run; run it again")
    raise InputError(problems[0])
