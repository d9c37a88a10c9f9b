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
FIRST_ELASTICITY = 0.5  # of a point's nearness, which is at most 1
SMO_PER_ERROR = 0.03  # SMO's tolerance, for each unit of error in the multipliers


class BallMultipliers:
    """By Broyden's method: a point's nearness, radius over distance, is nearly linear in them."""

    def __init__(self, problem: DiskProblem) -> None:
        self.sizes = np.array([ball.squared_radius if ball else 1.0 for *_, ball in problem.sides])
        self.values, self._first = np.zeros(2), 0.1 * np.sqrt(problem.means.gap / self.sizes)
        self._slopes, self._last = np.zeros((2, 2)), (np.zeros(2), np.zeros(2))

    def error(self, position: Position) -> float:
        """How far a point is outside its ball, or the share of the gap that a wrong reach costs."""
        at_stake = self.values * self.sizes * np.abs(position.reaches - 1) / position.gap
        return float(max(at_stake.max(), position.reaches.max() - 1))

    def are_far_too_weak(self, position: Position) -> bool:
        """Then SMO need not settle first, which it may never do between whole hulls."""
        return bool(np.any(position.reaches > np.where(self.values > 0, FAR_OUTSIDE, 1)))

    def adjust(self, position: Position) -> None:
        u, nearness = self.values, np.maximum(position.reaches, 1e-12) ** -0.5
        if (is_new := (u == 0) & (nearness < 1)).any() or not u.any():
            self.values, self._slopes = np.where(is_new, self._first, u), np.zeros((2, 2))
            return
        slopes, lack = self._learn_slopes(u, nearness), (1 - nearness) * (u > 0)
        step = np.clip(np.linalg.solve(slopes, lack), -0.9 * u, 9 * u)
        # Where one was cut short, the other must make up for it.
        step = np.clip(step + (lack - slopes @ step) / slopes.diagonal(), -0.9 * u, 9 * u)
        self.values = u + step

    def _learn_slopes(self, u: np.ndarray, nearness: np.ndarray) -> np.ndarray:
        """Of each point's nearness in each multiplier. They start afresh if they make no sense."""
        slopes = self._slopes
        moved, change = u - self._last[0], (nearness - self._last[1]) * (u > 0)
        if slopes.any() and (direction := moved / self._first**2).any():
            surprise = (change - slopes @ moved) * (u > 0)
            slopes = slopes + np.outer(surprise, direction) / (direction @ moved)
        if min(*slopes.diagonal(), np.linalg.det(slopes)) <= 0:
            slopes = np.diag(FIRST_ELASTICITY * nearness / np.maximum(u, 0.1 * self._first))
        self._slopes, self._last = slopes, (u, nearness)
        return slopes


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
    balls, level, total, error = BallMultipliers(problem), start.gap / 2, 1.0, 1.0
    # `total` is what each side sums to, and `level` the multiplier that holds it at 1.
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
        if steps < 0 or problem.overlaps_at(position, least_gap):
            break
        is_too_close = problem.is_too_close(position, least_gap)
        error = 1.0 if is_too_close else min(1.0, max(abs(total - 1), balls.error(position)))
        if is_settled and position.gap > before.gap / 2:
            if accuracy == tol and error < tol:
                return Solution(position, True)
            level -= penalty * (total - 1)
        elif not balls.are_far_too_weak(position):
            continue
        if is_too_close or balls.error(position) > tol:
            balls.adjust(position)
            rows = None  # their emphasis has changed
    return Solution(position, False)
