"""The whole hyperdisk problem by SMO, with a multiplier for each constraint that SMO cannot keep.

A ball's multiplier u scales the kernel within its side by 1 + u, and draws the point to the centre. That
each side sums to 1 is a penalty with a multiplier of its own. They are adjusted between rounds of SMO,
until they are as accurate as it is.

Source: the method of multipliers in Nocedal and Wright, "Numerical Optimization", chapters 4 and 17.
"""

import numpy as np

from kbench.solvers.hyperdisk.problem import DiskProblem, Position, Solution
from kbench.solvers.rows import Emphasis, emphasised
from kbench.solvers.smo import solve

STEPS_PER_ROW = 10  # in a round
MOST_ADJUSTMENTS = 60
PENALTY = 100  # times the gap between the sides' means
FAR_OUTSIDE = 2  # squared radii
SMO_PER_ERROR = 0.03  # SMO's tolerance, for each unit of error in the multipliers


class _BallMultipliers:
    """By secants, since one over a point's distance from its centre is nearly linear in them."""

    def __init__(self, problem: DiskProblem) -> None:
        self.sizes = np.array([ball.squared_radius if ball else 1.0 for *_, ball in problem.sides])
        self.values, self._first = np.zeros(2), 0.1 * np.sqrt(problem.means.gap / self.sizes)
        self._last = np.zeros(2), np.zeros(2)

    def error(self, position: Position) -> float:
        """How far a point is outside its ball, or the share of the gap that a wrong reach costs."""
        at_stake = self.values * self.sizes * np.abs(position.reaches - 1) / position.gap
        return float(max(at_stake.max(), position.reaches.max() - 1))

    def are_far_too_weak(self, position: Position) -> bool:
        """Then SMO need not settle first, which it may never do between whole hulls."""
        return bool(np.any(position.reaches > np.where(self.values > 0, FAR_OUTSIDE, 1)))

    def adjust(self, position: Position) -> None:
        u, nearness = self.values, np.maximum(position.reaches, 1e-12) ** -0.5
        last_u, last_nearness = self._last
        slope = np.divide(nearness - last_nearness, u - last_u, np.zeros(2), where=u != last_u)
        elasticity = np.where(slope > 0, slope * u / nearness, 0.3).clip(0.01, 1)
        factor = np.clip(1 + (1 / nearness - 1) / elasticity, 0.1, 10)
        self.values = np.where(u > 0, u * factor, self._first * (nearness < 1))
        self._last = u, nearness


def by_multipliers(
    problem: DiskProblem,
    limits: np.ndarray,
    start: Position,
    tol: float,
    steps: int,
    least_gap: float,
) -> Solution:
    """`start` keeps to the limits. It gives up after about so many steps, or below `least_gap`."""
    signs, position, penalty = problem.signs, start, PENALTY * problem.means.gap
    balls, level, total, error = _BallMultipliers(problem), start.gap / 2, 1.0, 1.0
    rows, in_a_round = None, STEPS_PER_ROW * len(signs)
    for _ in range(MOST_ADJUSTMENTS + steps // in_a_round):
        u = np.where(signs > 0, balls.values[0], balls.values[1])
        rows = rows or emphasised(problem.rows, Emphasis(signs, 1 + u, penalty))
        gradient = signs * (level - penalty * (total - 1) - u * position.offsets) - position.scores
        coefficients, accuracy = position.coefficients.copy(), max(tol, SMO_PER_ERROR * error)
        in_scores = accuracy * abs(position.gap) / 2
        _, is_settled = solve(
            rows, coefficients, gradient, -limits, limits, 0.0, in_scores, in_a_round
        )
        before, position, total = position, problem.position(coefficients), coefficients @ signs / 2
        steps -= 0 if is_settled else in_a_round
        is_too_close = position.gap < least_gap or not problem.is_apart(position)
        if steps < 0 or (is_too_close and position.is_in_balls):
            break
        error = 1.0 if is_too_close else min(1.0, max(abs(total - 1), balls.error(position)))
        if is_settled and position.gap > before.gap / 2:
            if accuracy == tol and error < tol:
                return Solution(position, True)
            level -= penalty * (total - 1)
        elif not balls.are_far_too_weak(position):
            continue
        if is_too_close or balls.error(position) > tol:
            balls.adjust(position)
            rows = None
    return Solution(position, False)
