"""The hyperdisk problem as Cevikalp states it, solved by CVXPY and Clarabel.

Clarabel stops at its own tolerances for the duality gap and for feasibility.
"""

import warnings

import cvxpy as cp
import numpy as np

from kbench.solvers.hyperdisk.problem import DiskProblem, Solution
from kbench.support.errors import FitError


def solve_qcqp(problem: DiskProblem, limits: np.ndarray) -> Solution:
    unit = float(problem.rows.diagonal.max())
    K = problem.matrix(np.arange(len(limits))) / unit
    coefficients = cp.Variable(len(limits))
    constraints = [cp.sum(coefficients[rows]) == sign for rows, sign, _ in problem.sides]
    if np.isfinite(limits).all():
        constraints.append(cp.abs(coefficients) <= limits)
    cones = [
        cp.norm(_root(K[np.ix_(rows, rows)]) @ (sign * coefficients[rows] - ball.centre))
        <= np.sqrt(ball.squared_radius / unit)
        for rows, sign, ball in problem.sides
        if ball
    ]
    conic = cp.Problem(cp.Minimize(cp.sum_squares(_root(K) @ coefficients)), constraints + cones)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            conic.solve(solver=cp.CLARABEL, tol_gap_abs=1e-13)
    except cp.SolverError as error:
        raise FitError("Clarabel found no solution; lower bound, or use the fast solver") from error
    if coefficients.value is None:
        raise FitError("no point of a disk keeps within this bound; raise bound or ceiling")
    position = problem.position(np.array(coefficients.value))
    return Solution(position, conic.status == cp.OPTIMAL)


def _root(G: np.ndarray) -> np.ndarray:
    """R with R'R = G, triangular so that the solver sees half as many entries."""
    values, vectors = np.linalg.eigh(G)
    real = values >= min(1e-13 * len(G), values[-1])
    return np.asarray(np.linalg.qr((vectors[:, real] * np.sqrt(values[real].clip(0))).T, mode="r"))
