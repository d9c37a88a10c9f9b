"""The plane between two hyperdisks, at any bound.

SMO finds the closest points, in bounded memory. If the rows are few enough to factor, a problem with no
bound is solved directly, and an interior-point method takes over wherever either of these is slow.
"""

from typing import NamedTuple

import numpy as np

from kbench.solvers.hyperdisk.interior import by_interior_point
from kbench.solvers.hyperdisk.margins import RisingBound
from kbench.solvers.hyperdisk.multipliers import by_multipliers
from kbench.solvers.hyperdisk.problem import DiskProblem, Position, Solution
from kbench.solvers.hyperdisk.unbounded import by_elimination
from kbench.solvers.smo import ample_steps
from kbench.support import thresholds
from kbench.support.errors import FitError

OVERLAPPING = 1e-12  # of the gap between the sides' means
ON_BALL = 0.01  # of the squared radius
SMO_STEPS_PER_ENTRY = 1 / 4  # of the matrix: about as long as the interior-point method takes


class Overlap(FitError):
    """No plane separates two disks."""


class Plane(NamedTuple):
    """It bisects the line between the closest points."""

    coefficients: np.ndarray
    intercept: float
    converged: bool
    binding_balls: int  # how many of the two hold their point back


class Separator:
    """One problem's planes. If it `is_conic`, Clarabel finds them."""

    def __init__(self, problem: DiskProblem, tol: float, is_conic: bool) -> None:
        self.problem, self.tol, self.is_conic = problem, tol, is_conic
        self._hulls = RisingBound(problem, tol)

    def at_margins(self, multiple: float) -> Plane:
        """The bound is this multiple of the hulls' margin, which is also the unit of the scores."""
        found, bound, margin = self._hulls.solve(multiple)
        if not self.problem.is_apart(found.position):
            # The means coincide, so nothing parts these two. Other classes may still be told apart.
            lead = float(self.problem.signs @ self.problem.weights / self.problem.weights.sum())
            return Plane(found.position.coefficients, lead, converged=False, binding_balls=0)
        if self.is_conic or not found.position.is_in_balls:
            found = self._closest(bound, found.position, 0.0)
        return self._bisector(found, margin, 0.0)

    def at_bound(self, bound: float, least_share: float = OVERLAPPING) -> Plane:
        """It scores +1 and -1 on the closest points, whose gap must be this share of the means'."""
        means = self.problem.means
        least_gap = least_share * means.gap
        found = Solution(means, True)
        if self.problem.is_apart(means):
            found = self._closest(bound, means, least_gap)
        return self._bisector(found, found.position.gap / 2, least_gap)

    def _closest(self, bound: float, start: Position, least_gap: float) -> Solution:
        problem, limits = self.problem, self.problem.limits(bound)
        if self.is_conic:
            from kbench.solvers.hyperdisk.qcqp import solve_qcqp

            return solve_qcqp(problem, limits)
        n_rows = len(limits)
        if n_rows > thresholds.INTERIOR_POINT_ROWS:
            return by_multipliers(problem, limits, start, self.tol, ample_steps(n_rows), least_gap)
        if bound == np.inf:
            found = by_elimination(problem, least_gap)
            if problem.overlaps_at(found.position, least_gap):
                return found
        else:
            steps = int(SMO_STEPS_PER_ENTRY * n_rows**2)
            found = by_multipliers(problem, limits, start, self.tol, steps, least_gap)
        return found if found.converged else by_interior_point(problem, limits, least_gap)

    def _bisector(self, found: Solution, unit: float, least_gap: float) -> Plane:
        (coefficients, scores, _, reaches), converged = found
        if self.problem.is_too_close(found.position, least_gap):
            raise Overlap("two classes' disks overlap, so no plane separates them; lower the bound")
        if reaches.max() > 1 + max(ON_BALL, 10 * self.tol):
            raise FitError("no point of a disk keeps within this bound; raise bound or ceiling")
        alphas = self.problem.signs * coefficients
        middle = float(alphas @ scores / alphas.sum())
        return Plane(
            coefficients / unit, -middle / unit, converged, int(np.sum(reaches > 1 - ON_BALL))
        )
