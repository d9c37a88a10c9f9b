"""Kernel logistic regression."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kbench.kernels import Kernel
from kbench.kernels.matrices import gram_among
from kbench.methods.kernel_classifier import KernelClassifier
from kbench.methods.models.kernel import KernelModel
from kbench.methods.routes import Route
from kbench.methods.training_set import TrainingSet
from kbench.solvers import centres, logistic
from kbench.solvers.basis import factorise
from kbench.solvers.conjugate import Point
from kbench.solvers.large import grow_logistic
from kbench.solvers.operators import CentreOperator, DenseOperator, FactorOperator
from kbench.support import thresholds
from kbench.support.space import Space, penalties

USUAL_RESIDUAL = 1 / 7


class _Formulation(NamedTuple):
    operator: logistic.Operator
    start: Point
    rows: np.ndarray | None  # whose functions make the model; None for all
    coefficients: Callable[[np.ndarray], np.ndarray]  # on those rows, from the parameters
    diagnostics: dict[str, float]


class KernelLogisticRegression(KernelClassifier):
    """Logistic or softmax regression over the kernel functions of all training rows.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the summed loss against the penalty; larger fits the rows more closely.
    kernel : str or callable, default="rbf"
        "rbf", "linear", "poly", "sigmoid", "laplacian", "exponential", "matern", "chi2",
        "precomputed", or a function of two arrays of rows.
    gamma : float or "scale", default="scale"
        The kernel's inverse width; "scale" sets it from the spread of the rows.
    degree : int, default=3
        The power of the polynomial kernel.
    coef0 : float, default=0.0
        The constant of the polynomial and sigmoid kernels.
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
    >>> from kbench import KernelLogisticRegression, load_dataset
    >>> iris = load_dataset("iris")
    >>> model = KernelLogisticRegression(C=10).fit(iris.X_train, iris.y_train)
    >>> model.predict_proba(iris.X_train[:2]).shape
    (2, 3)
    """

    is_costly = True
    _scores_are_logits = True
    _holds_kernel_matrix = True

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: Any = None,
        max_vectors: int | None = None,
        max_rank: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.max_vectors = max_vectors
        self.max_rank = max_rank

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        Cs = penalties(self._kernel.typical_size(X), slice(3, 8, 2))
        return {"C": Cs, **self._kernel.search_space(X)}

    def memory_bytes(self, n_rows: int, n_features: int) -> int:
        route = self._route(self._kernel, (n_rows, n_features))
        return {
            "dense": 5 * n_rows**2,
            "factor": 6 * n_rows * min(route.rank, n_rows),
            "centres": centres.usual_bytes(n_rows, 0.05),
        }[route.name]

    def _route(self, kernel: Kernel, shape: tuple[int, ...]) -> Route:
        return Route.of(kernel, shape, self.max_rank, is_large=shape[0] > thresholds.DENSE_ROWS)

    def _solve(
        self, training: TrainingSet, kernel: Kernel, values: list[float], rough: bool
    ) -> list[KernelModel]:
        n_rows, weights = len(training.y), training.weights(self.class_weight)
        loss = logistic.Loss.of_labels(training.y, training.n_classes, weights)
        Cs, tol, models = sorted(set(map(float, values))), _tolerance(n_rows, rough), {}
        route = self._route(kernel, training.X.shape)
        if route.name == "centres":
            route = Route.for_large_data(kernel, training.points(kernel), Cs[-1])
        form = _formulate(route, training, kernel, loss, Cs)
        point = form.start
        for C in Cs:
            point, _, _, converged = logistic.minimise(form.operator, loss, C, point, tol)
            coefficients = form.coefficients(point.parameters[:, 1:])
            models[C] = training.model(
                kernel,
                coefficients,
                point.parameters[:, 0],
                form.rows,
                converged=converged,
                **form.diagnostics,
            )
        return [replace(models[C], route=route.name) for C in values]


def _formulate(
    route: Route, training: TrainingSet, kernel: Kernel, loss: logistic.Loss, Cs: list[float]
) -> _Formulation:
    if route.name == "factor":
        basis = factorise(kernel, training.points(kernel), route.rank)
        features = FactorOperator(basis.features)
        start = logistic.cold_start(features, loss, Cs[0], len(basis.pivots))
        return _Formulation(features, start, basis.pivots, basis.coefficients, basis.diagnostics)
    points, rows = training.points(kernel, Cs[-1] * USUAL_RESIDUAL), np.arange(len(training.y))
    if route.name == "centres":
        grown = grow_logistic(kernel, points, loss, Cs[-1], training.held_out)
        some = CentreOperator(grown.centres)
        start = some.start(loss.intercept, grown.scores)
        return _Formulation(some, start, grown.centres.rows, np.transpose, grown.diagnostics)
    whole = DenseOperator(gram_among(kernel, points, training.measures(kernel, points), rows))
    start = logistic.cold_start(whole, loss, Cs[0], len(rows))
    return _Formulation(whole, start, None, np.transpose, {})


def _tolerance(n_rows: int, rough: bool) -> float:
    """The share of the objective that a Newton step must promise for the solver to go on."""
    if rough:
        return logistic.ROUGH_TOLERANCE
    return 1e-6 if n_rows <= thresholds.FLOAT64_ROWS else 2e-4
