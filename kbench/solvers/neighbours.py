"""Nearest neighbours, and the SGF paper's data reduction."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from kbench.support import thresholds
from kbench.support.compiled import jit
from kbench.support.parallel import blocks, pmap

LEAF_ROWS = 30
THREADED_PAIRS = 300_000


class Neighbours(NamedTuple):
    rows: np.ndarray  # (queries, k), nearest first
    distances: np.ndarray


def nearest(X: np.ndarray, queries: np.ndarray, k: int) -> Neighbours:
    """The k rows of X nearest to each query."""
    k = min(k, len(X))
    found = Neighbours(np.empty((len(queries), k), int), np.empty((len(queries), k)))
    # A tree pays once its 2^d orthants hold a leaf of rows each, and the queries repay building it.
    orthants = 2 ** X.shape[1]
    if orthants * LEAF_ROWS < len(X) and orthants < len(queries):
        tree = KDTree(X, leafsize=32, balanced_tree=False)

        def search(part: slice) -> None:
            found.distances[part], found.rows[part] = tree.query(queries[part], range(1, k + 1))

    else:
        centre = np.median(X[:: 1 + len(X) // 100], axis=0)
        centred = X - centre
        half_norms = np.einsum("ij,ij->i", centred, centred) / 2

        def search(part: slice) -> None:
            dots = (queries[part] - centre) @ centred.T
            _keep_nearest(
                dots, half_norms, X, queries[part], found.rows[part], found.distances[part]
            )

    block = int(np.clip(thresholds.BLOCK_ENTRIES // len(X), 64, 256))
    pmap(search, blocks(len(queries), block), len(X) * len(queries) > THREADED_PAIRS)
    return found


@jit
def _insert(keys: np.ndarray, rows: np.ndarray, place: int, key: float, row: int) -> None:
    """Insert into sorted lists, overwriting `place`; the earlier of two equals stays first."""
    while place > 0 and key < keys[place - 1]:
        keys[place], rows[place] = keys[place - 1], rows[place - 1]
        place -= 1
    keys[place], rows[place] = key, row


@jit
def _keep_nearest(
    dots: np.ndarray,
    half_norms: np.ndarray,
    X: np.ndarray,
    queries: np.ndarray,
    rows: np.ndarray,
    distances: np.ndarray,
) -> None:
    k, n = rows.shape[1], len(X)
    for q in range(len(queries)):
        keys, best, dot = distances[q], rows[q], dots[q]
        for p in range(k):
            keys[p], best[p] = np.inf, p
        # Visiting in strides meets near rows early even when the rows are sorted.
        for start in range(0, 8 * 32, 32):
            for first in range(start, n, 8 * 32):
                some, norms, hits = dot[first : first + 32], half_norms[first:], 0
                worst = keys[k - 1]
                for j in range(len(some)):
                    hits += norms[j] - some[j] < worst
                for j in range(len(some) if hits else 0):
                    if norms[j] - some[j] < keys[k - 1]:
                        _insert(keys, best, k - 1, norms[j] - some[j], first + j)
        # Dot products cancel for close rows, so measure the chosen ones directly.
        for p in range(k):
            row, total = best[p], 0.0
            for feature in range(X.shape[1]):
                total += (queries[q, feature] - X[row, feature]) ** 2
            _insert(keys, best, p, np.sqrt(total), row)


def reduce_rows(X: np.ndarray, y: np.ndarray, k: int = 10) -> np.ndarray:
    """Visit the rows in order, and delete each whose k nearest remaining rows share its class."""
    X = X - X.mean(axis=0)
    half_norms = np.einsum("ij,ij->i", X, X) / 2
    kept = np.ones(len(X), bool)
    for chunk in blocks(len(X), 2048):
        alive = np.flatnonzero(kept)
        rows, norms, labels = X[alive], half_norms[alive], y[alive]
        first = int(np.count_nonzero(kept[: chunk.start]))
        for part in blocks(chunk.stop - chunk.start, 32):
            start = first + part.start
            _delete_interior(X[chunk][part] @ rows.T, norms, labels, start, k)
        kept[alive] = np.isfinite(norms)
    return np.flatnonzero(kept)


@jit
def _delete_interior(
    dots: np.ndarray, norms: np.ndarray, y: np.ndarray, first: int, k: int
) -> None:
    """A deleted row gets an infinite norm, which makes it nobody's neighbour."""
    for q in range(len(dots)):
        row, dot = first + q, dots[q]
        own_norm, norms[row], label = norms[row], np.inf, y[row]
        nearest_other = np.inf
        for j in range(len(y)):
            key = norms[j] - dot[j] if y[j] != label else np.inf
            if key < nearest_other:
                nearest_other = key
        n_same_class = 0
        for j in range(len(y)):
            n_same_class += norms[j] - dot[j] < nearest_other
        if n_same_class < k:
            norms[row] = own_norm
