"""Tuning and fitting one of a run's methods again, on all rows, and saying what its rule gives."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbench.data.dataset import Column, Dataset
from kbench.export.file import ExportedModel
from kbench.export.member import Member
from kbench.export.profile import Profile
from kbench.methods.models.rules import Rule, Threshold
from kbench.report.statistics.recommendation import Limit
from kbench.report.statistics.significance import wilson_interval
from kbench.runs.cell import stored_choice
from kbench.runs.reloading import all_rows, recipe_of
from kbench.runs.store.measures import MODEL_BYTES, VECTORS
from kbench.runs.store.summary import Result, Run
from kbench.support.errors import InputError
from kbench.support.text import some
from kbench.tuning.choice import method_of
from kbench.tuning.metrics import Predictions
from kbench.tuning.pipeline import Pipeline, fit_pipeline
from kbench.tuning.recipe import Goal, Recipe
from kbench.tuning.records import FitInfo
from kbench.tuning.sample import Sample


class Refit(NamedTuple):
    model: ExportedModel
    notes: list[str]


def refit(run: Run, result: Result, limits: list[Limit], goal: Goal | None) -> Refit:
    """If all rows make the model outgrow the limits that it kept in the run, a split's rows serve."""
    data = _without_empty_classes(all_rows(run, result))
    recipe, sample = recipe_of(run, result)._replace(goal=goal), Sample.of(data)
    if goal and data.positive is None:
        raise InputError(f"--{goal.measure} needs a class of interest: run again with --positive")
    max_bytes = next((limit.most for limit in limits if limit.cost is MODEL_BYTES), None)
    if max_bytes and method_of(recipe, data.classes).contract.has_byte_budget:
        recipe = _capped(recipe, max_bytes)  # more rows would give it more prototypes
    pipeline, rows, notes = fit_pipeline(recipe, sample), sample, []
    if excess := _excess(pipeline.info(), limits):
        pipeline, rows = _as_in_the_run(recipe, sample, result, limits)
        notes = [f"on all rows it has {excess}, so it is fitted on as many as in the run"]
    notes += describe_rule(pipeline.rule, pipeline.held_out, data.classes)
    return Refit(exported(pipeline, data, result.spec.method, len(rows.y)), notes)


def _excess(fit: FitInfo, limits: list[Limit]) -> Limit | None:
    """Its size, where that passes a limit."""
    sizes = {MODEL_BYTES: fit.model_bytes or 0, VECTORS: fit.vectors or 0}
    return next((Limit(cost, sizes[cost]) for cost, most in limits if sizes[cost] > most), None)


def _as_in_the_run(
    recipe: Recipe, sample: Sample, result: Result, limits: list[Limit]
) -> tuple[Pipeline, Sample]:
    """The model of the last split that keeps to the limits."""
    for (cell, split), tested in reversed(
        list(zip(result.splits, result.predictions, strict=True))
    ):
        if not _excess(split.fit, limits):
            rows = sample.trained_on_for(tested.rows)
            pipeline = fit_pipeline(recipe, rows, stored_choice(recipe, sample.classes, cell))
            if not _excess(pipeline.info(), limits):
                return pipeline, rows
    raise InputError(
        f"{result.column} does not keep to {' and '.join(map(str, limits))} once it is fitted "
        "again; name another with --method, or run again with a smaller size"
    )


def _capped(recipe: Recipe, most: int) -> Recipe:
    """With `max_bytes` fixed, at no more than the run allowed it."""
    ref = recipe.method
    params, grid = ref.params | recipe.sweep, ref.grid and dict(ref.grid)
    allowed = grid.pop("max_bytes") if grid and "max_bytes" in grid else [params.get("max_bytes")]
    largest = max(each if isinstance(each, int) else most for each in allowed)
    ref = ref._replace(params=params | {"max_bytes": min(most, largest)}, grid=grid)
    return recipe._replace(method=ref, sweep={})


def _without_empty_classes(data: Dataset) -> Dataset:
    """`rows: train` may have left out all of a class."""
    seen, y = np.unique(data.y, return_inverse=True)
    positive = seen.tolist().index(data.positive) if data.positive in seen else None
    return replace(data, y=y, classes=[data.classes[c] for c in seen], positive=positive)


def exported(pipeline: Pipeline, data: Dataset, method: str, n_rows: int) -> ExportedModel:
    core = pipeline.fitted.portable()
    assert core is not None
    about = {
        "dataset": data.name,
        "method": method,
        "params": pipeline.choice.params,
        "rows": n_rows,
        "converged": pipeline.converged,
    }
    profile = Profile.of(data.X)
    spans = profile.quantiles[:, [0, -1]].tolist()
    columns = [
        column if column.categories else column._replace(span=span)
        for column, span in zip(data.columns, spans, strict=True)
    ]
    return ExportedModel(
        members=[Member(core, pipeline.preprocessor, pipeline.calibrator)],
        columns=columns,
        classes=data.classes,
        label=(data.label or Column("label", len(columns)))._replace(categories=data.classes),
        file_width=data.file_width,
        decimal=data.decimal,
        about=about,
        rule=pipeline.rule,
        profile=profile,
    )


def describe_rule(
    rule: Rule | None, held_out: Predictions | None, classes: list[str]
) -> Iterator[str]:
    """Nothing is said if the label is simply the likeliest class."""
    if rule is None or not rule.constants:
        return
    if not isinstance(rule, Threshold):
        assert rule.factors is not None
        if len(classes) > 2:
            pairs = zip(classes, np.divide(rule.factors, min(rule.factors)), strict=True)
            factors = some([f"{factor:.3g} for {name}" for name, factor in pairs])
            yield f"a row gets the class whose probability is largest once multiplied by {factors}"
            return
        rarer = int(np.argmax(rule.factors))
        rule = Threshold(rarer, min(rule.factors) / sum(rule.factors))
    sentence = f"a row is {classes[rule.positive]} from a probability of {rule.probability:.3g}"
    if held_out is None:
        yield sentence
        return
    yield f"{sentence}; out of fold, on {len(held_out.rows):,} rows, that gives"
    is_own = held_out.labels == rule.positive
    is_flagged = held_out.scores_of(rule.positive) >= rule.probability
    for name, among, hits in ("recall", is_own, is_flagged), ("precision", is_flagged, is_own):
        if among.any():
            share, low, high = _share(hits[among], held_out.weights[among], held_out.groups[among])
            yield f"  {name} {share:.1%} (95% interval {low:.1%} to {high:.1%})"


def _share(hits: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> tuple[float, float, float]:
    """With Wilson's interval, at the number of independent rows that these are worth."""
    weights = weights / weights.sum()
    share, member = float(hits @ weights), np.unique(groups, return_inverse=True)[1]
    if hits.all() or not hits.any():
        size = 1 / np.square(np.bincount(member, weights)).sum()
    else:
        variance = np.square(np.bincount(member, weights * (hits - share))).sum()
        size = 1 / max(weights @ weights, variance / (share * (1 - share)))
    return share, *wilson_interval(min(share, 1.0), size)
