"""Hyperdisk planes for problems too large to factor."""

from collections.abc import Callable, Sequence

import numpy as np

from kbench.kernels import Kernel, Points
from kbench.kernels.matrices import gram
from kbench.solvers.centres import Grown
from kbench.solvers.hyperdisk.ball import enclosing_ball
from kbench.solvers.hyperdisk.disks import Plane
from kbench.solvers.hyperdisk.iterated_hulls import Hulls, IteratedHulls
from kbench.solvers.hyperdisk.separators import DiskProblem, GramSeparator, Pair, Side
from kbench.solvers.large import fit_ridge, grow_ridge
from kbench.solvers.rows import kernel_rows
from kbench.support import thresholds

LEAST_RIDGE, LEAST_ITERATED_RIDGE = 1e-6, 1e-4  # of k(x, x)
TOLERANCE_ON_CENTRES = 1e-3
BALL_ROWS = 2000


def is_too_large(n_rows: int) -> bool:
    """To factor, which takes several copies of the matrix, and the cube of its rows in time."""
    return 2 * n_rows > thresholds.DENSE_ROWS


class _OnWholeMatrix:
    def __init__(
        self, kernel: Kernel, points: Points, signs: np.ndarray, weights: np.ndarray
    ) -> None:
        self.signs, self.weights = signs, weights
        self.iteration = IteratedHulls(kernel, points, gram(kernel, points, points))

    def solve(self, ridge: float) -> tuple[Hulls, np.ndarray]:
        """Also the dual coefficients, which give each side's closest point."""
        hulls = self.iteration.solve(ridge / self.weights, self.signs)
        return hulls, hulls.coefficients

    def squared_norm(self, coefficients: np.ndarray) -> float:
        return float(np.vdot(coefficients, self.iteration.times(coefficients[None])))


class _OnCentres:
    def __init__(self, grown: Grown, signs: np.ndarray, weights: np.ndarray) -> None:
        self.centres, self.start = grown.centres, grown.scores
        self.signs, self.weights = signs, weights

    def solve(self, ridge: float) -> tuple[Hulls, np.ndarray]:
        signs, weights = self.signs, self.weights
        fit = fit_ridge(self.centres, signs, weights, ridge, self.start, TOLERANCE_ON_CENTRES)
        coefficients = np.zeros(signs.shape)
        coefficients[:, self.centres.rows] = fit.coefficients
        return Hulls(coefficients, fit.intercept, fit.converged), (signs - fit.scores) * weights

    def squared_norm(self, coefficients: np.ndarray) -> float:
        """Of the part that the centres can see."""
        seen = self.centres.nearest_function(coefficients[None])
        return float(np.vdot(seen, self.centres.values_on_centres(seen)))


class LargeSeparator(GramSeparator):
    """A problem that is too large gets the hulls' planes, on its whole matrix or on some centres.

    Such a plane counts as converged only if it is also the disks', as far as a sample can tell.
    """

    def __init__(
        self,
        kernel: Kernel,
        points: Points,
        measures: np.ndarray | None,
        problem: DiskProblem,
        held_out: np.ndarray | None,
    ) -> None:
        super().__init__(kernel, points, measures, problem)
        self.held_out = held_out

    @property
    def suits_threads(self) -> bool:
        return False  # one problem already fills the memory and the cores

    def prepare(self, side: Side) -> None:
        self.rows[side] = np.flatnonzero(np.isin(self.y, side))
        if not is_too_large(len(self.rows[side])):
            super().prepare(side)

    def _solver(self, pairs: Sequence[Pair]) -> Callable[[float], list[Plane]]:
        rows, _, signs = self._layout(pairs)
        if not is_too_large(len(rows)):
            return super()._solver(pairs)
        points, weights = self.points.take(rows), self.weights[rows]
        size = float(self.kernel.diagonal(points).max())
        least, system = LEAST_RIDGE * size, self._system(rows, points, signs, size)

        def solve(ridge: float) -> list[Plane]:
            ridge = max(least, ridge)
            (normals, intercepts, converged), duals = system.solve(ridge)
            planes = []
            for at, sign in enumerate(signs):
                is_sound = converged and all(
                    self._ball_holds(system, points, duals[at], side, ridge / weights)
                    for side in (np.flatnonzero(sign > 0), np.flatnonzero(sign < 0))
                )
                planes.append(Plane(normals[at], intercepts[at], 0, is_sound))
            return planes

        return solve

    def _system(
        self, rows: np.ndarray, points: Points, signs: np.ndarray, size: float
    ) -> _OnWholeMatrix | _OnCentres:
        ridge, weights = min(self.ridges), self.weights[rows]
        if len(weights) <= thresholds.DENSE_ROWS and ridge >= LEAST_ITERATED_RIDGE * size:
            return _OnWholeMatrix(self.kernel, points, signs, weights)
        ridge = max(LEAST_RIDGE * size, ridge)
        held_out = None if self.held_out is None else self.held_out[rows]
        grown = grow_ridge(self.kernel, points, signs, weights, ridge, held_out)
        self.route = "centres"
        if not grown.is_enough:
            self.diagnostics["rank_is_limiting"] = True
        return _OnCentres(grown, signs, weights)

    def _ball_holds(
        self,
        system: _OnWholeMatrix | _OnCentres,
        points: Points,
        dual: np.ndarray,
        side: np.ndarray,
        ridges: np.ndarray,
    ) -> bool:
        """Whether this side's closest point lies in the ball round a sample of its rows."""
        if self.ceiling is None:
            return True
        sample = side[:: 1 + len(side) // BALL_ROWS]
        source = kernel_rows(self.kernel, points, sample, None)
        ball = enclosing_ball(source, ridges[sample], self.ceiling * len(side) / len(sample))
        away = np.zeros(len(dual))
        away[side] = dual[side] / dual[side].sum()
        away[sample] -= ball.weights
        return ball.radius == 0 or system.squared_norm(away) + ridges @ away**2 <= ball.radius**2
