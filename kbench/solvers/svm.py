"""The SVM's dual, along a path of C.

    maximise  y'a - a'Ka / 2   with  0 <= y_i a_i <= C weight_i  and  sum(a) = 0

SMO solves each to `tol`, starting from the answer for the C before. The problem is LIBSVM's C-SVC.
"""

from typing import NamedTuple

import numpy as np

from kbench.compiled import jit
from kbench.solvers.rows import Rows
from kbench.solvers.smo import solve


class Path(NamedTuple):
    coefficients: np.ndarray  # (Cs, rows)
    intercepts: np.ndarray
    converged: np.ndarray


@jit
def svm_path(rows: Rows, signed_weights: np.ndarray, Cs: np.ndarray, tol: float) -> Path:
    """One SVM for each C, ascending, started from the last. A weight's sign gives its row's class."""
    n = len(signed_weights)
    path = Path(np.zeros((len(Cs), n)), np.zeros(len(Cs)), np.zeros(len(Cs), np.int8))
    a, gradient, lower, upper = np.zeros(n), np.empty(n), np.zeros(n), np.zeros(n)
    offset = 0.0
    for at in range(len(Cs)):
        # Scaling keeps bounded rows on their bounds: the better start where they dominate.
        ratio, gain, cost = Cs[at] / Cs[max(at - 1, 0)], 0.0, 0.0
        for i in range(n if at else 0):
            gain += abs(a[i])
            cost += abs(a[i]) - a[i] * gradient[i]
        scale = ratio if 2 * gain > (ratio + 1) * cost else 1.0
        for i in range(n):
            label, bound = np.sign(signed_weights[i]), Cs[at] * signed_weights[i]
            a[i] = bound if scale > 1 and abs(a[i]) == upper[i] - lower[i] else scale * a[i]
            gradient[i] = label - scale * (label - gradient[i]) if at else label
            lower[i], upper[i] = min(bound, 0.0), max(bound, 0.0)
        offset, converged = solve(rows, a, gradient, lower, upper, scale * offset, tol)
        path.intercepts[at], path.converged[at] = offset, converged
        for i in range(n):
            path.coefficients[at, i] = a[i]
    return path
