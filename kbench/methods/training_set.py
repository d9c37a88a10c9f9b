"""A training set, prepared once for all the settings that are fitted on it."""

import threading
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from kbench.kernels import Kernel, Points
from kbench.kernels.matrices import all_measures
from kbench.methods.models.kernel import KernelModel
from kbench.support import thresholds
from kbench.support.errors import FitError, unknown

USUAL_COEFFICIENT = 1 / 15  # of its bound, C


def class_weights(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """One weight per class; `totals` are the classes' rows, or the sums of their rows' weights."""
    if class_weight == "balanced":
        return totals.sum() / (len(classes) * np.where(totals > 0, totals, np.inf))
    if not isinstance(class_weight, Mapping):
        return np.ones(len(classes))
    # Keys also match by their text, since a config cannot tell 1 from "1".
    by_text = {str(name): weight for name, weight in class_weight.items()}
    names = classes.tolist()
    weights = [class_weight.get(name, by_text.get(str(name))) for name in names]
    unknown_names = [name for name in class_weight if name not in names and str(name) not in names]
    if unknown_names and None in weights:
        raise FitError("class_weight: " + unknown("class", unknown_names[0], map(str, names)))
    return np.array([weight or 1.0 for weight in weights], float)


class TrainingSet:
    """The rows that have any weight, sorted by class; `order` gives their places in the caller's array.

    `reused` says that several kernels will be fitted on it, so that what they share is worth keeping.
    A `kernel` is given if X means nothing without it, as when X numbers the rows of its matrix.
    `classes`, if given, may include some that no row has.
    """

    def __init__(
        self,
        X: np.ndarray,
        labels: np.ndarray,
        sample_weight: np.ndarray | None = None,
        reused: bool = False,
        held_out: np.ndarray | None = None,
        kernel: Kernel | None = None,
        classes: np.ndarray | None = None,
    ) -> None:
        used = np.arange(len(X)) if sample_weight is None else np.flatnonzero(sample_weight)
        self.classes = np.unique(labels[used] if classes is None else classes)
        y = np.searchsorted(self.classes, labels[used])
        self.n_given, self.n_classes = len(X), len(self.classes)
        if self.n_classes < 2:
            raise FitError("the training rows hold one class; at least 2 are needed")
        by_class = np.argsort(y, kind="stable")
        self.order = used[by_class]
        self.X, self.y = X[self.order], y[by_class]
        self.sample_weight = None if sample_weight is None else sample_weight[self.order]
        self.held_out = None if held_out is None else np.asarray(held_out, bool)[self.order]
        self.starts = np.searchsorted(self.y, np.arange(self.n_classes + 1))
        self._reused, self.kernel = reused, kernel
        self._rows = np.split(np.arange(len(y)), self.starts[1:-1])
        self._points: dict[tuple[bool, type], Points] = {}
        self._measures: dict[tuple[tuple[int, bool], int], np.ndarray] = {}
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        """A fitted SGF network keeps its training set, and a lock cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def extended(
        self, X: np.ndarray, labels: np.ndarray, sample_weight: np.ndarray | None, named: Any = None
    ) -> TrainingSet:
        """As if these rows had been given after its own. They, or `named`, may bring new classes."""
        weights = None
        if sample_weight is not None or self.sample_weight is not None:
            later = np.ones(len(X)) if sample_weight is None else sample_weight
            weights = np.append(self.weights(None), later)
        labels = np.append(self.classes[self.y], labels)
        classes = np.append(self.classes, labels if weights is None else labels[weights > 0])
        classes = classes if named is None else np.append(classes, named)
        whole = TrainingSet(np.vstack([self.X, X]), labels, weights, classes=classes)
        whole.order = np.append(self.order, self.n_given + np.arange(len(X)))[whole.order]
        whole.n_given = self.n_given + len(X)
        return whole

    def members(self, classes: tuple[int, ...]) -> np.ndarray:
        return np.concatenate([self._rows[c] for c in classes])

    def weights(self, class_weight: Any) -> np.ndarray:
        """Each row's own weight times its class's."""
        totals = np.bincount(self.y, self.sample_weight, self.n_classes)
        weights = class_weights(class_weight, self.classes, totals)[self.y]
        return weights if self.sample_weight is None else weights * self.sample_weight

    @cached_property
    def mean(self) -> np.ndarray:
        return self.X.mean(axis=0)

    def centre(self, kernel: Kernel) -> np.ndarray:
        return self.mean if kernel.allows_centring else np.zeros_like(self.mean)

    def points(self, kernel: Kernel, C: float = 0.0, is_rough: bool = False) -> Points:
        """In float32 for many rows or a rough fit, if its rounding, magnified by C, is harmless."""
        kernel.check_rows(self.X)
        may_round = is_rough or len(self.y) > thresholds.FLOAT64_ROWS
        weight = USUAL_COEFFICIENT * C * len(self.y) ** 0.5
        if may_round and kernel.suits_float32(self._convert(kernel, np.float32), weight):
            points = self._convert(kernel, np.float32)
        else:
            points = self._convert(kernel, np.float64)
        farthest, largest = points.norms.max().item(), np.abs(kernel.diagonal(points)).max().item()
        if not (largest < 1e100 and farthest < 1e200):
            raise FitError("the kernel overflows on these values; scale the features")
        if not kernel.allows_centring and 0 < self.X.var(axis=0).sum() < 1e-12 * farthest:
            raise FitError("this kernel cannot tell rows apart so far from the origin; scale them")
        return points

    def _convert(self, kernel: Kernel, dtype: type) -> Points:
        key = kernel.allows_centring, dtype
        with self._lock, np.errstate(over="ignore"):
            if key not in self._points:
                centred: np.ndarray = np.empty(self.X.shape, dtype)
                np.subtract(self.X, self.centre(kernel), out=centred)
                self._points[key] = Points.of(centred, dtype)
            return self._points[key]

    def measures(self, kernel: Kernel, points: Points) -> np.ndarray | None:
        """All dot products or distances, where looking one up beats computing it."""
        n_rows, n_features = points.X.shape
        is_too_large = n_rows**2 * points.X.itemsize > thresholds.SHARED_MEASURES_BYTES
        if self._reused:
            fewest_features = thresholds.SHARED_MEASURES_FEATURES_IF_REUSED
        else:
            fewest_features = thresholds.SHARED_MEASURES_FEATURES
        if kernel.form is None or is_too_large or n_features < fewest_features:
            return None
        key = kernel.form.measure, id(points)
        with self._lock:
            if key not in self._measures:
                self._measures[key] = all_measures(kernel.form, points)
            return self._measures[key]

    def model(
        self,
        kernel: Kernel,
        coefficients: np.ndarray,
        intercept: np.ndarray,
        rows: np.ndarray | None = None,
        **diagnostics: float,
    ) -> KernelModel:
        """A model in which every vector, one of `rows` or of all rows, feeds every output."""
        return KernelModel(
            kernel,
            self.centre(kernel),
            self.X if rows is None else self.X[rows],
            coefficients,
            intercept,
            starts=np.array([0, len(coefficients)]),
            outputs=np.arange(len(intercept))[None],
            n_classes=self.n_classes,
            support=self.order if rows is None else self.order[rows],
            diagnostics=diagnostics,
        )
