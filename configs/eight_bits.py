"""The rivals of the `compact` config in their smallest form: 8-bit numbers, as `compact` stores.

Each is as large as its budget allows, is rounded after fitting, and predicts from what was rounded.
"""

from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier

from kbench import Axis, ImportVectorMachine

FLOAT_BYTES = 4
LEVELS = 255


def rounded(values, axis=None):
    """To one of 256 levels between their ends, which takes two floats for each range."""
    low = values.min(axis=axis, keepdims=True)
    step = np.maximum(np.ptp(values, axis=axis, keepdims=True), 1e-30) / LEVELS
    return low + np.rint((values - low) / step) * step


class WithinBytes(ClassifierMixin, BaseEstimator):
    """A subclass's `_fitted` gives the rounded model and its bytes."""

    is_costly = True

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.model_, self.model_bytes_ = self._fitted(X, y, self.max_bytes - self.reserved_bytes)
        return self

    def predict(self, X):
        return self.model_.predict(X)


class IVM(WithinBytes):
    """Its coefficients are large and cancel, so they keep 16 bits."""

    def __init__(self, C=1.0, gamma="scale", refine=False, max_bytes=8000, reserved_bytes=0):
        self.C, self.gamma, self.refine = C, gamma, refine
        self.max_bytes, self.reserved_bytes = max_bytes, reserved_bytes

    def search_space(self, X, y):
        space = ImportVectorMachine().search_space(X, y)
        return {name: space[name] for name in ("C", "gamma")}

    def _fitted(self, X, y, room):
        n_outputs = len(self.classes_)
        fixed, each = FLOAT_BYTES * (n_outputs + 3), X.shape[1] + 2 * n_outputs
        size = {"max_vectors": (room - fixed) // each, "tol": 0, "refine": self.refine}
        ivm = ImportVectorMachine(C=self.C, gamma=self.gamma, **size).fit(X, y)
        exact = ivm.model_
        halves = exact.coefficients.astype(np.float16).astype(float)
        ivm.model_ = replace(exact, vectors=rounded(exact.vectors), coefficients=halves)
        self.n_vectors_ = len(exact.vectors)
        return ivm, fixed + each * self.n_vectors_


class Network(WithinBytes):
    """One hidden layer."""

    def __init__(self, alpha=0.01, max_bytes=8000, reserved_bytes=0, random_state=0):
        self.alpha, self.random_state = alpha, random_state
        self.max_bytes, self.reserved_bytes = max_bytes, reserved_bytes

    def search_space(self, X, y):
        return {"alpha": Axis([10.0, 1.0, 0.1, 0.01, 0.001, 0.0001], slice(2, 4))}

    def _fitted(self, X, y, room):
        n_outputs = len(self.classes_)
        fixed, each = FLOAT_BYTES * 8 + n_outputs, X.shape[1] + 1 + n_outputs
        width = (room - fixed) // each
        options = {"learning_rate_init": 0.005, "max_iter": 500, "random_state": self.random_state}
        network = MLPClassifier((width,), alpha=self.alpha, **options).fit(np.float32(X), y)
        network.coefs_ = list(map(rounded, network.coefs_))
        network.intercepts_ = list(map(rounded, network.intercepts_))
        return network, fixed + each * width


class Forest(WithinBytes):
    """A split takes a byte for its column, one for its threshold and two for a child.

    A leaf takes a byte for its class and one for that class's share.
    """

    SPLIT_BYTES, LEAF_BYTES = 4, 2

    def __init__(
        self, n_estimators=5, max_features=0.3, max_bytes=8000, reserved_bytes=0, random_state=0
    ):
        self.n_estimators, self.max_features = n_estimators, max_features
        self.max_bytes, self.reserved_bytes = max_bytes, reserved_bytes
        self.random_state = random_state

    def search_space(self, X, y):
        return {
            "n_estimators": Axis([1, 2, 3, 5, 8, 13, 21, 34], slice(0, None, 2)),
            "max_features": Axis([0.05, 0.15, 0.4, 1.0], slice(2, 3), is_complete=True),
        }

    def _fitted(self, X, y, room):
        each = self.SPLIT_BYTES + self.LEAF_BYTES
        forest = RandomForestClassifier(
            self.n_estimators,
            criterion="entropy",
            max_features=self.max_features,
            max_leaf_nodes=(room - 2 * FLOAT_BYTES) // each // self.n_estimators,
            bootstrap=False,
            random_state=self.random_state,
        ).fit(X, y)
        trees = [tree.tree_ for tree in forest.estimators_]
        low, step = X.min(), np.ptp(X) / LEVELS
        for tree in trees:
            tree.threshold[:] = low + np.rint((tree.threshold - low) / step) * step
            shares = tree.value[:, 0]
            shares[:] = np.rint(LEVELS * shares) * (shares == shares.max(axis=1, keepdims=True))
        return forest, 2 * FLOAT_BYTES + each * sum(tree.n_leaves for tree in trees)
