"""A random forest and boosted trees, as yardsticks: each has a search space and a quick path."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import check_array, check_random_state

from kbench.methods.base import checked_weights, group_settings
from kbench.methods.contract import PathStep
from kbench.methods.models.constants import model_bytes
from kbench.methods.models.trees import TreesModel
from kbench.methods.parameters import check_values
from kbench.solvers.boosting import Bins, Growth, Nodes, boost
from kbench.solvers.forest import Limits, RankedRows, grow
from kbench.solvers.logistic import Loss
from kbench.support import thresholds
from kbench.support.parallel import pmap
from kbench.support.space import Axis, Setting, Space

LEAST_FLOAT32_SPREAD = 1e-30
TUNING_TREES = 30  # rank the settings as a whole forest would
TREES_PER_ROW = 1.5  # at most, in boosting, where each round adds one for each class
ROWS_PER_TREE = 100_000  # at most, in a forest, which bounds its time and memory
NODE_BYTES = 64  # while the trees are joined, beside a number for each class
THREADED_ROWS = 500


class Trees(ClassifierMixin, BaseEstimator):
    """A subclass grows them, and a `TreesModel` predicts."""

    is_costly = thread_safe = True
    needs_scaling = takes_geometry = False

    def _grown(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> TreesModel:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.check_params()
        X = check_array(X, dtype=float)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.n_features_in_ = X.shape[1]
        model = self._grown(X, codes, checked_weights(sample_weight, len(X)))
        used, (middle, spread) = model.split_columns, _middle_and_spread(X)
        is_far = np.abs(middle) > thresholds.HARMLESS_GAIN * spread
        real = np.float64 if (is_far | (spread < LEAST_FLOAT32_SPREAD))[used].any() else np.float32
        self.model_ = replace(model, thresholds=model.thresholds.astype(real))
        return self

    def check_params(self) -> None:
        check_values(self.get_params())

    def portable(self) -> TreesModel:
        return self.model_

    @property
    def model_bytes_(self) -> int:
        return model_bytes(self.model_)

    def class_scores(self, X: Any) -> np.ndarray:
        return self.model_.scores(
            check_array(X, dtype=float, ensure_min_features=self.n_features_in_)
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
    """The trees and parameters of `RandomForestClassifier`.

    One more tree votes evenly, so that no probability is zero.
    """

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

    def _grown(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> TreesModel:
        return self._forest(RankedRows.of(X, y), weights)

    def _forest(self, data: RankedRows, weights: np.ndarray | None) -> TreesModel:
        """A row's weight is its chance of being drawn."""
        n_features, n_rows = data.ranks.shape
        limits = Limits(
            _tried_columns(self.max_features, n_features),
            int(self.min_samples_leaf),
            int(self.max_leaf_nodes or n_rows),
            int(self.max_depth or n_rows),
        )
        chances = None if weights is None else weights / weights.sum()

        def tree(rng: np.random.Generator) -> Nodes:
            drawn = rng.choice(n_rows, min(n_rows, ROWS_PER_TREE), p=chances)
            return grow(data, np.bincount(drawn, minlength=n_rows), limits, rng)

        seed = check_random_state(self.random_state).randint(2**31)
        rngs = np.random.default_rng(seed).spawn(self.n_estimators)
        trees = pmap(tree, rngs, n_rows > THREADED_ROWS)
        return TreesModel.of(trees, np.full(data.n_classes, 1 / data.n_classes), are_votes=True)

    def path(
        self,
        X: np.ndarray,
        y: np.ndarray,
        X_valid: np.ndarray,
        settings: Sequence[Setting],
        sample_weight: np.ndarray | None = None,
        rough: bool = False,
    ) -> Iterator[PathStep]:
        data = RankedRows.of(X, np.unique(y, return_inverse=True)[1])
        fewer = {"n_estimators": min(self.n_estimators, TUNING_TREES)} if rough else {}
        for at, setting in enumerate(settings):
            forest = clone(self).set_params(**{**fewer, **setting})
            model = forest._forest(data, sample_weight)
            # Smoothed as the whole forest will be, so that one calibrator suits both.
            share = forest.n_estimators / setting.get("n_estimators", self.n_estimators)
            yield at, replace(model, intercept=share * model.intercept).scores(X_valid)


def _tried_columns(max_features: str | float | None, n_features: int) -> int:
    """As scikit-learn reads it: a name, a count, or a share."""
    if isinstance(max_features, Integral):
        return int(max_features)
    if isinstance(max_features, str):
        return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[max_features](n_features)))
    return max(1, int((max_features or 1.0) * n_features))


class Boosting(Trees):
    """The trees of `HistGradientBoostingClassifier`, with no early stop: tuning chooses the rounds."""

    nested_parameter = "max_iter"

    def __init__(
        self,
        max_iter: int = 100,
        learning_rate: float = 0.2,
        max_leaf_nodes: int | None = 31,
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

    def _rounds(self, bins: Bins, loss: Loss) -> Iterator[list[Nodes]]:
        fewest_rows, n_rows = int(self.min_samples_leaf), len(bins.codes)
        most_leaves = min(self.max_leaf_nodes or n_rows, max(1, n_rows // fewest_rows))
        rate, ridge = float(self.learning_rate), float(self.l2_regularization)
        return boost(bins, loss, Growth(rate, int(most_leaves), fewest_rows, ridge))

    def _grown(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> TreesModel:
        loss = _loss(y, weights)
        return _model(islice(self._rounds(Bins.of(X), loss), self.max_iter), loss.intercept)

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
        bins, loss = Bins.of(X), _loss(np.unique(y, return_inverse=True)[1], sample_weight)

        def stages(group: list[int]) -> list[PathStep]:
            counts = [settings[at].get("max_iter", self.max_iter) for at in group]
            rounds = clone(self).set_params(**settings[group[0]])._rounds(bins, loss)
            grown = list(islice(rounds, max(counts)))
            models = (_model(grown[:count], loss.intercept) for count in counts)
            return [(at, model.scores(X_valid)) for at, model in zip(group, models, strict=True)]

        return chain(*pmap(stages, group_settings(settings, "max_iter")))


def _loss(y: np.ndarray, weights: np.ndarray | None) -> Loss:
    return Loss.of_labels(y, y.max() + 1, np.ones(len(y)) if weights is None else weights)


def _model(rounds: Iterable[list[Nodes]], intercept: np.ndarray) -> TreesModel:
    return TreesModel.of(list(chain(*rounds)), intercept, are_votes=False)
