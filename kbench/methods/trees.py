"""scikit-learn's tree ensembles, as yardsticks: each adds a search space and a quick path."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.utils import check_array

from kbench.methods.base import group_settings
from kbench.methods.contract import PathStep
from kbench.methods.library import LibraryClassifier
from kbench.methods.models.constants import model_bytes
from kbench.methods.models.trees import Nodes, TreesModel
from kbench.support import thresholds
from kbench.support.space import Axis, Setting, Space

FAR_FROM_ZERO = 1000  # times the spread of a column
LEAST_FLOAT32_SPREAD = 1e-30
TUNING_TREES = 50  # rank the settings as a whole forest would
TREES_PER_ROW = 1.5  # at most, in boosting, where each round adds one for each class
ROWS_PER_TREE = 100_000  # at most, in a forest, which bounds its time and memory
NODE_BYTES = 64  # as the library holds one, beside a number for each class


class Trees(LibraryClassifier):
    """The library fits them, and a `TreesModel` predicts."""

    is_costly = thread_safe = True
    needs_scaling = takes_geometry = False

    def _model(self) -> TreesModel:
        """With the thresholds that the library found, on the rows that it saw."""
        raise NotImplementedError

    def check_params(self) -> None:
        self._build(np.empty((1, 1)))._validate_params()

    def _origin_and_unit(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The library works in float32, and cannot split values within 1e-7 of each other.

        So a column far from zero is moved there, and a tiny one gets a power of two as its unit.
        """
        middle, spread = _middle_and_spread(X)
        origin = np.where(np.abs(middle) > FAR_FROM_ZERO * spread, middle, 0)
        return origin, np.ldexp(1.0, np.minimum(np.frexp(spread)[1], 0))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        model = super().fit(X, y, sample_weight)._model()
        used, (middle, spread) = model.split_columns, _middle_and_spread(np.asarray(X, float))
        is_far = np.abs(middle) > thresholds.HARMLESS_GAIN * spread
        real = np.float64 if (is_far | (spread < LEAST_FLOAT32_SPREAD))[used].any() else np.float32
        unit = np.broadcast_to(self.unit_, middle.shape)
        cuts = model.thresholds * unit[used] + self.origin_[used]
        self.model_ = replace(model, thresholds=cuts.astype(real))
        return self

    def portable(self) -> TreesModel:
        return self.model_

    @property
    def model_bytes_(self) -> int:
        return model_bytes(self.model_)

    def class_scores(self, X: Any) -> np.ndarray:
        return self.model_.scores(
            check_array(X, dtype=float, ensure_min_features=len(self.origin_))
        )

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.class_scores(X).argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self.class_scores(X), axis=1)


