"""The hyperdisk problem by an interior-point method, which no conditioning slows.

Each step factors the whole matrix, for a predictor and a corrector. It stops when the duality gap is a
negligible share of the squared distance between the points.

Source: Mehrotra, "On the implementation of a primal-dual interior point method" (1992).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kbench.solvers.hyperdisk import cones
from kbench.solvers.hyperdisk.cones import Scaling
from kbench.solvers.hyperdisk.constraints import Constraint, InBall, InBounds
from kbench.solvers.hyperdisk.problem import DiskProblem, Solution, sum_correction
from kbench.solvers.linalg import cholesky_solve, shifted_cholesky

MOST_STEPS = 60
TO_BOUNDARY = 0.99
TOLERANCE = 1e-7
FIRST_SLACK = 0.3  # of a constraint's size, added since the start may lie on it or beyond


class Program(NamedTuple):
    """Minimise the gap over a step d away from the means, which sums to 0 on each side."""

    K: np.ndarray
    slope: np.ndarray
    first_gap: float
    sides: np.ndarray  # a row of ones and zeros for each
    constraints: list[Constraint]

    def gap(self, d: np.ndarray) -> float:
        return float(self.first_gap + d @ (2 * self.slope + self.K @ d))

    def allows(self, d: np.ndarray) -> bool:
        return all(cones.contain(each.at_zero + each.change(d)) for each in self.constraints)

    @property
    def n_cones(self) -> int:
        return sum(len(each.at_zero) for each in self.constraints)


class State(NamedTuple):
    """Or a change to one. It has slacks and multipliers for each constraint."""

    d: np.ndarray
    slacks: list[np.ndarray]
    multipliers: list[np.ndarray]

    def moved(self, length: float, change: State) -> State:
        return State(
            self.d + length * change.d,
            [x + length * dx for x, dx in zip(self.slacks, change.slacks, strict=True)],
            [x + length * dx for x, dx in zip(self.multipliers, change.multipliers, strict=True)],
        )

    def longest(self, change: State) -> float:
        """The longest step within the cones, or a little over a whole one."""
        pairs = self.slacks + self.multipliers, change.slacks + change.multipliers
        return 1 / max([TO_BOUNDARY, *map(cones.fall, *pairs, strict=True)])

    @property
    def duality_gap(self) -> float:
        return float(sum(map(np.vdot, self.slacks, self.multipliers, strict=True)))


def by_interior_point(problem: DiskProblem, limits: np.ndarray, least_gap: float) -> Solution:
    """There must be a bound or a ball. It gives up below `least_gap`."""
    means = problem.means
    movable = [side for side in problem.sides if limits[side.rows].sum() > 1 + 1e-9]
    if not movable:
        return Solution(means, means.is_in_balls)
    order, split = np.concatenate([side.rows for side in movable]), len(movable[0].rows)
    K = problem.matrix(order)
    constraints: list[Constraint] = [
        InBall.of(problem, side, part, K[part, part])
        for side, part in zip(movable, (slice(split), slice(split, None)), strict=False)
        if side.ball
    ]
    if np.isfinite(limits).all():
        constraints.append(InBounds.of(limits[order], means.coefficients[order]))
    sides = np.array([problem.signs[order] == side.sign for side in movable], float)
    step, converged = _minimise(
        Program(K, means.scores[order], means.gap, sides, constraints), least_gap
    )
    coefficients = means.coefficients.copy()
    coefficients[order] += step
    return Solution(problem.position(coefficients), converged)


def _minimise(program: Program, least_gap: float) -> tuple[np.ndarray, bool]:
    state, unmet = _start(program), 1.0  # the share that is left of the start's residuals
    for _ in range(MOST_STEPS):
        scalings = list(map(Scaling, state.slacks, state.multipliers, strict=True))
        direction = _newton(program, state, scalings)
        predictor = direction([0 * each for each in state.slacks])
        predicted = state.moved(min(1.0, state.longest(predictor)), predictor)
        aim = predicted.duality_gap**3 / state.duality_gap**2 / program.n_cones
        targets = [
            aim * cones.identity(slacks) - cones.product(scaling.under(slacks), scaling.times(z))
            for scaling, slacks, z in zip(
                scalings, predictor.slacks, predictor.multipliers, strict=True
            )
        ]
        corrector = direction(targets)
        length = TO_BOUNDARY * state.longest(corrector)
        state, unmet = state.moved(length, corrector), unmet * (1 - length)
        gap = program.gap(state.d)
        if unmet < TOLERANCE and state.duality_gap < TOLERANCE * gap:
            return state.d, True
        if gap <= least_gap and program.allows(state.d):
            break
    return state.d, False


def _start(program: Program) -> State:
    slacks = [
        each.at_zero + FIRST_SLACK * each.at_zero[:, 0].mean() * cones.identity(each.at_zero)
        for each in program.constraints
    ]
    share = program.first_gap / program.n_cones
    multipliers = [share * cones.quotient(cones.identity(each), each) for each in slacks]
    return State(np.zeros(len(program.K)), slacks, multipliers)


def _newton(
    program: Program, state: State, scalings: list[Scaling]
) -> Callable[[list[np.ndarray]], State]:
    """Gives the change that takes the products of slacks and multipliers to some targets."""
    hessian, constraints = program.K.copy(), program.constraints
    for constraint, scaling in zip(constraints, scalings, strict=True):
        constraint.add_curvature(scaling, hessian)
    lower = shifted_cholesky(hessian)
    responses = np.array([cholesky_solve(lower, side) for side in program.sides])
    descent = -(program.slope + program.K @ state.d)
    lacks = [
        constraint.at_zero + constraint.change(state.d) - slacks
        for constraint, slacks in zip(constraints, state.slacks, strict=True)
    ]

    def direction(targets: list[np.ndarray]) -> State:
        def multipliers_after(slack_changes: list[np.ndarray]) -> list[np.ndarray]:
            return [
                scaling.under(cones.quotient(target, scaling.point) - scaling.under(change))
                for scaling, target, change in zip(scalings, targets, slack_changes, strict=True)
            ]

        force = descent.copy()
        for constraint, multipliers in zip(constraints, multipliers_after(lacks), strict=True):
            constraint.add_force(multipliers, force)
        d = cholesky_solve(lower, force)
        d -= sum_correction(program.sides, responses, state.d + d)
        of_slacks = [lack + each.change(d) for each, lack in zip(constraints, lacks, strict=True)]
        return State(
            d,
            of_slacks,
            list(map(np.subtract, multipliers_after(of_slacks), state.multipliers, strict=True)),
        )

    return direction
