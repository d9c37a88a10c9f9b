"""Fitting one of a run's models again, on all rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbench.data.dataset import Column, Dataset
from kbench.errors import InputError
from kbench.evaluation.final import FinalModel, fit_final, held_out_predictions
from kbench.execution.stored import best_validated, folds_of, method_of, reload
from kbench.export.file import ExportedModel
from kbench.export.threshold import Goal, choose_threshold, describe_threshold
from kbench.results.summary import Result, Run


class Refit(NamedTuple):
    model: ExportedModel
    notes: list[str]


def refit(
    run: Run, result: Result, max_vectors: int | None, max_bytes: int | None, goal: Goal | None
) -> Refit:
    data = _without_empty_classes(reload(run, result))
    if goal and data.positive is None:
        raise InputError(f"--{goal.measure} needs a class of interest: run again with --positive")
    cell = best_validated(result)
    method, preparation = method_of(run, result, cell, data)
    rows = np.arange(len(data.y))
    folds = folds_of(run, result, data, rows, preparation)
    setting: dict[str, int] = {}
    if max_bytes and method.has_byte_budget:  # more rows would give it more prototypes
        setting = {"max_bytes": min(max_bytes, cell.params.get("max_bytes") or max_bytes)}
    final = fit_final(method, setting, rows, folds)
    if max_vectors and (kept := final.fitted.estimator.n_vectors_) > max_vectors:
        if "max_vectors" not in method.parameters:  # more rows gave it more vectors
            raise InputError(
                f"on all rows {result.column} keeps {kept} vectors, over {max_vectors}"
            )
        setting |= {"max_vectors": max_vectors}
        final = fit_final(method, setting, rows, folds)
    model = _exported(final, data, {"method": result.spec.method, "params": cell.params | setting})
    if goal is None:
        return Refit(model, [])

    if not len(folds):
        raise InputError("there are too few rows to set a threshold on")
    calibrator = model.calibrator and model.calibrator._replace(follows_label=False)
    held_out = held_out_predictions(method, setting, calibrator, folds)
    threshold = choose_threshold(held_out, goal)
    positive = data.classes[threshold.positive]
    rule = f"a row is {positive} from a probability of {threshold.probability:.3g}"
    notes = [f"{rule}; out of fold, on {len(held_out.rows):,} rows, that gives"]
    notes += [f"  {line}" for line in describe_threshold(held_out, threshold)]
    return Refit(replace(model, calibrator=calibrator, threshold=threshold), notes)


def _without_empty_classes(data: Dataset) -> Dataset:
    """`rows: train` may have left out all of a class."""
    seen, y = np.unique(data.y, return_inverse=True)
    positive = seen.tolist().index(data.positive) if data.positive in seen else None
    return replace(data, y=y, classes=[data.classes[c] for c in seen], positive=positive)


def _exported(final: FinalModel, data: Dataset, about: dict[str, object]) -> ExportedModel:
    core = final.fitted.portable()
    assert core is not None
    converged = bool(core.diagnostics.get("converged", True))
    spans = np.transpose([np.fmin.reduce(data.X), np.fmax.reduce(data.X)]).tolist()
    columns = [
        column if column.categories else column._replace(span=span)
        for column, span in zip(data.columns, spans, strict=True)
    ]
    return ExportedModel(
        core=core,
        preprocessor=final.preprocessor,
        calibrator=final.calibrator,
        columns=columns,
        classes=data.classes,
        label=(data.label or Column("label", len(columns)))._replace(categories=data.classes),
        file_width=data.file_width,
        decimal=data.decimal,
        about={"dataset": data.name, **about, "rows": len(data.y), "converged": converged},
    )
