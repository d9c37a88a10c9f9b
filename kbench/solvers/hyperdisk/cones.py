"""Second-order cones, in which a vector's first entry is at least the length of the rest.

Arrays hold one cone in each row. With a single column, a cone is just a number that is not negative.
Source: Vandenberghe, "The CVXOPT linear and quadratic cone program solvers" (2010).
"""

import numpy as np


class Scaling:
    """Nesterov and Todd's map W, which takes the multipliers to where its inverse takes the slacks."""

    def __init__(self, slacks: np.ndarray, multipliers: np.ndarray) -> None:
        of_slacks, of_multipliers = _sizes(slacks), _sizes(multipliers)
        between = slacks / of_slacks + _mirrored(multipliers / of_multipliers)
        self.axis = between / _sizes(between)
        self.stretch = np.sqrt(of_slacks / of_multipliers)
        self.point = self.times(multipliers)

    def times(self, vectors: np.ndarray) -> np.ndarray:
        return self.stretch * _rotated(self.axis, vectors)

    def under(self, vectors: np.ndarray) -> np.ndarray:
        """The inverse of `times`."""
        return _rotated(_mirrored(self.axis), vectors) / self.stretch


def identity(like: np.ndarray) -> np.ndarray:
    return np.eye(1, like.shape[1]).repeat(len(like), axis=0)


def contain(x: np.ndarray) -> bool:
    return bool(np.all(x[:, 0] >= np.linalg.norm(x[:, 1:], axis=1)))


def product(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    return np.hstack([_dot(x, z), x[:, :1] * z[:, 1:] + z[:, :1] * x[:, 1:]])


def quotient(z: np.ndarray, x: np.ndarray) -> np.ndarray:
    """That whose `product` with x is z."""
    first = _dot(_mirrored(x), z) / _sizes(x) ** 2
    return np.hstack([first, (z[:, 1:] - first * x[:, 1:]) / x[:, :1]])


def fall(x: np.ndarray, change: np.ndarray) -> float:
    """One over the longest step along `change` that keeps x in its cones."""
    sizes = _sizes(x)
    seen = _rotated(_mirrored(x / sizes), change) / sizes
    return float(np.max(np.linalg.norm(seen[:, 1:], axis=1) - seen[:, 0]))


def _dot(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", x, z)[:, None]


def _mirrored(x: np.ndarray) -> np.ndarray:
    return np.hstack([x[:, :1], -x[:, 1:]])


def _sizes(x: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(_dot(x, _mirrored(x)), 1e-16 * x[:, :1] ** 2))


def _rotated(axis: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The hyperbolic rotation that takes `identity` to `axis`."""
    first = _dot(axis, x)
    return np.hstack([first, x[:, 1:] + (first + x[:, :1]) / (1 + axis[:, :1]) * axis[:, 1:]])
