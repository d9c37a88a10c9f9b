"""KLR and the IVM, against LogisticRegression on explicit features."""

from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import cholesky
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline

from benchmarks.common import Problem, Race, ours, timed
from kbench import ImportVectorMachine, KernelLogisticRegression
from kbench.support.parallel import blocks

SOLVERS = ("newton-cg", "lbfgs")
LARGE = 8000  # rows, from which only the first solver is worth trying


def klr(p: Problem) -> Race | None:
    if len(p.y) > 22_000:
        return None  # the peer's factor would not fit
    C, is_large = 10 * p.C, len(p.y) >= LARGE
    model, seconds = ours(lambda: KernelLogisticRegression(C, gamma=p.gamma).fit(p.X, p.y))
    A, V = model.model_.coefficients, model.model_.vectors
    norm = sum(np.vdot(A[at], rbf_kernel(V[at], V, p.gamma) @ A) for at in blocks(len(A), 2000))
    objective = log_loss(p.y, model.predict_proba(p.X), normalize=False) + norm / (2 * C)

    def factor() -> np.ndarray:
        # OpenBLAS's symmetric product can crash on large matrices; a copy avoids it.
        K = rbf_kernel(p.X, p.X.copy() if is_large else None, gamma=p.gamma)
        K.flat[:: len(K) + 1] += 1e-9
        return cholesky(K.T, overwrite_a=True, check_finite=False).T

    def chase(solver: str) -> tuple[float, float, str]:
        """Tighten the tolerance, warm-started, until it is within 1e-4 of ours."""
        peer, spent = (
            LogisticRegression(alpha=1 / C, solver=solver, warm_start=True, max_iter=5000),
            0.0,
        )
        for tol in 10 ** -np.arange(3, 9, 0.5):
            spent += timed(partial(peer.set_params(tol=tol).fit, L, p.y), 1e-9)[1]
            reached = log_loss(p.y, peer.predict_proba(L), normalize=False)
            reached += (peer.coef_**2).sum() / (2 * C)
            if reached <= objective * (1 + 1e-4):
                break
        return spent, reached, solver

    L, factoring = timed(factor)
    spent, reached, solver = min(map(chase, SOLVERS[:1] if is_large else SOLVERS))
    return Race(
        seconds, factoring + spent, f"objective {objective:.3f} and {reached:.3f} ({solver})"
    )


def ivm(p: Problem) -> Race:
    """At half the SVM's gamma, since both small models want wider kernels."""
    C, gamma, points = 10 * p.C, p.gamma / 2, min(800, len(p.y))

    def nystroem(solver: str) -> Any:
        features = Nystroem(gamma=gamma, n_components=points, random_state=0)
        linear = LogisticRegression(alpha=1 / C, solver=solver, max_iter=2000)
        return make_pipeline(features, linear).fit(p.X, p.y)

    peers = [timed(partial(nystroem, solver)) for solver in SOLVERS]
    peer, peer_seconds = min(peers, key=lambda outcome: outcome[1])
    target = 1 - peer.score(p.X_test, p.y_test)
    for size in 12, 25, 50, 75, 100, 150, 200, 266, 330, 400:
        model = ImportVectorMachine(C, gamma=gamma, max_vectors=size, tol=0)
        if (error := 1 - model.fit(p.X, p.y).score(p.X_test, p.y_test)) <= target + 1e-9:
            break
    errors = f"{error:.2%} with {model.n_vectors_} vectors, {target:.2%} with {points}"
    return Race(timed(lambda: model.fit(p.X, p.y))[1], peer_seconds, errors)
