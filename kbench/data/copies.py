"""Rows that repeat: counted, and grouped so that no split tests a row that it trained on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbench.data.dataset import Dataset


class Copies(NamedTuple):
    groups: np.ndarray | None  # None if no row repeats, or the repeats are natural
    repeated: int
    conflicting: int  # distinct points that carry more than one label
    shared: int  # official test rows that are also training rows


def find_copies(data: Dataset, keeps_test_set: bool = False) -> Copies:
    """A test set that stays one has no say in how the training rows are grouped."""
    hashes = _row_hashes(data.X)
    ordered = np.sort(hashes)
    repeated = int(np.count_nonzero(ordered[1:] == ordered[:-1]))
    if not repeated:
        return Copies(None, 0, 0, 0)
    point = np.unique(hashes, return_inverse=True)[1]
    labelled = np.unique(point * len(data.classes) + data.y) // len(data.classes)
    conflicting = int(np.count_nonzero(np.bincount(labelled) > 1))
    shared = int(np.isin(point[data.n_train :], point[: data.n_train]).sum())
    parts = np.split(np.arange(len(point)), [data.n_train] if keeps_test_set else [])
    groups = np.concatenate([rows[_first_copies(data.X[rows], point[rows])] for rows in parts])
    is_grouped = (groups != np.arange(len(groups))).any()
    return Copies(groups if is_grouped else None, repeated, conflicting, shared)


def _first_copies(X: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Each row's first copy; or the row itself, if the repeats are natural."""
    _, first, member = np.unique(point, return_index=True, return_inverse=True)
    # Few discrete values repeat about as often once each column is shuffled on its own.
    by_chance = len(X) - len(np.unique(_row_hashes(np.random.default_rng(0).permuted(X, axis=0))))
    return np.arange(len(X)) if by_chance >= 0.8 * (len(X) - len(first)) else first[member]


def with_copies_together(data: Dataset) -> Dataset:
    """For fitting on all rows. A time order keeps its own splits."""
    if data.times is not None:
        return data
    return replace(data, groups=merge_groups(data.groups, find_copies(data).groups))


def merge_groups(*labellings: np.ndarray | None) -> np.ndarray | None:
    """Rows are together if any labelling, or any chain of them, puts them together."""
    given = [labels for labels in labellings if labels is not None]
    if len(given) < 2:
        return given[0] if given else None
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n = len(given[0])
    firsts = [np.unique(labels, return_index=True, return_inverse=True)[1:] for labels in given]
    partners = np.concatenate([first[member] for first, member in firsts])
    links = coo_array(
        (np.ones(len(partners)), (np.tile(np.arange(n), len(given)), partners)), (n, n)
    )
    return connected_components(links, directed=False)[1].astype(int)


def _row_hashes(X: np.ndarray) -> np.ndarray:
    salts = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) * 2 + 1
    hashes, step = np.empty(len(X), np.uint64), 1 + 50_000 // X.shape[1]
    for start in range(0, len(X), step):
        bits = np.add(X[start : start + step], 0.0, dtype=float).view(np.uint64)  # -0.0 becomes 0.0
        bits ^= bits >> 32
        bits *= salts
        bits ^= bits >> 29
        hashes[start : start + step] = bits.sum(axis=1)
    return hashes
