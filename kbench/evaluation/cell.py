"""Running a cell: tune, refit cold, predict, measure."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from kbench.data.dataset import Dataset
from kbench.data.splits import Split
from kbench.errors import FitError
from kbench.evaluation.calibration import calibrate
from kbench.evaluation.clock import CLOCK
from kbench.evaluation.decision_map import decision_map
from kbench.evaluation.final import FinalModel, fit_final, probabilities
from kbench.evaluation.fitted import Fitted
from kbench.evaluation.folds import Fold, Folds
from kbench.evaluation.geometry import choose_geometry
from kbench.evaluation.method import Method
from kbench.evaluation.preparation import Preparation
from kbench.evaluation.spec import USUAL_TUNING_FOLDS, Cell
from kbench.evaluation.tuning import Choice, Tuner
from kbench.metrics import ERROR, METRICS, Predictions, defined_score
from kbench.parallel import threads
from kbench.records import (
    CellResult,
    DecisionMap,
    Finished,
    Geometry,
    SearchTable,
    SplitResult,
    Timing,
)
from kbench.space import Setting


class _Timed(NamedTuple):
    fitted: Fitted
    predicted: np.ndarray
    timing: Timing
    converged: bool


class _Scored(NamedTuple):
    result: SplitResult
    predictions: Predictions
    decision_map: DecisionMap | None


class LearntGeometry(NamedTuple):
    preparation: Preparation
    seconds: float


def learn_geometry(cell: Cell, data: Dataset) -> list[LearntGeometry]:
    """For all methods on this cell's split: the choice, and the maps of the folds that they use."""
    start, plain = CLOCK.now(), Preparation.plain(cell.scale)
    rows, folds = _tuning_folds(cell, data, plain)
    preparation = Preparation(choose_geometry(folds, cell.geometry_scales))
    if preparation.geometry.mapping != "none":
        for each in [rows, *(split.train for split in folds.splits)]:
            preparation.fit(data, each)
    return [LearntGeometry(preparation, CLOCK.now() - start)]


def run_cells(
    cells: Sequence[Cell], data: Dataset, learnt: LearntGeometry | None = None
) -> list[Finished]:
    """For one cell, or for several that differ only in their sweep's value and so share fits."""
    preparation = learnt.preparation if learnt else Preparation.plain(cells[0].scale)
    if learnt:
        cells = [_with_kernel(cell, data, preparation.geometry.kernel) for cell in cells]
    first = cells[0]
    method, splits = _method(first, data), first.protocol.outer(data, first.place, first.seed)
    preparation, finished = method.own(preparation), []
    with warnings.catch_warnings(action="ignore"):
        for setting, search, table in _tune(cells, data, method, preparation):
            scored = [_score(first, data, method, setting, split, preparation) for split in splits]
            results, predictions, maps = zip(*scored, strict=True)
            params = first.method.params | setting
            result = CellResult(params, first.method_seed, search, list(results))
            if learnt:
                result = replace(
                    result, geometry=preparation.geometry, geometry_seconds=learnt.seconds
                )
            finished.append(Finished(result, list(predictions), table, maps[0]))
    return finished


class TunedModel(NamedTuple):
    method: Method
    final: FinalModel
    result: CellResult  # with no splits
    search_table: SearchTable | None


def fit_tuned(cell: Cell, data: Dataset) -> TunedModel:
    """What a run does with the cell's training rows, for a model to keep."""
    preparation = Preparation.plain(cell.scale)
    if cell.geometry_scales:
        preparation = learn_geometry(cell, data)[0].preparation
        cell = _with_kernel(cell, data, preparation.geometry.kernel)
    method = _method(cell, data)
    preparation = method.own(preparation)
    with warnings.catch_warnings(action="ignore"):
        ((setting, search, table),) = _tune([cell], data, method, preparation)
    final = fit_final(method, setting, *_tuning_folds(cell, data, preparation))
    geometry = preparation.geometry if cell.geometry_scales else None
    result = CellResult(
        cell.method.params | setting, cell.method_seed, search, [], geometry=geometry
    )
    return TunedModel(method, final, result, table)


def retime_cell(cell: Cell, result: CellResult, data: Dataset) -> list[Timing]:
    """Each split's times at a setting that was chosen before."""
    method, splits = _method(cell, data), cell.protocol.outer(data, cell.place, cell.seed)
    preparation = method.own(Preparation(result.geometry or Geometry(cell.scale)))
    folds = (Fold.of(data, split, preparation) for split in splits)
    return [_time(method, result.params, fold).timing for fold in folds]


def _method(cell: Cell, data: Dataset) -> Method:
    ref = cell.method._replace(params=cell.method.params | cell.sweep)
    return Method(ref, data.classes, cell.method_seed)


