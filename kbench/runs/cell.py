"""Running a cell: a pipeline is fitted on the split's training rows, and measured on its test rows."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from kbench.data.dataset import Dataset
from kbench.data.splits import Split
from kbench.methods.models.kernel import KernelModel
from kbench.runs.store.records import CellResult, DecisionMap, Finished, SplitResult, Timing
from kbench.support.errors import FitError
from kbench.support.parallel import threads
from kbench.tuning.aim import aim_of
from kbench.tuning.choice import Choice, choose, plain_preparation, preparation_for
from kbench.tuning.clock import CLOCK
from kbench.tuning.geometry import LearntGeometry, learn_geometry
from kbench.tuning.method import Method
from kbench.tuning.metrics import ERROR, METRICS, Predictions, defined_score
from kbench.tuning.pipeline import Pipeline, fit_pipeline
from kbench.tuning.preparation import Preparation
from kbench.tuning.recipe import Cell, Recipe
from kbench.tuning.sample import Sample

MAP_SIDE = 160
MAP_ROWS = 1500
MAP_MARGIN = 0.05


class _Scored(NamedTuple):
    result: SplitResult
    predictions: Predictions
    decision_map: DecisionMap | None
    held_out: Predictions | None


def shared_geometry(cell: Cell, data: Dataset) -> list[LearntGeometry]:
    """For all methods on this cell's split."""
    return [learn_geometry(cell.recipe, *_tuning_rows(cell, data))]


def run_cells(
    cells: Sequence[Cell], data: Dataset, learnt: LearntGeometry | None = None
) -> list[Finished]:
    """For one cell, or for several that differ only in their sweep's value and so share fits."""
    sample, folds = _tuning_rows(cells[0], data)
    choices = choose([cell.recipe for cell in cells], sample, learnt, folds)
    finished = []
    for cell, choice in zip(cells, choices, strict=True):
        with warnings.catch_warnings(action="ignore"):
            scored = [_score(cell, choice, data, split) for split in cell.splits(data)]
        results, predictions, maps, held_out = zip(*scored, strict=True)
        result = CellResult(
            choice.params,
            cell.recipe.method_seed,
            choice.search,
            list(results),
            geometry=choice.learnt_geometry,
            geometry_seconds=choice.geometry_seconds,
        )
        finished.append(Finished(result, list(predictions), choice.log, maps[0], held_out))
    return finished


def retime_cell(cell: Cell, result: CellResult, data: Dataset) -> list[Timing]:
    """Each split's times at a setting that was chosen before."""
    choice = stored_choice(cell.recipe, data.classes, result)
    return [_score(cell, choice, data, split).result.timing for split in cell.splits(data)]


def stored_choice(recipe: Recipe, classes: Sequence[str], result: CellResult) -> Choice:
    method = Method(
        recipe.method._replace(params=recipe.method.params | recipe.sweep), classes, result.seed
    )
    preparation = plain_preparation(recipe, method)
    if result.geometry:
        preparation = Preparation(result.geometry)
    return Choice(
        method, preparation_for(method, aim_of(recipe, method), preparation), result.params
    )


def _tuning_rows(cell: Cell, data: Dataset) -> tuple[Sample, list[Split] | None]:
    """The split's training rows; or, under an optimistic protocol, all rows with their folds."""
    splits = cell.splits(data)
    if cell.protocol.is_optimistic:
        return Sample.of(data), splits
    return Sample.of(data).take(splits[0].train), None


def _score(cell: Cell, choice: Choice, data: Dataset, split: Split) -> _Scored:
    if not len(split.test):
        raise FitError("this split has no test rows; use fewer folds or groups")
    train, test = map(Sample.of(data).take, split)
    pipeline = fit_pipeline(cell.recipe, train, choice, is_timed=True)
    predicted, predict_seconds = _timed_labels(pipeline, pipeline.preprocessor.transform(test.X))
    scores = None
    if cell.recipe.wants_probabilities and choice.method.contract.has_scores:
        scores = pipeline.probabilities(test.X)
        if not np.isfinite(scores).all():
            raise FitError("the model's probabilities are not finite")

    predictions = replace(test.truth(), predicted=predicted, scores=scores)
    commonest = np.full_like(predicted, train.truth().class_totals.argmax())
    identity = data.checksum.encode() + split.train.tobytes() + split.test.tobytes()
    result = SplitResult(
        id=sha256(identity).hexdigest()[:16],
        n_train=len(split.train),
        n_test=len(split.test),
        scores={name: defined_score(metric, predictions) for name, metric in METRICS.items()},
        majority_error=ERROR.score(replace(predictions, predicted=commonest)),
        fit=pipeline.info(),
        timing=Timing(pipeline.fit_seconds, predict_seconds),
        calibrate_seconds=pipeline.calibrate_seconds,
    )
    is_plane = len(data.columns) == 2 and not any(column.categories for column in data.columns)
    is_first = cell.place.repeat == cell.place.fold == 0
    drawn = decision_map(pipeline, train) if is_plane and is_first else None
    held_out = pipeline.held_out if pipeline.aim.metric.needs_a_rule else None
    return _Scored(result, predictions, drawn, held_out)


def _timed_labels(pipeline: Pipeline, X: np.ndarray) -> tuple[np.ndarray, float]:
    """On one thread, so that all methods are timed alike."""

    def prepare() -> Callable[[], np.ndarray]:
        own = X.copy()
        pipeline.choice.method.reseed()
        return lambda: pipeline.decide(own)

    with threads(1):
        predicted, seconds = CLOCK.measure(prepare)
    return pipeline.fitted.checked(predicted, len(X)), seconds


def decision_map(pipeline: Pipeline, train: Sample) -> DecisionMap:
    steps = pipeline.preprocessor
    raw = np.where(np.isnan(train.X), steps.fill, train.X).clip(steps.low, steps.high)
    low, high = raw.min(axis=0), raw.max(axis=0)
    corners = np.array([low - MAP_MARGIN * (high - low), high + MAP_MARGIN * (high - low)])
    ticks = np.linspace(corners[0], corners[1], MAP_SIDE).T
    plane = np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, 2)
    model, shown = pipeline.fitted.portable(), slice(None, None, 1 + len(train.y) // MAP_ROWS)
    vectors = np.empty((0, 2))
    if (
        model and len(model.vectors) and not (steps.knots.size or steps.mapping.size)
    ):  # ranks and maps cannot be undone
        scales = model.scales if isinstance(model, KernelModel) else None
        factor = steps.factor * (1 if scales is None else scales)
        vectors = model.vectors / np.where(factor == 0, 1, factor) + steps.shift
        vectors = vectors.clip(steps.low, steps.high)  # as the rows are
    classes = pipeline.labels(plane).reshape(MAP_SIDE, MAP_SIDE).astype(np.int16)
    return DecisionMap(classes, corners, raw[shown], train.y[shown], vectors)
