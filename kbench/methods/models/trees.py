"""What a forest or boosted trees predict with: the sum of the leaves that a row reaches."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kbench.methods.models import is_array, is_index, require
from kbench.solvers.boosting import Nodes
from kbench.support.compiled import jit
from kbench.support.parallel import blocks, pmap

BLOCK_ROWS = 1024  # stay in the processor's cache while each tree passes over them


@dataclass(frozen=True)
class TreesModel:
    """A row goes to a split's second child if its value, in the thresholds' type, is above the split's.

    A root or a child of -1 - n is leaf n. Otherwise a root is a split, and a child is so many splits
    further on. The trees feed the outputs in turn, each as many as its leaves are wide.
    """

    roots: np.ndarray
    split_columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    leaves: np.ndarray
    intercept: np.ndarray  # a single output belongs to the second of two classes
    are_votes: bool  # the scores are then the sums' logarithms
    diagnostics: dict[str, float] = field(default_factory=dict)

    vectors = np.empty((0, 0))

    @classmethod
    def of(cls, trees: list[Nodes], intercept: np.ndarray, are_votes: bool) -> TreesModel:
        is_leaf, columns, thresholds, children, values = map(
            np.concatenate, zip(*trees, strict=True)
        )
        sizes = [len(tree.is_leaf) for tree in trees]
        starts, is_split = np.cumsum(sizes) - sizes, ~is_leaf
        leaves, places = _shared_leaves(values[is_leaf].astype(np.float32), are_votes)
        codes = np.cumsum(is_split) - 1
        codes[is_leaf] = -1 - places
        reached = codes[children[is_split] + np.repeat(starts, sizes)[is_split, None]]
        steps = np.where(reached < 0, reached, reached - codes[is_split, None])
        splits = [columns[is_split].astype(np.int32), thresholds[is_split], steps.astype(np.int32)]
        if not is_split.any():  # C has no empty arrays
            splits = [
                np.zeros(1, np.int32),
                np.zeros(1, thresholds.dtype),
                np.full((1, 2), -1, np.int32),
            ]
        return cls(codes[starts], splits[0], splits[1], splits[2], leaves, intercept, are_votes)

    @property
    def constants(self) -> dict[str, Any]:
        names = "roots", "split_columns", "thresholds", "children", "leaves", "intercept"
        return {name: getattr(self, name) for name in names}

    @property
    def suits_float32(self) -> bool:
        return self.thresholds.dtype == np.float32

    def check(self, n_features: int, n_classes: int) -> None:
        (n_splits,), (n_leaves, width) = self.thresholds.shape, self.leaves.shape
        n_outputs, places = len(self.intercept), np.arange(n_splits)[:, None]
        require(
            n_outputs == n_classes or (n_outputs, n_classes) == (1, 2),
            width in (1, n_outputs) and len(self.roots) * width % n_outputs == 0,
            is_array(self.intercept, n_outputs) and is_array(self.leaves, n_leaves, width),
            is_array(self.thresholds, n_splits) and self.thresholds.dtype.kind == "f",
            is_array(self.split_columns, n_splits) and is_index(self.split_columns, n_features),
            self.roots.ndim == 1 and is_index(self.roots + n_leaves, n_leaves + n_splits),
            is_array(self.children, n_splits, 2) and self.children.all(),
            not self.are_votes or (self.leaves.min() >= 0 and self.intercept.min() > 0),
        )
        reached = np.where(self.children < 0, self.children, self.children + places)
        require(is_index(reached + n_leaves, n_leaves + n_splits))

    def scores(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            rows = np.ascontiguousarray(X, self.thresholds.dtype)
        sums = np.tile(self.intercept.astype(float), (len(X), 1))
        trees = self.roots, self.split_columns, self.thresholds, self.children, self.leaves
        pmap(lambda part: _add_leaves(*trees, rows[part], sums[part]), blocks(len(X), BLOCK_ROWS))
        if sums.shape[1] == 1:
            return np.hstack([np.zeros_like(sums), sums])
        return np.log(sums) if self.are_votes else sums

    def margins(self, X: np.ndarray) -> None:
        return None


def _shared_leaves(values: np.ndarray, are_votes: bool) -> tuple[np.ndarray, np.ndarray]:
    """The leaves to store, and each one's place among them. All that hold just one class share one."""
    if not are_votes:
        return values, np.arange(len(values))
    n_classes, is_mixed = values.shape[1], values.max(axis=1) < 1
    places = np.where(is_mixed, n_classes + np.cumsum(is_mixed) - 1, values.argmax(axis=1))
    return np.vstack([np.eye(n_classes, dtype=values.dtype), values[is_mixed]]), places


@jit
def _add_leaves(
    roots: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    leaves: np.ndarray,
    rows: np.ndarray,
    sums: np.ndarray,
) -> None:
    width = leaves.shape[1]
    for tree in range(len(roots)):
        first = tree * width % sums.shape[1]
        for i in range(len(rows)):
            node = roots[tree]
            while node >= 0:
                step = children[node, int(rows[i, columns[node]] > thresholds[node])]
                node = step if step < 0 else node + step
            for k in range(width):
                sums[i, first + k] += leaves[-1 - node, k]
