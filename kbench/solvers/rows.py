"""A bounded store of kernel rows, each computed when it is first wanted."""

from typing import NamedTuple

import numpy as np

from kbench.kernels import Kernel, Points
from kbench.kernels.forms import Form, apply_profile, measure_rows
from kbench.kernels.matrices import gram
from kbench.support import thresholds
from kbench.support.compiled import jit

FEWEST_ROWS = 128  # that the store holds, however long they are
NO_FORM = Form(-1, False, -1, 0.0, 0, 0.0)  # compiled code raises if it is asked to compute it


class KernelRows(NamedTuple):
    """Kernel rows on demand, from `points`, or from their measures where those are known."""

    form: Form
    is_definite: bool
    points: Points
    measures: np.ndarray  # empty, or a matrix in which `members` are this problem's rows
    members: np.ndarray
    diagonal: np.ndarray  # may differ from the kernel's own, by a ridge
    store: np.ndarray
    slot: np.ndarray  # each row's place in the store, or -1; last, the number of places in use


def kernel_rows(
    kernel: Kernel, points: Points, members: np.ndarray, measures: np.ndarray | None
) -> KernelRows:
    n, dtype = len(members), points.X.dtype
    empty = np.empty((0, 0), dtype)
    if measures is None:
        points, measures = points.take(members), empty
    else:
        points = Points(empty, points.norms[members])

    if kernel.form is None:  # compiled code cannot compute its rows, so all are stored at once
        form, store, slot = NO_FORM, gram(kernel, points, points), np.arange(n + 1)
        diagonal = store.diagonal().astype(float)
    else:
        capacity = max(FEWEST_ROWS, thresholds.ROW_CACHE_BYTES // (n * dtype.itemsize))
        form, store = kernel.form, np.empty((min(n, capacity), n), dtype)
        slot = np.full(n + 1, -1)
        slot[n] = 0
        diagonal = kernel.diagonal(points).astype(float)
    return KernelRows(form, kernel.is_definite, points, measures, members, diagonal, store, slot)


@jit
def load(rows: KernelRows, wanted: np.ndarray) -> None:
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
            if len(rows.measures):
                known, row = rows.measures[rows.members[i]], fresh[p]
                for j in range(n):
                    row[j] = known[np.uint64(rows.members[j])]
            p += 1
    slot[n] += lacking
    if not len(rows.measures):
        measure_rows(rows.form, batch, X, fresh)
    apply_profile(rows.form, fresh, batch_norms, norms)
    for p in range(lacking):
        fresh[p, missing[p]] = rows.diagonal[missing[p]]
