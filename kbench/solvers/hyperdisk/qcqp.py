"""The hyperdisk problem as Cevikalp states it, solved by CVXPY and Clarabel.

    minimise  |X+ a - X- b|^2   with  sum(a) = sum(b) = 1,  each point in its class's ball,
                                and, if there is a bound, |a_i|, |b_i| <= bound

Clarabel stops at its own tolerances for the duality gap and for feasibility.
Source: Cevikalp, "Large margin classifier based on hyperdisks" (2011), problem (10).
"""

import warnings

import cvxpy as cp
import numpy as np

from kbench.solvers.hyperdisk.ball import Ball
from kbench.solvers.hyperdisk.disks import Plane, require_gap
from kbench.support.errors import FitError


def solve_qcqp(
    G: np.ndarray, sides: list[np.ndarray], balls: list[Ball], bound: float | None
) -> Plane:
    """`sides` index the positive and the negative rows of the kernel matrix G, ridge included."""
    unit = float(G.diagonal().max()) or 1.0
    points = [cp.Variable(len(side)) for side in sides]
    constraints = [cp.sum(point) == 1 for point in points]
    cones = []
    for point, side, ball in zip(points, sides, balls, strict=True):
        if np.isfinite(ball.radius):
            root = _root(G[np.ix_(side, side)] / unit)
            cones.append(cp.norm(root @ (point - ball.weights)) <= ball.radius / np.sqrt(unit))
        if bound is not None:
            constraints.append(cp.abs(point) <= max(bound, 1 / len(side)))
    order = np.concatenate(sides)
    G = G[np.ix_(order, order)]
    normal = cp.hstack([points[0], -points[1]])
    problem = cp.Problem(cp.Minimize(cp.sum_squares(_root(G / unit) @ normal)), constraints + cones)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-13)
    except cp.SolverError as error:
        raise FitError("Clarabel found no solution; raise ridge or bound") from error
    if normal.value is None:
        raise FitError("no point of a disk keeps within this bound; raise bound or ceiling")

    c, count = np.asarray(normal.value), len(sides[0])
    gap = float(c @ G @ c)
    require_gap(gap, unit)
    intercept = -np.append(c[:count], -c[count:]) @ G @ c / gap
    binding = sum(
        float(np.sum(cone.dual_value or 0)) > 1e-4 * np.sqrt(gap / unit) for cone in cones
    )
    return Plane(2 * c / gap, float(intercept), binding, problem.status == cp.OPTIMAL)


def _root(G: np.ndarray) -> np.ndarray:
    """R with R'R = G, triangular so that the solver sees half as many entries."""
    values, vectors = np.linalg.eigh(G)
    real = values >= min(1e-13 * len(G), values[-1])
    return np.asarray(np.linalg.qr((vectors[:, real] * np.sqrt(values[real].clip(0))).T, mode="r"))
