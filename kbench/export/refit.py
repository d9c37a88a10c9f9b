"""Fitting one of a run's models again, on all rows."""

from pathlib import Path

import numpy as np

from kbench.config.schema import DatasetSpec
from kbench.data.copies import find_copies, merge_groups
from kbench.data.dataset import Column, Dataset
from kbench.data.preprocess import Preprocessor
from kbench.data.splits import folds
from kbench.errors import InputError
from kbench.evaluation.folds import Folds
from kbench.evaluation.method import Method
from kbench.execution.code import find_code
from kbench.execution.prepared import load
from kbench.export.file import ExportedModel
from kbench.results.summary import Result, Run


def refit(run: Run, result: Result, max_vectors: int | None) -> ExportedModel:
    config, data = run.manifest["config"], _reload(run, result)
    # Among the splits' settings, the one that validated best: test rows play no part in it.
    record = min(result.records, key=lambda record: record.get("validation_loss", 0))
    name = config["methods"][result.entry]["method"]
    params, scale = record["params"], result.data["scale"]
    method = Method(find_code(name, Path()), params, data.classes, record["seed"])
    preprocessor = Preprocessor.fit(data.X, data.columns, scale)
    X = preprocessor.transform(data.X)
    setting: dict[str, int] = {}
    fitted = method.make(setting).fit(X, data.y)
    if max_vectors and fitted.n_vectors_ > max_vectors:  # more rows gave it more vectors
        if "max_vectors" not in method.parameters:
            raise InputError(
                f"on all rows {result.column} keeps {fitted.n_vectors_} vectors, over {max_vectors}"
            )
        setting = {"max_vectors": max_vectors}
        fitted = method.make(setting).fit(X, data.y)

    calibrator = None
    if not method.has_probabilities:
        groups = merge_groups(data.groups, find_copies(data).groups)
        splits = folds(data.y, groups, 5, [config["seed"]])
        calibrator = Folds(data, splits, scale, "error").calibrator(method, setting)
    about = {
        "dataset": data.name,
        "method": name,
        "params": params | setting,
        "rows": len(data.y),
        "converged": fitted.converged_,
    }
    classes = np.array(data.classes)[fitted.classes_].tolist()
    label = (data.label or Column("label", len(data.columns)))._replace(categories=classes)
    spans = np.transpose([np.fmin.reduce(data.X), np.fmax.reduce(data.X)]).tolist()
    columns = [
        column if column.categories else column._replace(span=span)
        for column, span in zip(data.columns, spans, strict=True)
    ]
    layout = label, data.file_width, data.decimal
    return ExportedModel(fitted.model_, preprocessor, calibrator, columns, classes, *layout, about)


def _reload(run: Run, result: Result) -> Dataset:
    specs = {spec["name"]: spec for spec in run.manifest["config"]["datasets"]}
    data = load(DatasetSpec(**specs[result.dataset]), Path(run.manifest["folder"]))
    if data.checksum != result.data["checksum"]:
        raise InputError(
            f"the data of {result.dataset} has changed since this run; run it again first"
        )
    return data
