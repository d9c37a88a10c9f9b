"""The closest points of two affine hulls, at a bound that is a multiple of their margin.

As with the SVM and reduced convex hulls, the problem has a second form without the two sums:

    maximise  signs'a - a'Ka / 2   with  |a_i| <= C weight_i  and  sum(a) = 0

If one side's a add up to `total`, then a / total solves the first form with the bound C / total. The
rows that are free of their bound then score 1 / total either side of a middle, and that is the margin.

Source: Bennett and Bredensteiner, "Duality and geometry in SVM classifiers" (ICML 2000).
"""

import numpy as np

from kbench.solvers.hyperdisk.problem import DiskProblem, Solution
from kbench.solvers.smo import ample_steps, solve

FLAT = 0.01  # of the distance between the signs


class RisingBound:
    """Each solve starts from the last. `tol` is a share of the spread of the rows' scores."""

    def __init__(self, problem: DiskProblem, tol: float) -> None:
        self.problem, self.tol = problem, tol
        self.a, self.gradient = np.zeros(len(problem.signs)), problem.signs.copy()

    def solve(self, C: float) -> tuple[Solution, float]:
        """Also gives the margin. C must not be less than the last."""
        problem, signs = self.problem, self.problem.signs
        arrays, spread = (self.a, self.gradient, -C * problem.weights, C * problem.weights), 1.0
        while True:  # a tight bound keeps the scores far closer than the signs are
            _, converged = solve(
                problem.rows, *arrays, 0.0, self.tol * spread, ample_steps(len(signs))
            )
            scores, margin = signs - self.gradient, 2 / float(self.a @ signs)
            before, spread = spread, float(np.clip(np.ptp(scores) / 2, FLAT, 1))
            if spread > before / 2 or not converged:
                break
        # A large class can engulf the mean of a small one. Only a still tighter bound parts them.
        if spread == FLAT and np.ptp(margin * scores) < FLAT * np.ptp(problem.means.scores):
            return Solution(problem.means, True), 0.0
        return Solution(problem.position(margin * self.a, margin * scores), converged), margin
