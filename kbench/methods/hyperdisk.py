"""Cevikalp's large-margin classifiers on hyperdisks and on affine hulls."""

from typing import Any

import numpy as np

from kbench.errors import FitError
from kbench.kernels import Kernel
from kbench.methods.base import KernelClassifier
from kbench.methods.multiclass import Scheme
from kbench.methods.space import Axis, Space, kernel_size, kernel_space, powers
from kbench.methods.training_set import DEFAULT_RANK, DENSE_ROWS, TrainingSet
from kbench.model import KernelModel
from kbench.parallel import pmap
from kbench.solvers.basis import factorise
from kbench.solvers.disks import Plane
from kbench.solvers.separators import FactorSeparator, GramSeparator, Separator, Task


class AffineHullClassifier(KernelClassifier):
    """Bisects the closest points of two classes' affine hulls.

    `ridge` is added to the training kernel's diagonal; 0 gives the paper's problem. `bound` limits
    each coefficient, and like `solver="clarabel"` sends the problem to CVXPY.
    """

    path_parameter = "ridge"
    _is_large = True
    ceiling: float | None = None

    def __init__(
        self,
        *,
        kernel: str = "rbf",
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
        ridges = Axis(powers(4, -14, -2, unit=kernel_size(X, self.kernel)), slice(2, 7, 2))
        return {"ridge": ridges, **kernel_space(X, self.kernel)}

    def memory_bytes(self, n_rows: int) -> int:
        if n_rows <= DENSE_ROWS:
            return 8 * n_rows**2 if self.multiclass == "ovr" else 0
        return 8 * n_rows * (n_rows if self._is_conic else self.max_rank or DEFAULT_RANK)

    @property
    def _is_conic(self) -> bool:
        return self.solver == "clarabel" or self.bound is not None

    def _solve(
        self, training: TrainingSet, kernel: Kernel, values: list[float]
    ) -> list[KernelModel | FitError]:
        scheme, weights = Scheme(training, self.multiclass), training.weights(self.class_weight)
        # Problems on the same rows share their factorisation.
        groups = [[p] for p in scheme.problems] if scheme.pairwise else [scheme.problems]
        members = [training.members(group[0].classes) for group in groups]
        points = training.points(kernel, 1 / max(min(values), 1e-30))
        conic = self._is_conic
        # Factoring costs the cube of a problem's rows, so a low rank pays sooner than for KLR.
        largest = 0 if conic else 2 * max(map(len, members))
        task = Task(training.y, weights, list(map(float, values)), self.ceiling, conic, self.bound)
        separator: Separator
        if rank := training.factor_rank(kernel, self.max_rank, largest):
            basis = factorise(kernel, points, rank)
            separator = FactorSeparator(basis, task)
            rows, diagnostics = basis.pivots, basis.diagnostics
        else:
            separator = GramSeparator(kernel, points, training.dots(points), task)
            rows, diagnostics = None, {}

        many_rows = len(training.y) > 100 * training.n_classes and not conic
        sides = sorted({side for problem in scheme.problems for side in problem})
        pmap(separator.prepare, sides, many_rows)
        solved = pmap(separator.separate, groups, many_rows)

        def join(by_group: tuple[list[Plane] | FitError, ...]) -> KernelModel | FitError:
            planes: list[Plane] = []
            for answer in by_group:
                if isinstance(answer, FitError):
                    return answer
                planes += answer
            machines = [(plane.coefficients, plane.intercept) for plane in planes]
            binding = sum(plane.binding for plane in planes)
            reported = {"converged": separator.converged, "binding_balls": binding, **diagnostics}
            return scheme.join(kernel, machines, rows, **reported)

        return list(map(join, zip(*solved, strict=True)))


class HyperdiskClassifier(AffineHullClassifier):
    """Cuts each affine hull by its class's smallest ball, in which no row weighs over `ceiling`."""

    def __init__(
        self,
        *,
        kernel: str = "rbf",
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
