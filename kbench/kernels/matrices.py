"""Kernel matrices, computed in blocks on several threads."""

from collections.abc import Callable

import numpy as np

from kbench.kernels.base import Kernel, Points
from kbench.kernels.forms import Form, apply_profile, measure_rows
from kbench.support import thresholds
from kbench.support.compiled import submatrix
from kbench.support.parallel import blocks, pmap

BLOCK_ROWS = 256
THREADED_OPERATIONS = 1e7


def gram(kernel: Kernel, left: Points, right: Points) -> np.ndarray:
    """The kernel matrix, shaped (left, right)."""
    if kernel.form is None:
        return np.ascontiguousarray(kernel.block(left, right), left.X.dtype)
    return _evaluate(kernel.form, left, right)


def between_rows(kernel: Kernel, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The same for plain arrays. With the kernel filled in, it is a function that `SVC` takes."""
    return gram(kernel, Points.of(left), Points.of(right))


def all_measures(form: Form, points: Points) -> np.ndarray:
    """The dot products or distances among the points, from which any width's kernel follows."""
    return _evaluate(form, points, points, with_profile=False)


def gram_among(
    kernel: Kernel,
    points: Points,
    measures: np.ndarray | None,
    rows: np.ndarray,
    columns: np.ndarray | slice | None = None,
) -> np.ndarray:
    """Part of the kernel matrix, square by default, from `all_measures` if those are known."""
    if measures is None or kernel.form is None:
        left = points.take(rows)
        return gram(kernel, left, left if columns is None else points.take(columns))
    columns = rows if columns is None else np.arange(len(measures))[columns]
    matrix = submatrix(measures, rows, columns)
    apply_profile(kernel.form, matrix, points.norms[rows], points.norms[columns])
    return matrix


def _evaluate(form: Form, left: Points, right: Points, with_profile: bool = True) -> np.ndarray:
    matrix = np.empty((len(left.X), len(right.X)), left.X.dtype)
    n_features = left.X.shape[1]

    def for_each_block(step: Callable[[slice], None]) -> None:
        parts = blocks(len(matrix), BLOCK_ROWS)[::-1]  # of a triangle, the longest first
        pmap(step, parts, matrix.size * n_features > THREADED_OPERATIONS)

    def finish(rows: slice) -> None:
        if with_profile:
            apply_profile(form, matrix[rows], left.norms[rows], right.norms)

    def fill(rows: slice) -> None:
        measure_rows(form, left.X[rows], right.X, matrix[rows])
        finish(rows)

    def fill_and_mirror(rows: slice) -> None:
        lower = np.empty((rows.stop - rows.start, rows.stop), matrix.dtype)
        measure_rows(form, left.X[rows], right.X[: rows.stop], lower)
        matrix[rows, : rows.stop] = lower
        matrix[: rows.start, rows] = lower[:, : rows.start].T

    if left is right and n_features >= thresholds.MIRRORED_FEATURES:
        for_each_block(fill_and_mirror)
        for_each_block(finish)
    else:
        for_each_block(fill)
    return matrix
