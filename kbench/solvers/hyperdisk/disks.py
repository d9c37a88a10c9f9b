"""The closest points of two hyperdisks: affine hulls, each cut by a ball.

A disk's points are s + U a with |a| <= radius, for its centre s and an orthonormal basis U. With
d = s+ - s-, M = U+' U- and multipliers u, v >= 0 on the two balls, the optimum satisfies

    (1 + u) a - M b = -U+' d        (1 + v) b - M' a = U-' d

so one eigendecomposition of M'M leaves a concave problem in u and v alone, which 40 steps of
bisection solve to rounding.
A ridge gives every training row a private dimension, which no other row or test point shares.

Source of the problem: Cevikalp, "Large margin classifier based on hyperdisks" (2011).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from kbench.solvers.basis import pivoted_cholesky
from kbench.solvers.hyperdisk.ball import Ball
from kbench.solvers.linalg import cholesky, cholesky_solve
from kbench.support.compiled import jit
from kbench.support.errors import FitError

LEAST_MULTIPLIER = 1e-11
FACTOR_FIRST_DIMENSION = 64  # beyond this, a factor is far cheaper than eigenvectors


class Disk(NamedTuple):
    """Centre and basis are coefficients on generators: the class's rows, or feature axes."""

    centre: np.ndarray
    basis: np.ndarray  # (generators, dimension)
    along: np.ndarray  # U's
    norm: float  # s's
    radius: float


class Plane(NamedTuple):
    """Scaled to score +1 and -1 at the closest points."""

    coefficients: np.ndarray
    intercept: float
    binding: int  # how many of the two balls hold their point back
    converged: bool = True


def disk_of_gram(G: np.ndarray, ball: Ball) -> Disk:
    """From the class's kernel matrix, ridge included."""
    pull = G @ ball.weights
    norm = float(pull @ ball.weights)
    pivots, lower = pivoted_cholesky(G - pull - pull[:, None] + norm, 1e-11 * G.diagonal().max())
    basis = np.zeros((len(G), len(pivots)))
    if len(pivots):
        basis[pivots] = lapack.dtrtri(lower, lower=True)[0].T
    basis -= np.outer(ball.weights, basis.sum(axis=0))
    return Disk(ball.weights, basis, pull @ basis, norm, ball.radius)


class Scatter(NamedTuple):
    """A class's weighted mean and principal axes, which every ridge shares."""

    mean: np.ndarray
    spreads: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, weights: np.ndarray) -> "Scatter":
        mean = np.average(features, axis=0, weights=weights)
        rows = features - mean.astype(features.dtype)
        rows *= np.sqrt(weights, dtype=rows.dtype)[:, None]
        if len(rows) < rows.shape[1] // 2:
            _, singular, axes = np.linalg.svd(rows.astype(float), full_matrices=False)
            spreads, axes = singular**2, axes.T
        else:
            spreads, axes = np.linalg.eigh((rows.T @ rows).astype(float))
        real = spreads > 10 * np.finfo(features.dtype).eps * spreads.max()
        return cls(mean, spreads[real], axes[:, real])


def disk_of_features(
    features: np.ndarray, weights: np.ndarray, scatter: Scatter, ridge: float, ball: Ball
) -> Disk:
    """From explicit features (rows, rank); row i has the ridge `ridge / weights[i]`."""
    mean, spreads, axes = scatter
    held = np.flatnonzero(ball.weights)
    centre = ball.weights[held] @ features[held]
    lengths = np.sqrt(spreads + ridge)
    basis = axes * (np.sqrt(spreads) / lengths)
    place = (centre - mean) @ axes / np.sqrt(spreads)
    private = float(ball.weights**2 @ (1 / weights))
    # The private dimensions that no feature sees matter only along the centre: one more axis.
    unseen = np.sqrt(ridge * max(0, private - 1 / weights.sum() - place @ place))
    along = np.append(centre @ basis + ridge * place / lengths, unseen)
    basis = np.column_stack([basis, np.zeros(len(basis))])
    return Disk(centre, basis, along, centre @ centre + ridge * private, ball.radius)


