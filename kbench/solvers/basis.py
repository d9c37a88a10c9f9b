"""An incremental Cholesky factor of the kernel: an orthonormal basis of a few rows' functions.

`factorise` draws pivots in proportion to what the factor still misses of each row (randomly pivoted
Cholesky: Chen, Epperly, Tropp and Webber). It stops at a given rank, or when only rounding is left.
"""

import numpy as np
from scipy.linalg import lapack

from kbench.kernels import Kernel, Points
from kbench.kernels.matrices import gram, gram_among
from kbench.support.errors import FitError
from kbench.support.parallel import blocks, pmap

PIVOTS_PER_ROUND = 128
BLOCK_ROWS = 2500


class Basis:
    """K ~ F'F, exactly so on the pivots' columns. `features` is a row of ones, then F."""

    def __init__(
        self, kernel: Kernel, points: Points, capacity: int, measures: np.ndarray | None = None
    ) -> None:
        self.kernel, self.points, self.measures = kernel, points, measures
        self._store = np.empty((1 + capacity, len(points.X)), points.X.dtype)
        self._store[0] = 1
        self.pivots = np.empty(0, int)
        self.residual = kernel.diagonal(points).astype(float)
        self._trace = float(np.abs(self.residual).sum()) or 1.0
        if self.residual.max() <= 0:
            raise FitError("the kernel has no positive part here; raise coef0, or vary the rows")
        # Below this, what is left of a row is rounding error.
        rounding = 1e-11 if points.X.itemsize == 8 else 1e-5
        self.floor = rounding * float(self.residual.max())

    @property
    def features(self) -> np.ndarray:
        return self._store[: 1 + len(self.pivots)]

    @property
    def diagnostics(self) -> dict[str, float]:
        """The rank, and the share of the kernel's trace that the basis misses."""
        missed = float(self.residual.clip(0).sum()) / self._trace
        return {"rank": len(self.pivots), "rank_tolerance": missed}

    def gram(self, rows: np.ndarray, columns: np.ndarray | slice) -> np.ndarray:
        return gram_among(self.kernel, self.points, self.measures, rows, columns)

    def remainder(self, rows: np.ndarray) -> np.ndarray:
        """The kernel among these rows once the basis is projected out, in float64."""
        known = self.features[1:, rows].astype(float)
        if self.measures is not None:
            return self.gram(rows, rows) - known.T @ known
        points = Points.of(self.points.X[rows])
        return gram(self.kernel, points, points) - known.T @ known

    def add(self, rows: np.ndarray, lower: np.ndarray) -> None:
        """Append these pivots; `lower` is the Cholesky factor of their remainder."""
        known = self.features[1:]
        fresh = self._store[1 + len(known) :][: len(rows)]
        whiten = lapack.dtrtri(lower, lower=True)[0].astype(known.dtype)
        overlap = known[:, rows].T

        def fill(part: slice) -> None:
            columns = self.gram(rows, part)
            columns -= overlap @ known[:, part]
            fresh[:, part] = columns = whiten @ columns
            self.residual[part] -= np.einsum("ji,ji->i", columns, columns)

        pmap(fill, blocks(known.shape[1], BLOCK_ROWS))
        fresh[:, rows] = lower.T
        self.residual[rows] = 0
        self.pivots = np.concatenate([self.pivots, rows])

    def add_independent(self, rows: np.ndarray, most: int) -> int:
        """Append those of these rows that are far enough from the span, and return their number."""
        remainder = self.remainder(rows)
        # A pivot far below what is left elsewhere would magnify rounding error.
        floor = max(self.floor, 0.01 * remainder.diagonal().max(initial=0))
        chosen, lower = pivoted_cholesky(remainder, floor)
        if len(chosen := chosen[:most]):
            self.add(rows[chosen], lower[:most, :most])
        return len(chosen)

    def coefficients(self, weights: np.ndarray) -> np.ndarray:
        """Weights (outputs, m) on the first m features, as coefficients (m, outputs) on pivots."""
        size = weights.shape[1]
        upper = self.features[1 : 1 + size, self.pivots[:size]].astype(float)
        return lapack.dtrtrs(upper, weights.T, lower=False)[0]


def draw(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` distinct indices, each as likely as its weight."""
    possible = np.flatnonzero(weights > 0)
    if len(possible) <= count:
        return possible
    arrivals = rng.standard_exponential(len(possible)) / weights[possible]
    return np.sort(possible[np.argpartition(arrivals, count)[:count]])


def pivoted_cholesky(matrix: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """The pivots above `floor`, and the lower factor of their submatrix."""
    if not len(matrix) or matrix.diagonal().max() <= floor:
        return np.empty(0, int), np.empty((0, 0))
    factor, order, rank, _ = lapack.dpstrf(matrix, tol=floor, lower=True)
    return order[:rank].astype(int) - 1, np.tril(factor[:rank, :rank])


def factorise(kernel: Kernel, points: Points, max_rank: int) -> Basis:
    """Randomly pivoted Cholesky, in blocks, until no pivot is left or `max_rank` is reached."""
    max_rank = min(max_rank, len(points.X))
    basis, rng = Basis(kernel, points, max_rank), np.random.default_rng(0)
    while room := max_rank - len(basis.pivots):
        rows = draw(basis.residual * (basis.residual > basis.floor), PIVOTS_PER_ROUND, rng)
        if not basis.add_independent(rows, room):
            break
    return basis
