"""What the classifiers that wrap another library's estimator share."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from kbench.methods.models import count_distinct
from kbench.methods.models.constants import as_stored
from kbench.methods.parameters import check_values


class LibraryClassifier(ClassifierMixin, BaseEstimator):
    """A subclass builds the library's estimator, and names the points and arrays that it stores."""

    thread_safe = True
    _weight_argument: ClassVar[str] = "sample_weight"
    _has_probabilities: ClassVar[bool] = True

    def _build(self, X: np.ndarray) -> Any:
        raise NotImplementedError

    def _stored(self, X: np.ndarray) -> list[np.ndarray]:
        """The stored points, then every other array that predicting needs."""
        return []

    def _origin(self, X: np.ndarray) -> np.ndarray:
        """These libraries lose their digits far from the origin."""
        return X.mean(axis=0)

    def _moved(self, X: Any) -> np.ndarray:
        return np.clip(np.asarray(X, float) - self.origin_, -1e38, 1e38)

    def check_params(self) -> None:
        check_values(vars(self))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.check_params()
        X = np.asarray(X, float)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.origin_ = self._origin(X)
        weights = {} if sample_weight is None else {self._weight_argument: sample_weight}
        self.estimator_ = self._build(X).fit(self._moved(X), codes, **weights)
        self.stored_ = self._stored(X)
        return self

    @property
    def n_vectors_(self) -> int | None:
        return count_distinct(self.stored_[0]) if self.stored_ else None

    @property
    def model_bytes_(self) -> int:
        return sum(as_stored(array, np.float32).nbytes for array in self.stored_)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.estimator_.predict(self._moved(X)).astype(int)]

    @available_if(lambda self: self._has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(self._moved(X))

    @available_if(lambda self: not self._has_probabilities)
    def decision_function(self, X: Any) -> np.ndarray:
        scores = self.estimator_.decision_function(self._moved(X))
        # Votes alone, so that a tie goes the way it does in `predict`.
        return scores.round() if scores.ndim == 2 else scores
