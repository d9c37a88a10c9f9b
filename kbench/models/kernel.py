"""What the kernel methods predict with: K(x, vectors) @ coefficients + intercept, read as classes."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kbench.compiled import jit
from kbench.kernels import GAUSSIAN, LINEAR, Kernel, Points, apply_kernel
from kbench.parallel import blocks, pmap, serial_blas

BLOCK = 192


class Operands(NamedTuple):
    kernel: Kernel
    vectors: Points
    coefficients: np.ndarray
    intercept: np.ndarray
    starts: np.ndarray
    outputs: np.ndarray


@dataclass(frozen=True)
class KernelModel:
    """Vectors starts[g]:starts[g + 1] feed outputs[g], so that pairs of classes store no zeros.

    Outputs are one per class; or one per pair (a < b) of classes, positive for a; or, for two
    classes, a single one, positive for the second.
    """

    kernel: Kernel
    centre: np.ndarray  # subtracted from rows and vectors before the kernel sees them
    vectors: np.ndarray
    coefficients: np.ndarray  # (vectors, outputs.shape[1])
    intercept: np.ndarray
    starts: np.ndarray
    outputs: np.ndarray
    n_classes: int
    pairwise: bool = False
    support: np.ndarray | None = None  # the training rows that the vectors are, if they are
    diagnostics: dict[str, float] = field(default_factory=dict)  # what the solver reports

    @property
    def nbytes(self) -> int:
        return sum(a.nbytes for a in (self.centre, self.vectors, self.coefficients, self.intercept))

    def pruned(self) -> "KernelModel":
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

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Per-class scores (rows, classes); the highest is the prediction."""
        return self._stacked_scores(X, 1)[0]

    def margins(self, X: np.ndarray) -> np.ndarray | None:
        """The outputs (rows, pairs) of a model that votes by pairs."""
        if not self.pairwise:
            return None
        with serial_blas():
            return np.hstack(pmap(lambda part: self._outputs(X[part]), blocks(len(X), BLOCK))).T

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        dtype = self._operands.coefficients.dtype
        far = 1e15 if dtype.itemsize == 4 else 1e100  # beyond this, squares overflow
        rows = Points.of(np.minimum(np.maximum(X - self.centre, -far), far), dtype)
        return _expand(self._operands, rows)

    @cached_property
    def _operands(self) -> Operands:
        vectors = Points.of(self.vectors - self.centre)
        dtype = np.float32 if self._suits_single(vectors) else np.float64
        operands = Operands(
            self.kernel,
            Points.of(vectors.X, dtype),
            np.ascontiguousarray(self.coefficients, dtype),
            np.array(self.intercept, float),
            np.array(self.starts, np.int64),
            np.array(self.outputs, np.int64, order="C"),
        )
        is_redundant = self.kernel.kind == LINEAR and len(self.vectors) > 2 * len(self.centre)
        return _on_axes(operands) if is_redundant else operands

    def _suits_single(self, vectors: Points) -> bool:
        """Float32 is twice as fast, and allowed where it moves no output by more than about 1e-3."""
        kind, gamma = self.kernel[:2]
        if kind != GAUSSIAN or vectors.X.size <= 4096 or len(vectors.X) <= 256:
            return False
        reach = 1 + gamma * np.median(vectors.norms)
        weight = np.sqrt(np.einsum("ij,ij->j", self.coefficients, self.coefficients).max())
        return reach * weight < 2e4 and gamma * vectors.norms.max() < 1e4 and 1e-20 < gamma < 1e20

    def _stacked_scores(self, X: np.ndarray, count: int) -> np.ndarray:
        scores = np.zeros((count, len(X), self.n_classes))

        def fill(part: slice) -> None:
            _read_classes(self._outputs(X[part]), self.pairwise, scores, part.start)

        large = len(X) * self.vectors.size > 200_000
        with serial_blas() if large else nullcontext():
            pmap(fill, blocks(len(X), BLOCK), large)
        return scores


def count_distinct(vectors: np.ndarray) -> int:
    return len({row.tobytes() for row in np.asarray(vectors) + 0.0})  # -0.0 becomes 0.0


def _on_axes(linear: Operands) -> Operands:
    """A linear kernel's vectors collapse into one weight for each feature and output."""
    axes, count = Points.of(np.eye(linear.vectors.X.shape[1])), len(linear.intercept)
    weights = _expand(linear._replace(intercept=np.zeros(count)), axes)
    return linear._replace(
        vectors=axes,
        coefficients=np.ascontiguousarray(weights.T),
        starts=np.array([0, len(axes.X)]),
        outputs=np.arange(count).reshape(1, count),
    )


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


@jit
def _expand(model: Operands, rows: Points) -> np.ndarray:
    """Shaped (outputs, rows). Kernel values never leave the cache."""
    n = len(rows.X)
    result = np.empty((len(model.intercept), n))
    for output in range(len(result)):
        for i in range(n):
            result[output, i] = model.intercept[output]
    for group in range(len(model.outputs)):
        for start in range(model.starts[group], model.starts[group + 1], 256):
            stop = min(start + 256, model.starts[group + 1])
            K = np.dot(model.vectors.X[start:stop], rows.X.T)
            if n == 1:  # the same memory as one long row, which vectorises
                wide = K.reshape(1, stop - start)
                apply_kernel(model.kernel, wide, rows.norms, model.vectors.norms[start:stop])
            else:
                apply_kernel(model.kernel, K, model.vectors.norms[start:stop], rows.norms)
            part = np.dot(model.coefficients[start:stop].T, K)
            for column in range(len(part)):
                target, source = result[model.outputs[group, column]], part[column]
                for i in range(n):
                    target[i] += source[i]
    return result


@jit
def _read_classes(outputs: np.ndarray, pairwise: bool, scores: np.ndarray, first: int) -> None:
    """Pairs vote as in LIBSVM. A class scores its worst margin, but the winner is put on top."""
    count, _, k = scores.shape
    width, n = len(outputs) // count, outputs.shape[1]
    for model in range(count):
        own, result = outputs[model * width : (model + 1) * width], scores[model, first:]
        if not pairwise:
            for i in range(n):
                for c in range(width):
                    result[i, k - width + c] = own[c, i]
            continue
        votes, worst = np.zeros((k, n)), np.full((k, n), np.inf)
        pair = 0
        for a in range(k):
            for b in range(a + 1, k):
                _vote(own[pair], 1.0, votes[a], worst[a])
                _vote(own[pair], -1.0, votes[b], worst[b])
                pair += 1
        for i in range(n):
            winner, top = 0, -np.inf
            for c in range(k):
                result[i, c], top = worst[c, i], max(top, worst[c, i])
                if votes[c, i] > votes[winner, i]:
                    winner = c
            if worst[winner, i] <= 0:
                result[i, winner] = top + 1e-6 * (1 + abs(top))


@jit
def _vote(margins: np.ndarray, sign: float, votes: np.ndarray, worst: np.ndarray) -> None:
    for i in range(len(margins)):
        margin = sign * margins[i]
        votes[i] += margin > 0
        worst[i] = margin if margin < worst[i] else worst[i]
