"""Sequential minimal optimisation, for the SVM's dual, for enclosing balls and for reduced affine hulls.

    maximise  linear'a - a'Ka / 2   with  lower <= a <= upper  and  sum(a) fixed

Each round takes the free rows and the worst violators, solves that small problem on a compact
float32 copy of its kernel, and updates the float64 gradient of all rows. Kernel rows are computed
only when a row first enters a round. It stops, as LIBSVM does, when no pair of rows violates the
optimality conditions by more than `tol`.

Source: Fan, Chen and Lin, "Working set selection using second order information" (JMLR 6, 2005).
"""

from typing import NamedTuple

import numpy as np

from kbench.solvers.rows import KernelRows, load
from kbench.support.compiled import jit

INDEX_BITS = 2047
MAX_WORKING = INDEX_BITS + 1
FEWEST_NEWCOMERS, MOST_NEWCOMERS = 32, 512  # violators that join the working set in one round
INNER_TOLERANCE = 0.05  # of the gap that a round starts with


class _Block(NamedTuple):
    """The kernel on a working set, over `unit`. Many rows never move, so each is copied on first use."""

    K: np.ndarray
    diagonal: np.ndarray
    unit: float
    is_copied: np.ndarray
    store: np.ndarray  # and `slot`, as in `KernelRows`
    slot: np.ndarray
    columns: np.ndarray


@jit
def ample_steps(n_rows: int) -> int:
    return max(2_000_000, 1000 * n_rows)


