"""What the built-in classifiers share: scikit-learn's protocol, on top of per-class scores."""

import copy
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from kbench.errors import FitError
from kbench.kernels import KINDS, LINEAR, Kernel, natural_gamma
from kbench.methods.distil import distil
from kbench.methods.parameters import check_values
from kbench.methods.training_set import TrainingSet
from kbench.model import KernelModel, count_distinct, scores_together
from kbench.parallel import pmap, serial_blas

Setting = Mapping[str, Any]
# Positions among the settings, with their scores (settings, rows, classes), their labels
# (settings, rows), or why there are none.
PathStep = tuple[Sequence[int], np.ndarray | Exception]


class Classifier(ClassifierMixin, BaseEstimator):
    """A subclass's `_fit` returns a model with `scores`, `vectors`, `nbytes` and `diagnostics`."""

    def fit(self, X: Any, y: Any) -> Self:
        self.check_params()
        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(y)
        training = TrainingSet(X, y)
        with serial_blas():
            self.model_ = self._fit(training)
        self.classes_ = training.classes
        self.converged_ = bool(self.model_.diagnostics.get("converged", True))
        if not self.converged_:
            message = f"{type(self).__name__} reached its iteration cap; scale the data or lower C"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _fit(self, training: TrainingSet) -> Any:
        raise NotImplementedError

    def check_params(self) -> None:
        check_values(vars(self))

    @property
    def n_vectors_(self) -> int:
        """Distinct stored points."""
        return count_distinct(self.model_.vectors)

    @property
    def model_bytes_(self) -> int:
        return self.model_.nbytes

    def class_scores(self, X: Any) -> np.ndarray:
        """Scores shaped (rows, classes), also for two classes."""
        # scikit-learn's checks take longer than predicting one row.
        is_plain = (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.shape[1:] == (getattr(self, "n_features_in_", None),)
            and hasattr(self, "model_")
            and not hasattr(self, "feature_names_in_")
            and len(X) > 0
            and np.isfinite(X).all()
        )
        if not is_plain:
            check_is_fitted(self)
            X = validate_data(self, X, dtype=np.float64, reset=False)
        return self.model_.scores(X)

    def decision_function(self, X: Any) -> np.ndarray:
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def _variant(self, setting: Setting) -> Self:
        variant = copy.copy(self)
        variant.__dict__.update(setting)
        return variant


def group_settings(settings: Sequence[Setting], varying: str) -> list[list[int]]:
    """Positions of the settings that differ in nothing but one parameter."""
    groups = defaultdict(list)
    for position, setting in enumerate(settings):
        groups[repr({**setting, varying: None})].append(position)
    return list(groups.values())


class KernelClassifier(Classifier):
    """A subclass's `_solve` fits variants that differ only in the parameter `path_parameter`."""

    kernel: str
    gamma: float | str
    degree: int
    coef0: float
    class_weight: Any
    max_vectors: int | None
    path_parameter: ClassVar[str] = "C"
    _sharpness: ClassVar[float] = 4.5  # turns scores into rough logits
    _is_large: ClassVar[bool] = False  # too large to fit several kernels at once

    def _solve(
        self, training: TrainingSet, kernel: Kernel, values: list[Any]
    ) -> Sequence[KernelModel | FitError]:
        raise NotImplementedError

    @property
    def support_(self) -> np.ndarray:
        """The training rows that the model keeps."""
        if self.model_.support is None:
            raise AttributeError("refined vectors are not training rows; see model_.vectors")
        return self.model_.support

    def pair_margins(self, X: np.ndarray) -> np.ndarray | None:
        return self.model_.margins(X)

    def _fit(self, training: TrainingSet) -> KernelModel:
        (model,) = self._models(training, [self])
        if isinstance(model, FitError):
            raise model
        return model.pruned()

    def path(
        self, X: np.ndarray, y: np.ndarray, X_valid: np.ndarray, settings: Sequence[Setting]
    ) -> Iterator[PathStep]:
        """The validation scores of every setting, from shared work."""
        training, variants = TrainingSet(X, y), [self._variant(setting) for setting in settings]
        shrunk = any(variant.max_vectors for variant in variants)
        groups = group_settings(settings, "max_vectors" if shrunk else self.path_parameter)
        training.n_fits = 0 if shrunk else len(groups)

        def score(group: list[int]) -> list[PathStep]:
            models = variants[group[0]]._models(training, [variants[at] for at in group])
            pairs = list(zip(group, models, strict=True))
            steps: list[PathStep] = [([at], m) for at, m in pairs if isinstance(m, FitError)]
            if fitted := {at: m for at, m in pairs if isinstance(m, KernelModel)}:
                steps.append((list(fitted), scores_together(list(fitted.values()), X_valid)))
            return steps

        at_once = 1 if self._is_large and len(y) > 5000 else 16
        for first in range(0, len(groups), at_once):
            with serial_blas():
                finished = pmap(score, groups[first : first + at_once])
            for steps in finished:
                yield from steps

    def _models(
        self, training: TrainingSet, variants: list[Self]
    ) -> Sequence[KernelModel | FitError]:
        kernel, sizes = self._kernel(training), [variant.max_vectors for variant in variants]
        try:
            if self.path_parameter == "max_vectors" or not any(sizes):
                return self._solve(
                    training, kernel, [getattr(v, self.path_parameter) for v in variants]
                )
            (full,) = self._solve(training, kernel, [getattr(self, self.path_parameter)])
            if isinstance(full, FitError):
                raise full
            weights = training.weights(self.class_weight)
            return distil(training, full.pruned(), self._sharpness, weights, sizes)
        except FitError as error:
            return [error] * len(variants)

    def _kernel(self, training: TrainingSet) -> Kernel:
        kind = KINDS[self.kernel]
        if kind == LINEAR:
            return Kernel(kind)
        gamma = natural_gamma(training.X, kind) if self.gamma == "scale" else self.gamma
        return Kernel(kind, float(gamma), int(self.degree), float(self.coef0))


class LogisticClassifier(KernelClassifier):
    """A kernel classifier whose scores are logits."""

    _sharpness = 1.0

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self.class_scores(X), axis=1)
