"""The hyperdisk's own solver, against CVXPY and Clarabel."""

from typing import Any

import numpy as np

from benchmarks.common import Problem, Race, ours, timed
from kbench import HyperdiskClassifier


def fit(p: Problem, widening: float = 1, **params: Any) -> Race:
    """On up to 500 rows of each of the two largest classes: the peer is too slow for more."""
    largest = np.argsort(-np.bincount(p.y))[:2]
    rows = np.concatenate([np.flatnonzero(p.y == c)[:500] for c in largest])

    def work(solver: str) -> Any:
        model = HyperdiskClassifier(gamma=p.gamma / widening, solver=solver, **params)
        return model.fit(p.X[rows], p.y[rows])

    fast, seconds = ours(lambda: work("fast"))
    conic, peer_seconds = timed(lambda: work("clarabel"))
    tested = p.X_test[np.isin(p.y_test, largest)]
    same = np.mean(fast.predict(tested) == conic.predict(tested))
    binding = fast.diagnostics_["binding_balls"]
    return Race(seconds, peer_seconds, f"{same:.2%} of labels; {binding} balls bind")
