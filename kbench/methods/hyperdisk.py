"""Cevikalp's large-margin classifiers on hyperdisks and on affine hulls."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from kbench.kernels import Kernel
from kbench.methods.disks import Disks
from kbench.methods.kernel_classifier import KernelClassifier
from kbench.methods.models.kernel import KernelModel
from kbench.methods.multiclass import BinaryProblem, Scheme, largest_problem
from kbench.methods.parameters import margins_in
from kbench.methods.routes import Route
from kbench.methods.training_set import TrainingSet
from kbench.solvers.basis import factorise
from kbench.solvers.hyperdisk.planes import Overlap, Plane, Separator
from kbench.support import thresholds
from kbench.support.errors import FitError
from kbench.support.parallel import pmap
from kbench.support.space import Axis, Space, penalties

Bound = float | str | None

NEARLY_OVERLAPPING = 1e-4  # of the squared distance between the classes' means
ROUGH_TOLERANCE, TOLERANCE, TOLERANCE_AT_A_FIXED_BOUND = 3e-2, 1e-3, 1e-4
LARGE_FACTOR, LOOSEST = 30, 0.2  # on a large problem; errors settle long before the scores do
BALL_TOLERANCE = 0.01  # of those
ROWS_OUTSIDE = 0.1, 0.5  # the shares of a class that a search leaves outside its ball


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
    ridge : float, default=0.0
        Added to the training kernel's diagonal. This is not in the paper; see `LeastSquaresSVM`.
    bound : float, str or None, default="auto"
        The largest size of a coefficient, times its row's weight. "4*margin" is four times each
        plane's own margin, over the mean k(x, x); the multiple acts as an SVM's C does. None sets no
        bound. "auto" is 1*margin where two classes all but overlap or have over 3,000 rows, else none.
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
    >>> model = AffineHullClassifier(bound="4*margin").fit(iris.X_train, iris.y_train)
    >>> model.score(iris.X_train, iris.y_train) > 0.9
    True
    """

    is_costly = True
    _path_parameter = "bound"
    ceiling: float | None = None

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        ridge: float = 0.0,
        bound: Bound = "auto",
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # No class weight can take a bisector past the other class's mean, as scikit-learn expects.
        tags.classifier_tags.poor_score = True
        return tags

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        if self.ridge:  # which takes the bound's place
            return self._kernel.search_space(X)
        multiples = penalties(coarse=slice(2, 5, 2))
        bounds = multiples._replace(values=[f"{each:g}*margin" for each in multiples.values])
        return {"bound": bounds, **self._kernel.search_space(X)}

    def memory_bytes(self, n_rows: int, n_features: int, class_rows: np.ndarray) -> int:
        largest = largest_problem(self.multiclass, class_rows)
        rank = min(self._rank(self._kernel, (n_rows, n_features), largest), n_rows)
        whole = 8 * largest**2
        is_whole = self._kernel.form is None and not rank
        stored = whole if is_whole else min(whole, 2 * thresholds.ROW_CACHE_BYTES)
        return stored + 12 * n_rows * rank

    def _rank(self, kernel: Kernel, shape: tuple[int, ...], largest: int) -> int:
        """Of a factor, or 0 for none. SMO computes rows as it goes, if the kernel has a formula."""
        is_large = kernel.form is None and largest > thresholds.DENSE_ROWS
        route = Route.of(kernel, shape, self.max_rank, is_large)
        return thresholds.DEFAULT_RANK if route.name == "centres" else route.rank

    def _solve(
        self, training: TrainingSet, kernel: Kernel, values: list[Bound], rough: bool
    ) -> list[KernelModel | FitError]:
        scheme = Scheme(training, self.multiclass)
        # In ascending order, each multiple of the margin can start from the last.
        bounds = sorted(dict.fromkeys(values), key=lambda bound: margins_in(bound) or math.inf)
        tol = TOLERANCE_AT_A_FIXED_BOUND
        if all(map(margins_in, bounds)):
            tol = ROUGH_TOLERANCE if rough else TOLERANCE
        is_conic = self.solver == "clarabel"
        on_threads = scheme.is_worth_threads and not is_conic
        disks = self._disks(training, kernel)
        if self.ceiling is not None:
            disks.enclose(scheme.problems, self.ceiling, BALL_TOLERANCE * tol, on_threads)
        failures: dict[Bound, FitError] = {}

        def solve(classes: BinaryProblem) -> dict[Bound, Plane]:
            problem, planes = disks.problem(classes), {}
            is_large = len(problem.signs) > thresholds.EXACT_HYPERDISK_ROWS
            own_tol = min(LARGE_FACTOR * tol, LOOSEST) if is_large else tol
            separator = Separator(problem, own_tol, is_conic)
            for bound in bounds:
                try:
                    plane = self._plane(separator, bound, disks.typical_size)
                    coefficients = disks.on_vectors(classes, plane.coefficients)
                    planes[bound] = plane._replace(coefficients=coefficients)
                except FitError as error:
                    failures[bound] = error
            return planes

        solved = pmap(solve, scheme.problems, on_threads)
        return [
            failures.get(bound) or _join(scheme, kernel, disks, [each[bound] for each in solved])
            for bound in values
        ]

    def _disks(self, training: TrainingSet, kernel: Kernel) -> Disks:
        # In float64, since coefficients of both signs would exploit float32's rounding.
        points = training.points(kernel, C=math.inf)
        largest = largest_problem(self.multiclass, np.bincount(training.y))
        rank = self._rank(kernel, training.X.shape, largest)
        basis = factorise(kernel, points, rank) if rank else None
        return Disks(
            training, kernel, points, basis, training.weights(self.class_weight), self.ridge
        )

    def _plane(self, separator: Separator, bound: Bound, kernel_size: float) -> Plane:
        if multiple := margins_in(bound):
            return separator.at_margins(multiple / kernel_size)
        if bound != "auto":
            return separator.at_bound(float(bound or math.inf))
        if self.ridge:  # with which no disks overlap
            return separator.at_bound(math.inf)
        if len(separator.problem.signs) <= thresholds.DIRECT_SOLVE_ROWS:
            with suppress(Overlap):
                return separator.at_bound(math.inf, NEARLY_OVERLAPPING)
        return separator.at_margins(1 / kernel_size)