def _middle_and_spread(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sample = X[:: 1 + len(X) // thresholds.MEDIAN_ROWS]
    low, middle, high = np.quantile(sample, [0.1, 0.5, 0.9], axis=0)
    return middle, np.where(high > low, high - low, np.ptp(X, axis=0))


class Forest(Trees):
    """`RandomForestClassifier`, with one more tree that votes evenly, so no probability is zero."""

    def __init__(
        self,
        n_estimators: int = 300,
        max_features: Any = "sqrt",
        min_samples_leaf: int = 1,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.random_state = random_state

    def _build(self, X: np.ndarray) -> Any:
        sample = ROWS_PER_TREE if len(X) > ROWS_PER_TREE else None
        return RandomForestClassifier(**self.get_params(), max_samples=sample)

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        n_features = X.shape[1]
        counts = {
            min(n_features, round(share * n_features**0.5) or 1) for share in (0.4, 1, 2.5, 6)
        }
        return {
            "max_features": Axis(sorted(counts), slice(len(counts) > 2, 3), is_complete=True),
            "min_samples_leaf": Axis([48, 16, 4, 1], slice(3, 4)),
        }

    def memory_bytes(self, n_rows: int, class_rows: np.ndarray) -> int:
        rows_per_node = 3 * max(1, self.min_samples_leaf)  # on middling data
        n_nodes = min(n_rows, ROWS_PER_TREE) // rows_per_node
        n_nodes = min(n_nodes, 2 * (self.max_leaf_nodes or n_nodes), 2 ** (self.max_depth or 30))
        return int(self.n_estimators * n_nodes * (NODE_BYTES + 8 * len(class_rows)))

    def _model(self) -> TreesModel:
        trees = [
            Nodes(
                tree.children_left < 0,
                tree.feature,
                tree.threshold,
                np.column_stack([tree.children_left, tree.children_right]),
                tree.value[:, 0],
            )
            for tree in (each.tree_ for each in self.estimator_.estimators_)
        ]
        n_classes = len(self.classes_)
        return TreesModel.of(trees, np.full(n_classes, 1 / n_classes), are_votes=True)

    def path(
        self,
        X: np.ndarray,
        y: np.ndarray,
        X_valid: np.ndarray,
        settings: Sequence[Setting],
        sample_weight: np.ndarray | None = None,
    ) -> Iterator[PathStep]:
        fewer = {"n_estimators": min(self.n_estimators, TUNING_TREES)}
        for at, setting in enumerate(settings):
            forest = clone(self).set_params(**{**fewer, **setting}).fit(X, y, sample_weight)
            # Smoothed as the whole forest will be, so that one calibrator suits both.
            share = forest.n_estimators / setting.get("n_estimators", self.n_estimators)
            yield (
                at,
                replace(forest.model_, intercept=share * forest.model_.intercept).scores(X_valid),
            )


class Boosting(Trees):
    """`HistGradientBoostingClassifier`. Tuning chooses its rounds, so it does not stop early."""

    nested_parameter = "max_iter"

    def __init__(
        self,
        max_iter: int = 100,
        learning_rate: float = 0.2,
        max_leaf_nodes: int = 31,
        min_samples_leaf: int = 20,
        l2_regularization: float = 1.0,
        random_state: int | None = 0,
    ) -> None:
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.random_state = random_state

    def _build(self, X: np.ndarray) -> Any:
        return HistGradientBoostingClassifier(**self.get_params(), early_stopping=False)

    def _model(self) -> TreesModel:
        trees = [
            Nodes(
                nodes["is_leaf"] == 1,
                nodes["feature_idx"],
                nodes["num_threshold"],
                np.column_stack([nodes["left"], nodes["right"]]).astype(int),
                nodes["value"][:, None],
            )
            for nodes in (tree.nodes for each in self.estimator_._predictors for tree in each)
        ]
        return TreesModel.of(trees, self.estimator_._baseline_prediction.ravel(), are_votes=False)

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        most_rounds = max(75, len(y) * TREES_PER_ROW / len(np.unique(y)))
        rounds = [count for count in (5, 12, 30, 75, 200, 500) if count <= most_rounds]
        return {
            "max_iter": Axis(rounds, slice(0, 3)),
            "max_leaf_nodes": Axis([4, 12, 36, 108], slice(0, 2), is_complete=True),
            "min_samples_leaf": Axis([int(np.clip(len(y) // 100, 2, 20))]),
        }

    def path(
        self,
        X: np.ndarray,
        y: np.ndarray,
        X_valid: np.ndarray,
        settings: Sequence[Setting],
        sample_weight: np.ndarray | None = None,
    ) -> Iterator[PathStep]:
        """One fit of the most rounds passes through all the others."""
        for group in group_settings(settings, "max_iter"):
            rounds = {settings[at].get("max_iter", self.max_iter): at for at in group}
            longest = clone(self).set_params(**settings[rounds[max(rounds)]])
            stages = longest.fit(X, y, sample_weight).estimator_.staged_decision_function
            for count, scores in enumerate(stages(longest._moved(X_valid)), 1):
                if count in rounds:
                    yield rounds[count], scores
