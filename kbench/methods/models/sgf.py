"""What the SGF network predicts with: a sum of Gaussians over a row's nearest vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kbench.methods.models import is_array, is_index, require
from kbench.solvers.neighbours import Neighbours, nearest
from kbench.support.compiled import jit
from kbench.support.parallel import blocks, serial_blas

LOWEST_SCORE = -50.0
BLOCK_ROWS = 100_000  # bounds the memory of the neighbour lists


@dataclass(frozen=True)
class SGFModel:
    """Class j scores the sum of exp(height - (distance / width)^2 / 2) over its nearest vectors."""

    vectors: np.ndarray
    labels: np.ndarray
    widths: np.ndarray
    heights: np.ndarray
    k2: int
    n_classes: int
    diagnostics: dict[str, float] = field(default_factory=dict)

    suits_float32 = False  # rounding would decide which of two equally near vectors counts

    @property
    def constants(self) -> dict[str, Any]:
        return {
            "vectors": self.vectors,
            "vector_class": self.labels.astype(int),
            "widths": self.widths,
            "heights": self.heights,
        }

    def check(self, n_features: int, n_classes: int) -> None:
        n_vectors = len(self.vectors)
        require(
            self.n_classes == n_classes,
            type(self.k2) is int and min(self.k2, n_vectors) > 0,
            is_array(self.vectors, n_vectors, n_features),
            all(is_array(each, n_vectors) for each in (self.labels, self.widths, self.heights)),
            is_index(self.labels, n_classes) and sorted(self.labels) == [*self.labels],
            (self.widths > 0).all(),
        )

    def scores(self, X: np.ndarray) -> np.ndarray:
        """The logarithm of each class's sum over the best class's."""
        with serial_blas():
            parts = [
                self.read(nearest(self.vectors, X[part], self.k2), [self.k2], with_scores=True)[0]
                for part in blocks(len(X), BLOCK_ROWS)
            ]
        return np.concatenate(parts).astype(float)

    def margins(self, X: np.ndarray) -> None:
        return None

    def read(self, found: Neighbours, k2s: Sequence[int], with_scores: bool) -> np.ndarray:
        """For ascending k2s, the scores (k2s, rows, classes), or just the best classes."""
        shape = len(k2s), len(found.rows)
        best = np.empty(shape, np.int32)
        scores = np.empty((*shape, self.n_classes if with_scores else 0), np.float32)
        counts = np.minimum(k2s, found.rows.shape[1])
        _running_sums(*found, self.labels, self.widths, self.heights, counts, best, scores)
        return scores if with_scores else best


@jit
def _running_sums(
    rows: np.ndarray,
    distances: np.ndarray,
    labels: np.ndarray,
    widths: np.ndarray,
    heights: np.ndarray,
    counts: np.ndarray,
    best: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Sums are relative to the largest term so far. Scores, if wanted, to the largest sum."""
    sums = np.empty(max(scores.shape[2], labels[-1] + 1))
    for q in range(len(rows)):
        sums[:], unit, leader, used = 0.0, -np.inf, 0, 0
        for place in range(len(counts)):
            for p in range(used, counts[place]):
                i = rows[q, p]
                term = heights[i] - min(distances[q, p] / widths[i], 1e150) ** 2 / 2
                if term > unit:
                    shrinkage, unit = np.exp(unit - term), term
                    for c in range(len(sums)):
                        sums[c] *= shrinkage
                if term - unit > 2 * LOWEST_SCORE:
                    c = labels[i]
                    sums[c] += np.exp(term - unit)
                    if sums[c] > sums[leader] or (sums[c] == sums[leader] and c < leader):
                        leader = c
            used, best[place, q] = counts[place], leader
            for c in range(scores.shape[2]):
                share = sums[c] / sums[leader]
                scores[place, q, c] = max(np.log(share), LOWEST_SCORE) if share else LOWEST_SCORE
