"""A category of many levels as a few numbers: the classes' smoothed shares among each level's rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbench.data.dataset import Column
from kbench.data.splits import Split
from kbench.support import thresholds

IMAGINED_ROWS = 5  # that each level gets beside its own, in the shares of all rows
UNSEEN_SLOT, MISSING_SLOT, FIRST_SLOT = range(3)
LARGEST_ENTRY = np.iinfo(np.int8).max


class Shares(NamedTuple):
    """Feature j is `steps[j]` times the entry of `tables[j]` for the level in column `source[j]`."""

    source: np.ndarray
    tables: np.ndarray  # (features, slots), a byte each
    steps: np.ndarray
    out_of_fold: np.ndarray  # (rows, features): of the training rows, each without its own label


def has_many_levels(column: Column) -> bool:
    return len(column.categories or ()) > thresholds.MOST_INDICATORS


def slots_of(levels: np.ndarray, n_slots: int) -> np.ndarray:
    """A missing level is NaN or -1."""
    slots = np.nan_to_num(levels, nan=-1) + FIRST_SLOT
    return np.where((slots >= 0) & (slots < n_slots), slots, UNSEEN_SLOT).astype(int)


def learn_shares(
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    columns: Sequence[Column],
    folds: Sequence[Split],
) -> Shares:
    """For each column of many levels. The weights have a mean of 1, and each row is in one fold."""
    wide = {
        j: len(each.categories or ()) for j, each in enumerate(columns) if has_many_levels(each)
    }
    n_slots, usual = FIRST_SLOT + max(wide.values()), np.bincount(y, weights) / weights.sum()
    n_features = 1 if np.count_nonzero(usual) == 2 else thresholds.MOST_INDICATORS
    classes = np.argsort(-usual, kind="stable")[: min(n_features, np.count_nonzero(usual))]
    excess = ((y == classes[:, None]) - usual[classes, None]) * weights

    def table(slots: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        """By how much each class is commoner in each slot than in all rows."""
        sizes = np.bincount(slots[rows], weights[rows], n_slots) + IMAGINED_ROWS
        return np.array([np.bincount(slots[rows], own[rows], n_slots) for own in excess]) / sizes

    tables, out_of_fold = [], []
    for j in wide:
        slots, own = slots_of(X[:, j], n_slots), np.zeros(excess.shape)
        for train, test in folds:
            own[:, test] = table(slots, train)[:, slots[test]]
        whole = table(slots, slice(None))
        # A level that never recurs in another fold, as an ID's does not, teaches a model nothing.
        spread = (np.sqrt(whole[:, slots].var(axis=1).sum()) if own.any() else 0) or np.inf
        tables += list(whole / spread)
        out_of_fold += list(own / spread)
    steps = np.abs(tables).max(axis=1) / LARGEST_ENTRY
    entries = np.rint(tables / np.where(steps, steps, 1)[:, None]).astype(np.int8)
    return Shares(np.repeat(list(wide), len(classes)), entries, steps, np.transpose(out_of_fold))
