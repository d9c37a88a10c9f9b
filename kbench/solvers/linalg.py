"""Dense linear algebra that keeps its precision. What is compiled here also releases the GIL."""

import ctypes
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg import get_lapack_funcs

from kbench.support.compiled import jit
from kbench.support.parallel import blocks, pmap

MOST_GROWTHS = 28


@cache
def _lapack(name: str) -> Any:
    """SciPy's wrappers hold the GIL, and Numba's Cholesky takes half as long again on large matrices."""
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)


def _in_place(routine: str, lower: np.ndarray) -> np.ndarray:
    """A lower triangle in C order is the upper one to LAPACK."""
    size, failure = ctypes.byref(ctypes.c_int(len(lower))), ctypes.c_int()
    call = _lapack({"f": "s", "d": "d"}[lower.dtype.char] + routine)
    if len(lower):
        call(b"U", size, lower.ctypes.data, size, ctypes.byref(failure))
    if failure.value:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return lower


def cholesky(matrix: np.ndarray, diagonal: np.ndarray | float = 0.0) -> np.ndarray:
    """The lower factor, in C order, of the matrix plus this diagonal."""
    lower = _lower_triangle(matrix)
    lower.reshape(-1)[:: len(lower) + 1] += diagonal
    return _in_place("potrf", lower)


def cholesky_inverse(lower: np.ndarray) -> np.ndarray:
    """The lower triangle of the inverse of the matrix that has this factor."""
    return _in_place("potri", _lower_triangle(lower))


def _lower_triangle(matrix: np.ndarray) -> np.ndarray:
    _copy_lower_triangle(matrix, lower := np.empty(matrix.shape, matrix.dtype))
    return lower


@jit
def _copy_lower_triangle(matrix: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            out[i, j] = matrix[i, j] if j <= i else 0


def shifted_cholesky(matrix: np.ndarray) -> np.ndarray:
    """Factor a semidefinite matrix, inflating its diagonal just enough to outweigh rounding."""
    return cholesky_plus(matrix, 4 * np.finfo(matrix.dtype).eps * matrix.diagonal())


def cholesky_plus(K: np.ndarray, diagonal: np.ndarray | float) -> np.ndarray:
    """The factor of K plus this diagonal, or plus more if rounding demands."""
    for growth in range(MOST_GROWTHS):
        with suppress(np.linalg.LinAlgError):
            return cholesky(K, 4.0**growth * diagonal)
    raise np.linalg.LinAlgError("the kernel is not positive definite")


@jit
def cholesky_solve(lower: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve (lower lower') x = right for one vector."""
    n = len(right)
    x = np.empty(n, lower.dtype)
    for i in range(n):
        row, total = lower[i], lower.dtype.type(0)
        for j in range(i):
            total += row[j] * x[j]
        x[i] = (right[i] - total) / row[i]
    for i in range(n - 1, -1, -1):
        row = lower[i]
        solved = x[i] = x[i] / row[i]
        for j in range(i):
            x[j] -= solved * row[j]
    return x


def cholesky_solve_each(lower: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The same for each row of `right`, in float64."""
    if len(right) == 1:
        return cholesky_solve(lower, right[0])[None].astype(float)
    (potrs,) = get_lapack_funcs(["potrs"], [lower])
    return np.ascontiguousarray(potrs(lower.T, right.T.astype(lower.dtype))[0].T, float)


def row_products(matrix: np.ndarray, rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """vectors @ matrix[rows].T. With few vectors BLAS spends most of its time copying `matrix`."""
    vectors = np.ascontiguousarray(vectors, matrix.dtype)
    result = np.empty((len(rows), len(vectors)))
    parts = blocks(len(rows), max(16, 1_000_000 // matrix.shape[1]))
    pmap(lambda part: _row_products(matrix, rows[part], vectors, result[part]), parts)
    return np.ascontiguousarray(result.T)


@jit
def _row_products(
    matrix: np.ndarray, rows: np.ndarray, vectors: np.ndarray, out: np.ndarray
) -> None:
    """Four rows by three vectors at a time fill the registers; edge tiles repeat a line."""
    n, k, zero = len(rows), len(vectors), matrix.dtype.type(0)
    for p0 in range(0, n, 4):
        p1, p2, p3 = min(p0 + 1, n - 1), min(p0 + 2, n - 1), min(p0 + 3, n - 1)
        a, b, c, d = matrix[rows[p0]], matrix[rows[p1]], matrix[rows[p2]], matrix[rows[p3]]
        for q0 in range(0, k, 3):
            q1, q2 = min(q0 + 1, k - 1), min(q0 + 2, k - 1)
            u, v, w = vectors[q0], vectors[q1], vectors[q2]
            au = av = aw = bu = bv = bw = cu = cv = cw = du = dv = dw = zero
            for j in range(len(u)):
                au, av, aw = au + a[j] * u[j], av + a[j] * v[j], aw + a[j] * w[j]
                bu, bv, bw = bu + b[j] * u[j], bv + b[j] * v[j], bw + b[j] * w[j]
                cu, cv, cw = cu + c[j] * u[j], cv + c[j] * v[j], cw + c[j] * w[j]
                du, dv, dw = du + d[j] * u[j], dv + d[j] * v[j], dw + d[j] * w[j]
            out[p0, q0], out[p0, q1], out[p0, q2] = au, av, aw
            out[p1, q0], out[p1, q1], out[p1, q2] = bu, bv, bw
            out[p2, q0], out[p2, q1], out[p2, q2] = cu, cv, cw
            out[p3, q0], out[p3, q1], out[p3, q2] = du, dv, dw


@jit
def importance_sample(weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """About `size` indices, drawn systematically by weight, and factors that keep sums unbiased."""
    total = 1e-300
    for weight in weights:
        total += weight
    rate = size / total
    for _ in range(3):  # heavy terms are certain; share out the draws that they leave
        certain, rest = 0, 1e-6 * total
        for weight in weights:
            certain += weight * rate >= 1
            rest += weight if weight * rate < 1 else 0.0
        rate = max(rate, (size - certain) / rest)
    drawn, factors = np.empty(size + 1, np.int64), np.empty(size + 1)
    count, credit = 0, 0.5
    for i in range(len(weights)):
        chance = min(1.0, weights[i] * rate)
        credit += chance
        if credit >= 1 and count <= size:
            drawn[count], factors[count] = i, 1 / chance
            count += 1
            credit -= 1
    return drawn[:count], factors[:count]
