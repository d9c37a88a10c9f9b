"""The least-squares support vector machine of Suykens and Vandewalle."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from kbench.kernels import Kernel, Points
from kbench.kernels.matrices import gram_among
from kbench.methods.kernel_classifier import KernelClassifier
from kbench.methods.models.kernel import KernelModel
from kbench.methods.multiclass import BinaryProblem, Scheme, largest_problem
from kbench.methods.routes import Route
from kbench.methods.training_set import TrainingSet
from kbench.solvers import centres
from kbench.solvers.basis import Basis, factorise
from kbench.solvers.large import grow_ridge
from kbench.solvers.operators import CentreOperator, FactorOperator
from kbench.solvers.ridge import (
    ROUGH_TOLERANCE,
    TOLERANCE,
    solve_by_moments,
    solve_iteratively,
    solve_on_matrix,
)
from kbench.support import thresholds
from kbench.support.parallel import pmap
from kbench.support.space import Space, penalties

TOLERANCE_ON_CENTRES = 1e-3


class _Solution(NamedTuple):
    """For one C, of the problems that share their rows."""

    parameters: np.ndarray  # (problems, 1 + members), the intercept first
    converged: bool = True
    rank_is_limiting: bool = False


class _Regression(NamedTuple):
    """Problems on the same rows, which share every factor and product."""

    members: np.ndarray
    signs: np.ndarray  # (problems, members)
    weights: np.ndarray


class LeastSquaresSVM(KernelClassifier):
    """Kernel ridge regression on the signs of two classes, after Suykens and Vandewalle.

    Parameters
    ----------
    C : float, default=1.0
        One over the ridge on the kernel's diagonal; larger fits the rows more closely.
    kernel : str or callable, default="rbf"
        "rbf", "linear", "poly", "sigmoid", "laplacian", "exponential", "matern", "chi2",
        "precomputed", or a function of two arrays of rows.
    gamma : float or "scale", default="scale"
        The kernel's inverse width; "scale" sets it from the spread of the rows.
    degree : int, default=3
        The power of the polynomial kernel.
    coef0 : float, default=0.0
        The constant of the polynomial and sigmoid kernels.
    multiclass : {"ovo", "ovr"}, default="ovo"
        One plane for each pair of classes, or one for each class against the rest.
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
    >>> from kbench import LeastSquaresSVM, load_dataset
    >>> iris = load_dataset("iris")
    >>> model = LeastSquaresSVM(C=10).fit(iris.X_train, iris.y_train)
    >>> model.score(iris.X_train, iris.y_train) > 0.9
    True
    """

    is_costly = True
    _holds_kernel_matrix = True

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        multiclass: str = "ovo",
        class_weight: Any = None,
        max_vectors: int | None = None,
        max_rank: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.multiclass = multiclass
        self.class_weight = class_weight
        self.max_vectors = max_vectors
        self.max_rank = max_rank

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        return {"C": penalties(self._kernel.typical_size(X)), **self._kernel.search_space(X)}

    def memory_bytes(self, n_rows: int, n_features: int, class_rows: np.ndarray) -> int:
        largest = largest_problem(self.multiclass, class_rows)
        route = self._route(self._kernel, (n_rows, n_features), largest)
        return {
            "dense": (5 if largest > thresholds.DIRECT_SOLVE_ROWS else 16) * largest**2,
            "factor": 12 * n_rows * min(route.rank, n_rows),
            "centres": centres.usual_bytes(n_rows, 1.75),
        }[route.name]

    def _route(self, kernel: Kernel, shape: tuple[int, ...], largest: int) -> Route:
        return Route.of(kernel, shape, self.max_rank, is_large=largest > thresholds.DENSE_ROWS)

    def _solve(
        self, training: TrainingSet, kernel: Kernel, values: list[float], rough: bool
    ) -> list[KernelModel]:
        scheme, Cs = Scheme(training, self.multiclass), list(map(float, values))
        points = training.points(kernel, max(Cs), is_rough=rough)
        weights = training.weights(self.class_weight)
        largest = largest_problem(self.multiclass, np.bincount(training.y))
        route = self._route(kernel, training.X.shape, largest)
        if route.name == "centres":
            route = Route.for_large_data(kernel, points, max(Cs))
        if route.name == "factor":
            return _on_factor(scheme, kernel, factorise(kernel, points, route.rank), weights, Cs)

        tol = ROUGH_TOLERANCE if rough else TOLERANCE

        def solve(problems: Sequence[BinaryProblem]) -> list[_Solution]:
            members = training.members(problems[0].classes)
            signs = np.array([problem.signs(training.y[members]) for problem in problems])
            regression = _Regression(members, signs, weights[members])
            if len(members) > thresholds.DENSE_ROWS:
                return _on_centres(regression, Cs, kernel, points, training.held_out)
            K = gram_among(kernel, points, training.measures(kernel, points), members)
            fits = (solve_on_matrix(K, signs, regression.weights, C, tol) for C in Cs)
            return [_Solution(fit.parameters, fit.converged) for fit in fits]

        def join(solutions: Sequence[_Solution]) -> KernelModel:
            machines = [(row[1:], row[0]) for each in solutions for row in each.parameters]
            diagnostics = {"converged": all(each.converged for each in solutions)}
            if any(each.rank_is_limiting for each in solutions):
                diagnostics["rank_is_limiting"] = True
            return replace(scheme.join(kernel, machines, None, **diagnostics), route=route.name)

        fills_the_cores = 2 * largest > thresholds.DENSE_ROWS  # and the memory, with one problem
        solved = pmap(solve, scheme.on_same_rows, scheme.is_worth_threads and not fills_the_cores)
        return list(map(join, zip(*solved, strict=True)))


def _on_centres(
    regression: _Regression,
    Cs: list[float],
    kernel: Kernel,
    points: Points,
    held_out: np.ndarray | None,
) -> list[_Solution]:
    members, signs, weights = regression
    held_out = None if held_out is None else held_out[members]
    grown = grow_ridge(kernel, points.take(members), signs, weights, max(Cs), held_out)
    operator = CentreOperator(grown.centres)
    start = operator.start(signs @ weights / weights.sum(), grown.scores)

    def solve(C: float) -> _Solution:
        fit = solve_iteratively(operator, signs, weights, C, start, TOLERANCE_ON_CENTRES)
        parameters = np.zeros((len(signs), 1 + len(members)))
        parameters[:, np.append(0, 1 + grown.centres.rows)] = fit.parameters
        return _Solution(parameters, fit.converged, not grown.is_enough)

    return list(map(solve, Cs))


def _on_factor(
    scheme: Scheme, kernel: Kernel, basis: Basis, weights: np.ndarray, Cs: list[float]
) -> list[KernelModel]:
    def moments_of(rows: slice) -> np.ndarray:
        return FactorOperator(basis.features[:, rows]).moments(weights[rows])

    moments = np.array(pmap(moments_of, starmap(slice, pairwise(scheme.training.starts))))

    def solve(problems: Sequence[BinaryProblem], C: float) -> np.ndarray:
        classes = np.array(problems[0].classes)
        signs = np.array([problem.signs(classes) for problem in problems])
        return solve_by_moments(moments[classes].sum(axis=0), signs @ moments[classes, 0], C)

    def model(C: float) -> KernelModel:
        parameters = np.vstack([solve(problems, C) for problems in scheme.on_same_rows])
        machines = list(zip(basis.coefficients(parameters[:, 1:]).T, parameters[:, 0], strict=True))
        joined = scheme.join(kernel, machines, basis.pivots, **basis.diagnostics)
        return replace(joined, route="factor")

    return pmap(model, Cs)
