"""A bounded store of kernel rows, each computed when it is first wanted."""

from typing import NamedTuple

import numpy as np

from kbench.compiled import jit
from kbench.kernels import Kernel, Points, apply_kernel, diagonal

CACHE_BYTES = 2**29


class Rows(NamedTuple):
    """Kernel rows on demand, from `points`, or from their dot products where those are known."""

    kernel: Kernel
    points: Points
    dots: np.ndarray  # empty, or a matrix in which `members` are this problem's rows
    members: np.ndarray
    diagonal: np.ndarray  # may differ from the kernel's own, by a ridge
    store: np.ndarray
    slot: np.ndarray  # each row's place in the store, or -1; last, the number of places in use


def kernel_rows(
    kernel: Kernel, points: Points, members: np.ndarray, dots: np.ndarray | None
) -> Rows:
    n, dtype = len(members), points.X.dtype
    if dots is None:
        dots, points = np.empty((0, 0), dtype), points.take(members)
    else:
        points = Points(np.empty((0, 0), dtype), points.norms[members])
    store = np.empty((min(n, max(128, CACHE_BYTES // (n * dtype.itemsize))), n), dtype)
    slot = np.full(n + 1, -1)
    slot[n] = 0
    own = diagonal(kernel, points).astype(float)
    return Rows(kernel, points, dots, members, own, store, slot)


@jit
def load(rows: Rows, wanted: np.ndarray) -> None:
    """Compute the rows that the store lacks, emptying it first if they would not fit."""
    slot, n = rows.slot, len(rows.members)
    lacking = 0
    for i in wanted:
        lacking += slot[i] < 0
    if slot[n] + lacking > len(rows.store):
        slot[:], slot[n], lacking = -1, 0, len(wanted)
    if lacking == 0:
        return
    X, norms = rows.points
    fresh = rows.store[slot[n] : slot[n] + lacking]
    batch, batch_norms = np.empty((lacking, X.shape[1]), X.dtype), np.empty(lacking, X.dtype)
    missing = np.empty(lacking, np.int64)
    p = 0
    for i in wanted:
        if slot[i] < 0:
            slot[i], missing[p], batch_norms[p] = slot[n] + p, i, norms[i]
            for feature in range(X.shape[1]):
                batch[p, feature] = X[i, feature]
            if len(rows.dots):
                known, row = rows.dots[rows.members[i]], fresh[p]
                for j in range(n):
                    row[j] = known[np.uint64(rows.members[j])]
            p += 1
    slot[n] += lacking
    if not len(rows.dots):
        np.dot(batch, X.T, fresh)
    apply_kernel(rows.kernel, fresh, batch_norms, norms)
    for p in range(lacking):
        fresh[p, missing[p]] = rows.diagonal[missing[p]]
