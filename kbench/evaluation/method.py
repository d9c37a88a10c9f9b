"""Any scikit-learn classifier before it is fitted, with a default for what `MethodContract` allows."""

import inspect
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.utils.validation import has_fit_parameter

from kbench.data.dataset import find_class
from kbench.data.preprocess import PRECOMPUTED
from kbench.errors import FitError, InputError, describe, unknown
from kbench.evaluation.fitted import Fitted, offers, pad_classes
from kbench.evaluation.preparation import TrainingRows
from kbench.evaluation.spec import MethodRef, find_method
from kbench.kernels import Gaussian
from kbench.methods.code import Code, load_class
from kbench.methods.parameters import check_values
from kbench.methods.training_set import class_weights
from kbench.parallel import blocks, pmap
from kbench.space import LARGER_IS_SIMPLER, Axis, Grid, Setting, Space, penalties

Answers = tuple[list[int], np.ndarray | Exception]  # of the settings at these positions
CHECKED_VALUES = 200  # of a long range, an even sample is checked
FITS_AT_ONCE = 32


class Method:
    """A classifier with its fixed parameters. It sees classes as positions among `classes`."""

    def __init__(self, ref: MethodRef, classes: Sequence[str], seed: int = 0) -> None:
        code, params = ref.code, ref.params
        self.classes, self.fixed, self.grid, self.seed = list(classes), params, ref.grid, seed
        self._kernels = {name: load_class(each) for name, each in ref.kernels}
        cls = load_class(code)
        try:
            if callable(cls):
                self.template = cls(**self._resolved(_accepted(cls, params)))
            else:  # an estimator, whose own settings count as fixed
                self.template, self.fixed = clone(cls), _own_params(cls) | params
            self.parameters = self.template.get_params()
        except (TypeError, AttributeError) as error:
            raise InputError(f"{code.class_name} is not a usable classifier: {error}") from error
        has_tags = hasattr(self.template, "__sklearn_tags__")
        if not hasattr(self.template, "predict") or (has_tags and is_regressor(self.template)):
            raise InputError(f"{code.class_name} is not a classifier")
        seeds = {
            name: seed
            for name in self.parameters
            if name.endswith("random_state") and name not in self.fixed
        }
        known = {
            name: value
            for name, value in self.fixed.items()
            if name in self.parameters and (name in params or _is_class_weight(name))
        }
        self.template.set_params(**self._resolved(seeds | known))
        # What it would tune inside `fit` is searched outside, on folds that keep to groups and time.
        self.left_open = [
            name
            for name in getattr(self.template, "tunes_itself", ())
            if getattr(self.template, name) == "auto"
        ]
        self.fixed = {name: each for name, each in self.fixed.items() if name not in self.left_open}
        if self.grid is not None:
            self.grid = {name: ["auto"] for name in self.left_open} | self.grid
        self.takes_weights = has_fit_parameter(self.template, "sample_weight")

    @property
    def is_tuned(self) -> bool:
        return hasattr(self.template, "search_space") if self.grid is None else bool(self.grid)

    @property
    def takes_kernel_matrix(self) -> bool:
        """In place of rows. A grid may not mix that with other kernels."""
        kernels = (self.grid or {}).get("kernel") or [self.template.get_params().get("kernel")]
        return PRECOMPUTED in kernels

    def takes_kernel(self, name: str) -> bool:
        """Whatever else its grid sets."""
        if not hasattr(self.template, "kernel_names"):
            return False
        listed = [
            {parameter: value}
            for parameter, values in (self.grid or {}).items()
            for value in values[:CHECKED_VALUES]
        ]
        return all(name in self.make(setting).kernel_names for setting in [{}, *listed])

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.template, "predict_proba")

    @property
    def has_scores(self) -> bool:
        is_by_pairs = self.parameters.get("decision_function_shape") == "ovo"
        has_decisions = hasattr(self.template, "decision_function") and not is_by_pairs
        return self.has_probabilities or has_decisions

    @property
    def is_thread_safe(self) -> bool:
        return offers(self.template, "thread_safe") and self.template.thread_safe

    @property
    def is_costly(self) -> bool:
        return getattr(self.template, "is_costly", False)

    @property
    def path_gives_its_scores(self) -> bool:
        """On their own scale, and not just in their order."""
        return offers(self.template, "class_scores") or not offers(self.template, "path")

    @property
    def needs_scaling(self) -> bool:
        return getattr(self.template, "needs_scaling", True)

    @property
    def space_for_rare_classes(self) -> Space:
        space = getattr(self.template, "space_for_rare_classes", {})
        return {name: axis for name, axis in space.items() if name not in self.fixed}

    @property
    def has_byte_budget(self) -> bool:
        return "reserved_bytes" in self.parameters

    def guide(self, setting: Setting) -> "Method | None":
        if not hasattr(self.template, "guide"):
            return None
        ref = find_method(self.make(setting).guide(), {}, None, {}, Path())
        positions = list(map(str, range(len(self.classes))))  # which its class weights now go by
        return Method(ref, positions, self.seed)

    @property
    def nested_parameter(self) -> str | None:
        if not offers(self.template, "path"):
            return None
        return getattr(self.template, "nested_parameter", None)

    @property
    def weighs_classes(self) -> bool:
        """At any setting of its grid."""
        choices = {name: [value] for name, value in self.fixed.items()} | (self.grid or {})
        return any(any(values) for name, values in choices.items() if _is_class_weight(name))

    def check(self, setting: Setting) -> None:
        """Refuse unknown parameters, and values that the classifier says are out of range."""
        known = [*self.parameters, "class_weight"]
        if unknown_names := [name for name in setting if name not in known]:
            raise InputError(unknown("parameter", unknown_names[0], known))
        try:
            estimator = self.make(setting)
            if "class_weight" not in self.parameters:
                check_values({"class_weight": setting.get("class_weight")})
            if hasattr(estimator, "check_params"):
                estimator.check_params()
            elif hasattr(estimator, "_parameter_constraints"):
                estimator._validate_params()
        except ValueError as error:
            raise InputError(str(error)) from error

    def check_choices(self, name: str, values: list[Any], may_be_auto: bool) -> None:
        if may_be_auto and values == ["auto"] and name in self.parameters:
            values = list(self.spaces({name: values}, np.eye(2), np.arange(2), {})[0][name].values)
        for value in values[:: 1 + len(values) // CHECKED_VALUES]:
            self.check({name: value})

    def memory_bytes(self, setting: Setting, class_rows: np.ndarray, n_features: int) -> int:
        """What a fit needs beside the data, as far as the method says."""
        if not hasattr(self.template, "memory_bytes"):
            return 0
        estimate = self.make(setting).memory_bytes
        details = _accepted(estimate, {"n_features": n_features, "class_rows": class_rows})
        return int(estimate(int(class_rows.sum()), **details))

    def spaces(
        self, grid: Grid | None, X: np.ndarray, y: np.ndarray, given: Setting
    ) -> list[Space]:
        """The axes of a grid, or without one the method's own for what is not fixed.

        Automatic widths depend on the kernel, so then each kernel of a grid has a space of its own.
        `given` holds further fixed parameters.
        """
        if grid is None:
            own = self._own_space(given, X, y)
            return [{name: axis for name, axis in own.items() if name not in self.fixed}]
        space = {name: Axis(_simplest_first(name, grid[name])) for name in sorted(grid)}
        if not (automatic := [name for name in space if grid[name] == ["auto"]]):
            return [space]
        spaces = []
        for setting in [{"kernel": kernel} for kernel in grid.get("kernel", ())] or [{}]:
            own = self._own_space({**given, **setting}, X, y)
            defaults = {"C": penalties()} | Gaussian().search_space(X) | own
            axes = {name: defaults[name] for name in automatic if name in defaults}
            spaces.append(space | axes | {name: Axis([value]) for name, value in setting.items()})
        return spaces

    def _own_space(self, setting: Setting, X: np.ndarray, y: np.ndarray) -> Space:
        if not hasattr(self.template, "search_space"):
            return {}
        own = self.make(setting).search_space(X.copy(), y.copy())
        return {name: a if isinstance(a, Axis) else Axis(list(a)) for name, a in own.items()}

    def make(self, setting: Setting) -> Any:
        coded = dict(self._resolved(setting))
        if "class_weight" not in self.parameters:
            coded.pop("class_weight", None)
        return clone(self.template).set_params(**coded)

    def reseed(self) -> None:
        """For classifiers that draw from a global generator, so that no fit depends on another."""
        if not self.is_thread_safe:
            np.random.seed(self.seed)
            random.seed(self.seed)

    def prepare_fit(self, setting: Setting, train: TrainingRows) -> Callable[[], Fitted]:
        """All that comes before a fit is done here, so that the fit alone can be timed.

        Class weights reach it as `class_weight`, else as `sample_weight`, else as factors on its
        probabilities. The result says so if any weights could not be used.
        """
        estimator = self.make({**setting, **train.reservation})
        weights, factors = train.weights, None
        seen, codes = np.unique(train.y, return_inverse=True)
        if self._weighs_for_it(setting):
            wanted = self._resolved({**self.fixed, **setting})["class_weight"]
            factors = class_weights(wanted, seen, np.bincount(codes, weights))
            if self.takes_weights:
                weights, factors = factors[codes] * (1.0 if weights is None else weights), None
        ignored = weights is not None and not self.takes_weights
        extra = {} if weights is None or ignored else {"sample_weight": weights.copy()}
        if factors is not None and not self.has_probabilities:
            factors, ignored = None, True
        extra |= _held_out(estimator.fit, train)
        X, y = train.X.copy(), train.y.copy()  # a class may write to its input
        self.reseed()

        def fit() -> Fitted:
            estimator.fit(X, y, **extra)
            return Fitted(estimator, seen, len(self.classes), factors, ignored)

        return fit

    def fit(self, setting: Setting, train: TrainingRows) -> Fitted:
        return self.prepare_fit(setting, train)()

    def _weighs_for_it(self, setting: Setting) -> bool:
        wanted = setting.get("class_weight", self.fixed.get("class_weight"))
        return bool(wanted) and "class_weight" not in self.parameters

    def path(
        self, train: TrainingRows, X_valid: np.ndarray, settings: list[Setting], with_scores: bool
    ) -> Iterator[Answers]:
        """Scores (settings, rows, classes) or, if they are not asked for, perhaps just labels."""
        labels_only = not with_scores and offers(self.template, "label_path")
        name = "label_path" if labels_only else "path"
        weights = {} if train.weights is None else {"sample_weight": train.weights.copy()}
        path = getattr(self.template, name) if offers(self.template, name) else None
        lacks_weights = path and weights and not _accepted(path, weights)
        if not path or lacks_weights or any(map(self._weighs_for_it, settings)):
            yield from self._fit_each(train, X_valid, settings, with_scores)
            return
        seen, reservation = np.unique(train.y), train.reservation
        coded = [{**self._resolved(setting), **reservation} for setting in settings]
        extra = weights | _held_out(path, train)
        self.reseed()
        for at, answer in path(train.X.copy(), train.y.copy(), X_valid.copy(), coded, **extra):
            positions = np.atleast_1d(at).tolist()
            if isinstance(answer, Exception):
                yield positions, answer
            elif labels_only:
                yield positions, seen[np.reshape(answer, (len(positions), len(X_valid)))]
            else:
                scores = np.reshape(answer, (len(positions), len(X_valid), -1))
                yield positions, pad_classes(scores, seen, len(self.classes))

    def _fit_each(
        self, train: TrainingRows, X_valid: np.ndarray, settings: list[Setting], with_scores: bool
    ) -> Iterator[Answers]:
        def answer(at: int) -> Answers:
            try:
                fitted = self.fit(settings[at], train)
                if not with_scores:
                    return [at], fitted.labels(X_valid)[None]
                if self.has_scores:
                    return [at], fitted.scores(X_valid)[None]
                return [at], np.eye(len(self.classes))[fitted.labels(X_valid)][None]
            except MemoryError:
                raise
            except Exception as error:
                return [at], FitError(describe(error))

        for part in blocks(len(settings), FITS_AT_ONCE):
            yield from pmap(answer, range(len(settings))[part], self.is_thread_safe)

    def _resolved(self, setting: Setting) -> Setting:
        """A config gives functions and classes by name; classifiers see callables and positions."""
        if isinstance(kernel := setting.get("kernel"), str) and kernel in self._kernels:
            setting = {**setting, "kernel": self._kernels[kernel]}
        return {
            name: self._by_position(name, value) if _is_class_weight(name) else value
            for name, value in setting.items()
        }

    def _by_position(self, name: str, weights: Any) -> Any:
        if not isinstance(weights, Mapping):
            return weights
        try:
            named = {find_class(label, self.classes): weight for label, weight in weights.items()}
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        return {c: named.get(c, 1.0) for c in range(len(self.classes))}


@contextmanager
def global_generators_kept() -> Iterator[None]:
    """`Method.reseed` must not reach the program that called kbench."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


def required_params(code: Code, params: Setting) -> Setting:
    """Those of `params` that the class cannot be made without."""
    cls = load_class(code)
    accepted = inspect.signature(cls).parameters if callable(cls) else {}
    required = [name for name, each in accepted.items() if each.default is each.empty]
    return {name: value for name, value in params.items() if name in required}


def _own_params(estimator: Any) -> dict[str, Any]:
    """Those that were set on it, as far as that can be told, and its steps' class weights."""
    defaults = inspect.signature(type(estimator)).parameters
    named = getattr(estimator, "_named_params", ())
    own = {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if name in named or name not in defaults or repr(value) != repr(defaults[name].default)
    }
    nested = estimator.get_params().items()
    return own | {name: value for name, value in nested if _is_class_weight(name) and value}


def _is_class_weight(parameter: str) -> bool:
    return parameter.rpartition("__")[2] == "class_weight"


def _accepted(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that the function names."""
    names = inspect.signature(function).parameters if arguments else ()
    return {name: value for name, value in arguments.items() if name in names}


def _held_out(function: Callable[..., Any], train: TrainingRows) -> dict[str, Any]:
    return (
        {} if train.held_out is None else _accepted(function, {"held_out": train.held_out.copy()})
    )


def _simplest_first(name: str, values: list[Any]) -> list[Any]:
    if not all(isinstance(value, Real) for value in values):
        return values
    return sorted(values, reverse=name.rpartition("__")[2] in LARGER_IS_SIMPLER)