def _join(scheme: Scheme, kernel: Kernel, disks: Disks, planes: list[Plane]) -> KernelModel:
    basis, machines = disks.basis, [(plane.coefficients, plane.intercept) for plane in planes]
    diagnostics = (basis.diagnostics if basis else {}) | {
        "converged": all(plane.converged for plane in planes)
        and all(ball.converged for ball in disks.balls.values()),
        "binding_balls": sum(plane.binding_balls for plane in planes),
    }
    model = scheme.join(kernel, machines, basis.pivots if basis else None, **diagnostics)
    return replace(model, route="factor" if basis else "dense")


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
    ridge : float, default=0.0
        Added to the training kernel's diagonal. This is not in the paper; see `LeastSquaresSVM`.
    bound : float, str or None, default="auto"
        The largest size of a coefficient, times its row's weight. "4*margin" is four times each
        plane's own margin, over the mean k(x, x); the multiple acts as an SVM's C does. None sets no
        bound. "auto" is 1*margin where two classes all but overlap or have over 3,000 rows, else none.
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
    >>> model = HyperdiskClassifier(bound="4*margin").fit(iris.X_train, iris.y_train)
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
        ridge: float = 0.0,
        bound: Bound = "auto",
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

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        class_rows = len(y) / len(np.unique(y))
        ceilings = [
            min(1.0, float(f"{1 / (outside * class_rows):.2g}")) for outside in ROWS_OUTSIDE
        ]
        ceiling = Axis(sorted({1.0, *ceilings}, reverse=True), slice(1), is_complete=True)
        return super().search_space(X, y) | {"ceiling": ceiling}
