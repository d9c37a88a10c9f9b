"""What the built-in classifiers share: scikit-learn's protocol, on top of per-class scores."""

import copy
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from kbench.methods.contract import parameters_of
from kbench.methods.models import count_distinct
from kbench.methods.models.constants import model_bytes
from kbench.methods.parameters import check_values
from kbench.methods.training_set import TrainingSet
from kbench.support.parallel import serial_blas
from kbench.support.space import Setting


class Classifier(ClassifierMixin, BaseEstimator):
    """A subclass's `_fit` returns a `Model`, which does the rest."""

    thread_safe = True
    _scores_are_logits: ClassVar[bool] = False
    _named_params: frozenset[str]  # tuning leaves them alone, even if they were set to the default

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        positional = list(parameters_of(cls.__init__))[1:] if args else []
        self._named_params = frozenset([*positional[: len(args)], *kwargs])
        return self

    def set_params(self, **params: Any) -> Self:
        super().set_params(**params)
        self._named_params |= frozenset(params)
        return self

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()  # which names every parameter
        twin._named_params = self._named_params
        return twin

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, held_out: Any = None, rough: bool = False
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Scale it first: the classifiers do no scaling of their own.
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts. A row of weight 0 is left out.
        held_out : array-like of shape (n_rows,), optional
            Marks the rows that judge how many centres a very large fit needs; by default random ones.
            The final model is fitted on them too.
        rough : bool, default=False
            Allows a cheaper fit, whose scores only a calibrator will see.

        Returns
        -------
        self
        """
        self.check_params()
        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(y)
        training = self._training_set(X, y, checked_weights(sample_weight, len(y)), held_out)
        with serial_blas():
            self.model_ = self._fit_roughly(training) if rough else self._fit(training)
        self.classes_ = training.classes
        self.converged_ = bool(self.diagnostics_.get("converged", True))
        if not self.converged_:
            message = f"{type(self).__name__} did not converge; scale the data, or regularise more"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _training_set(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, held_out: Any
    ) -> TrainingSet:
        return TrainingSet(X, y, weights, held_out=held_out)

    def _fit_roughly(self, training: TrainingSet) -> Any:
        return self._fit(training)

    def _fit(self, training: TrainingSet) -> Any:
        raise NotImplementedError

    def check_params(self) -> None:
        """Raise `ValueError` if a parameter is out of range."""
        check_values(vars(self))

    @property
    def n_vectors_(self) -> int:
        """The distinct points that the model stores."""
        return count_distinct(self.model_.vectors)

    @property
    def model_bytes_(self) -> int:
        """The bytes of the constants needed to predict, as a C file would store them."""
        return model_bytes(self.model_)

    @property
    def diagnostics_(self) -> dict[str, float]:
        """What the solver reports."""
        return self.model_.diagnostics

    def portable(self) -> Any:
        """The fitted model, which predicts without scikit-learn."""
        return self.model_

    def class_scores(self, X: Any) -> np.ndarray:
        """Scores shaped (n_rows, n_classes), also for two classes; the highest is the prediction."""
        if not self._is_plain(X):
            check_is_fitted(self)
            X = validate_data(self, X, dtype=np.float64, reset=False)
        return self.model_.scores(X)

    def _is_plain(self, X: Any) -> bool:
        """Whether X can skip scikit-learn's checks, which take longer than predicting one row."""
        return (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.shape[1:] == (getattr(self, "n_features_in_", None),)
            and hasattr(self, "model_")
            and not hasattr(self, "feature_names_in_")
            and len(X) > 0
            and bool(np.isfinite(X).all())
        )

    def pair_margins(self, X: np.ndarray) -> np.ndarray | None:
        """The margins (n_rows, pairs of classes) of a model that votes by pairs, else None."""
        return self.model_.margins(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """The class scores; for two classes, one for each row, positive for the second class."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score, for each row."""
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

    @available_if(lambda self: self._scores_are_logits)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Shaped (n_rows, n_classes). As in scikit-learn, `class_weight` shifts them."""
        return softmax(self.class_scores(X), axis=1)

    def _variant(self, setting: Setting) -> Self:
        """A copy with this setting, made far more quickly than by `clone`."""
        variant = copy.copy(self)
        variant.__dict__.update(setting)
        return variant


def checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}; expected ({n_rows},)")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, and needs a non-zero weight")
    return weights


def group_settings(settings: Sequence[Setting], varying: str) -> list[list[int]]:
    """Positions of the settings that differ in nothing but one parameter."""
    groups = defaultdict(list)
    for position, setting in enumerate(settings):
        groups[repr({**setting, varying: None})].append(position)
    return list(groups.values())
