"""Splits that keep groups of rows together: seeded and stratified, forward in time, or a user's own."""

import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kbench.data.dataset import Dataset
from kbench.support.errors import InputError
from kbench.support.text import decode

FIRST_PERIOD = 0.5  # the share of the rows, in time order, that is only ever trained on
LEAST_TESTED_SHARE = 0.25  # of the rows of a class


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray

    @classmethod
    def of_mask(cls, is_train: np.ndarray) -> Split:
        return cls(np.flatnonzero(is_train), np.flatnonzero(~is_train))


def folds(y: np.ndarray, groups: np.ndarray | None, count: int, seed: list[int]) -> list[Split]:
    """`count` folds, or as many as there are groups."""
    count = min(count, count_groups(y, groups))
    part = _deal(y, groups, np.ones(count) / count, np.random.default_rng(seed))
    return [Split.of_mask(part != fold) for fold in range(count)]


def holdout(y: np.ndarray, groups: np.ndarray | None, share: float, seed: list[int]) -> Split:
    """About this share of the rows trains; exactly so without groups."""
    part = _deal(y, groups, np.array([share, 1 - share]), np.random.default_rng(seed))
    return Split.of_mask(part == 0)


def forward(times: np.ndarray, groups: np.ndarray | None, share: float, count: int) -> list[Split]:
    """After this share of the rows come up to `count` test periods; each trains on all before it.

    Rows of one moment stay together. A group that is tested is taken out of the training rows.
    """
    ordered = np.sort(times)
    shares = share + (1 - share) * np.arange(count) / count
    starts = ordered[np.minimum(np.rint(shares * len(times)).astype(int), len(times) - 1)]
    second_moment = ordered[min(np.searchsorted(ordered, ordered[0], "right"), len(times) - 1)]
    bounds = [*np.unique(np.maximum(starts, second_moment)), np.inf]
    return [_period(times, groups, start, end) for start, end in pairwise(bounds)]


