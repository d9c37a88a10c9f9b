"""Which columns a model relies on, and which rows it is surest to get wrong, on held-out rows."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbench.support import thresholds
from kbench.support.errors import FitError
from kbench.support.parallel import pmap
from kbench.tuning.blend import Blend, fit_blend
from kbench.tuning.choice import choose, method_of
from kbench.tuning.folds import classes_tested
from kbench.tuning.metrics import Metric, Predictions
from kbench.tuning.recipe import BlendRecipe
from kbench.tuning.sample import Sample

FEWEST_ROWS = 50
SHUFFLES = 5  # at most


class Explanation(NamedTuple):
    losses: np.ndarray  # (folds, columns): how much worse the metric is with that column shuffled
    held_out: list[Predictions]  # of each fold


def explain(recipe: BlendRecipe, sample: Sample, metric: Metric) -> Explanation:
    """Of the setting that `export` would choose, fitted again without each fold.

    A column is shuffled as the user has it, so all of a category's indicators move together.
    """
    first = recipe.members[0]
    if method_of(first, sample.classes).takes_kernel_matrix:
        sample = sample.take(np.arange(len(sample.columns)))  # a test file's rows have no column
    # Without the search's scores, which are of other folds.
    choices = [choose([member], sample)[0]._replace(scores=()) for member in recipe.members]
    splits = [split for split in first.splits(sample) if classes_tested(split, sample.y)]
    has_scores = all(choice.method.contract.has_scores for choice in choices)
    if not splits or (metric.needs != "labels" and not has_scores):
        raise FitError(f"it has too few rows, or no scores, to measure {metric.title}")
    most = max(FEWEST_ROWS, thresholds.PERMUTED_VALUES // len(sample.columns))
    losses, held_out = [], []
    for at, (train, test) in enumerate(splits):
        model = fit_blend(recipe, sample.take(train), choices)
        some = np.random.default_rng(at).permutation(test)[:most]
        with warnings.catch_warnings(action="ignore"):
            held_out.append(model.predict(sample.take(test), with_probabilities=True))
            losses.append(_losses(model, sample.take(some), metric))
    return Explanation(np.array(losses), held_out)


def _losses(model: Blend, rows: Sample, metric: Metric) -> list[float]:
    def loss(X: np.ndarray) -> float:
        predictions = model.predict(replace(rows, X=X), metric.needs != "labels")
        return metric.as_loss(metric.score(predictions))

    def without(column: int) -> float:
        shuffled, losses = rows.X.copy(), []
        for seed in range(n_shuffles):
            shuffled[:, column] = np.random.default_rng(seed).permutation(rows.X[:, column])
            losses.append(loss(shuffled) - usual)
        return float(np.mean(losses))

    usual = loss(rows.X)
    n_shuffles = min(SHUFFLES, max(1, thresholds.PERMUTED_VALUES // rows.X.size))
    return pmap(without, range(len(rows.columns)), model.is_thread_safe)
