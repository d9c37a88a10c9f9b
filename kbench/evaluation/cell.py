"""Running a cell: tune, refit cold, predict, measure."""

import copy
import warnings
from hashlib import sha256
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning

from kbench.data.dataset import Dataset
from kbench.data.splits import Split
from kbench.errors import FitError
from kbench.evaluation.clock import CLOCK
from kbench.evaluation.folds import Arrays, Folds
from kbench.evaluation.method import Method, size_of
from kbench.evaluation.tuning import Tuned, Tuner, inner_folds
from kbench.execution.task import Outcome, Task
from kbench.metrics import label_metrics, probability_metrics
from kbench.parallel import threads
from kbench.space import Setting

MAP_SIDE, MAP_ROWS = 160, 1500
ROW_ARRAYS = ("rows", "labels", "predictions", "probabilities")


def run_task(task: Task, data: Dataset) -> list[Outcome]:
    design, (repeat, fold, _) = task.design, task.place
    seed = [design.seed, repeat, fold]
    state = int(np.random.SeedSequence(seed).generate_state(1)[0] >> 1)
    np.random.seed(state)  # for classifiers that draw from the global generator
    params = {**task.params, **task.variants[0]}
    method = Method(task.code, params, data.classes, state)
    splits = design.splits(data, *task.place)
    if task.retime is not None:
        timings = [_time(method, task.retime, Arrays.of(data, s, design.scale))[2] for s in splits]
        return [Outcome({"status": "ok", "splits": timings}, {})]

    start, tuned = CLOCK.now(), [Tuned(variant, {"tried": 0}, {}) for variant in task.variants]
    if task.grid or (task.grid is None and hasattr(method.template, "search_space")):
        if design.protocol == "best-cv":
            rows, folds = np.arange(len(data.y)), Folds(data, splits, design.scale, design.metric)
        else:
            rows, folds = splits[0].train, inner_folds(data, design, splits[0].train, seed)
        with threads(task.threads), warnings.catch_warnings(action="ignore"):
            tuner = Tuner(method, task.grid, folds, rows, design.scores_all_folds)
            tuned = tuner.tune(list(task.variants))
    seconds = (CLOCK.now() - start) / len(tuned)

    outcomes = []
    for setting, record, table in tuned:
        scored = [_evaluate(task, data, method, setting, split, seed) for split in splits]
        record |= {
            "status": "ok",
            "params": {**task.params, **setting},
            "seed": state,
            "tune_seconds": seconds if record["tried"] else None,
            "splits": [outcome.record for outcome in scored],
        }
        arrays = {
            name: np.concatenate([o.arrays[name] for o in scored])
            for name in ROW_ARRAYS
            if name in scored[0].arrays
        }
        outcomes.append(Outcome(record, scored[0].arrays | arrays | table))
    return outcomes


def _time(
    method: Method, setting: Setting, arrays: Arrays
) -> tuple[Any, np.ndarray, dict[str, Any]]:
    """A cold fit and its predictions, on one thread so that all methods are timed alike."""
    if len(np.unique(arrays.y)) < 2 or not len(arrays.y_test):
        raise FitError(
            "this split has one training class or no test rows; use fewer folds or groups"
        )
    blank, defensive_copy = method.make(setting), method.defensive_copy
    with threads(1), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fitted, fit = CLOCK.measure(
            type(blank).fit,
            lambda: (copy.deepcopy(blank), defensive_copy(arrays.X), defensive_copy(arrays.y)),
        )
        predicted, predict = CLOCK.measure(fitted.predict, lambda: (defensive_copy(arrays.X_test),))
    predicted = method.checked(predicted, len(arrays.y_test))
    converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    record = {"fit_seconds": fit, "predict_seconds": predict, "converged": converged}
    return fitted, predicted, record


def _evaluate(
    task: Task, data: Dataset, method: Method, setting: Setting, split: Split, seed: list[int]
) -> Outcome:
    arrays = Arrays.of(data, split, task.design.scale)
    fitted, predicted, record = _time(method, setting, arrays)
    y, trained = arrays.y_test, np.bincount(arrays.y)
    record |= label_metrics(y, predicted, len(data.classes)) | size_of(fitted)
    identity = data.checksum.encode() + split.train.tobytes() + split.test.tobytes()
    record |= {
        "id": sha256(identity).hexdigest()[:16],
        "n_train": len(arrays.y),
        "n_test": len(y),
        "majority_error": float(np.mean(y != trained.argmax())),
        "facts": getattr(getattr(fitted, "model_", None), "diagnostics", {}),
    }
    stored = {"rows": split.test, "labels": y, "predictions": predicted}
    stored = {name: array.astype(np.int32) for name, array in stored.items()}

    with threads(task.threads), warnings.catch_warnings(action="ignore"):
        if task.design.probabilities and (method.has_probabilities or method.has_scores):
            seen = np.flatnonzero(trained)
            if method.has_probabilities:
                probabilities = softmax(method.scores(fitted, arrays.X_test, seen), axis=1)
            else:
                start = CLOCK.now()
                folds = inner_folds(data, task.design, split.train, seed)
                calibrator = folds.calibrator(method, setting)
                record["calibrate_seconds"] = CLOCK.now() - start
                probabilities = calibrator.apply(
                    lambda X: method.evidence(fitted, X, seen), arrays.X_test
                )
            if not np.isfinite(probabilities).all():
                raise FitError("the model's probabilities are not finite")
            record |= probability_metrics(y, probabilities)
            stored["probabilities"] = probabilities.astype(np.float32)
        is_plane = len(data.columns) == 2 and not any(c.categories for c in data.columns)
        if is_plane and task.place[:2] == (0, 0):
            stored |= _decision_map(method, fitted, arrays)
    return Outcome(record, stored)


def _decision_map(method: Method, fitted: Any, arrays: Arrays) -> dict[str, np.ndarray]:
    """For two features: predictions over the plane, some rows, and the vectors, in the data's units."""
    low, high = arrays.X.min(axis=0), arrays.X.max(axis=0)
    corners = np.array([low - 0.05 * (high - low), high + 0.05 * (high - low)])
    ticks = np.linspace(corners[0], corners[1], MAP_SIDE).T
    plane = np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, 2)
    vectors = getattr(getattr(fitted, "model_", None), "vectors", np.empty((0, 2)))
    some = slice(None, None, 1 + len(arrays.y) // MAP_ROWS)
    shift, factor = arrays.preprocessor.shift, arrays.preprocessor.factor

    def unscaled(X: np.ndarray) -> np.ndarray:
        return X / np.where(factor == 0, 1, factor) + shift

    return {
        "map": method.predict(fitted, plane).reshape(MAP_SIDE, MAP_SIDE).astype(np.int16),
        "map_corners": unscaled(corners),
        "map_points": unscaled(arrays.X[some]),
        "map_labels": arrays.y[some],
        "map_vectors": unscaled(vectors),
    }
