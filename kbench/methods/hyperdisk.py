"""Cevikalp's large-margin classifiers on hyperdisks and on affine hulls."""

from dataclasses import replace
from typing import Any

import numpy as np

from kbench.kernels import Kernel
from kbench.methods.kernel_classifier import KernelClassifier
from kbench.methods.models.kernel import KernelModel
from kbench.methods.multiclass import Scheme, largest_problem
from kbench.methods.routes import Route
from kbench.methods.training_set import TrainingSet
from kbench.solvers import centres
from kbench.solvers.basis import factorise
from kbench.solvers.hyperdisk.disks import Plane
from kbench.solvers.hyperdisk.large_separator import (
    LEAST_ITERATED_RIDGE,
    LargeSeparator,
    is_too_large,
)
from kbench.solvers.hyperdisk.separators import (
    DiskProblem,
    FactorSeparator,
    GramSeparator,
    Separator,
)
from kbench.support import thresholds
from kbench.support.errors import FitError
from kbench.support.parallel import pmap
from kbench.support.space import Axis, Space, powers

THREADED_ROWS_PER_CLASS = 100


class AffineHullClassifier(KernelClassifier):
    """Bisects the closest points of two classes' affine hulls, after Cevikalp.

    Parameters
    ----------
    kernel : str or callable, default="rbf"
        "rbf", "linear", "poly", "sigmoid", "laplacian", "exponential", "matern", "chi2",
        "precomputed", or a function of two arrays of rows.
    gamma : float or "scale", default="scale"
        The kernel's inverse width; "scale" sets it from the spread of the rows.
    degree : int, default=3
        The power of the polynomial kernel.
    coef0 : float, default=0.0
        The constant of the polynomial and sigmoid kernels.
    ridge : float, default=0.1
        Added to the training kernel's diagonal, as a soft margin. 0 gives the paper's problem.
    bound : float, optional
        The largest size of a coefficient. It sends the problem to CVXPY.
    multiclass : {"ovo", "ovr"}, default="ovo"
        One plane for each pair of classes, or one for each class against the rest.
    solver : {"fast", "clarabel"}, default="fast"
        "clarabel" states the paper's problem in CVXPY, and is far slower.
    class_weight : dict or "balanced", optional
        How much the rows of each class count.
    max_vectors : int, optional
        The most vectors that the model may keep. The full model then teaches one of this size.
    max_rank : int, optional
        Work on a factor of the kernel matrix with at most this many columns.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the scores.
    n_vectors_, model_bytes_ : int
        The distinct points that the model stores, and the bytes needed to predict.
    support_ : ndarray
        The training rows that the model keeps.
    converged_ : bool
        Whether the solver met its stopping rule.

    Examples
    --------
    >>> from kbench import AffineHullClassifier, load_dataset
    >>> iris = load_dataset("iris")
    >>> model = AffineHullClassifier(ridge=0.1).fit(iris.X_train, iris.y_train)
    >>> model.score(iris.X_train, iris.y_train) > 0.9
    True
    """

    is_costly = True
    _path_parameter = "ridge"
    _holds_kernel_matrix = True
    ceiling: float | None = None

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        ridge: float = 0.1,
        bound: float | None = None,
        multiclass: str = "ovo",
        solver: str = "fast",
        class_weight: Any = None,
        max_vectors: int | None = None,
        max_rank: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.ridge = ridge
        self.bound = bound
        self.multiclass = multiclass
        self.solver = solver
        self.class_weight = class_weight
        self.max_vectors = max_vectors
        self.max_rank = max_rank

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        ridges = powers(4, -14, -2, unit=self._kernel.typical_size(X))
        return {"ridge": Axis(ridges, slice(2, 7, 2)), **self._kernel.search_space(X)}

    def memory_bytes(self, n_rows: int, n_features: int, class_rows: np.ndarray) -> int:
        largest = largest_problem(self.multiclass, class_rows)
        if self._is_conic:
            return 16 * largest**2
        route = Route.of(self._kernel, (n_rows, n_features), self.max_rank, is_too_large(largest))
        if route.name == "factor":
            return 12 * n_rows * min(route.rank, n_rows)
        needs_disks = self.ridge < LEAST_ITERATED_RIDGE
        if largest > thresholds.DENSE_ROWS or (needs_disks and is_too_large(largest)):
            return centres.usual_bytes(n_rows, 1.75)
        if needs_disks:
            return 24 * largest**2
        return (7 if largest > thresholds.DIRECT_SOLVE_ROWS else 16) * largest**2

    @property
    def _is_conic(self) -> bool:
        return self.solver == "clarabel" or self.bound is not None

    def _solve(
        self, training: TrainingSet, kernel: Kernel, values: list[float], for_tuning: bool
    ) -> list[KernelModel | FitError]:
        scheme = Scheme(training, self.multiclass)
        separator = self._separator(training, kernel, list(map(float, values)))
        has_many_rows = len(training.y) > THREADED_ROWS_PER_CLASS * training.n_classes
        on_threads = has_many_rows and separator.suits_threads
        sides = sorted({side for problem in scheme.problems for side in problem})
        pmap(separator.prepare, sides, on_threads)
        # Problems on the same rows share their factorisation.
        groups = [[each] for each in scheme.problems] if scheme.pairwise else [scheme.problems]
        solved = pmap(separator.separate, groups, on_threads)

        def join(by_group: tuple[list[Plane] | FitError, ...]) -> KernelModel | FitError:
            planes: list[Plane] = []
            for answer in by_group:
                if isinstance(answer, FitError):
                    return answer
                planes += answer
            machines = [(plane.coefficients, plane.intercept) for plane in planes]
            binding = sum(plane.binding for plane in planes)
            converged = separator.converged and all(plane.converged for plane in planes)
            reported = {"converged": converged, "binding_balls": binding, **separator.diagnostics}
            model = scheme.join(kernel, machines, separator.vectors, **reported)
            return replace(model, route=separator.route)

        return list(map(join, zip(*solved, strict=True)))

    def _separator(self, training: TrainingSet, kernel: Kernel, ridges: list[float]) -> Separator:
        """On the whole kernel matrix, on a factor of it, or on as many centres as help."""
        weights, largest_C = training.weights(self.class_weight), 1 / max(min(ridges), 1e-30)
        points = training.points(kernel, largest_C)
        disks = DiskProblem(training.y, weights, ridges, self.ceiling, self._is_conic, self.bound)
        largest = largest_problem(self.multiclass, np.bincount(training.y))
        is_large = is_too_large(largest) and not self._is_conic
        route = Route.of(kernel, training.X.shape, self.max_rank, is_large)
        if route.name == "centres":
            route = Route.for_large_data(kernel, points, largest_C)
        if route.name == "factor":
            return FactorSeparator(factorise(kernel, points, route.rank), disks)
        measures = training.measures(kernel, points)
        if route.name == "centres":
            return LargeSeparator(kernel, points, measures, disks, training.held_out)
        return GramSeparator(kernel, points, measures, disks)


