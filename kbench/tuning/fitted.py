"""Any fitted classifier, with a default for each member of the contract that it lacks."""

import pickle
from dataclasses import dataclass
from typing import Any

import numpy as np

from kbench.methods.contract import MethodContract
from kbench.methods.models import Model, count_distinct
from kbench.methods.models.calibrator import Scores
from kbench.tuning.records import FitInfo, SizeBasis

LEAST_PROBABILITY = 1e-4  # the logarithm of a tree's hard zero would dwarf every other score


def pad_classes(scores: np.ndarray, seen: np.ndarray, n_classes: int) -> np.ndarray:
    """Scores with a column for every class; one that training lacked scores minus infinity."""
    if scores.shape[-1] == 1:
        scores = np.concatenate([np.zeros_like(scores), scores], axis=-1)
    if len(seen) == n_classes == scores.shape[-1]:
        return scores
    padded = np.full((*scores.shape[:-1], n_classes), -np.inf, scores.dtype)
    padded[..., seen] = scores
    return padded


@dataclass(frozen=True)
class Fitted:
    """Classes are positions among the data set's. Inputs are copied, as a class may write to them."""

    estimator: Any
    contract: MethodContract
    seen: np.ndarray  # the classes in the training rows
    n_classes: int
    class_factors: np.ndarray | None = None  # class weights that its fit could not take
    ignored_weights: bool = False

    def predict(self, X: np.ndarray, copy: bool = True) -> np.ndarray:
        if self.class_factors is not None:
            return self.scores(X).argmax(axis=1)
        return self.estimator.predict(X.copy() if copy else X)

    def checked(self, predictions: Any, n_rows: int) -> np.ndarray:
        predicted = np.ravel(predictions)
        if len(predicted) != n_rows or not np.isin(predicted, np.arange(self.n_classes)).all():
            raise ValueError("predict must give one of the training labels for each row")
        return predicted.astype(int)

    def labels(self, X: np.ndarray) -> np.ndarray:
        return self.checked(self.predict(X), len(X))

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Logits if it has probabilities, else its decision function."""
        if self.contract.class_scores:
            scores = self.estimator.class_scores(X.copy())
        elif model := self.portable():  # so that a calibrator suits the exported model
            scores = model.scores(X)
        elif self.contract.predict_proba:
            scores = np.log(self.estimator.predict_proba(X.copy()) + LEAST_PROBABILITY, dtype=float)
        else:
            scores = np.reshape(self.estimator.decision_function(X.copy()), (len(X), -1))
        if self.class_factors is not None:
            scores = scores + np.log(self.class_factors)
        return pad_classes(scores, self.seen, self.n_classes)

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        """Its own."""
        p = np.zeros((len(X), self.n_classes))
        p[:, self.seen] = self.estimator.predict_proba(X.copy())
        return p

    def scores_and_margins(self, X: np.ndarray) -> Scores:
        margins = self.estimator.pair_margins(X.copy()) if self.contract.pair_margins else None
        return Scores(self.scores(X), margins)

    def portable(self) -> Model | None:
        if self.class_factors is None and self.contract.portable:
            return self.estimator.portable()
        return None

    def info(self, converged: bool, known_bytes: int) -> FitInfo:
        """`known_bytes` are those of the pipeline's constants, with the model's if it is portable."""
        own_bytes, basis = self._further_bytes()
        diagnostics = getattr(self.estimator, "diagnostics_", {})
        return FitInfo(
            vectors=self._vectors(),
            model_bytes=None if own_bytes is None else own_bytes + known_bytes,
            converged=converged,
            is_portable=self.portable() is not None,
            diagnostics={str(name): float(value) for name, value in diagnostics.items()},
            ignored_weights=self.ignored_weights,
            route=getattr(self.estimator, "route_", None),
            size_basis=basis,
            learns_in_fit=self.contract.learns_in_fit,
        )

    def _vectors(self) -> int | None:
        if (count := getattr(self.estimator, "n_vectors_", None)) is not None:
            return int(count)
        if (vectors := getattr(self.estimator, "support_vectors_", None)) is not None:
            # Given a function or a matrix, an `SVC` keeps only their numbers.
            return count_distinct(vectors) or len(getattr(self.estimator, "support_", ()))
        return None

    def _further_bytes(self) -> tuple[int | None, SizeBasis]:
        if self.portable():
            return 0, "constants"
        if (size := getattr(self.estimator, "model_bytes_", None)) is not None:
            return int(size), "constants"
        try:
            return len(pickle.dumps(self.estimator)), "pickle"
        except pickle.PicklingError, TypeError, AttributeError:
            return None, "pickle"
