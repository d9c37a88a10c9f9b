"""The hyperdisk problem with no bound, which is a linear system once the balls' multipliers are known.

With those as u and v, the matrix is [[(1 + u) A, B], [B', (1 + v) D]] in the two sides' blocks. The
larger side is eliminated once, so that each new pair of multipliers costs only a factor of the smaller.
"""

import numpy as np
from scipy.linalg import solve_triangular

from kbench.solvers.hyperdisk.multipliers import BallMultipliers
from kbench.solvers.hyperdisk.problem import DiskProblem, Solution, sum_correction
from kbench.solvers.linalg import cholesky_plus, cholesky_solve_each

MOST_ADJUSTMENTS = 30
TOLERANCE = 1e-5


class _System:
    def __init__(self, problem: DiskProblem) -> None:
        self.first = int(len(problem.sides[1].rows) > len(problem.sides[0].rows))
        self.many, self.few = problem.sides[self.first].rows, problem.sides[1 - self.first].rows
        K, split = problem.matrix(np.append(self.many, self.few)), len(self.many)
        self.rounding = np.finfo(float).eps * K.diagonal().max()
        self.lower = cholesky_plus(K[:split, :split], self.rounding)
        self.own = K[split:, split:].copy()
        self.cross = self._whitened(K[:split, split:])
        self.explained = self.cross.T @ self.cross

    def solve(self, multipliers: np.ndarray, right: np.ndarray) -> np.ndarray:
        """For each row of `right`."""
        a, b = 1 + multipliers[self.first], 1 + multipliers[1 - self.first]
        rest = cholesky_plus(b * self.own - self.explained / a, self.rounding)
        seen, solution = self._whitened(right[:, self.many].T), np.empty(right.shape)
        solution[:, self.few] = cholesky_solve_each(
            rest, right[:, self.few] - seen.T @ self.cross / a
        )
        left_over = (seen - self.cross @ solution[:, self.few].T) / a
        solution[:, self.many] = self._whitened(left_over, trans="T").T
        return solution

    def _whitened(self, columns: np.ndarray, trans: str = "N") -> np.ndarray:
        return solve_triangular(self.lower, columns, trans, lower=True, check_finite=False)


def by_elimination(problem: DiskProblem, least_gap: float) -> Solution:
    """It gives up below `least_gap`."""
    system, balls, means = _System(problem), BallMultipliers(problem), problem.means
    sides = np.array([problem.signs == side.sign for side in problem.sides], float)
    for _ in range(MOST_ADJUSTMENTS):
        slope = means.scores + problem.signs * (balls.values @ sides) * means.offsets
        solved = system.solve(balls.values, np.vstack([-slope, sides]))
        step, responses = solved[0], solved[1:]
        step -= sum_correction(sides, responses, step)
        position = problem.position(means.coefficients + step)
        if problem.overlaps_at(position, least_gap):
            break
        if not problem.is_too_close(position, least_gap) and balls.error(position) < TOLERANCE:
            return Solution(position, True)
        balls.adjust(position)
    return Solution(position, False)
