"""Each kernel's formula, written once: k(x, z) = profile(gamma * sum of term(x_j, z_j) + coef0).

The compiled loops call these functions on numbers. C and ONNX are made by calling them on symbols,
which have the arithmetic operators and a method for each of the primitives below.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from kbench.support.compiled import OPTIONS, exponential

type Function = Callable[[Any, Any], Any]


class Formula(NamedTuple):
    term: Function
    takes_root: bool  # of the terms' sum
    profile: Function


def primitive(compiled: Callable[..., Any]) -> Callable[..., Any]:
    """As written in compiled code, and elsewhere the symbol's method of the same name."""

    def on_symbol(symbol: Any, *others: Any) -> Any:
        return getattr(symbol, compiled.__name__)(*others)

    overload(on_symbol, jit_options=OPTIONS, strict=False)(lambda *_: compiled)
    return on_symbol


@primitive
def exp(s: Any) -> Any:
    return exponential(s)  # of no more than zero


@primitive
def tanh(s: Any) -> Any:
    decay, one = exponential(-abs(s + s)), type(s)(1)
    return np.copysign((one - decay) / (one + decay), s)


@primitive
def power(s: Any, degree: Any) -> Any:
    result = type(s)(1)
    for bit in range(10):  # a fixed count, so that the loop around it vectorises
        result, s = result * s if degree >> bit & 1 else result, s * s
    return result


@primitive
def nonzero(s: Any) -> Any:
    return s + type(s)(1e-30)


# Terms


def product(x: Any, z: Any) -> Any:
    return x * z


def squared_step(x: Any, z: Any) -> Any:
    return (x - z) * (x - z)


def absolute_step(x: Any, z: Any) -> Any:
    return abs(x - z)


def relative_step(x: Any, z: Any) -> Any:
    return (x - z) * (x - z) / nonzero(abs(x) + abs(z))


# Profiles. Each takes the degree, whether or not it has one.


def identity(s: Any, degree: Any) -> Any:
    return s


def decay(s: Any, degree: Any) -> Any:
    return exp(-s)


def matern(s: Any, degree: Any) -> Any:
    falloff = exp(-s)
    return falloff + s * falloff


def polynomial(s: Any, degree: Any) -> Any:
    return power(s, degree)


def sigmoid(s: Any, degree: Any) -> Any:
    return tanh(s)


TERMS: list[Function] = [product, squared_step, absolute_step, relative_step]
PROFILES: list[Function] = [identity, decay, matern, polynomial, sigmoid]
