"""Tuning and fitting one of a run's methods again, on all rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbench.data.dataset import Column, Dataset
from kbench.data.sample import Sample
from kbench.errors import InputError
from kbench.evaluation.choice import method_of
from kbench.evaluation.folds import Folds
from kbench.evaluation.pipeline import Pipeline, fit_pipeline
from kbench.evaluation.spec import Recipe
from kbench.execution.stored import all_rows, recipe_of
from kbench.export.file import ExportedModel
from kbench.export.threshold import Goal, choose_threshold, describe_threshold
from kbench.metrics import Predictions
from kbench.results.summary import Result, Run


class Refit(NamedTuple):
    model: ExportedModel
    notes: list[str]


def refit(
    run: Run, result: Result, max_vectors: int | None, max_bytes: int | None, goal: Goal | None
) -> Refit:
    data, recipe = _without_empty_classes(all_rows(run, result)), recipe_of(run, result)
    if goal and data.positive is None:
        raise InputError(f"--{goal.measure} needs a class of interest: run again with --positive")
    sample, method = Sample.of(data), method_of(recipe, data.classes)
    if max_bytes and method.has_byte_budget:  # more rows would give it more prototypes
        recipe = _capped(recipe, "max_bytes", max_bytes)
    pipeline = fit_pipeline(recipe, sample)
    if max_vectors and (kept := pipeline.fitted.estimator.n_vectors_) > max_vectors:
        if "max_vectors" not in method.parameters:  # more rows gave it more vectors
            raise InputError(
                f"on all rows {result.column} keeps {kept} vectors, over {max_vectors}"
            )
        pipeline = fit_pipeline(_capped(recipe, "max_vectors", max_vectors), sample)
    model = exported(pipeline, data, result.spec.method)
    if goal is None:
        return Refit(model, [])

    choice = pipeline.choice
    folds = Folds(sample, recipe.splits(sample), choice.preparation)
    if not len(folds):
        raise InputError("there are too few rows to set a threshold on")
    calibrator = model.calibrator and model.calibrator._replace(follows_label=False)
    parts = []
    for fold in map(folds.__getitem__, range(len(folds))):
        fitted = choice.method.fit(choice.params, fold.train)
        refitted = replace(pipeline, fitted=fitted, calibrator=calibrator)
        parts.append(replace(fold.truth, scores=refitted.probabilities_of_prepared(fold.X_test)))
    held_out = Predictions.pooled(parts)
    threshold = choose_threshold(held_out, goal)
    positive = data.classes[threshold.positive]
    rule = f"a row is {positive} from a probability of {threshold.probability:.3g}"
    notes = [f"{rule}; out of fold, on {len(held_out.rows):,} rows, that gives"]
    notes += [f"  {line}" for line in describe_threshold(held_out, threshold)]
    return Refit(replace(model, calibrator=calibrator, threshold=threshold), notes)


def _capped(recipe: Recipe, size: str, most: int) -> Recipe:
    """With this size parameter fixed, at no more than the run allowed it."""
    ref = recipe.method
    params, grid = ref.params | recipe.sweep, ref.grid and dict(ref.grid)
    allowed = grid.pop(size) if grid and size in grid else [params.get(size)]
    largest = max(each if isinstance(each, int) else most for each in allowed)
    ref = ref._replace(params=params | {size: min(most, largest)}, grid=grid)
    return recipe._replace(method=ref, sweep={})


def _without_empty_classes(data: Dataset) -> Dataset:
    """`rows: train` may have left out all of a class."""
    seen, y = np.unique(data.y, return_inverse=True)
    positive = seen.tolist().index(data.positive) if data.positive in seen else None
    return replace(data, y=y, classes=[data.classes[c] for c in seen], positive=positive)


def exported(pipeline: Pipeline, data: Dataset, method: str) -> ExportedModel:
    core = pipeline.fitted.portable()
    assert core is not None
    about = {
        "dataset": data.name,
        "method": method,
        "params": pipeline.choice.params,
        "rows": len(data.y),
        "converged": pipeline.converged,
    }
    spans = np.transpose([np.fmin.reduce(data.X), np.fmax.reduce(data.X)]).tolist()
    columns = [
        column if column.categories else column._replace(span=span)
        for column, span in zip(data.columns, spans, strict=True)
    ]
    return ExportedModel(
        core=core,
        preprocessor=pipeline.preprocessor,
        calibrator=pipeline.calibrator,
        columns=columns,
        classes=data.classes,
        label=(data.label or Column("label", len(columns)))._replace(categories=data.classes),
        file_width=data.file_width,
        decimal=data.decimal,
        about=about,
    )
