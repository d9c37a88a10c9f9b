"""A training set, prepared once for all the settings that are fitted on it."""

import threading
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from kbench.errors import FitError, unknown
from kbench.kernels import GAUSSIAN, LINEAR, SIGMOID, Kernel, Points, diagonal, gram
from kbench.model import KernelModel

SMALL = 1000  # up to this many rows, float64 costs nothing that matters
DENSE_ROWS = 22_000  # beyond this many, no n-by-n matrix is formed
DEFAULT_RANK = 1024


def class_weights(class_weight: Any, classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """One weight per class. Keys match by their text, since a config cannot tell 1 from "1"."""
    if class_weight == "balanced":
        return len(y) / (len(classes) * np.bincount(y))
    if not isinstance(class_weight, Mapping):
        return np.ones(len(classes))
    given = {str(name): weight for name, weight in class_weight.items()}
    names = classes.tolist()
    weights = [class_weight.get(name, given.get(str(name))) for name in names]
    unknown_names = [name for name in class_weight if name not in names and str(name) not in names]
    if unknown_names and None in weights:
        raise FitError("class_weight: " + unknown("class", unknown_names[0], map(str, names)))
    return np.array([weight or 1.0 for weight in weights], float)


def _extremes(kernel: Kernel, points: Points) -> tuple[float, float]:
    """The largest squared norm, and the largest k(x, x)."""
    return float(points.norms.max()), float(np.abs(diagonal(kernel, points)).max())


def _suits_single(kernel: Kernel, points: Points, C: float) -> bool:
    farthest, largest = _extremes(kernel, points)
    return (
        C * largest * len(points.X) ** 0.5 < 3e5
        and (kernel.kind != GAUSSIAN or kernel.gamma * farthest < 1e4)
        and all(1e-12 < size < 1e12 for size in (largest, farthest, kernel.gamma))
    )


class TrainingSet:
    """Rows sorted by class; `order` gives their places in the caller's array."""

    def __init__(self, X: np.ndarray, labels: np.ndarray) -> None:
        self.classes, y = np.unique(labels, return_inverse=True)
        self.n_classes = len(self.classes)
        if self.n_classes < 2:
            raise FitError("the training rows hold one class; at least 2 are needed")
        self.order = np.argsort(y, kind="stable")
        self.X, self.y = X[self.order], y[self.order]
        self.starts = np.searchsorted(self.y, np.arange(self.n_classes + 1))
        self._rows = np.split(np.arange(len(y)), self.starts[1:-1])
        self._points: dict[tuple[bool, type], Points] = {}
        self._dots: dict[int, np.ndarray] = {}
        self._lock = threading.Lock()
        self.n_fits = 0  # of separate paths, while tuning

    def members(self, classes: tuple[int, ...]) -> np.ndarray:
        return np.concatenate([self._rows[c] for c in classes])

    def weights(self, class_weight: Any) -> np.ndarray:
        return class_weights(class_weight, self.classes, self.y)[self.y]

    @cached_property
    def mean(self) -> np.ndarray:
        return self.X.mean(axis=0)

    def centre(self, kernel: Kernel) -> np.ndarray:
        return self.mean if kernel.allows_centring else np.zeros_like(self.mean)

    def points(self, kernel: Kernel, C: float = 0.0) -> Points:
        """In float32 if there are many rows and its rounding, magnified by C, is harmless."""
        single = len(self.y) > SMALL and _suits_single(kernel, self._convert(kernel, np.float32), C)
        points = self._convert(kernel, np.float32 if single else np.float64)
        farthest, largest = _extremes(kernel, points)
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

    def dots(self, points: Points) -> np.ndarray | None:
        """All dot products, where the features are so many that looking one up beats computing it."""
        n, d = points.X.shape
        if n * n * points.X.itemsize > 2**29 or d < (128 if self.n_fits > 1 else 1000):
            return None
        with self._lock:
            if id(points) not in self._dots:
                self._dots[id(points)] = gram(Kernel(LINEAR), points, points)
            return self._dots[id(points)]

    def factor_rank(
        self, kernel: Kernel, max_rank: int | None, rows: int | None = None
    ) -> int | None:
        """The most columns to give a factor of the kernel, or None to work on the kernel itself."""
        n, d = self.X.shape
        fits = (n if rows is None else rows) <= DENSE_ROWS
        if max_rank:
            return max_rank
        if kernel.kind == LINEAR and (d < n // 4 or not fits):
            return d
        return DEFAULT_RANK if kernel.kind == SIGMOID or not fits else None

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