def bisect(plus: Disk, minus: Disk, cross: np.ndarray | None) -> Plane:
    """`cross` holds the products of the disks' generators; None if they are the same axes."""
    their_basis = minus.basis if cross is None else cross @ minus.basis
    their_centre = minus.centre if cross is None else cross @ minus.centre
    M = plus.basis.T @ their_basis
    p, q = plus.along - their_centre @ plus.basis, plus.centre @ their_basis - minus.along
    a, b, binding = _closest(M, p, q, plus.radius, minus.radius)

    x, z = plus.centre + plus.basis @ a, minus.centre + minus.basis @ b
    x_norm = plus.norm + 2 * a @ plus.along + a @ a
    z_norm = minus.norm + 2 * b @ minus.along + b @ b
    between = plus.norm + minus.norm - 2 * plus.centre @ their_centre
    gap = between + 2 * (a @ p - b @ q - a @ M @ b) + a @ a + b @ b
    rounding = 0 if cross is None else 1e-15 * np.abs(cross).max() * (x @ x + z @ z)
    require_gap(gap, max(between + a @ a + b @ b, 1e-3 * x_norm), rounding)
    normal = x - z if cross is None else np.append(x, -z)
    return Plane(2 * normal / gap, (z_norm - x_norm) / gap, binding)


def require_gap(squared_gap: float, squared_size: float, rounding: float = 0.0) -> None:
    if not squared_gap > max(1e-12 * squared_size, rounding):
        raise FitError(
            "two classes' disks overlap, so no plane separates them; "
            "raise ridge or gamma, or lower ceiling or bound"
        )


def _closest(
    M: np.ndarray, p: np.ndarray, q: np.ndarray, r_plus: float, r_minus: float
) -> tuple[np.ndarray, np.ndarray, int]:
    if M.shape[1] > M.shape[0]:  # decompose on the smaller side
        b, a, binding = _closest(M.T, -q, -p, r_minus, r_plus)
        return a, b, binding
    square, pulled = M.T @ M, p @ M
    if len(square) > FACTOR_FIRST_DIMENSION:  # it is enough if neither ball binds
        try:
            b = cholesky_solve(cholesky(np.eye(len(square)) - square), q - pulled)
            a = M @ b - p
            if a @ a <= r_plus**2 and b @ b <= r_minus**2:
                return a, b, 0
        except np.linalg.LinAlgError:
            pass
    cosines, axes = np.linalg.eigh(square)
    u, v, b = _multipliers(cosines.clip(0, 1), pulled @ axes, q @ axes, p @ p, r_plus, r_minus)
    b = axes @ b
    a = (M @ b - p) / (1 + u) * (r_plus > 0)
    return a, b, int(u > LEAST_MULTIPLIER) + int(v > LEAST_MULTIPLIER)


@jit
def _multipliers(
    cosines: np.ndarray,
    pulled: np.ndarray,
    q: np.ndarray,
    p_norm: float,
    r_plus: float,
    r_minus: float,
) -> tuple[float, float, np.ndarray]:
    """The least u, and for it the least v, that keep each point in its ball: nested bisection."""
    b = np.empty(len(q))
    u = u_low = v = LEAST_MULTIPLIER
    u_high = 1e12
    for _ in range(40):
        v = v_low = LEAST_MULTIPLIER
        v_high = 1e12
        for _ in range(40):
            b_norm = 0.0
            for i in range(len(b)):
                b[i] = ((1 + u) * q[i] - pulled[i]) / (1 - cosines[i] + u + v + u * v)
                b_norm += b[i] ** 2
            v_low, v_high = (v, v_high) if b_norm > r_minus**2 else (v_low, v)
            if v_high == v_low:
                break
            v = np.sqrt(v_low * v_high)
        a_norm = p_norm
        for i in range(len(b)):
            a_norm += b[i] * (cosines[i] * b[i] - 2 * pulled[i])
        u_low, u_high = (u, u_high) if a_norm > ((1 + u) * r_plus) ** 2 else (u_low, u)
        if u_high == u_low:
            break
        u = np.sqrt(u_low * u_high)
    return u, v, b
