"""A Gaussian process with automatic relevance determination."""

from dataclasses import replace
from typing import Any

import numpy as np

from kbench.data.splits import sample_for_all_classes
from kbench.methods.base import Classifier
from kbench.methods.lssvm import LeastSquaresSVM
from kbench.methods.models.kernel import KernelModel
from kbench.methods.training_set import TrainingSet
from kbench.solvers.likelihood import learn_hyperparameters
from kbench.solvers.relevance import sample_size
from kbench.support import thresholds


class ARDClassifier(Classifier):
    """Gaussian process regression on the classes' indicators, with a learnt weight for each column.

    The kernel is Laplacian. The weights and the noise come from the marginal likelihood, so there is
    nothing to tune. On many rows they are learnt on a sample. All rows are then fitted, with one
    regression for each pair of classes.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        How much the rows of each class count.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the scores.
    column_weights_ : ndarray of shape (n_features,)
        The kernel is ``exp(-sum(column_weights_ * abs(x - z)))``.
    n_vectors_, model_bytes_ : int
        The distinct points that the model stores, and the bytes needed to predict.

    Examples
    --------
    >>> from kbench import ARDClassifier, load_dataset
    >>> iris = load_dataset("iris")
    >>> model = ARDClassifier().fit(iris.X_train, iris.y_train)
    >>> int(model.column_weights_.argmax())
    3
    """

    takes_geometry = False
    learns_in_fit = True

    def __init__(self, *, class_weight: Any = None) -> None:
        self.class_weight = class_weight

    def memory_bytes(self, n_rows: int, n_features: int, class_rows: np.ndarray) -> int:
        return _regression(1.0).memory_bytes(n_rows, n_features, class_rows)

    @property
    def column_weights_(self) -> np.ndarray:
        return self.model_.scales

    @property
    def route_(self) -> str | None:
        return self.model_.route

    def _fit(self, training: TrainingSet) -> KernelModel:
        return _learnt(training, self.class_weight, thresholds.LIKELIHOOD_ROWS)

    def _fit_roughly(self, training: TrainingSet) -> KernelModel:
        return _learnt(training, self.class_weight, thresholds.ROUGH_LIKELIHOOD_ROWS)


def _learnt(training: TrainingSet, class_weight: Any, most_rows: int) -> KernelModel:
    X, y, weights = training.X, training.y, training.weights(class_weight)
    weights = weights / weights.mean()
    rows = sample_for_all_classes(y, min(most_rows, sample_size(X.shape[1])))
    signal, noise, scales = learn_hyperparameters(X[rows], y[rows], weights[rows])
    stretched = TrainingSet(X * scales, y, weights, held_out=training.held_out)
    fitted = _regression(signal / noise)._fit(stretched)
    assert fitted.support is not None
    return replace(fitted, scales=scales, support=training.order[fitted.support])


def _regression(C: float) -> LeastSquaresSVM:
    """Its outputs are the process's means."""
    return LeastSquaresSVM(C, kernel="laplacian", gamma=1.0)
