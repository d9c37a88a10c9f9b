"""The conventional RBF network, on the one-pass APC-III clusters of Hwang and Bang."""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import solve

from kbench.compiled import exp_in_place, jit
from kbench.kernels import LINEAR, Kernel, Points, gram
from kbench.methods.base import Classifier
from kbench.methods.space import Axis, Space, powers
from kbench.methods.training_set import TrainingSet
from kbench.parallel import blocks, pmap, serial_blas
from kbench.solvers.neighbours import nearest

MAX_CENTRES = 4000


@dataclass(frozen=True)
class RBFModel:
    vectors: np.ndarray
    widths: np.ndarray
    weights: np.ndarray  # (vectors + 1, classes), the bias last
    diagnostics: dict[str, float] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        return self.vectors.nbytes + self.widths.nbytes + self.weights.nbytes

    def scores(self, X: np.ndarray) -> np.ndarray:
        def score(part: slice) -> np.ndarray:
            return _activations(self.vectors, self.widths, X[part]).T @ self.weights

        with serial_blas():
            return np.concatenate(pmap(score, blocks(len(X), 256)))


class RBFNetwork(Classifier):
    """A row joins the first centre of its class within `radius` mean nearest-neighbour distances.

    A centre's Gaussian is exp(-distance^2 / (beta * d^2)), with d the distance to the nearest centre
    of another class. The output weights are a least-squares fit.
    """

    def __init__(self, radius: float = 2.0, beta: float = 5.0) -> None:
        self.radius = radius
        self.beta = beta

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        return {
            "radius": Axis([1.05 * 1.4**power for power in range(12, -2, -1)], slice(7, 12, 2)),
            "beta": Axis(powers(4, -6, -2, unit=5.0), slice(1, 4, 2)),
        }

    def _fit(self, training: TrainingSet) -> RBFModel:
        X, y = training.X, training.y
        probes = X[:: 1 + len(X) // 2000]
        gap = nearest(X, probes, 2).distances[:, 1].mean()
        spacing = gap or np.sqrt(X.var(axis=0).sum()) or 1.0
        classes, radius = np.split(X, training.starts[1:-1]), self.radius * spacing
        # Least squares costs the cube of the centres, so widen the radius until they are few enough.
        most = max(MAX_CENTRES, len(classes))
        while sum(map(len, clusters := [_cluster(rows, radius) for rows in classes])) > most:
            radius *= 1.4
        to_other_class = [
            nearest(np.vstack(clusters[:c] + clusters[c + 1 :]), own, 1).distances[:, 0]
            for c, own in enumerate(clusters)
        ]
        centres = np.vstack(clusters)
        widths = np.sqrt(self.beta) * np.maximum(np.concatenate(to_other_class), 1e-3 * spacing)

        normal = np.zeros((len(centres) + 1, len(centres) + 1))
        right = np.zeros((len(centres) + 1, len(classes)))
        for part in blocks(len(X), 2048):
            hidden = _activations(centres, widths, X[part])
            normal += hidden @ hidden.T
            right += hidden @ np.eye(len(classes))[y[part]]
        normal.flat[:: len(normal) + 1] += 1e-10 * normal.trace()
        return RBFModel(centres, widths, solve(normal, right, assume_a="pos"))


def _activations(centres: np.ndarray, widths: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Shaped (centres + 1, rows), ending in ones."""
    mean = centres.mean(axis=0)
    left, right = Points.of(centres - mean), Points.of((X - mean).clip(-1e100, 1e100))
    hidden = np.zeros((len(centres) + 1, len(X)))
    exponent = 2 * gram(Kernel(LINEAR), left, right) - left.norms[:, None] - right.norms
    np.divide(exponent, widths[:, None] ** 2, out=hidden[:-1])
    exp_in_place(hidden.ravel())
    return hidden


@jit
def _cluster(X: np.ndarray, radius: float) -> np.ndarray:
    centres, sizes, count = np.zeros(X.shape), np.zeros(len(X)), 0
    for row in X:
        home = count
        for c in range(count):
            distance = 0.0
            for feature in range(len(row)):
                distance += (row[feature] - centres[c, feature]) ** 2
            if distance <= radius**2:
                home = c
                break
        count = max(count, home + 1)
        sizes[home] += 1
        for feature in range(len(row)):
            centres[home, feature] += (row[feature] - centres[home, feature]) / sizes[home]
    return centres[:count]
