"""Tuning and fitting one of a run's methods again, on all rows, and what can be promised of it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbench.data.dataset import Dataset
from kbench.export.assembly import Schema, exported
from kbench.export.file import ExportedModel, Promise
from kbench.export.profile import Profile
from kbench.export.wording import as_threshold, describe_rule, worded
from kbench.methods.models.rules import Rule
from kbench.report.statistics.recommendation import Limit, usable_metric
from kbench.report.statistics.significance import wilson_interval
from kbench.report.statistics.uncertainty import interval
from kbench.runs.cell import stored_choice
from kbench.runs.reloading import all_rows, blend_recipe_of, members_of
from kbench.runs.store.measures import MODEL_BYTES, VECTORS, Cost
from kbench.runs.store.summary import Result, Run
from kbench.support.errors import InputError
from kbench.tuning.blend import Blend, fit_blend
from kbench.tuning.choice import method_of
from kbench.tuning.metrics import Predictions
from kbench.tuning.recipe import BlendRecipe, Goal, Recipe
from kbench.tuning.records import FitInfo
from kbench.tuning.sample import Sample


class Refit(NamedTuple):
    model: ExportedModel
    notes: list[str]


def refit(run: Run, result: Result, limits: list[Limit], goal: Goal | None) -> Refit:
    """If all rows make the model outgrow the limits that it kept in the run, a split's rows serve."""
    data = _without_empty_classes(all_rows(run, result))
    if goal and data.positive is None:
        raise InputError(f"--{goal.measure} needs a class of interest: run again with --positive")
    recipe, sample = blend_recipe_of(run, result), Sample.of(data)
    recipe = recipe._replace(members=[member._replace(goal=goal) for member in recipe.members])
    recipe, model = _fit_towards(dict(limits), recipe, sample)
    rows, notes = sample, []
    if excess := _excess(model.info(), limits):
        model, rows = _as_in_the_run(recipe, sample, result, members_of(run, result), limits)
        notes = [f"on all rows it has {excess}, so it is fitted on as many as in the run"]
    measured = _at_threshold(model.rule, model.held_out)
    notes += describe_rule(model.rule, data.classes)
    notes += [f"  out of fold, its {each.metric} is {worded(each)}" for each in measured]
    about = {"dataset": data.name, "method": result.spec.method, "rows": len(rows.y)}
    about |= {"weight": result.data.spec.get("weight"), "is_optimistic": result.data.is_optimistic}
    written = exported(model, Schema.of(data), Profile.of(data.X), about)
    return Refit(replace(written, promises=measured if goal else [_promise(result)]), notes)


def _fit_towards(
    limits: dict[Cost, int], recipe: BlendRecipe, sample: Sample
) -> tuple[BlendRecipe, Blend]:
    """More rows give more prototypes or vectors, so a method that takes a size is told the limit."""
    only, *others = recipe.members
    if others:
        return recipe, fit_blend(recipe, sample)
    method = method_of(only, sample.classes)
    if MODEL_BYTES in limits and method.contract.has_byte_budget:
        only = _capped(only, "max_bytes", limits[MODEL_BYTES])
    recipe = recipe._replace(members=[only])
    model, most = fit_blend(recipe, sample), limits.get(VECTORS, np.inf)
    if "max_vectors" in method.parameters and (model.info().vectors or 0) > most:
        shrunk = _capped(only, "max_vectors", limits[VECTORS])
        model = fit_blend(recipe._replace(members=[shrunk]), sample)
    return recipe, model


def _promise(result: Result) -> Promise:
    metric = usable_metric([result])
    return Promise(
        metric.name, result[metric], interval(result, metric), result.predictions[0].positive
    )


def _excess(fit: FitInfo, limits: list[Limit]) -> Limit | None:
    """Its size, where that passes a limit."""
    sizes = {MODEL_BYTES: fit.model_bytes or 0, VECTORS: fit.vectors or 0}
    return next((Limit(cost, sizes[cost]) for cost, most in limits if sizes[cost] > most), None)


def _as_in_the_run(
    recipe: BlendRecipe, sample: Sample, result: Result, members: list[Result], limits: list[Limit]
) -> tuple[Blend, Sample]:
    """The model of the last split that keeps to the limits and has seen every class."""
    for at in reversed(range(len(result.splits))):
        rows = sample.trained_on_for(result.predictions[at].rows)
        has_all_classes = len(np.unique(rows.y)) == len(rows.classes)
        if has_all_classes and not _excess(result.splits[at].split.fit, limits):
            choices = [
                stored_choice(own, sample.classes, member.splits[at].cell)
                for own, member in zip(recipe.members, members, strict=True)
            ]
            if not _excess((model := fit_blend(recipe, rows, choices)).info(), limits):
                return model, rows
    raise InputError(
        f"{result.column} does not keep to {' and '.join(map(str, limits))} once it is fitted "
        "again; name another with --method, or run again with a smaller size"
    )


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


def _at_threshold(rule: Rule | None, held_out: Predictions | None) -> list[Promise]:
    """The recall and the precision out of fold, if the rule amounts to a threshold."""
    if (threshold := as_threshold(rule)) is None or held_out is None:
        return []
    positive, weights, groups = threshold.positive, held_out.weights, held_out.groups
    is_own = held_out.labels == positive
    is_flagged = held_out.scores_of(positive) >= threshold.probability
    return [
        Promise(name, *_share(hits[among], weights[among], groups[among]), positive)
        for name, among, hits in [("recall", is_own, is_flagged), ("precision", is_flagged, is_own)]
        if among.any()
    ]


def _share(
    hits: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> tuple[float, tuple[float, float]]:
    """With Wilson's interval, at the number of independent rows that these are worth."""
    weights = weights / weights.sum()
    share, member = float(hits @ weights), np.unique(groups, return_inverse=True)[1]
    if hits.all() or not hits.any():
        size = 1 / np.square(np.bincount(member, weights)).sum()
    else:
        variance = np.square(np.bincount(member, weights * (hits - share))).sum()
        size = 1 / max(weights @ weights, variance / (share * (1 - share)))
    return share, wilson_interval(min(share, 1.0), size)
