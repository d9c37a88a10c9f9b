"""Kernels, and blocked access to their matrices."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from kbench.compiled import exp_in_place, jit, submatrix
from kbench.parallel import blocks, pmap

GAUSSIAN, LINEAR, POLYNOMIAL, SIGMOID = range(4)
NAMES = ("rbf", "linear", "poly", "sigmoid")
KINDS = {name: kind for kind, name in enumerate(NAMES)} | {
    "gaussian": GAUSSIAN,
    "polynomial": POLYNOMIAL,
}


class Kernel(NamedTuple):
    kind: int
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @property
    def allows_centring(self) -> bool:
        """Whether moving the origin leaves a model with an intercept as it was."""
        return self.kind in (GAUSSIAN, LINEAR)


class Points(NamedTuple):
    """Rows and their squared norms, in the precision that the kernel is computed in."""

    X: np.ndarray
    norms: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, dtype: DTypeLike = np.float64) -> "Points":
        X = np.ascontiguousarray(X, dtype=dtype)
        return cls(X, np.einsum("ij,ij->i", X, X))

    def take(self, rows: np.ndarray | slice) -> "Points":
        return Points(self.X[rows], self.norms[rows])


@jit
def apply_kernel(kernel: Kernel, dots: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Turn dot products into kernel values in place; `left` and `right` are squared norms."""
    real = dots.dtype.type
    gamma, coef0 = real(kernel.gamma), real(kernel.coef0)
    for i in range(len(dots)):
        row = dots[i]
        if kernel.kind == GAUSSIAN:
            norm = left[i]
            for j in range(len(row)):
                row[j] = gamma * (row[j] + row[j] - norm - right[j])
            exp_in_place(row)
        elif kernel.kind == POLYNOMIAL:
            base = np.empty(len(row), dots.dtype)
            for j in range(len(row)):
                base[j], row[j] = gamma * row[j] + coef0, 1
            for _ in range(kernel.degree):
                for j in range(len(row)):
                    row[j] *= base[j]
        elif kernel.kind == SIGMOID:
            decay = np.empty(len(row), dots.dtype)
            for j in range(len(row)):
                row[j] = gamma * row[j] + coef0
                decay[j] = real(-2) * abs(row[j])
            exp_in_place(decay)
            for j in range(len(row)):
                row[j] = np.copysign((real(1) - decay[j]) / (real(1) + decay[j]), row[j])


def gram(kernel: Kernel, left: Points, right: Points) -> np.ndarray:
    """The kernel matrix, shaped (left, right)."""
    matrix = np.empty((len(left.X), len(right.X)), left.X.dtype)
    symmetric = left is right and left.X.shape[1] >= 128

    def fill(rows: slice) -> None:
        # With many features the products dominate, so mirror half of them.
        columns = slice(rows.stop if symmetric else None)
        np.matmul(left.X[rows], right.X[columns].T, out=matrix[rows, columns])
        if symmetric:
            matrix[: rows.start, rows] = matrix[rows, : rows.start].T
        else:
            finish(rows)

    def finish(rows: slice) -> None:
        apply_kernel(kernel, matrix[rows], left.norms[rows], right.norms)

    parts = blocks(len(matrix), 256)
    large = matrix.size * left.X.shape[1] > 1e7
    pmap(fill, parts[::-1], large)
    if symmetric:
        pmap(finish, parts, large)
    return matrix


def gram_among(
    kernel: Kernel,
    points: Points,
    dots: np.ndarray | None,
    rows: np.ndarray,
    columns: np.ndarray | slice | None = None,
) -> np.ndarray:
    """Part of the kernel matrix, square by default, from the dot products if those are known."""
    if dots is None:
        left = points.take(rows)
        return gram(kernel, left, left if columns is None else points.take(columns))
    columns = rows if columns is None else np.arange(len(dots))[columns]
    matrix = submatrix(dots, rows, columns)
    apply_kernel(kernel, matrix, points.norms[rows], points.norms[columns])
    return matrix


def diagonal(kernel: Kernel, points: Points) -> np.ndarray:
    """k(x, x) for each point."""
    if kernel.kind == GAUSSIAN:
        return np.ones_like(points.norms)
    values = points.norms[None].copy()
    apply_kernel(kernel, values, points.norms, points.norms)
    return values[0]


def natural_gamma(X: np.ndarray, kind: int = GAUSSIAN) -> float:
    """The gamma at which a typical pair of rows gives the kernel an argument near one."""
    spread = X.var(axis=0).sum() if kind == GAUSSIAN else np.mean(X * X) * X.shape[1]
    return 1 / float(spread) if spread > 0 else 1.0
