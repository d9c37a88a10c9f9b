"""The conventional RBF network, on the one-pass APC-III clusters of Hwang and Bang."""

import numpy as np

from kbench.methods.base import Classifier
from kbench.methods.models.rbf_network import RBFModel, activations
from kbench.methods.training_set import TrainingSet
from kbench.solvers.neighbours import nearest
from kbench.solvers.operators import FactorOperator
from kbench.solvers.ridge import solve_by_moments
from kbench.support import thresholds
from kbench.support.compiled import jit
from kbench.support.parallel import blocks
from kbench.support.space import Axis, Space, powers

PROBED_ROWS = 2000  # enough to measure the mean distance between neighbours
BLOCK_ROWS = 2048
TINY_RIDGE = 1e-10  # of the trace


class RBFNetwork(Classifier):
    """Least squares on Gaussians at cluster centres, after Hwang and Bang.

    Parameters
    ----------
    radius : float, default=2.0
        A row joins the first centre of its class within this many mean nearest-neighbour distances.
    beta : float, default=5.0
        A centre's Gaussian is ``exp(-distance**2 / (beta * d**2))``, with d the distance to the
        nearest centre of another class.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the scores.
    n_vectors_, model_bytes_ : int
        The distinct points that the model stores, and the bytes needed to predict.
    converged_ : bool
        Whether the solver met its stopping rule.

    Examples
    --------
    >>> from kbench import RBFNetwork, load_dataset
    >>> iris = load_dataset("iris")
    >>> model = RBFNetwork(radius=4).fit(iris.X_train, iris.y_train)
    >>> model.score(iris.X_train, iris.y_train) > 0.9
    True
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
        probes = X[:: 1 + len(X) // PROBED_ROWS]
        gap = nearest(X, probes, 2).distances[:, 1].mean()
        spacing = gap or np.sqrt(X.var(axis=0).sum()) or 1.0
        classes, radius = np.split(X, training.starts[1:-1]), self.radius * spacing
        most = max(thresholds.RBF_NETWORK_CENTRES, len(classes))
        while sum(map(len, clusters := [_cluster(rows, radius) for rows in classes])) > most:
            radius *= 1.4
        to_other_class = [
            nearest(np.vstack(clusters[:c] + clusters[c + 1 :]), own, 1).distances[:, 0]
            for c, own in enumerate(clusters)
        ]
        centres = np.vstack(clusters)
        widths = np.sqrt(self.beta) * np.maximum(np.concatenate(to_other_class), 1e-3 * spacing)

        targets, weights = np.eye(len(classes))[:, y], training.weights(None)
        moments = np.zeros((len(centres) + 1, len(centres) + 1))
        products = np.zeros((len(classes), len(centres) + 1))
        for part in blocks(len(X), BLOCK_ROWS):
            hidden = FactorOperator(np.roll(activations(centres, widths, X[part]), 1, axis=0))
            moments += hidden.moments(weights[part])
            products += hidden.back(targets[:, part] * weights[part])
        parameters = solve_by_moments(moments, products, 1 / (TINY_RIDGE * moments.trace()))
        return RBFModel(centres, widths, np.roll(parameters.T, -1, axis=0))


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
