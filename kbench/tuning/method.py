"""Any scikit-learn classifier before it is fitted, with a default for what `MethodContract` allows."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor

from kbench.data.dataset import find_class
from kbench.kernels import KERNELS, Gaussian, Kernel
from kbench.kernels.matrices import between_rows
from kbench.methods.code import load_class
from kbench.methods.contract import MethodContract, parameters_of
from kbench.methods.parameters import check_values
from kbench.methods.training_set import class_weights
from kbench.support import thresholds
from kbench.support.errors import FitError, InputError, describe, unknown
from kbench.support.parallel import blocks, pmap
from kbench.support.space import LARGER_IS_SIMPLER, RIDGES, Axis, Grid, Setting, Space, penalties
from kbench.tuning.fitted import Fitted, pad_classes
from kbench.tuning.preparation import TrainingRows
from kbench.tuning.recipe import MethodRef

type Answers = tuple[list[int], np.ndarray | Exception]  # of the settings at these positions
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
                self.template = cls(**self._resolved(_named_by(cls, params)))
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
        self.contract = MethodContract.of(self.template)
        # What it would tune inside `fit` is searched outside, on folds that keep to groups and time.
        params = self.template.get_params()
        self.left_open = [name for name in self.contract.tunes_itself if params[name] == "auto"]
        self.fixed = {name: each for name, each in self.fixed.items() if name not in self.left_open}
        self.parts: list[Grid | None] = [None]
        if self.grid is not None:
            left_open = {name: ["auto"] for name in self.left_open}
            self.parts = [left_open | part for part in ref.parts or [self.grid]]
            self.grid = left_open | self.grid

    @property
    def is_tuned(self) -> bool:
        return bool(self.contract.search_space if self.grid is None else self.grid)

    @property
    def kernels(self) -> list[Kernel | None]:
        """Those that it will be fitted with; None for any that is not one of kbench's."""
        names = (self.grid or {}).get("kernel") or [self.template.get_params().get("kernel")]
        return [KERNELS.get(name) if isinstance(name, str) else None for name in names]

    @property
    def takes_kernel_matrix(self) -> bool:
        return any(kernel and kernel.takes_matrix for kernel in self.kernels)

    def takes_kernel(self, name: str, n_rows: int) -> bool:
        """Whatever else its grid sets."""
        if self._needs_function(name):
            return n_rows <= thresholds.KERNEL_FUNCTION_ROWS
        listed = [
            {parameter: value}
            for parameter, values in (self.grid or {}).items()
            for value in values[:CHECKED_VALUES]
        ]
        contracts = (MethodContract.of(self.make(setting)) for setting in [{}, *listed])
        return all(name in contract.kernel_names for contract in contracts)

    def _needs_function(self, kernel: Any) -> bool:
        """Whether this is one of kbench's kernels, which the class takes only as a function."""
        is_known = (
            isinstance(kernel, str) and kernel in KERNELS and KERNELS[kernel].form is not None
        )
        contract = self.contract
        return is_known and contract.takes_kernel_function and kernel not in contract.kernel_names

    def _with_kernel_function(self, setting: Setting, X: np.ndarray) -> Setting:
        params = {**self.template.get_params(), **setting}
        if not self._needs_function(params.get("kernel")):
            return setting
        kernel, gamma = KERNELS[params["kernel"]], params.get("gamma")
        shape = {name: params[name] for name in ("degree", "coef0") if name in params}
        gamma = float(gamma) if isinstance(gamma, Real) else kernel.natural_gamma(X)
        return {**setting, "kernel": partial(between_rows, replace(kernel, gamma=gamma, **shape))}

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
            estimator = self.make(self._with_kernel_function(setting, np.eye(2)))
            if "class_weight" not in self.parameters:
                check_values({"class_weight": setting.get("class_weight")})
            if self.contract.check_params:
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
            name = setting.get("kernel", self.template.get_params().get("kernel"))
            widths = (KERNELS[name] if self._needs_function(name) else Gaussian()).search_space(X)
            defaults = {"C": penalties(), "ridge": RIDGES} | widths | own
            axes = {name: defaults[name] for name in automatic if name in defaults}
            spaces.append(space | axes | {name: Axis([value]) for name, value in setting.items()})
        return spaces

    def _own_space(self, setting: Setting, X: np.ndarray, y: np.ndarray) -> Space:
        if not self.contract.search_space:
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
        if not self.contract.thread_safe:
            np.random.seed(self.seed)
            random.seed(self.seed)

    def prepare_fit(
        self, setting: Setting, train: TrainingRows, rough: bool = False
    ) -> Callable[[], Fitted]:
        """All that comes before a fit is done here, so that the fit alone can be timed.

        Class weights reach it as `class_weight`, else as `sample_weight`, else as factors on its
        probabilities. The result says so if any weights could not be used.
        """
        coded = self._with_kernel_function({**setting, **train.reservation}, train.X)
        contract, estimator = self.contract, self.make(coded)
        weights, factors, is_ignored = self._row_weights(setting, train), None, False
        if not contract.weighs_rows:
            factors = self._class_factors(setting, train) if contract.predict_proba else None
            is_ignored = (weights if factors is None else train.weights) is not None
            weights = None
        X, y, seen = train.X.copy(), train.y.copy(), np.unique(train.y)  # a class may write to them
        self.reseed()

        def fit() -> Fitted:
            contract.fit(
                estimator, X, y, sample_weight=weights, held_out=train.held_out, rough=rough
            )
            return Fitted(estimator, contract, seen, len(self.classes), factors, is_ignored)

        return fit

    def fit(self, setting: Setting, train: TrainingRows, rough: bool = False) -> Fitted:
        return self.prepare_fit(setting, train, rough)()

    def _class_factors(self, setting: Setting, train: TrainingRows) -> np.ndarray | None:
        """For the classes in these rows, if it has class weights but no parameter for them."""
        wanted = setting.get("class_weight", self.fixed.get("class_weight"))
        if not wanted or "class_weight" in self.parameters:
            return None
        seen, codes = np.unique(train.y, return_inverse=True)
        wanted = self._by_position("class_weight", wanted)
        return class_weights(wanted, seen, np.bincount(codes, train.weights))

    def _row_weights(self, setting: Setting, train: TrainingRows) -> np.ndarray | None:
        if (factors := self._class_factors(setting, train)) is None:
            return None if train.weights is None else train.weights.copy()
        by_class = factors[np.unique(train.y, return_inverse=True)[1]]
        return by_class if train.weights is None else by_class * train.weights

    def path(
        self,
        train: TrainingRows,
        X_valid: np.ndarray,
        settings: list[Setting],
        with_scores: bool,
        rough: bool = False,
    ) -> Iterator[Answers]:
        """Scores (settings, rows, classes) or, if they are not asked for, perhaps just labels."""
        contract, weights = self.contract, self._row_weights(settings[0], train)
        path = (not with_scores and contract.label_path) or contract.path
        needs_own_weights = "class_weight" in settings[0] and "class_weight" not in self.parameters
        if (
            not path
            or needs_own_weights
            or (weights is not None and "sample_weight" not in path.keywords)
        ):
            yield from self._fit_each(train, X_valid, settings, with_scores)
            return
        seen, reservation = np.unique(train.y), train.reservation
        coded = [{**self._resolved(setting), **reservation} for setting in settings]
        if contract.takes_kernel_function:
            coded = [dict(self._with_kernel_function(setting, train.X)) for setting in coded]
        rows = train.X.copy(), train.y.copy(), X_valid.copy()
        self.reseed()
        steps = path(
            self.template, *rows, coded, sample_weight=weights, held_out=train.held_out, rough=rough
        )
        for at, answer in steps:
            positions = np.atleast_1d(at).tolist()
            if isinstance(answer, Exception):
                yield positions, answer
            elif path is contract.label_path:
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
                if self.contract.has_scores:
                    return [at], fitted.scores(X_valid)[None]
                return [at], np.eye(len(self.classes))[fitted.labels(X_valid)][None]
            except MemoryError:
                raise
            except Exception as error:
                return [at], FitError(describe(error))

        for part in blocks(len(settings), FITS_AT_ONCE):
            yield from pmap(answer, range(len(settings))[part], self.contract.thread_safe)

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


def bare_method(ref: MethodRef, classes: Sequence[str]) -> Method:
    """With only the parameters that its class cannot be made without, since others may be wrong."""
    cls = load_class(ref.code)
    accepted = parameters_of(cls) if callable(cls) else {}
    required = [name for name, each in accepted.items() if each.default is each.empty]
    params = {name: value for name, value in ref.params.items() if name in required}
    return Method(ref._replace(params=params), classes)


def _named_by(cls: Any, params: Setting) -> Setting:
    names = parameters_of(cls) if params else ()
    return {name: value for name, value in params.items() if name in names}


def _own_params(estimator: Any) -> dict[str, Any]:
    """Those that were set on it, as far as that can be told, and its steps' class weights."""
    defaults = parameters_of(type(estimator))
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


def _simplest_first(name: str, values: list[Any]) -> list[Any]:
    if not all(isinstance(value, Real) for value in values):
        return values
    return sorted(values, reverse=name.rpartition("__")[2] in LARGER_IS_SIMPLER)
