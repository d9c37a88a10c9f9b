"""Kernels in a form that compiled loops can evaluate: a profile applied to a measure of two rows.

A measure, such as the dot product, does not depend on the kernel's width, so all widths can share it.
"""

from typing import NamedTuple

import numpy as np

from kbench.compiled import exp_in_place, jit

# Numba compiles one version of a solver for all kernels if they differ only in these numbers.
DOT_PRODUCT = 0
IDENTITY, GAUSSIAN, POWER, TANH = range(4)


class Form(NamedTuple):
    measure: int
    profile: int
    gamma: float = 1.0
    degree: int = 1
    coef0: float = 0.0


@jit
def measure_rows(form: Form, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, shaped (left, right). All three are in C order."""
    np.dot(left, right.T, out)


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
