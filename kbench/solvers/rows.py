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


class Emphasis(NamedTuple):
    """Between two rows of one sign, k becomes scale * k + shift. Empty arrays change nothing."""

    signs: np.ndarray
    scales: np.ndarray  # for each row
    shift: float


NO_EMPHASIS = Emphasis(np.empty(0), np.empty(0), 0.0)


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
    emphasis: Emphasis = NO_EMPHASIS


def kernel_rows(
    kernel: Kernel,
    points: Points,
    members: np.ndarray,
    measures: np.ndarray | None,
    ridges: np.ndarray | float = 0.0,
) -> KernelRows:
    n, dtype = len(members), points.X.dtype
    empty = np.empty((0, 0), dtype)
    if measures is None:
        points, measures = points.take(members), empty
    else:
        points = Points(empty, points.norms[members])

    if kernel.form is None:  # compiled code cannot compute its rows, so all are stored at once
        form, store, slot = NO_FORM, gram(kernel, points, points), np.arange(n + 1)
        diagonal = store.diagonal().astype(float) + ridges
        np.fill_diagonal(store, diagonal)
    else:
        capacity = max(FEWEST_ROWS, thresholds.ROW_CACHE_BYTES // (n * dtype.itemsize))
        form, store = kernel.form, np.empty((min(n, capacity), n), dtype)
        slot = np.full(n + 1, -1)
        slot[n] = 0
        diagonal = kernel.diagonal(points).astype(float) + ridges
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
        if len(rows.emphasis.signs):
            _emphasise(rows.emphasis, missing[p], fresh[p], fresh[p])
        fresh[p, missing[p]] = rows.diagonal[missing[p]]


def emphasised(rows: KernelRows, emphasis: Emphasis) -> KernelRows:
    """With a store of its own, which starts with the rows that are known."""
    store, diagonal = np.empty_like(rows.store), emphasis.scales * rows.diagonal + emphasis.shift
    _emphasise_stored(emphasis, rows.slot, rows.store, store)
    return rows._replace(diagonal=diagonal, store=store, slot=rows.slot.copy(), emphasis=emphasis)


@jit
def _emphasise_stored(
    emphasis: Emphasis, slot: np.ndarray, plain: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(slot) - 1):
        if slot[i] >= 0:
            _emphasise(emphasis, i, plain[slot[i]], out[slot[i]])


@jit
def _emphasise(emphasis: Emphasis, i: int, plain: np.ndarray, out: np.ndarray) -> None:
    signs, scale, shift = emphasis.signs, emphasis.scales[i], emphasis.shift
    for j in range(len(plain)):
        out[j] = scale * plain[j] + shift if signs[j] == signs[i] else plain[j]


@jit
def combine(rows: KernelRows, coefficients: np.ndarray) -> np.ndarray:
    """The kernel matrix times these coefficients, in float64. A row with none is not computed."""
    total, used = np.zeros(len(coefficients)), np.flatnonzero(coefficients)
    for first in range(0, len(used), FEWEST_ROWS):
        some = used[first : first + FEWEST_ROWS]
        load(rows, some)
        for i in some:
            row, coefficient = rows.store[rows.slot[i]], coefficients[i]
            for j in range(len(total)):
                total[j] += coefficient * row[j]
    return total
