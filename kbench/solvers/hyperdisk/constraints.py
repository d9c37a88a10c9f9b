"""The hyperdisk's constraints as cones, on a step d away from the sides' means.

Each has slacks, `at_zero + change(d)`, that must stay in their cones.
"""

from typing import NamedTuple

import numpy as np

from kbench.solvers.hyperdisk.cones import Scaling
from kbench.solvers.hyperdisk.problem import DiskProblem, Side
from kbench.solvers.linalg import shifted_cholesky


class InBounds(NamedTuple):
    """Its slacks are how far each coefficient may fall, and then how far each may rise."""

    at_zero: np.ndarray

    @classmethod
    def of(cls, limits: np.ndarray, coefficients: np.ndarray) -> InBounds:
        return cls(np.append(limits + coefficients, limits - coefficients)[:, None])

    def change(self, d: np.ndarray) -> np.ndarray:
        return np.append(d, -d)[:, None]

    def add_force(self, multipliers: np.ndarray, force: np.ndarray) -> None:
        force += np.subtract(*multipliers.reshape(2, -1))

    def add_curvature(self, scaling: Scaling, hessian: np.ndarray) -> None:
        hessian.flat[:: len(hessian) + 1] += (scaling.stretch**-2).reshape(2, -1).sum(axis=0)


class InBall(NamedTuple):
    """Its slacks are the radius, and then a point's coordinates from the centre."""

    at_zero: np.ndarray
    part: slice  # of the step
    K: np.ndarray  # among those rows
    coordinates: np.ndarray  # of each of them

    @classmethod
    def of(cls, problem: DiskProblem, side: Side, part: slice, K: np.ndarray) -> InBall:
        """The mean's offset from the centre is given coordinates as if it were one more row."""
        rows, sign, ball = side
        assert ball is not None
        offsets = problem.means.offsets[rows]
        distance = max((problem.shares[rows] - ball.centre) @ offsets, 1e-12 * ball.squared_radius)
        products = np.block([[K, sign * offsets[:, None]], [sign * offsets, distance]])
        coordinates = shifted_cholesky(products)
        at_zero = np.append(np.sqrt(ball.squared_radius), coordinates[-1])
        return cls(at_zero[None], part, K, coordinates[:-1])

    def change(self, d: np.ndarray) -> np.ndarray:
        return np.append(0, d[self.part] @ self.coordinates)[None]

    def add_force(self, multipliers: np.ndarray, force: np.ndarray) -> None:
        force[self.part] += self.coordinates @ multipliers[0, 1:]

    def add_curvature(self, scaling: Scaling, hessian: np.ndarray) -> None:
        outwards = self.coordinates @ scaling.axis[0, 1:]
        curvature = np.outer(2 * outwards, outwards) + self.K
        hessian[self.part, self.part] += curvature / scaling.stretch**2


Constraint = InBounds | InBall
