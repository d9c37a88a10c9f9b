"""The import vector machine of Zhu and Hastie."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from kbench.kernels import Kernel
from kbench.methods.distil import refined
from kbench.methods.kernel_classifier import KernelClassifier
from kbench.methods.models.kernel import KernelModel
from kbench.methods.training_set import TrainingSet
from kbench.solvers.greedy import Stop, select
from kbench.solvers.logistic import Loss
from kbench.support.space import Axis, Space, penalties

SIZES = (300, 600, 1200, 2400)
ROWS_PER_VECTOR = 2  # at least, for a size to be tried
USUAL_TOL = 1e-3
NOTABLE_GAIN = 1.0  # in the log likelihood: Akaike's price of a parameter


class ImportVectorMachine(KernelClassifier):
    """Kernel logistic regression on a few greedily chosen rows, after Zhu and Hastie.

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
    max_vectors : int or None, default=300
        The most vectors that the model may keep. Default tuning doubles it while that clearly helps.
    tol : float, optional
        It stops growing when a vector lowers the objective by less than this share; 0 never stops.
        By default the share is 0.001, but a gain of 1 in the log likelihood is always enough.
    selection : {"fast", "exact"}, default="fast"
        "exact" is the paper's rule: every row is tried, and one is added at a time, at the square of
        the rows for each. "fast" tries a sample, and adds several at a time beyond 10 vectors.
    refine : bool, default=False
        Then move the vectors freely down the same objective. This is not in the paper, and needs
        the "rbf", "linear" or "poly" kernel.
    random_state : int, RandomState or None, default=0
        Seeds the sampling of candidates.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the scores.
    n_vectors_, model_bytes_ : int
        The distinct points that the model stores, and the bytes needed to predict.
    support_ : ndarray
        The chosen rows, in the order chosen. A refined model has none.
    converged_ : bool
        Whether the solver met its stopping rule.

    Examples
    --------
    >>> from kbench import ImportVectorMachine, load_dataset
    >>> iris = load_dataset("iris")
    >>> model = ImportVectorMachine(C=10, max_vectors=6).fit(iris.X_train, iris.y_train)
    >>> model.n_vectors_
    6
    """

    is_costly = True
    _scores_are_logits = True
    _path_parameter = "max_vectors"

    selection = "fast"  # for an estimator that a run of format 2 stored without it

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: Any = None,
        max_vectors: int | None = 300,
        tol: float | None = None,
        selection: str = "fast",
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
        self.selection = selection
        self.refine = refine
        self.random_state = random_state

    @property
    def _refines(self) -> bool:
        return self.refine

    def check_params(self) -> None:
        super().check_params()
        if self.refine and not self._kernel.is_differentiable:
            raise ValueError("refine moves the vectors, which needs the rbf, linear or poly kernel")

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        Cs = penalties(self._kernel.typical_size(X), slice(3, 7, 3))
        space = {"C": Cs, **self._kernel.search_space(X)}
        if len(sizes := [size for size in SIZES if size * ROWS_PER_VECTOR <= len(y)]) > 1:
            space["max_vectors"] = Axis(sizes, slice(1), is_size=True)
        return space

    def memory_bytes(self, n_rows: int) -> int:
        return 4 * n_rows * min(self.max_vectors or 300, n_rows)

    def _solve(
        self, training: TrainingSet, kernel: Kernel, values: list[int | None], rough: bool
    ) -> list[KernelModel]:
        loss = Loss.of_labels(training.y, training.n_classes, training.weights(self.class_weight))
        sizes = [size or len(training.y) for size in values]
        # In a small model, or one that is refined, it matters which vectors are chosen.
        is_rough = rough and self.selection == "fast" and min(sizes) >= SIZES[0] and not self.refine
        points, C = training.points(kernel, is_rough=is_rough), float(self.C)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        stop = (
            Stop(USUAL_TOL, NOTABLE_GAIN * loss.weights.mean())
            if self.tol is None
            else Stop(self.tol)
        )
        rule = "rough" if is_rough else self.selection
        selections = select(kernel, points, loss, C, sizes, stop, rng, rule)
        if self.refine:
            return [refined(training, kernel, points, loss, C, chosen) for chosen in selections]
        return [
            training.model(kernel, coefficients, intercept, rows, converged=converged)
            for rows, coefficients, intercept, converged in selections
        ]
