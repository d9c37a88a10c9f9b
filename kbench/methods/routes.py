"""How a fit holds its kernel matrix: whole, as a low-rank factor, or on some centres."""

from typing import Literal, NamedTuple

from kbench.kernels import Kernel, Points
from kbench.solvers.centres import missed_by_factor
from kbench.support import thresholds

HARMLESS_SCORE = 0.01


class Route(NamedTuple):
    name: Literal["dense", "factor", "centres"]
    rank: int = 0  # the most columns of a factor

    @classmethod
    def of(
        cls, kernel: Kernel, shape: tuple[int, ...], max_rank: int | None, is_large: bool
    ) -> Route:
        """By the data's shape alone. A factor is taken where one is asked for, or is exact."""
        n_rows, n_features = shape
        if max_rank:
            return cls("factor", max_rank)
        if kernel.is_linear and (is_large or n_features < n_rows // 4):
            return cls("factor", n_features)
        if not kernel.is_definite:  # the factor finds its positive part
            return cls("factor", thresholds.DEFAULT_RANK)
        return cls("centres" if is_large else "dense")

    @classmethod
    def for_large_data(cls, kernel: Kernel, points: Points, C: float) -> Route:
        """A factor in place of centres, if what it misses of these rows could hardly move a score."""
        if C * missed_by_factor(kernel, points) < HARMLESS_SCORE:
            return cls("factor", thresholds.DEFAULT_RANK)
        return cls("centres")