@jit
def solve(
    rows: KernelRows,
    a: np.ndarray,
    gradient: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    offset: float,
    tol: float,
    budget: int,
) -> tuple[float, bool]:
    """Improve `a` and its `gradient` in place; return the free rows' gradient, and convergence.

    It gives up after about `budget` steps.
    """
    n = len(a)
    room = min(MAX_WORKING, n if len(rows.store) == n else len(rows.store) // 2)
    recent = np.empty(n, np.int64)
    for i in range(n):
        recent[i] = i
    newcomers = FEWEST_NEWCOMERS
    while True:
        top, bottom, gap = _extremes(a, gradient, lower, upper)
        if gap < tol or budget <= 0:
            return _threshold(a, gradient, lower, upper, top, bottom), gap < tol
        offset = min(max(offset, gradient[bottom]), gradient[top])
        working, recent = _select(a, gradient, lower, upper, offset, recent, newcomers, room)
        load(rows, working)
        size, block = len(working), _block_of(rows, working)
        # In units of the gap and of the largest kernel value, so that float32 has the range.
        small = np.empty((3, size))  # the working set's coefficients, lower and upper bounds
        slope = np.empty(size, np.float32)
        for p, i in enumerate(working):
            small[0, p], small[1, p], small[2, p] = a[i], lower[i], upper[i]
            slope[p] = (gradient[i] - offset) / gap
        inner_tol = max(INNER_TOLERANCE, 0.8 * tol / gap)
        most = min(budget, 200 * size)
        steps, level = _optimise_pairs(block, slope, small, gap / block.unit, inner_tol, most)
        offset += level * gap
        n_moved = _update(rows, working, small[0], a, gradient)
        budget = budget - steps - size if n_moved else 0
        newcomers = min(max(FEWEST_NEWCOMERS, n_moved), MOST_NEWCOMERS)


@jit
def _block_of(rows: KernelRows, working: np.ndarray) -> _Block:
    size, unit = len(working), 1e-300 if rows.is_definite else 1.0
    for i in working:
        unit = max(unit, abs(rows.diagonal[i]))
    diagonal, columns = np.empty(size, np.float32), np.empty(size, np.uint32)
    for p, i in enumerate(working):
        diagonal[p], columns[p] = rows.diagonal[i] / unit, i
    K, is_copied = np.empty((size, size), np.float32), np.zeros(size, np.int8)
    return _Block(K, diagonal, unit, is_copied, rows.store, rows.slot, columns)


@jit
def _copy_row(block: _Block, p: int) -> None:
    row, copy, columns = block.store[block.slot[block.columns[p]]], block.K[p], block.columns
    for q in range(len(columns)):
        copy[q] = row[columns[q]] * (1 / block.unit)
    block.is_copied[p] = 1


@jit
def _update(
    rows: KernelRows, working: np.ndarray, new: np.ndarray, a: np.ndarray, gradient: np.ndarray
) -> int:
    """Take the working set's new coefficients, and return how many moved."""
    changes, slots, n_moved = np.zeros(len(working) + 3), np.zeros(len(working) + 3, np.int64), 0
    for p, i in enumerate(working):
        if new[p] != a[i]:
            changes[n_moved], slots[n_moved] = new[p] - a[i], rows.slot[i]
            a[i] = new[p]
            n_moved += 1
    store = rows.store
    for p in range(0, n_moved, 4):  # four rows to each pass over the gradient; the spare ones add 0
        r, s, t, u = store[slots[p]], store[slots[p + 1]], store[slots[p + 2]], store[slots[p + 3]]
        w, x, y, z = changes[p], changes[p + 1], changes[p + 2], changes[p + 3]
        for j in range(len(gradient)):
            gradient[j] -= w * r[j] + x * s[j] + y * t[j] + z * u[j]
    return n_moved


@jit
def _extremes(
    a: np.ndarray, gradient: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> tuple[int, int, float]:
    """The row that most wants to rise, the row that most wants to fall, and their gap."""
    top, bottom, high, low = 0, 0, -np.inf, np.inf
    for i in range(len(a)):
        if gradient[i] > high and a[i] < upper[i]:
            top, high = i, gradient[i]
        if gradient[i] < low and a[i] > lower[i]:
            bottom, low = i, gradient[i]
    if high == -np.inf:
        top = bottom
    return top, bottom, high - low


@jit
def _threshold(
    a: np.ndarray, gradient: np.ndarray, lower: np.ndarray, upper: np.ndarray, top: int, bottom: int
) -> float:
    total, free = 0.0, 0
    for i in range(len(a)):
        if lower[i] < a[i] < upper[i]:
            total += gradient[i]
            free += 1
    return total / free if free else (gradient[top] + gradient[bottom]) / 2


@jit
def _select(
    a: np.ndarray,
    gradient: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    offset: float,
    recent: np.ndarray,
    newcomers: int,
    room: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The next working set in row order, and again with its newest rows first."""
    n = len(a)
    newcomers = min(newcomers, room // 2) if room < n else newcomers
    places = n if room == n else room - newcomers - 2
    chosen = np.zeros(n, np.int8)
    for i in recent:
        if places and lower[i] < a[i] < upper[i]:
            chosen[i] = 1
            places -= 1
    top, bottom, _ = _extremes(a, gradient, lower, upper)
    chosen[top] = chosen[bottom] = 2
    # A histogram finds each side's worst violators without sorting.
    buckets = np.zeros(n, np.int64)
    counts = np.zeros(512, np.int64)
    for i in range(n):
        excess = gradient[i] - offset
        if chosen[i] == 0 and excess > 0 and a[i] < upper[i]:
            buckets[i] = 1 + int(254 * excess / (gradient[top] - offset))
        elif chosen[i] == 0 and excess < 0 and a[i] > lower[i]:
            buckets[i] = 257 + int(254 * excess / (gradient[bottom] - offset))
        counts[buckets[i]] += 1
    counts[0] = 0
    for side in (0, 256):
        wanted = newcomers // 2
        for bucket in range(side + 255, side, -1):
            counts[bucket] = min(counts[bucket], wanted)
            wanted -= counts[bucket]
    working, newest = np.empty(room, np.int64), np.empty(room, np.int64)
    size = fresh = 0
    for i in range(n):
        if counts[buckets[i]]:
            counts[buckets[i]] -= 1
            chosen[i] = 2
        if chosen[i]:
            working[size] = i
            size += 1
        if chosen[i] == 2:
            newest[fresh] = i
            fresh += 1
    for i in recent:
        if chosen[i] == 1:
            newest[fresh] = i
            fresh += 1
    return working[:size], newest[:size]


@jit
def _key(value: np.float32, index: int) -> np.int32:
    """Pack an index into a float's low bits: a maximum over these vectorises, an argmax does not."""
    return np.int32((np.float32(value).view(np.int32) & ~INDEX_BITS) | index)


@jit
def _optimise_pairs(
    block: _Block, slope: np.ndarray, state: np.ndarray, unit: float, tol: float, most_steps: int
) -> tuple[int, float]:
    """SMO with second-order pair selection. A step of 1 here moves a coefficient by `unit`."""
    f = np.float32
    a, lower, upper = state[0], state[1], state[2]
    size = len(a)
    K, own, is_copied = block.K, block.diagonal, block.is_copied
    may_rise, may_fall = np.empty(size, f), np.empty(size, f)
    for p in range(size):
        may_rise[p], may_fall[p] = a[p] < upper[p], a[p] > lower[p]
    _copy_row(block, 0)  # the first pass takes an empty step along it
    i = j = steps = 0
    step, floor, level = f(0), f(-2), 0.0
    while steps < most_steps:
        best = np.int32(0)
        row_i, row_j = K[i], K[j]
        for p in range(size):
            slope[p] -= step * (row_i[p] - row_j[p])
            best = max(best, _key((slope[p] - floor) * may_rise[p], p))
        i = int(best & INDEX_BITS)
        if not may_rise[i]:
            break
        if not is_copied[i]:
            _copy_row(block, i)
        high, own_i, row_i = slope[i], own[i], K[i]
        best, widest = np.int32(0), np.int32(0)
        for p in range(size):
            lead = (high - slope[p]) * may_fall[p]
            curvature = own_i + own[p] - row_i[p] - row_i[p]
            gain = lead * abs(lead) / (curvature if curvature > f(1e-12) else f(1e-12))
            best = max(best, _key(gain, p))
            widest = max(widest, f(lead).view(np.int32))
        gap = np.int32(widest).view(np.float32)
        level = high - gap / 2
        if gap < tol:
            break
        j = int(best & INDEX_BITS)
        if not is_copied[j]:
            _copy_row(block, j)
        ideal = unit * (high - slope[j]) / max(own_i + own[j] - 2.0 * row_i[j], 1e-12)
        rise, fall = upper[i] - a[i], a[j] - lower[j]
        move = min(ideal, rise, fall)
        a[i] = upper[i] if move == rise else a[i] + move
        a[j] = lower[j] if move == fall else a[j] - move
        for p in (i, j):
            may_rise[p], may_fall[p] = a[p] < upper[p], a[p] > lower[p]
        step, floor = f(move / unit), f(high - 2 * gap)
        steps += 1
    return steps, level


class SVMPath(NamedTuple):
    coefficients: np.ndarray  # (Cs, rows)
    intercepts: np.ndarray
    converged: np.ndarray


@jit
def svm_path(rows: KernelRows, signed_weights: np.ndarray, Cs: np.ndarray, tol: float) -> SVMPath:
    """One SVM for each C, ascending, started from the last. A weight's sign gives its row's class.

        maximise  y'a - a'Ka / 2   with  0 <= y_i a_i <= C weight_i  and  sum(a) = 0

    This is LIBSVM's C-SVC.
    """
    n = len(signed_weights)
    path = SVMPath(np.zeros((len(Cs), n)), np.zeros(len(Cs)), np.zeros(len(Cs), np.int8))
    a, gradient, lower, upper = np.zeros(n), np.empty(n), np.zeros(n), np.zeros(n)
    offset = 0.0
    for at in range(len(Cs)):
        # Scaling keeps bounded rows on their bounds: the better start where they dominate.
        ratio, gain, cost = Cs[at] / Cs[max(at - 1, 0)], 0.0, 0.0
        for i in range(n if at else 0):
            gain += abs(a[i])
            cost += abs(a[i]) - a[i] * gradient[i]
        scale = ratio if 2 * gain > (ratio + 1) * cost else 1.0
        for i in range(n):
            label, bound = np.sign(signed_weights[i]), Cs[at] * signed_weights[i]
            a[i] = bound if scale > 1 and abs(a[i]) == upper[i] - lower[i] else scale * a[i]
            gradient[i] = label - scale * (label - gradient[i]) if at else label
            lower[i], upper[i] = min(bound, 0.0), max(bound, 0.0)
        offset, converged = solve(
            rows, a, gradient, lower, upper, scale * offset, tol, ample_steps(n)
        )
        path.intercepts[at], path.converged[at] = offset, converged
        for i in range(n):
            path.coefficients[at, i] = a[i]
    return path
