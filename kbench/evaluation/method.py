"""Any scikit-learn classifier, as the tuner and a cell need to see it."""

import inspect
import pickle
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor

from kbench.errors import FitError, InputError, describe, unknown
from kbench.evaluation.calibration import Scores
from kbench.execution.code import Code, load_class
from kbench.kernels import Gaussian
from kbench.methods.contract import PathStep
from kbench.methods.training_set import class_weights
from kbench.models import count_distinct
from kbench.parallel import blocks, pmap
from kbench.space import LARGER_IS_SIMPLER, Axis, Setting, Space, penalties

BEHAVIOUR = {"fit", "predict", "decision_function", "predict_proba", "path"}


class Method:
    """Labels are positions among `classes`, and scores always have a column for each."""

    def __init__(self, code: Code, params: Setting, classes: Sequence[str], seed: int = 0) -> None:
        self.classes, self.fixed, self.is_library = list(classes), params, not code.files
        cls = load_class(code)
        try:
            accepted = inspect.signature(cls).parameters
            self.template = cls(**self._coded({k: v for k, v in params.items() if k in accepted}))
            self.parameters = self.template.get_params()
        except (TypeError, AttributeError) as error:
            raise InputError(f"{code.class_name} is not a usable classifier: {error}") from error
        if not hasattr(self.template, "predict") or (
            hasattr(self.template, "__sklearn_tags__") and is_regressor(self.template)
        ):
            raise InputError(f"{code.class_name} is not a classifier")
        seeds = {name: seed for name in self.parameters if name.endswith("random_state")}
        known = {name: value for name, value in params.items() if name in self.parameters}
        self.template.set_params(**self._coded({**seeds, **known}))

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.template, "predict_proba")

    @property
    def has_scores(self) -> bool:
        by_pairs = self.parameters.get("decision_function_shape") == "ovo"
        return hasattr(self.template, "decision_function") and not by_pairs

    def _may_use(self, shortcut: str) -> bool:
        """Not if a subclass has changed the behaviour that an inherited shortcut stands for."""
        for cls in type(self.template).__mro__:
            if shortcut in vars(cls):
                return True
            if not _is_ours(cls) and BEHAVIOUR & vars(cls).keys():
                break
        return False

    def defensive_copy(self, array: np.ndarray) -> np.ndarray:
        """Other people's classes may write into their input, which later fits still need."""
        return array if _is_ours(type(self.template)) else array.copy()

    def make(self, setting: Setting) -> Any:
        return clone(self.template).set_params(**self._coded(setting))

    def check(self, setting: Setting) -> None:
        """Refuse unknown parameters, and values that the classifier says are out of range."""
        if unknown_names := [name for name in setting if name not in self.parameters]:
            raise InputError(unknown("parameter", unknown_names[0], self.parameters))
        try:
            estimator = self.make(setting)
            if hasattr(estimator, "check_params"):
                estimator.check_params()
            elif hasattr(estimator, "_parameter_constraints"):
                estimator._validate_params()
        except ValueError as error:
            raise InputError(str(error)) from error

    def check_choices(self, name: str, values: list, may_be_auto: bool) -> None:
        if may_be_auto and values == ["auto"] and name in self.parameters:
            rows = np.eye(2)
            values = list(self.space({name: values}, rows, np.arange(2))[name].values)
        for value in values[:: 1 + len(values) // 200]:
            self.check({name: value})

    def memory_bytes(self, n_rows: int) -> int:
        """The least that a fit needs, as far as the method says."""
        return getattr(self.template, "memory_bytes", lambda n: 0)(n_rows)

    def space(self, grid: Mapping[str, list] | None, X: np.ndarray, y: np.ndarray) -> Space:
        def default() -> Space:
            own: dict = getattr(self.template, "search_space", lambda X, y: {})(X, y)
            return {name: a if isinstance(a, Axis) else Axis(list(a)) for name, a in own.items()}

        def automatic(name: str) -> Axis:
            shared = Gaussian().search_space(X) | {"C": penalties()}
            return default().get(name) or shared.get(name) or Axis(["auto"])

        if grid is None:
            return {name: axis for name, axis in default().items() if name not in self.fixed}
        return {
            name: automatic(name) if values == ["auto"] else Axis(_simplest_first(name, values))
            for name, values in sorted(grid.items())
        }

    def path(
        self, X: np.ndarray, y: np.ndarray, X_valid: np.ndarray, settings: list[Setting], soft: bool
    ) -> Iterator[PathStep]:
        """Validation scores; unless `soft`, perhaps just the labels, shaped (settings, rows)."""
        labels_only = not soft and self._may_use("label_path")
        if not (labels_only or self._may_use("path")):
            yield from self._fit_each(X, y, X_valid, settings, soft)
            return
        path, seen = self.template.label_path if labels_only else self.template.path, np.unique(y)
        coded = list(map(self._coded, settings))
        for at, answer in path(self.defensive_copy(X), y, self.defensive_copy(X_valid), coded):
            at = np.atleast_1d(at).tolist()
            if isinstance(answer, Exception):
                yield at, answer
            elif labels_only:
                yield at, seen[np.reshape(answer, (len(at), len(X_valid)))]
            else:
                yield at, self.pad_classes(np.reshape(answer, (len(at), len(X_valid), -1)), seen)

    def _fit_each(
        self, X: np.ndarray, y: np.ndarray, X_valid: np.ndarray, settings: list[Setting], soft: bool
    ) -> Iterator[PathStep]:
        seen = np.unique(y)

        def fit_one(at: int) -> PathStep:
            try:
                fitted = self.make(settings[at]).fit(self.defensive_copy(X), self.defensive_copy(y))
                if soft and (self.has_probabilities or self.has_scores):
                    return [at], self.scores(fitted, X_valid, seen)[None]
                predicted = self.predict(fitted, X_valid)
                return [at], (np.eye(len(self.classes))[predicted] if soft else predicted)[None]
            except MemoryError:
                raise
            except Exception as error:
                return [at], FitError(describe(error))

        for part in blocks(len(settings), 32):
            yield from pmap(fit_one, range(len(settings))[part], self.is_library)

    def predict(self, fitted: Any, X: np.ndarray) -> np.ndarray:
        return self.checked(fitted.predict(self.defensive_copy(X)), len(X))

    def checked(self, predictions: Any, n_rows: int) -> np.ndarray:
        predicted = np.ravel(predictions)
        if len(predicted) != n_rows or not np.isin(predicted, np.arange(len(self.classes))).all():
            raise ValueError("predict must give one of the training labels for each row")
        return predicted.astype(int)

    def scores(self, fitted: Any, X: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """Logits if the method has probabilities, else its decision function."""
        if self._may_use("class_scores"):
            return self.pad_classes(fitted.class_scores(X), seen)
        if self.has_probabilities:
            probabilities = fitted.predict_proba(self.defensive_copy(X))
            return self.pad_classes(np.log(np.maximum(probabilities, 1e-300)), seen)
        return self.pad_classes(
            np.reshape(fitted.decision_function(self.defensive_copy(X)), (len(X), -1)), seen
        )

    def evidence(self, fitted: Any, X: np.ndarray, seen: np.ndarray) -> Scores:
        margins = fitted.pair_margins(X) if self._may_use("pair_margins") else None
        return Scores(self.scores(fitted, X, seen), margins)

    def row_weights(self, setting: Setting, y: np.ndarray) -> np.ndarray:
        weight = self._coded({**self.fixed, **setting}).get("class_weight")
        seen, codes = np.unique(y, return_inverse=True)
        return class_weights(weight, seen, np.bincount(codes))[codes]

    def pad_classes(self, scores: np.ndarray, seen: np.ndarray) -> np.ndarray:
        if scores.shape[-1] == 1:
            scores = np.concatenate([np.zeros_like(scores), scores], axis=-1)
        if len(seen) == len(self.classes) == scores.shape[-1]:
            return scores
        full = np.full((*scores.shape[:-1], len(self.classes)), -np.inf, scores.dtype)
        full[..., seen] = scores
        return full

    def _coded(self, setting: Setting) -> Setting:
        """A config gives class weights by name, but classifiers see positions."""
        if not isinstance(weights := setting.get("class_weight"), dict):
            return setting
        if unknown_names := [name for name in weights if str(name) not in self.classes]:
            raise InputError("class_weight: " + unknown("class", unknown_names[0], self.classes))
        named = {str(name): weight for name, weight in weights.items()}
        by_position = {c: named.get(name, 1.0) for c, name in enumerate(self.classes)}
        return {**setting, "class_weight": by_position}


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("kbench.")


def required_params(code: Code, params: Setting) -> Setting:
    """Those of `params` that the class cannot be made without."""
    cls = load_class(code)
    accepted = inspect.signature(cls).parameters if callable(cls) else {}
    required = [name for name, p in accepted.items() if p.default is p.empty]
    return {name: value for name, value in params.items() if name in required}


def size_of(fitted: Any) -> dict[str, int | None]:
    vectors = getattr(fitted, "n_vectors_", None)
    if vectors is None and hasattr(fitted, "support_vectors_"):
        vectors = count_distinct(fitted.support_vectors_)
    if (size := getattr(fitted, "model_bytes_", None)) is None:
        try:
            size = len(pickle.dumps(fitted))
        except (pickle.PicklingError, TypeError, AttributeError):
            size = None
    return {"vectors": None if vectors is None else int(vectors), "model_bytes": size and int(size)}


def _simplest_first(name: str, values: list) -> list:
    if not all(isinstance(value, Real) for value in values):
        return values
    return sorted(values, reverse=name.rpartition("__")[2] in LARGER_IS_SIMPLER)