class HyperdiskClassifier(AffineHullClassifier):
    """Bisects the closest points of two hyperdisks: affine hulls cut by balls, after Cevikalp.

    Parameters
    ----------
    kernel : str or callable, default="rbf"
        "rbf", "linear", "poly", "sigmoid", "laplacian", "exponential", "matern", "chi2",
        "precomputed", or a function of two arrays of rows.
    gamma : float or "scale", default="scale"
        The kernel's inverse width; "scale" sets it from the spread of the rows.
    degree : int, default=3
        The power of the polynomial kernel.
    coef0 : float, default=0.0
        The constant of the polynomial and sigmoid kernels.
    ceiling : float, default=1.0
        The most that a row may weigh in its class's ball. Below 1, outliers fall outside it.
    ridge : float, default=0.1
        Added to the training kernel's diagonal, as a soft margin. 0 gives the paper's problem.
    bound : float, optional
        The largest size of a coefficient. It sends the problem to CVXPY.
    multiclass : {"ovo", "ovr"}, default="ovo"
        One plane for each pair of classes, or one for each class against the rest.
    solver : {"fast", "clarabel"}, default="fast"
        "clarabel" states the paper's problem in CVXPY, and is far slower.
    class_weight : dict or "balanced", optional
        How much the rows of each class count.
    max_vectors : int, optional
        The most vectors that the model may keep. The full model then teaches one of this size.
    max_rank : int, optional
        Work on a factor of the kernel matrix with at most this many columns.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the scores.
    n_vectors_, model_bytes_ : int
        The distinct points that the model stores, and the bytes needed to predict.
    support_ : ndarray
        The training rows that the model keeps.
    converged_ : bool
        Whether the solver met its stopping rule.

    Examples
    --------
    >>> from kbench import HyperdiskClassifier, load_dataset
    >>> iris = load_dataset("iris")
    >>> model = HyperdiskClassifier(ridge=0.1).fit(iris.X_train, iris.y_train)
    >>> model.score(iris.X_train, iris.y_train) > 0.9
    True
    """

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        ceiling: float = 1.0,
        ridge: float = 0.1,
        bound: float | None = None,
        multiclass: str = "ovo",
        solver: str = "fast",
        class_weight: Any = None,
        max_vectors: int | None = None,
        max_rank: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.ceiling = ceiling
        self.ridge = ridge
        self.bound = bound
        self.multiclass = multiclass
        self.solver = solver
        self.class_weight = class_weight
        self.max_vectors = max_vectors
        self.max_rank = max_rank
