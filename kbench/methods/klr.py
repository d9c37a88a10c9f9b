"""Kernel logistic regression."""

from typing import Any

import numpy as np

from kbench.kernels import Kernel, gram_among
from kbench.methods.base import LogisticClassifier
from kbench.methods.space import Space, kernel_space, penalties
from kbench.methods.training_set import DEFAULT_RANK, DENSE_ROWS, SMALL, TrainingSet
from kbench.model import KernelModel
from kbench.solvers import logistic
from kbench.solvers.basis import factorise
from kbench.solvers.spaces import FeatureSpace, KernelSpace


class KernelLogisticRegression(LogisticClassifier):
    """Logistic or softmax regression over the kernel functions of all training rows.

    Where the dense kernel is too large, or `max_rank` is given, it uses a low-rank factor.
    """

    _is_large = True

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str = "rbf",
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
        return {"C": penalties(X, self.kernel, slice(3, 8, 2)), **kernel_space(X, self.kernel)}

    def memory_bytes(self, n_rows: int) -> int:
        return 4 * n_rows * (n_rows if n_rows <= DENSE_ROWS else self.max_rank or DEFAULT_RANK)

    def _solve(
        self, training: TrainingSet, kernel: Kernel, values: list[float]
    ) -> list[KernelModel]:
        weights = training.weights(self.class_weight)
        loss = logistic.Loss.of_labels(training.y, training.n_classes, weights)
        space: logistic.Space
        if rank := training.factor_rank(kernel, self.max_rank):
            basis = factorise(kernel, training.points(kernel), rank)
            space, rows, diagnostics = FeatureSpace(basis.features), basis.pivots, basis.diagnostics
        else:
            points = training.points(kernel, max(values) / 7)
            K = gram_among(kernel, points, training.dots(points), np.arange(len(training.y)))
            space, rows, diagnostics = KernelSpace(K), None, {}

        Cs, tol, models = sorted(set(map(float, values))), _tolerance(training), {}
        point = logistic.cold_start(space, loss, Cs[0], len(training.y if rows is None else rows))
        for C in Cs:
            point, _, _, converged = logistic.minimise(space, loss, C, point, tol)
            intercept, functions = point.parameters[:, 0], point.parameters[:, 1:]
            coefficients = functions.T if rows is None else basis.coefficients(functions)
            models[C] = training.model(
                kernel, coefficients, intercept, rows, converged=converged, **diagnostics
            )
        return [models[C] for C in values]


def _tolerance(training: TrainingSet) -> float:
    if len(training.y) <= SMALL:
        return 1e-6
    # Validation errors settle well before the objective does.
    return 1e-2 if training.n_fits and len(training.y) > 3000 else 2e-4
