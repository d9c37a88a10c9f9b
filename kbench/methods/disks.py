"""The hyperdisk problems of one training set and one kernel, which share each class's ball."""

from collections.abc import Sequence

import numpy as np

from kbench.kernels import Kernel, Linear, Points
from kbench.methods.multiclass import BinaryProblem
from kbench.methods.training_set import TrainingSet
from kbench.solvers.basis import Basis
from kbench.solvers.hyperdisk.ball import Ball, enclosing_ball
from kbench.solvers.hyperdisk.problem import LEAST_RIDGE, DiskProblem, Side
from kbench.solvers.rows import KernelRows, kernel_rows
from kbench.support.parallel import pmap


class Disks:
    """Given a `basis`, they lie in the space of its features."""

    def __init__(
        self,
        training: TrainingSet,
        kernel: Kernel,
        points: Points,
        basis: Basis | None,
        weights: np.ndarray,
        ridge: float,
    ) -> None:
        self.training, self.basis, self.weights = training, basis, weights
        self.measures = None if basis else training.measures(kernel, points)
        self.kernel = Linear() if basis else kernel
        self.points = Points.of(basis.features[1:].T, points.X.dtype) if basis else points
        diagonal = self.kernel.diagonal(self.points)
        self.typical_size = float(np.average(diagonal, weights=weights)) or 1.0
        self.least_ridge = LEAST_RIDGE * (float(diagonal.max()) or 1.0)
        self.ridges = ridge / weights + self.least_ridge
        self.balls: dict[tuple[int, ...], Ball] = {}

    def enclose(
        self, problems: Sequence[BinaryProblem], ceiling: float, tol: float, on_threads: bool
    ) -> None:
        """Until this is called, the disks are whole affine hulls."""

        def enclose(classes: tuple[int, ...]) -> None:
            members = self.training.members(classes)
            ball = enclosing_ball(self._rows(members), self.weights[members], ceiling, tol)
            if ball.squared_radius > 100 * self.least_ridge:  # or else the hull is that one point
                self.balls[classes] = ball

        pmap(enclose, sorted({side for problem in problems for side in problem}), on_threads)

    def problem(self, classes: BinaryProblem) -> DiskProblem:
        members = self.training.members(classes.classes)
        signs = classes.signs(self.training.y[members])
        plus = Side(np.flatnonzero(signs > 0), 1, self.balls.get(classes.positive))
        minus = Side(np.flatnonzero(signs < 0), -1, self.balls.get(classes.negative))
        return DiskProblem(self._rows(members), signs, self.weights[members], (plus, minus))

    def on_vectors(self, classes: BinaryProblem, coefficients: np.ndarray) -> np.ndarray:
        """A plane's coefficients for its model: on the basis's pivots, if there is one."""
        if not self.basis:
            return coefficients
        normal = coefficients @ self.points.X[self.training.members(classes.classes)]
        return self.basis.coefficients(normal[None])[:, 0]

    def _rows(self, members: np.ndarray) -> KernelRows:
        return kernel_rows(self.kernel, self.points, members, self.measures, self.ridges[members])
