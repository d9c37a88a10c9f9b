"""The closest points of two affine hulls, at a bound that is a multiple of their margin.

As with the SVM and reduced convex hulls, the problem has a second form without the two sums:

    maximise  signs'a - a'Ka / 2   with  |a_i| <= C weight_i  and  sum(a) = 0

If one side's a add up to `total`, then a / total solves the first form with the bound C / total. The
rows that are free of their bound then score 1 / total either side of a middle, and that is the margin.

Source: Bennett and Bredensteiner, "Duality and geometry in SVM classifiers" (ICML 2000).
"""

from typing import NamedTuple

import numpy as np

from kbench.solvers.hyperdisk.problem import DiskProblem, Solution
from kbench.solvers.smo import ample_steps, solve

FLAT = 0.01  # of the distance between the signs
RETREAT = 16  # by which a C is lowered if rounding swamps its answer


class Hulls(NamedTuple):
    solution: Solution
    bound: float
    margin: float


class RisingBound:
    """Each solve starts from the last, if it can. `tol` is a share of the spread of the scores."""

    def __init__(self, problem: DiskProblem, tol: float) -> None:
        self.problem, self.tol, self.last_C = problem, tol, np.inf

    def solve(self, C: float) -> Hulls:
        problem = self.problem
        converged = self._maximise(C)
        scores, margin = problem.signs - self.gradient, 2 / float(self.a @ problem.signs)
        if np.ptp(scores) < 2 * FLAT and np.ptp(margin * scores) <= FLAT * np.ptp(
            problem.means.scores
        ):
            return self._at_means()  # a large class has engulfed the mean of a small one
        position = problem.position(margin * self.a, margin * scores)
        if problem.is_apart(position):
            return Hulls(Solution(position, converged), C * margin, margin)
        if not problem.is_apart(problem.means):
            return self._at_means()
        tighter = self.solve(C / RETREAT)
        return tighter._replace(solution=tighter.solution._replace(converged=False))

    def _at_means(self) -> Hulls:
        return Hulls(Solution(self.problem.means, True), 0.0, self.problem.means.gap / 2)

    def _maximise(self, C: float) -> bool:
        """A tight bound keeps the scores far closer than the signs, and the tolerance must follow."""
        rows, signs, caps = self.problem.rows, self.problem.signs, C * self.problem.weights
        if self.last_C > C:
            self.a, self.gradient = np.zeros(len(signs)), signs.copy()
        self.last_C, spread = C, 1.0
        while True:
            arrays = self.a, self.gradient, -caps, caps
            _, converged = solve(rows, *arrays, 0.0, self.tol * spread, ample_steps(len(signs)))
            before, spread = spread, float(np.clip(np.ptp(signs - self.gradient) / 2, FLAT, 1))
            if spread > before / 2 or not converged:
                return converged
