"""Fitting all the rows with the kernel functions of only some, for data too large for a whole matrix.

The centres double until that no longer helps on rows that were held out, and the last fit then takes
those rows in too. The centres also stand in for all rows in the preconditioner. Only matrices among
centres are formed whole, so memory is bounded however many rows there are.

Source: Rudi, Carratino and Rosasco, "Falkon: an optimal large scale kernel method" (NeurIPS 2017).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kbench.kernels import Kernel, Points
from kbench.kernels.matrices import gram
from kbench.solvers.basis import factorise
from kbench.solvers.linalg import cholesky_plus, cholesky_solve_each, row_products
from kbench.support import thresholds
from kbench.support.parallel import blocks, pmap

WORTH_DOUBLING = 0.03  # of the held-out loss
EVEN_NEED = 0.1  # of the mean, which every row has
WELL_CONDITIONED = 0.01  # if a factor misses more of the trace, float32 does for the centres
BLOCK_ENTRIES = 400_000  # of the kernel: they stay in the processor's cache
JITTER = 200  # units of rounding on the diagonal


def missed_by_factor(kernel: Kernel, points: Points) -> float:
    """The mean of what a factor of the usual rank misses of k(x, x), judged on a sample."""
    n_rows = len(points.X)
    sample = points.take(np.arange(0, n_rows, max(1, n_rows // (4 * thresholds.DEFAULT_RANK))))
    return float(factorise(kernel, sample, thresholds.DEFAULT_RANK).residual.clip(0).mean())


class Centres:
    """Products with the kernel between all rows and some. Arrays are shaped (functions, rows)."""

    def __init__(
        self, kernel: Kernel, points: Points, rows: np.ndarray, shares: np.ndarray
    ) -> None:
        self.kernel, self.points, self.rows = kernel, points, rows
        self.shares = shares  # how many rows each centre stands for
        self._own = points.take(rows)
        self.K = gram(kernel, self._own, self._own)
        self._lower = cholesky_plus(
            self.K, JITTER * np.finfo(self.K.dtype).eps * self.K.diagonal().max()
        )
        self.K.flat[:: len(rows) + 1] = np.einsum("ij,ij->i", self._lower, self._lower)
        self._parts = blocks(len(points.X), max(32, BLOCK_ENTRIES // len(rows)))
        self._kept: dict[int, np.ndarray] = {}

    def values(self, coefficients: np.ndarray) -> np.ndarray:
        """Of the functions with these coefficients, on all rows."""
        narrow = coefficients.astype(self.K.dtype).T
        parts = pmap(lambda part: self._block(part) @ narrow, self._parts)
        return np.vstack(parts).T.astype(float, "C")

    def values_on_centres(self, coefficients: np.ndarray) -> np.ndarray:
        return row_products(self.K, np.arange(len(self.K)), coefficients)

    def nearest_function(self, coefficients: np.ndarray) -> np.ndarray:
        """For functions with coefficients on all rows, the nearest with coefficients on the centres."""
        narrow = coefficients.astype(self.K.dtype)

        def share(parts: slice) -> np.ndarray:
            total = np.zeros((len(narrow), len(self.rows)))
            for part in self._parts[parts]:
                total += narrow[:, part] @ self._block(part)
            return total

        shares = pmap(share, blocks(len(self._parts), 1 + len(self._parts) // 16))
        return self.interpolate(np.sum(shares, axis=0))

    def interpolate(self, values: np.ndarray) -> np.ndarray:
        """The coefficients of the functions that have these values on the centres."""
        return cholesky_solve_each(self._lower, values)

    def _block(self, part: slice) -> np.ndarray:
        if (block := self._kept.get(part.start)) is None:
            block = self.kernel.block(self.points.take(part), self._own)
            if part.stop * block[0].nbytes <= thresholds.KEPT_KERNEL_BYTES:
                self._kept[part.start] = block
        return block


class Trial(NamedTuple):
    """A fit on some centres, and how each of all the rows fares under it."""

    scores: np.ndarray
    losses: np.ndarray
    needs: np.ndarray  # how likely each row should be to become a centre


class Grown(NamedTuple):
    centres: Centres
    scores: np.ndarray
    is_enough: bool  # False if more centres were still helping when the limit was reached

    @property
    def diagnostics(self) -> dict[str, float]:
        return {"rank": len(self.centres.rows), "rank_is_limiting": not self.is_enough}


def grow(
    kernel: Kernel,
    points: Points,
    weights: np.ndarray,
    held_out: np.ndarray | None,
    fit: Callable[[Centres, np.ndarray, np.ndarray | None], Trial],
) -> Grown:
    """`fit(centres, weights, scores)` starts from the last scores; a held-out row weighs nothing.

    Rows are held out at random, unless `held_out` marks some.
    """
    n_rows, rng = len(weights), np.random.default_rng(0)
    is_held_out = rng.random(n_rows) < thresholds.held_out_share(n_rows)
    if are_unlike := held_out is not None and 0 < held_out.mean() < 0.5:
        is_held_out = np.asarray(held_out)
    is_narrow = missed_by_factor(kernel, points) > WELL_CONDITIONED * kernel.diagonal(points).mean()
    points = Points.of(points.X, points.X.dtype if is_narrow else np.float64)
    most = min(n_rows, math.isqrt(thresholds.CENTRES_BYTES // points.X.itemsize))
    most = min(most, max(thresholds.DEFAULT_RANK, thresholds.CENTRES_KERNEL_ENTRIES // n_rows))
    # A row's chance only rises, so centres stay, and each fit can start from the last.
    draws, chances = rng.random(n_rows), np.zeros(n_rows)
    count, needs, scores = min(thresholds.DEFAULT_RANK, most), weights, None
    held_out_losses: list[float] = []

    def drawn(chances: np.ndarray) -> Centres:
        if count >= n_rows:
            return Centres(kernel, points, np.arange(n_rows), np.ones(n_rows))
        rows = np.flatnonzero(draws < chances)
        return Centres(kernel, points, rows, 1 / chances[rows])

    while True:
        chances = _raised(chances, (needs + EVEN_NEED * needs.mean()) * ~is_held_out, count)
        centres = drawn(chances)
        scores, losses, needs = fit(centres, weights * ~is_held_out, scores)
        held_out_losses.append(losses @ (weights * is_held_out) + 1e-12)
        has_settled = _next_gain(held_out_losses) < WORTH_DOUBLING
        if has_settled or count >= most:
            break
        count, needs = min(2 * count, most), needs * weights + 1e-12
        del centres  # before the next are made
    if are_unlike:  # other groups, or later rows, need centres of their own
        del centres
        chances = np.where(is_held_out, chances[~is_held_out].mean(), chances)
        centres = drawn(chances * min(1, most / chances.sum()))
    return Grown(centres, scores, has_settled or count >= n_rows)


def _raised(chances: np.ndarray, needs: np.ndarray, total: int) -> np.ndarray:
    """The chances, raised in proportion to the needs until they sum to `total`."""
    for _ in range(10):
        open_needs = needs * (chances < 1)
        chances = np.minimum(
            1, chances + (total - chances.sum()) * open_needs / (open_needs.sum() or 1)
        )
    return chances


def _next_gain(losses: list[float]) -> float:
    """The share of the loss that one more doubling should remove, if gains fall off as they did."""
    if len(losses) < 2:
        return math.inf
    gains = -np.diff(np.log(losses))
    is_falling = len(gains) > 1 and 0 < gains[-1] < gains[-2]
    return float(gains[-1] ** 2 / gains[-2] if is_falling else gains[-1])


def usual_bytes(n_rows: int, among_centres: float) -> int:
    """The data decides how many centres help, so this lies midway between few and the most.

    `among_centres` is how many of the largest matrices among centres to allow for.
    """
    matrices = 0.75 * thresholds.KEPT_KERNEL_BYTES + among_centres * thresholds.CENTRES_BYTES
    return int(max(matrices, 6 * n_rows * thresholds.DEFAULT_RANK))