def forward_folds(
    times: np.ndarray, y: np.ndarray, groups: np.ndarray | None, count: int
) -> list[Split]:
    """Periods for tuning, the latest first. An earlier one is added if they hardly test some class."""
    periods = forward(times, groups, FIRST_PERIOD, count)
    first_tested = times[periods[0].test].min()
    middles = []
    for c in np.unique(y):
        own = np.sort(times[y == c])
        if np.mean(own >= first_tested) < LEAST_TESTED_SHARE and own[0] < own[len(own) // 2]:
            middles.append(own[len(own) // 2])
    earlier = [_period(times, groups, min(middles), first_tested)] if middles else []
    return periods[::-1] + earlier


def _period(times: np.ndarray, groups: np.ndarray | None, start: float, end: float) -> Split:
    is_test, is_train = (start <= times) & (times < end), times < start
    if groups is not None:
        is_train &= ~np.isin(groups, groups[is_test])
    return Split(np.flatnonzero(is_train), np.flatnonzero(is_test))


def groups_last(times: np.ndarray, groups: np.ndarray) -> bool:
    """Whether keeping each group to one side would cost some test period most of its past."""
    periods = forward(times, groups, FIRST_PERIOD, 5)
    return any(
        2 * len(train) < np.sum(times < times[test].min()) for train, test in periods if len(test)
    )


def per_class(
    y: np.ndarray, groups: np.ndarray | None, size: int, classes: int | None, seed: list[int]
) -> Split:
    """`size` rows of each class train, a larger size adding to a smaller; other groups' rows test."""
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(np.unique(y))[:classes]
    groups = np.arange(len(y)) if groups is None else groups
    order = np.argsort(rng.permutation(groups.max() + 1)[groups], kind="stable")
    train = np.sort(np.concatenate([order[y[order] == c][:size] for c in chosen]))
    return Split(train, np.flatnonzero(np.isin(y, chosen) & ~np.isin(groups, groups[train])))


def count_groups(y: np.ndarray, groups: np.ndarray | None) -> int:
    return len(y if groups is None else np.unique(groups))


def _deal(
    y: np.ndarray, groups: np.ndarray | None, shares: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each row's part, such that every class is split in about these shares."""
    part = np.full(len(y), -1)
    if groups is not None:
        _deal_groups(part, y, groups, shares, rng)
    _deal_lone_rows(part, y, shares, rng)
    return part


def _deal_groups(
    part: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    shares: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """The largest first, each to an empty part, or else to where its classes are scarcest."""
    totals = np.maximum(np.bincount(y), 1)
    held = np.zeros((len(shares), len(totals)))  # the rows of each class in each part
    _, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rows, ends = np.argsort(member, kind="stable"), np.cumsum(sizes)
    several = rng.permutation(np.flatnonzero(sizes > 1))
    for group in several[np.argsort(-sizes[several], kind="stable")]:
        own = rows[ends[group] - sizes[group] : ends[group]]
        counts = np.bincount(y[own], minlength=len(totals))
        load = held.sum(axis=1) / shares
        crowding = held @ (counts / totals**2) / shares
        part[own] = best = np.lexsort((load, crowding, load > 0))[0]
        held[best] += counts


def _deal_lone_rows(
    part: np.ndarray, y: np.ndarray, shares: np.ndarray, rng: np.random.Generator
) -> None:
    """By largest-remainder quotas, with the rounding of one class made up in the next."""
    totals, is_dealt = np.maximum(np.bincount(y), 1), part >= 0
    held, owed = np.zeros((len(shares), len(totals))), np.zeros(len(shares))
    np.add.at(held, (part[is_dealt], y[is_dealt]), 1)
    lone = rng.permutation(np.flatnonzero(~is_dealt))
    for c in np.unique(y[lone]):
        rows = lone[y[lone] == c]
        room = np.maximum(shares * totals[c] - held[:, c], 1e-9)
        ideal = room * (len(rows) / room.sum())
        quota = np.floor(ideal + 1e-9).astype(int)
        stays_empty = held.sum(axis=1) + quota == 0
        priority = ideal - quota + owed + len(y) * stays_empty
        quota[np.argsort(-priority, kind="stable")[: len(rows) - quota.sum()]] += 1
        part[rows] = np.repeat(np.arange(len(shares)), quota)
        owed += ideal - quota
        held[:, c] += quota


def sample_for_all_classes(y: np.ndarray, size: int) -> np.ndarray:
    """At most about `size` positions: half in the classes' shares, and half evenly among them."""
    if len(y) <= size:
        return np.arange(len(y))
    order = np.random.default_rng(0).permutation(len(y))
    counts = np.bincount(y)
    quotas = np.ceil(size / 2 * (counts / len(y) + 1 / np.count_nonzero(counts))).astype(int)
    return np.sort(np.concatenate([order[y[order] == c][: quotas[c]] for c in range(len(counts))]))


def folds_that_test(folds: list[Split], n_rows: int) -> int:
    """How many of the first folds it takes to test this many rows, or all of them."""
    tested = np.cumsum([len(fold.test) for fold in folds])
    return min(len(folds), 1 + int(np.searchsorted(tested, n_rows)))


def given_splits(path: Path, data: Dataset, size: float | None) -> list[Split]:
    """Each split lists the numbers, from 0, of its training rows; `size` takes the first so many."""
    given, n = [], len(data.y)
    for place, listed in _listed_rows(path):
        rows = listed[: round(size if size >= 1 else size * n)] if size else listed
        if not all(0 <= row < n for row in rows) or not len(rows) == len(set(rows)) < n:
            raise InputError(
                f"{path}, {place}: expected the distinct numbers, from 0 to {n - 1}, of one "
                "split's training rows, leaving some to test (train_size takes the first so many)"
            )
        given.append(split := Split.of_mask(np.isin(np.arange(n), rows)))
        if data.groups is not None and set(data.groups[split.test]) & set(data.groups[split.train]):
            raise InputError(f"{path}, {place}: a group has rows on both sides of this split")
    if not given:
        raise InputError(f"{path} holds no splits")
    return given


def _listed_rows(path: Path) -> list[tuple[str, list[int]]]:
    """From the lines of a text file, or the rows of an npz file's array `splits`."""
    try:
        if path.suffix == ".npz":
            with np.load(path) as file:
                rows = enumerate(file["splits"], 1)
                return [(f"row {at}", list(map(int, row))) for at, row in rows]
        lines = decode(path.read_bytes())[0].splitlines()
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read as a file of splits: {error}") from error
    words = [re.findall(r"[^\s,;]+", line.partition("#")[0]) for line in lines]
    return [
        (f"line {at}", [int(word) if word.isdecimal() else -1 for word in line])
        for at, line in enumerate(words, 1)
        if line
    ]
