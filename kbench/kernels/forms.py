"""Kernels in a form that compiled loops can evaluate: a profile applied to a measure of two rows.

A measure, such as the dot product, does not depend on the kernel's width, so all widths can share it.
"""

from typing import NamedTuple

import numpy as np

from kbench.compiled import exp_in_place, jit

# Numba compiles one version of a solver for all kernels if they differ only in these numbers.
DOT_PRODUCT, EUCLIDEAN, CITY_BLOCK, CHI_SQUARED = range(4)
IDENTITY, GAUSSIAN, POWER, TANH, DECAY, MATERN = range(6)

TILE = 256  # rows that are turned on their side, so that a loop over them vectorises
CANCELLED = 0.01  # a squared distance below this share of the norms has lost too many digits


class Form(NamedTuple):
    measure: int
    profile: int
    gamma: float = 1.0
    degree: int = 1
    coef0: float = 0.0


@jit
def measure_rows(form: Form, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, shaped (left, right). All three are in C order."""
    if form.measure in (DOT_PRODUCT, EUCLIDEAN):
        np.dot(left, right.T, out)
    if form.measure == EUCLIDEAN:
        _to_distances(left, right, out)
    elif form.measure != DOT_PRODUCT:
        _sum_over_features(form.measure, left, right, out)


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
def _sum_over_features(measure: int, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    n_features, tiny = right.shape[1], out.dtype.type(1e-30)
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
                if measure == CITY_BLOCK:
                    for j in range(size):
                        row[j] += abs(x - z[j])
                else:
                    for j in range(size):
                        row[j] += (x - z[j]) * (x - z[j]) / (abs(x) + abs(z[j]) + tiny)


@jit
def apply_profile(form: Form, measures: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Turn measures into kernel values in place. `left` and `right` are the rows' squared norms."""
    real = measures.dtype.type
    gamma, coef0 = real(form.gamma), real(form.coef0)
    for i in range(len(measures)):
        row = measures[i]
        if form.profile == GAUSSIAN:
            norm = left[i]
            for j in range(len(row)):
                row[j] = gamma * (row[j] + row[j] - norm - right[j])
            exp_in_place(row)
        elif form.profile == DECAY:
            for j in range(len(row)):
                row[j] *= -gamma
            exp_in_place(row)
        elif form.profile == MATERN:
            falloff = np.empty(len(row), measures.dtype)
            for j in range(len(row)):
                falloff[j] = -real(np.sqrt(3)) * gamma * row[j]
                row[j] = real(1) - falloff[j]
            exp_in_place(falloff)
            for j in range(len(row)):
                row[j] *= falloff[j]
        elif form.profile == POWER:
            base = np.empty(len(row), measures.dtype)
            for j in range(len(row)):
                base[j], row[j] = gamma * row[j] + coef0, 1
            for _ in range(form.degree):
                for j in range(len(row)):
                    row[j] *= base[j]
        elif form.profile == TANH:
            decay = np.empty(len(row), measures.dtype)
            for j in range(len(row)):
                row[j] = gamma * row[j] + coef0
                decay[j] = real(-2) * abs(row[j])
            exp_in_place(decay)
            for j in range(len(row)):
                row[j] = np.copysign((real(1) - decay[j]) / (real(1) + decay[j]), row[j])
