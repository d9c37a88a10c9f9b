"""Hyperdisk planes for problems too large to factor."""

from collections.abc import Callable, Sequence

import numpy as np

from kbench import thresholds
from kbench.solvers.ball import enclosing_ball
from kbench.solvers.centres import Centres
from kbench.solvers.disks import Plane
from kbench.solvers.large import fit_ridge, grow_ridge
from kbench.solvers.rows import kernel_rows
from kbench.solvers.separators import GramSeparator, Pair, Side

LEAST_RIDGE = 1e-6  # of k(x, x), for a large problem
LARGE_TOLERANCE = 1e-3
BALL_ROWS = 2000


class LargeSeparator(GramSeparator):
    """The same, but a problem too large for its matrix gets the hulls' planes over some centres.

    Such a plane counts as converged only if it is also the disks', as far as the centres can tell.
    """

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
        least = LEAST_RIDGE * float(self.kernel.diagonal(points).max())
        grown = grow_ridge(self.kernel, points, signs, weights, max(least, min(self.ridges)))
        centres = grown.centres
        if not grown.is_enough:
            self.diagnostics["rank_is_limiting"] = True

        def solve(ridge: float) -> list[Plane]:
            ridge = max(least, ridge)
            fit = fit_ridge(centres, signs, weights, ridge, grown.scores, LARGE_TOLERANCE)
            coefficients = np.zeros(signs.shape)
            coefficients[:, centres.rows] = fit.coefficients
            duals = (signs - fit.scores) * weights
            planes = []
            for at, (dual, sign) in enumerate(zip(duals, signs, strict=True)):
                converged = fit.converged and self._balls_hold(centres, dual, sign, ridge / weights)
                planes.append(Plane(coefficients[at], fit.intercept[at], 0, converged))
            return planes

        return solve

    def _balls_hold(
        self, centres: Centres, dual: np.ndarray, signs: np.ndarray, ridges: np.ndarray
    ) -> bool:
        """Whether each side's closest point lies in the ball round a sample of that side."""
        if self.ceiling is None:
            return True
        for side in np.flatnonzero(signs > 0), np.flatnonzero(signs < 0):
            sample = side[:: 1 + len(side) // BALL_ROWS]
            source = kernel_rows(self.kernel, centres.points, sample, None)
            ball = enclosing_ball(source, ridges[sample], self.ceiling * len(side) / len(sample))
            away = np.zeros(len(signs))
            away[side] = dual[side] / dual[side].sum()
            away[sample] -= ball.weights
            seen = centres.nearest_function(away[None])
            squared_distance = np.vdot(seen, centres.values_on_centres(seen)) + ridges @ away**2
            if ball.radius > 0 and squared_distance > ball.radius**2:
                return False
        return True


def is_too_large(n_rows: int) -> bool:
    """A direct solve costs the cube of a problem's rows, so its limit is lower than KLR's."""
    return 2 * n_rows > thresholds.DENSE_ROWS
