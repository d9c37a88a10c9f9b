"""The support vector machine."""

from typing import Any, ClassVar

import numpy as np

from kbench.kernels import Kernel
from kbench.methods.kernel_classifier import KernelClassifier
from kbench.methods.models.kernel import KernelModel
from kbench.methods.multiclass import BinaryProblem, Scheme, largest_problem
from kbench.methods.training_set import TrainingSet
from kbench.solvers.rows import kernel_rows
from kbench.solvers.smo import SVMPath, svm_path
from kbench.support import thresholds
from kbench.support.parallel import pmap
from kbench.support.space import Axis, Space, penalties

ROUGH_FACTOR = 30  # on `tol`; it moves a validation error by about a tenth of its standard error


class SupportVectorMachine(KernelClassifier):
    """The C-SVM, as in LIBSVM.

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
    multiclass : {"ovo", "ovr"}, default="ovo"
        One plane for each pair of classes, or one for each class against the rest.
    class_weight : dict or "balanced", optional
        How much the rows of each class count.
    balance : bool, default=False
        Weigh all classes alike, for the sake of the scores: a hinge ranks rows only near its boundary,
        which a rare class may never reach. Unlike `class_weight`, it leaves `Tuned` its decision rule.
    max_vectors : int, optional
        The most vectors that the model may keep. The full model then teaches one of this size.
    tol : float, default=1e-3
        It stops when no pair of rows violates the optimality conditions by more.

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
    >>> from kbench import SupportVectorMachine, load_dataset
    >>> iris = load_dataset("iris")
    >>> model = SupportVectorMachine(C=10).fit(iris.X_train, iris.y_train)
    >>> model.score(iris.X_train, iris.y_train) > 0.9
    True
    """

    space_for_rare_classes: ClassVar[Space] = {"balance": Axis([False, True])}

    balance = False  # for an estimator that a run of format 2 stored without it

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
        balance: bool = False,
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
        self.balance = balance
        self.max_vectors = max_vectors
        self.tol = tol

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        return {"C": penalties(self._kernel.typical_size(X)), **self._kernel.search_space(X)}

    def memory_bytes(self, n_rows: int, class_rows: np.ndarray) -> int:
        largest = largest_problem(self.multiclass, class_rows)
        whole = 4 * largest**2
        return whole if self._kernel.form is None else min(whole, thresholds.ROW_CACHE_BYTES)

    def _solve(
        self, training: TrainingSet, kernel: Kernel, values: list[float], rough: bool
    ) -> list[KernelModel]:
        scheme, Cs = Scheme(training, self.multiclass), np.unique(np.array(values, float))
        points = training.points(kernel)
        weights = training.weights(self.class_weight or ("balanced" if self.balance else None))
        measures = training.measures(kernel, points)

        def solve(problem: BinaryProblem) -> SVMPath:
            members = training.members(problem.classes)
            signed = problem.signs(training.y[members]) * weights[members]
            rows = kernel_rows(kernel, points, members, measures)
            return svm_path(rows, signed, Cs, float(self.tol) * (ROUGH_FACTOR if rough else 1))

        paths = pmap(solve, scheme.problems, scheme.is_worth_threads)
        converged = np.all([path.converged for path in paths], axis=0).tolist()

        def join(at: int) -> KernelModel:
            machines = [(path.coefficients[at], path.intercepts[at]) for path in paths]
            return scheme.join(kernel, machines, converged=converged[at])

        return list(map(join, np.searchsorted(Cs, values).tolist()))
