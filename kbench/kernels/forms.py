"""Kernels in a form that compiled loops can evaluate: a profile applied to a measure of two rows.

A measure, such as the dot product, does not depend on the kernel's width, so all widths can share it.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from kbench.kernels.formulas import PROFILES, TERMS, Function, product, squared_step
from kbench.support.compiled import OPTIONS, jit

PRODUCT, SQUARED_STEP = TERMS.index(product), TERMS.index(squared_step)  # which BLAS can sum
TILE = 256  # rows that are turned on their side, so that a loop over them vectorises
CANCELLED = 0.01  # a squared distance below this share of the norms has lost too many digits


class Form(NamedTuple):
    """Numba compiles one version of a solver for all kernels if they differ only in these numbers."""

    term: int  # its position among `TERMS`
    takes_root: bool  # of the terms' sum; only for squared steps
    profile: int  # its position among `PROFILES`
    gamma: float
    degree: int
    coef0: float

    @property
    def measure(self) -> tuple[int, bool]:
        return self.term, self.takes_root


def _by_position(
    formulas: Sequence[Function], loop_of: Callable[[Any], Any], first: int = 0
) -> Any:
    """A compiled function that runs the loop of the formula at a given position."""
    if first == len(formulas):
        return njit(_no_such_formula)
    loop = njit(**OPTIONS)(loop_of(njit(**OPTIONS)(formulas[first])))
    later = _by_position(formulas, loop_of, first + 1)

    def run(position: int, *arguments: Any) -> None:
        if position == first:
            loop(*arguments)
        else:
            later(position, *arguments)

    return njit(**OPTIONS)(run)


def _no_such_formula(position: int, *arguments: Any) -> None:
    raise NotImplementedError("the kernel's formula is not listed")


def _term_loop(term: Any) -> Any:
    def sum_over_features(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
        n_features = right.shape[1]
        turned = np.empty((n_features, min(TILE, len(right))), out.dtype)
        for start in range(0, len(right), TILE):
            size = min(TILE, len(right) - start)
            for j in range(size):
                for feature in range(n_features):
                    turned[feature, j] = right[start + j, feature]
            for i in range(len(left)):
                row = out[i, start : start + size]
                row[:] = 0
                for feature in range(n_features):
                    x, z = left[i, feature], turned[feature]
                    for j in range(size):
                        row[j] += term(x, z[j])

    return sum_over_features


def _profile_loop(profile: Any) -> Any:
    def apply(row: np.ndarray, gamma: float, coef0: float, degree: int) -> None:
        for j in range(len(row)):
            row[j] = profile(gamma * row[j] + coef0, degree)

    return apply


_sum_terms = _by_position(TERMS, _term_loop, first=SQUARED_STEP + 1)
_apply_profile = _by_position(PROFILES, _profile_loop)


@jit
def measure_rows(form: Form, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, shaped (left, right). All three are in C order.

    Squared distances are left as dot products, and `apply_profile` finishes them.
    """
    if form.term in (PRODUCT, SQUARED_STEP):
        np.dot(left, right.T, out)
    else:
        _sum_terms(form.term, left, right, out)
    if form.takes_root:
        _to_distances(left, right, out)


@jit
def _to_distances(left: np.ndarray, right: np.ndarray, dots: np.ndarray) -> None:
    """A square root would magnify the rounding of close pairs, so those are measured directly."""
    real = dots.dtype.type
    norms, n_features = np.zeros(len(right), dots.dtype), right.shape[1]
    for j in range(len(right)):
        for feature in range(n_features):
            norms[j] += right[j, feature] * right[j, feature]
    for i in range(len(left)):
        row, own, n_close = dots[i], real(0), 0
        for feature in range(n_features):
            own += left[i, feature] * left[i, feature]
        for j in range(len(row)):
            row[j] = own + norms[j] - row[j] - row[j]
            n_close += row[j] <= real(CANCELLED) * own
        for j in range(len(row) if n_close else 0):
            if row[j] <= real(CANCELLED) * own:
                total = real(0)
                for feature in range(n_features):
                    step = left[i, feature] - right[j, feature]
                    total += step * step
                row[j] = total
        for j in range(len(row)):
            row[j] = np.sqrt(row[j])


@jit
def apply_profile(form: Form, measures: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Turn measures into kernel values in place. `left` and `right` are the rows' squared norms."""
    real = measures.dtype.type
    for i in range(len(measures)):
        row = measures[i]
        if form.term == SQUARED_STEP and not form.takes_root:
            norm = left[i]
            for j in range(len(row)):
                row[j] = -(row[j] + row[j] - norm - right[j])
        _apply_profile(form.profile, row, real(form.gamma), real(form.coef0), form.degree)
