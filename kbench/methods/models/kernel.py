"""What the kernel methods predict with: K(x, vectors) @ coefficients + intercept, read as classes."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from kbench.kernels import KERNELS, Kernel, Points
from kbench.kernels.forms import Form, apply_profile, measure_rows
from kbench.kernels.matrices import gram
from kbench.methods.models import is_array, is_index, largest_norm, require
from kbench.methods.models.votes import read_classes
from kbench.support import thresholds
from kbench.support.compiled import jit
from kbench.support.parallel import blocks, pmap, serial_blas

BLOCK_ROWS, BLOCK_VECTORS = 192, 256  # a block of kernel values stays in the processor's cache
THREADED_OPERATIONS = 200_000
MAX_DEGREE = 1000


class Operands(NamedTuple):
    """A model's arrays, centred and in the precision and layout that the compiled loop takes."""

    vectors: Points
    coefficients: np.ndarray
    intercept: np.ndarray
    starts: np.ndarray
    outputs: np.ndarray


@dataclass(frozen=True)
class KernelModel:
    """A kernel expansion, which `kbench export` can write. Make your own with `KernelModel.of`.

    There is one output for each class; or one for each pair a < b of classes, positive for a; or,
    for two classes, a single one, positive for the second.

    Attributes
    ----------
    kernel : Kernel
    centre : ndarray of shape (n_features,)
        Subtracted from rows and vectors for the sake of rounding. Zero unless the kernel allows it.
    vectors : ndarray of shape (n_vectors, n_features)
    coefficients : ndarray of shape (n_vectors, outputs.shape[1])
    intercept : ndarray of shape (n_outputs,)
    starts, outputs : ndarray
        Vectors ``starts[g]:starts[g + 1]`` feed ``outputs[g]``, so that pairs store no zeros.
    n_classes : int
    pairwise : bool
        Whether the outputs are those of pairs.
    support : ndarray or None
        The training rows that the vectors are, if they are.
    diagnostics : dict
        What the solver reports.
    route : {"dense", "factor", "centres"} or None
        How the fit held its kernel matrix, where it had a choice.
    scales : ndarray of shape (n_features,) or None
        What a row is first multiplied by. The centre and the vectors already are.

    Examples
    --------
    >>> import numpy as np
    >>> from kbench import KernelModel
    >>> model = KernelModel.of([[0.0], [4.0]], np.eye(2), [0, 0], kernel="rbf", gamma=1)
    >>> model.scores(np.array([[1.0], [3.0]])).argmax(axis=1)
    array([0, 1])
    """

    kernel: Kernel
    centre: np.ndarray
    vectors: np.ndarray
    coefficients: np.ndarray
    intercept: np.ndarray
    starts: np.ndarray
    outputs: np.ndarray
    n_classes: int
    pairwise: bool = False
    support: np.ndarray | None = None
    diagnostics: dict[str, float] = field(default_factory=dict)
    route: str | None = None
    scales: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        vectors: np.ndarray,
        coefficients: np.ndarray,
        intercept: np.ndarray | float = 0.0,
        kernel: str = "rbf",
        gamma: float = 1.0,
        degree: int = 3,
        coef0: float = 0.0,
    ) -> KernelModel:
        """The model whose scores are ``K(X, vectors) @ coefficients + intercept``."""
        vectors = np.array(vectors, float)
        coefficients = np.array(coefficients, float).reshape(len(vectors), -1)
        n_outputs = coefficients.shape[1]
        return cls(
            replace(KERNELS[kernel], gamma=float(gamma), degree=int(degree), coef0=float(coef0)),
            np.zeros(vectors.shape[1]),
            vectors,
            coefficients,
            intercept + np.zeros(n_outputs),
            starts=np.array([0, len(vectors)]),
            outputs=np.arange(n_outputs)[None],
            n_classes=max(2, n_outputs),
        )

    @property
    def constants(self) -> dict[str, Any]:
        model, (gamma, coef0) = self.simplified, self.kernel.slope_and_shift()
        return {
            "vectors": model.vectors,
            "weights": model.coefficients,
            "intercept": model.intercept,
            "group_starts": model.starts,
            "group_outputs": model.outputs,
            **({} if self.scales is None else {"feature_scales": self.scales}),
            **({"kernel_gamma": gamma} if gamma != 1 else {}),
            **({"kernel_coef0": coef0} if coef0 else {}),
        }

    @property
    def suits_float32(self) -> bool:
        if self.kernel.form is None or not len(self.vectors):
            return True
        vectors, weight = self.simplified.vectors, largest_norm(self.simplified.coefficients)
        if self.kernel.allows_centring:  # only differences count, which a far origin makes cancel
            farness = np.abs(self.centre).max() / (self.vectors.std(axis=0).max() or 1.0)
            norm = np.median(Points.of(self.vectors - self.centre).norms)
            weight *= self.kernel.rounding_gain(norm) + farness
        return self.kernel.suits_float32(Points.of(vectors), weight)

    def check(self, n_features: int, n_classes: int) -> None:
        n_vectors, (n_groups, width) = len(self.vectors), self.outputs.shape
        n_outputs = len(self.intercept)
        if self.pairwise:
            require(n_outputs == n_classes * (n_classes - 1) // 2)
        else:
            require(n_outputs == n_classes or (n_outputs, n_classes) == (1, 2))
        require(
            self.n_classes == n_classes and self.kernel.is_portable,
            is_array(np.array([self.kernel.gamma, self.kernel.coef0]), 2),
            self.kernel.degree in range(1, MAX_DEGREE),
            is_array(self.centre, n_features),
            self.scales is None or is_array(self.scales, n_features),
            is_array(self.vectors, n_vectors, n_features),
            is_array(self.coefficients, n_vectors, width),
            is_array(self.intercept, n_outputs),
            is_index(self.outputs, n_outputs),
            self.starts.shape == (n_groups + 1,) and is_index(self.starts, n_vectors + 1),
        )
        require(
            self.starts[0] == 0, self.starts[-1] == n_vectors, sorted(self.starts) == [*self.starts]
        )

    def pruned(self) -> KernelModel:
        """Without the vectors that no output uses."""
        used = np.flatnonzero(self.coefficients.any(axis=1))
        if len(used) == len(self.vectors):
            return self
        return replace(
            self,
            vectors=self.vectors[used],
            coefficients=self.coefficients[used],
            starts=np.searchsorted(used, self.starts),
            support=None if self.support is None else self.support[used],
        )

    @cached_property
    def simplified(self) -> KernelModel:
        """With no centre; and with one vector for each output, if the kernel is linear."""
        origin = np.zeros_like(self.centre)
        if not self.kernel.is_linear:
            return replace(self, centre=origin)
        n_outputs = len(self.intercept)
        planes = np.zeros((n_outputs, len(self.centre)))
        for (start, stop), outputs in zip(pairwise(self.starts), self.outputs, strict=True):
            planes[outputs] += self.coefficients[start:stop].T @ (
                self.vectors[start:stop] - self.centre
            )
        return replace(
            self,
            centre=origin,
            vectors=planes,
            intercept=self.intercept - planes @ self.centre,
            coefficients=np.ones((n_outputs, 1)),
            starts=np.arange(n_outputs + 1),
            outputs=np.arange(n_outputs)[:, None],
            support=None,
        )

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Per-class scores (rows, classes); the highest is the prediction."""
        return self._stacked_scores(X, 1)[0]

    def margins(self, X: np.ndarray) -> np.ndarray | None:
        """The outputs (rows, pairs) of a model that votes by pairs."""
        if not self.pairwise:
            return None
        with serial_blas():
            parts = pmap(lambda part: self._outputs(X[part]), blocks(len(X), BLOCK_ROWS))
        return np.hstack(parts).T

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        X = X if self.scales is None else X * self.scales
        (kernel, X), dtype = self.kernel.bound_to(X), self._operands.coefficients.dtype
        far = 1e15 if dtype == np.float32 else 1e100  # beyond this, squares overflow
        rows = Points.of(np.minimum(np.maximum(X - self.centre, -far), far), dtype)
        if (form := kernel.form) is None:
            return _expand_in_blocks(kernel, self._operands, rows)
        return _expand(form, self._operands, rows)

    @cached_property
    def _operands(self) -> Operands:
        vectors = Points.of(self.vectors - self.centre)
        dtype = np.float32 if self._gains_from_float32(vectors) else np.float64
        operands = Operands(
            Points.of(vectors.X, dtype),
            np.ascontiguousarray(self.coefficients, dtype),
            np.array(self.intercept, float),
            np.array(self.starts, np.int64),
            np.array(self.outputs, np.int64, order="C"),
        )
        if self.kernel.is_linear and len(self.vectors) > 2 * len(self.centre):
            return _on_axes(self.kernel, operands)
        return operands

    def _gains_from_float32(self, vectors: Points) -> bool:
        """It is twice as fast. New rows may be any size, so the kernel's values must be bounded."""
        kernel = self.kernel
        is_large = (
            vectors.X.size > thresholds.FLOAT32_MODEL_ENTRIES
            and len(vectors.X) > thresholds.FLOAT32_MODEL_VECTORS
        )
        is_bounded = kernel.allows_centring and not kernel.is_linear
        if not (is_large and is_bounded):
            return False
        gain = kernel.rounding_gain(np.median(vectors.norms))
        return kernel.suits_float32(vectors, gain * largest_norm(self.coefficients))

    def _stacked_scores(self, X: np.ndarray, n_models: int) -> np.ndarray:
        scores = np.zeros((n_models, len(X), self.n_classes))

        def fill(part: slice) -> None:
            read_classes(self._outputs(X[part]), self.pairwise, scores, part.start)

        is_large = len(X) * self.vectors.size > THREADED_OPERATIONS
        with serial_blas() if is_large else nullcontext():
            pmap(fill, blocks(len(X), BLOCK_ROWS), is_large)
        return scores


def scores_together(models: Sequence[KernelModel], X: np.ndarray) -> np.ndarray:
    """Scores (models, rows, classes). Models on the same vectors share one pass over the kernel."""
    first, width = models[0], len(models[0].intercept)
    if len(models) == 1 or any(model.vectors is not first.vectors for model in models):
        return np.array([model.pruned().scores(X) for model in models])
    stack = replace(
        first,
        coefficients=np.hstack([model.coefficients for model in models]),
        intercept=np.hstack([model.intercept for model in models]),
        outputs=np.hstack([first.outputs + width * place for place in range(len(models))]),
    )
    return stack.pruned()._stacked_scores(X, len(models))


def _on_axes(kernel: Kernel, linear: Operands) -> Operands:
    """A linear kernel's vectors collapse into one weight for each feature and output."""
    axes, n_outputs = Points.of(np.eye(linear.vectors.X.shape[1])), len(linear.intercept)
    weights = _expand_in_blocks(kernel, linear._replace(intercept=np.zeros(n_outputs)), axes)
    return linear._replace(
        vectors=axes,
        coefficients=np.ascontiguousarray(weights.T),
        starts=np.array([0, len(axes.X)]),
        outputs=np.arange(n_outputs).reshape(1, n_outputs),
    )


def _expand_in_blocks(kernel: Kernel, model: Operands, rows: Points) -> np.ndarray:
    """The outputs (outputs, rows), for any kernel."""
    result = model.intercept[:, None].repeat(len(rows.X), axis=1)
    K = gram(kernel, model.vectors, rows)
    for (start, stop), outputs in zip(pairwise(model.starts), model.outputs, strict=True):
        result[outputs] += model.coefficients[start:stop].T @ K[start:stop]
    return result


@jit
def _expand(form: Form, model: Operands, rows: Points) -> np.ndarray:
    """The same for a compiled kernel, whose values never leave the processor's cache."""
    n = len(rows.X)
    result = np.empty((len(model.intercept), n))
    for output in range(len(result)):
        for i in range(n):
            result[output, i] = model.intercept[output]
    for group in range(len(model.outputs)):
        for start in range(model.starts[group], model.starts[group + 1], BLOCK_VECTORS):
            stop = min(start + BLOCK_VECTORS, model.starts[group + 1])
            K = np.empty((stop - start, n), rows.X.dtype)
            measure_rows(form, model.vectors.X[start:stop], rows.X, K)
            if n == 1:  # the same memory as one long row, which vectorises
                wide = K.reshape(1, stop - start)
                apply_profile(form, wide, rows.norms, model.vectors.norms[start:stop])
            else:
                apply_profile(form, K, model.vectors.norms[start:stop], rows.norms)
            part = np.dot(model.coefficients[start:stop].T, K)
            for column in range(len(part)):
                target, source = result[model.outputs[group, column]], part[column]
                for i in range(n):
                    target[i] += source[i]
    return result