def _with_kernel(cell: Cell, data: Dataset, kernel: str) -> Cell:
    """Unless the method lacks it, or the user chose a kernel or widths that are meant for one."""
    ref, method = cell.method, _method(cell, data)
    searched = [name for name, values in (ref.grid or {}).items() if values != ["auto"]]
    is_free = not {"kernel", "gamma"} & {*method.fixed, *searched}
    if is_free and kernel in getattr(method.template, "kernel_names", ()):
        return cell._replace(method=ref._replace(params=ref.params | {"kernel": kernel}))
    return cell


def _inner_folds(cell: Cell, data: Dataset, rows: np.ndarray, preparation: Preparation) -> Folds:
    count = cell.tuning.folds or USUAL_TUNING_FOLDS
    return Folds(data, cell.protocol.inner(data, rows, count, [*cell.seeds, 1]), preparation)


def _tuning_folds(cell: Cell, data: Dataset, preparation: Preparation) -> tuple[np.ndarray, Folds]:
    """The rows that tuning may see, and their folds."""
    splits = cell.protocol.outer(data, cell.place, cell.seed)
    if cell.protocol.is_optimistic:
        return np.arange(len(data.y)), Folds(data, splits, preparation)
    return splits[0].train, _inner_folds(cell, data, splits[0].train, preparation)


def _tune(
    cells: Sequence[Cell], data: Dataset, method: Method, preparation: Preparation
) -> list[Choice]:
    cell, grid = cells[0], cells[0].method.grid
    if grid == {} or (grid is None and not hasattr(method.template, "search_space")):
        return [Choice(each.sweep) for each in cells]
    rows, folds = _tuning_folds(cell, data, preparation)
    all_folds = cell.protocol.is_optimistic or cell.tuning.folds is not None
    metric = METRICS[cell.tuning.metric]
    tuner = Tuner(method, grid, metric, preparation.fit(data, rows), folds, all_folds)
    return tuner.tune([each.sweep for each in cells])


def _time(method: Method, setting: Setting, fold: Fold) -> _Timed:
    """A cold fit and its predictions, on one thread so that all methods are timed alike."""
    if len(np.unique(fold.train.y)) < 2 or not len(fold.X_test):
        raise FitError(
            "this split has one training class or no test rows; use fewer folds or groups"
        )

    def prepare_predict() -> Callable[[], np.ndarray]:
        X = fold.X_test.copy()
        method.reseed()
        return lambda: fitted.predict(X, copy=False)

    with threads(1), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fitted, fit_seconds = CLOCK.measure(lambda: method.prepare_fit(setting, fold.train))
        predicted, predict_seconds = CLOCK.measure(prepare_predict)
    converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    predicted = fitted.checked(predicted, len(fold.X_test))
    return _Timed(fitted, predicted, Timing(fit_seconds, predict_seconds), converged)


def _score(
    cell: Cell,
    data: Dataset,
    method: Method,
    setting: Setting,
    split: Split,
    preparation: Preparation,
) -> _Scored:
    fold = Fold.of(data, split, preparation)
    fitted, predicted, timing, converged = _time(method, setting, fold)
    calibrator = calibrate_seconds = scores = None
    if cell.wants_probabilities and method.needs_calibration(setting):
        start = CLOCK.now()
        calibrator = calibrate(method, setting, _inner_folds(cell, data, split.train, preparation))
        calibrate_seconds = CLOCK.now() - start
    if cell.wants_probabilities and method.has_scores:
        scores = probabilities(fitted, calibrator, fold.X_test)
        if not np.isfinite(scores).all():
            raise FitError("the model's probabilities are not finite")

    predictions = replace(fold.truth, predicted=predicted, scores=scores)
    commonest = np.bincount(fold.train.y, fold.train.weights).argmax()
    identity = data.checksum.encode() + split.train.tobytes() + split.test.tobytes()
    result = SplitResult(
        id=sha256(identity).hexdigest()[:16],
        n_train=len(split.train),
        n_test=len(split.test),
        scores={name: defined_score(metric, predictions) for name, metric in METRICS.items()},
        majority_error=ERROR.score(
            replace(fold.truth, predicted=np.full_like(predicted, commonest))
        ),
        fit=fitted.info(converged),
        timing=timing,
        calibrate_seconds=calibrate_seconds,
    )
    is_plane = len(data.columns) == 2 and not any(column.categories for column in data.columns)
    is_first = cell.place.repeat == cell.place.fold == 0
    drawn = decision_map(fitted, fold.train, data.X[split.train]) if is_plane and is_first else None
    return _Scored(result, predictions, drawn)
