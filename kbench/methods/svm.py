"""The support vector machine."""

from typing import Any

import numpy as np

from kbench.kernels import Kernel
from kbench.methods.base import KernelClassifier
from kbench.methods.multiclass import Problem, Scheme
from kbench.methods.space import Space, kernel_space, penalties
from kbench.methods.training_set import TrainingSet
from kbench.model import KernelModel
from kbench.parallel import pmap
from kbench.solvers.rows import kernel_rows
from kbench.solvers.svm import Path, svm_path


class SupportVectorMachine(KernelClassifier):
    """The C-SVM, as in LIBSVM. `max_vectors` shrinks the fitted model to that many vectors."""

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        multiclass: str = "ovo",
        class_weight: Any = None,
        max_vectors: int | None = None,
        tol: float = 1e-3,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.multiclass = multiclass
        self.class_weight = class_weight
        self.max_vectors = max_vectors
        self.tol = tol

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        return {"C": penalties(X, self.kernel), **kernel_space(X, self.kernel)}

    def _solve(
        self, training: TrainingSet, kernel: Kernel, values: list[float]
    ) -> list[KernelModel]:
        scheme, Cs = Scheme(training, self.multiclass), np.unique(np.array(values, float))
        points, weights = training.points(kernel), training.weights(self.class_weight)
        dots = training.dots(points)

        def solve(problem: Problem) -> Path:
            members = training.members(problem.classes)
            signed = problem.signs(training.y[members]) * weights[members]
            return svm_path(kernel_rows(kernel, points, members, dots), signed, Cs, float(self.tol))

        paths = pmap(solve, scheme.problems, len(training.y) > 50 * training.n_classes)
        converged = np.all([path.converged for path in paths], axis=0).tolist()

        def join(at: int) -> KernelModel:
            machines = [(path.coefficients[at], path.intercepts[at]) for path in paths]
            return scheme.join(kernel, machines, converged=converged[at])

        return list(map(join, np.searchsorted(Cs, values).tolist()))
