"""Zhu and Hastie's rule for the next import vector, with no sampling and no batches.

Every row is tried: the model takes one Newton step with that row's function added, and the row that
leaves the lowest objective wins. It costs the square of the rows for each vector.

Source: Zhu and Hastie, "Kernel logistic regression and the import vector machine", revised algorithm.
"""

import numpy as np

from kbench.solvers.basis import Basis
from kbench.solvers.logistic import Fit, Loss
from kbench.support import thresholds
from kbench.support.parallel import blocks, pmap


def add_best_row(basis: Basis, loss: Loss, fit: Fit, C: float) -> int:
    """Extend the basis by one row, if any is left, and return how many were added."""
    if not len(candidates := np.flatnonzero(basis.residual > 2 * basis.floor)):
        return 0
    step = _NewtonStep(basis, loss, fit, C)
    parts = blocks(len(candidates), 1 + thresholds.BLOCK_ENTRIES // loss.targets.size)
    objectives = np.concatenate(pmap(lambda part: step.objectives(candidates[part]), parts))
    best = candidates[[np.argmin(objectives)]]
    basis.add(best, np.sqrt(basis.residual[best])[None])
    return 1


class _NewtonStep:
    """With the whole Hessian. Each candidate's part follows from a Schur complement."""

    def __init__(self, basis: Basis, loss: Loss, fit: Fit, C: float) -> None:
        self.basis, self.loss, self.fit, self.C = basis, loss, fit, C
        self.features, p = basis.features.astype(float), fit.probabilities
        self.slopes, self.identity = loss.slope(p), np.eye(len(p))
        self.curvatures = loss.weights * p * (self.identity[:, :, None] - p[:, None])
        self.penalised = np.arange(len(self.features)) > 0
        hessian = np.block(
            [[(self.features * each) @ self.features.T for each in row] for row in self.curvatures]
        )
        hessian += np.diag(np.tile(self.penalised, len(p)) / C)
        self.inverse = np.linalg.pinv(hessian, hermitian=True)  # softmax ignores a common intercept
        gradient = self.slopes @ self.features.T + self.penalised * fit.point.parameters / C
        self.own_step = -self.inverse @ gradient.ravel()

    def objectives(self, candidates: np.ndarray) -> np.ndarray:
        """After the step with each of these rows."""
        features, parameters = self.features, self.fit.point.parameters
        new = self.basis.gram(candidates, slice(None)) - features[1:, candidates].T @ features[1:]
        new /= np.sqrt(self.basis.residual[candidates])[:, None]
        by_class = [[new @ (features * each).T for each in row] for row in self.curvatures]
        overlap = np.transpose(by_class, (2, 0, 3, 1)).reshape(len(new), parameters.size, -1)
        following = self.inverse @ overlap  # how the basis's weights answer the candidate's
        hessians = np.tensordot(new**2, self.curvatures, (1, 2)) + self.identity / self.C
        hessians -= overlap.transpose(0, 2, 1) @ following
        gradients = new @ self.slopes.T + self.own_step @ overlap
        weights = -np.linalg.solve(hessians, gradients[..., None])
        moved = parameters + (self.own_step - (following @ weights)[..., 0]).reshape(
            -1, *parameters.shape
        )
        scores = moved @ features + weights * new[:, None]
        penalties = np.square(moved * self.penalised).sum((1, 2)) + np.square(weights).sum((1, 2))
        return np.array([self.loss.evaluate(each)[0] for each in scores]) + penalties / (2 * self.C)
