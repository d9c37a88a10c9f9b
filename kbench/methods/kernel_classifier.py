"""What the classifiers with a `kernel` share: a path of settings, and distillation to a size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from kbench.kernels import KERNELS, Kernel
from kbench.kernels.given import Function
from kbench.methods.base import Classifier, group_settings
from kbench.methods.contract import PathStep
from kbench.methods.distil import distil
from kbench.methods.models.kernel import KernelModel, scores_together
from kbench.methods.training_set import TrainingSet
from kbench.support import thresholds
from kbench.support.errors import FitError
from kbench.support.parallel import blocks, pmap, serial_blas
from kbench.support.space import Setting

KERNELS_AT_ONCE = 16
LOGITS_PER_MARGIN = 4.5  # turns a margin into a rough logit, for a small model to learn from


class KernelClassifier(Classifier):
    """A subclass's `_solve` fits several values of `_path_parameter` from shared work.

    `max_vectors` is the most vectors that the model may keep. A method that does not grow to a size
    by itself is fitted in full, and then distilled.
    """

    kernel: Any
    gamma: float | str
    degree: int
    coef0: float
    class_weight: Any
    max_vectors: int | None

    nested_parameter = "max_vectors"
    _path_parameter: ClassVar[str] = "C"
    _holds_kernel_matrix: ClassVar[bool] = False

    def _solve(
        self, training: TrainingSet, kernel: Kernel, values: list[Any], rough: bool
    ) -> Sequence[KernelModel | FitError]:
        """One model for each value. A `rough` one need only predict as the exact one would."""
        raise NotImplementedError

    @property
    def kernel_names(self) -> tuple[str, ...]:
        """Those that a learnt geometry may give it."""
        return tuple(
            name
            for name, kernel in KERNELS.items()
            if kernel.is_differentiable or not self._refines
        )

    @property
    def _refines(self) -> bool:
        """Whether its vectors move freely, as a distilled model's do."""
        return self.max_vectors is not None

    @property
    def support_(self) -> np.ndarray:
        """The training rows that the model keeps."""
        if self.model_.support is None:
            raise AttributeError("refined vectors are not training rows; see model_.vectors")
        return self.model_.support

    @property
    def route_(self) -> str | None:
        """How the fit held its kernel matrix: "dense", "factor" or "centres"."""
        return self.model_.route

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = any(
            name == self.kernel and kernel.takes_matrix for name, kernel in KERNELS.items()
        )
        return tags

    def portable(self) -> Any:
        return self.model_ if self._kernel.is_portable else None

    def _training_set(
        self, X: np.ndarray, y: np.ndarray, weights: Any, held_out: Any, reused: bool = False
    ) -> TrainingSet:
        if self._kernel.takes_matrix and X.shape[0] != X.shape[1]:
            raise FitError(f"a kernel matrix must be square, not {X.shape}")
        kernel, rows = self._kernel.bound_to(X)
        bound = kernel if kernel.takes_matrix else None
        return TrainingSet(rows, y, weights, reused, held_out, bound)

    def _fit(self, training: TrainingSet) -> KernelModel:
        (model,) = self._models(training, [self], rough=False)
        if isinstance(model, FitError):
            raise model
        # Without the training matrix, which predicting does not need.
        return replace(model.pruned(), kernel=self._kernel) if training.kernel else model.pruned()

    def path(
        self,
        X: np.ndarray,
        y: np.ndarray,
        X_valid: np.ndarray,
        settings: Sequence[Setting],
        sample_weight: np.ndarray | None = None,
        held_out: np.ndarray | None = None,
        rough: bool = False,
    ) -> Iterator[PathStep]:
        """The validation scores of every setting, from shared work. See `MethodContract.path`."""
        variants = [self._variant(setting) for setting in settings]
        has_sizes = any(variant.max_vectors for variant in variants)
        groups = group_settings(settings, "max_vectors" if has_sizes else self._path_parameter)
        is_reused = len(groups) > 1 and not has_sizes
        training = variants[0]._training_set(X, y, sample_weight, held_out, is_reused)

        def score(group: list[int]) -> list[PathStep]:
            alike = [variants[at] for at in group]
            models = dict(zip(group, alike[0]._models(training, alike, rough), strict=True))
            fitted = {at: model for at, model in models.items() if isinstance(model, KernelModel)}
            steps: list[PathStep] = [
                ([at], model) for at, model in models.items() if isinstance(model, FitError)
            ]
            if fitted:
                steps.append((list(fitted), scores_together(list(fitted.values()), X_valid)))
            return steps

        is_large = self._holds_kernel_matrix and len(y) > thresholds.ONE_KERNEL_AT_A_TIME_ROWS
        for part in blocks(len(groups), 1 if is_large else KERNELS_AT_ONCE):
            with serial_blas():
                finished = pmap(score, groups[part])
            for steps in finished:
                yield from steps

    def _models(
        self, training: TrainingSet, variants: list[Self], rough: bool
    ) -> Sequence[KernelModel | FitError]:
        """The models of variants that differ only in size, or only in `_path_parameter`."""
        sizes = [variant.max_vectors for variant in variants]
        values = [getattr(variant, self._path_parameter) for variant in variants]
        try:
            kernel = self._resolved_kernel(training)
            if self._path_parameter == "max_vectors" or not any(sizes):
                return self._solve(training, kernel, values, rough)
            if kernel.takes_matrix:
                raise FitError("a kernel matrix cannot be distilled; use ivm for a small model")
            (teacher,) = self._solve(training, kernel, values[:1], rough=False)
            if isinstance(teacher, FitError):
                raise teacher
            sharpness = 1.0 if self._scores_are_logits else LOGITS_PER_MARGIN
            weights = training.weights(self.class_weight)
            return distil(training, teacher.pruned(), sharpness, weights, sizes)
        except FitError as error:
            return [error] * len(variants)

    @property
    def _kernel(self) -> Kernel:
        """The kind of kernel, with default parameters."""
        return Function(function=self.kernel) if callable(self.kernel) else KERNELS[self.kernel]

    def _resolved_kernel(self, training: TrainingSet) -> Kernel:
        if training.kernel or self._kernel.is_linear:
            return training.kernel or self._kernel
        if self.gamma == "scale":
            gamma = self._kernel.natural_gamma(training.X, training.sample_weight)
        else:
            gamma = float(self.gamma)
        return replace(self._kernel, gamma=gamma, degree=int(self.degree), coef0=float(self.coef0))
