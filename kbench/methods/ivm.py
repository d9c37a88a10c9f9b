"""The import vector machine of Zhu and Hastie."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from kbench.kernels import Kernel
from kbench.methods.base import LogisticClassifier
from kbench.methods.distil import refined
from kbench.methods.space import Space, kernel_space, penalties
from kbench.methods.training_set import TrainingSet
from kbench.model import KernelModel
from kbench.solvers.greedy import select
from kbench.solvers.logistic import Loss


class ImportVectorMachine(LogisticClassifier):
    """Kernel logistic regression on a few greedily chosen rows, which `support_` lists.

    It grows until a point lowers the objective by less than the share `tol`, or to `max_vectors`.
    `refine` then moves the vectors freely down the same objective.
    """

    path_parameter = "max_vectors"

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: Any = None,
        max_vectors: int | None = 300,
        tol: float = 1e-3,
        refine: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.max_vectors = max_vectors
        self.tol = tol
        self.refine = refine
        self.random_state = random_state

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        return {"C": penalties(X, self.kernel, slice(3, 7, 3)), **kernel_space(X, self.kernel)}

    def memory_bytes(self, n_rows: int) -> int:
        return 4 * n_rows * min(self.max_vectors or 300, n_rows)

    def _solve(
        self, training: TrainingSet, kernel: Kernel, values: list[int | None]
    ) -> list[KernelModel]:
        loss = Loss.of_labels(training.y, training.n_classes, training.weights(self.class_weight))
        points, C = training.points(kernel), float(self.C)
        sizes = [size or len(training.y) for size in values]
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        selections = select(kernel, points, loss, C, sizes, self.tol, rng)
        if self.refine:
            return [refined(training, kernel, points, loss, C, chosen) for chosen in selections]
        return [
            training.model(kernel, coefficients, intercept, rows, converged=converged)
            for rows, coefficients, intercept, converged in selections
        ]
