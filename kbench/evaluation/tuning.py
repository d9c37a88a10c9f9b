"""Tuning one method on one training set."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from kbench.data import splits
from kbench.data.dataset import Dataset
from kbench.data.preprocess import Preprocessor
from kbench.data.splits import Split
from kbench.evaluation.folds import FoldLoss, Folds
from kbench.evaluation.method import Method
from kbench.evaluation.search import Point, Scorer, Search
from kbench.execution.design import ENOUGH_VALIDATION, LARGE_TUNING, Design
from kbench.parallel import pmap
from kbench.space import Setting, Space

SCREENING_ROWS = 2000


class Tuned(NamedTuple):
    setting: dict[str, Any]
    record: dict[str, Any]
    arrays: dict[str, np.ndarray]


def inner_folds(data: Dataset, design: Design, rows: np.ndarray, seed: list[int]) -> Folds:
    groups = None if data.groups is None else data.groups[rows]
    inner = splits.folds(data.y[rows], groups, design.tuning_folds or 5, [*seed, 1])
    return Folds(data, [Split(rows[a], rows[b]) for a, b in inner], design.scale, design.metric)


class Tuner:
    """Tunes on `rows` once for each variant; with several, every path also scores the later ones."""

    def __init__(
        self,
        method: Method,
        grid: Mapping[str, list] | None,
        folds: Folds,
        rows: np.ndarray,
        all_folds: bool,
    ) -> None:
        self.method, self.folds = method, folds
        self.is_exhaustive = grid is not None and ["auto"] not in grid.values()
        data, raw = folds.data, folds.data.X[rows]
        X = Preprocessor.fit(raw, data.columns, folds.scale).transform(raw)
        self.space: Space = method.space(grid, X, data.y[rows])
        self.n_folds = len(folds.splits)
        if len(rows) > LARGE_TUNING and not (all_folds or self.is_exhaustive):
            validated = np.cumsum([len(split.test) for split in folds.splits])
            self.n_folds = min(self.n_folds, 1 + int(np.searchsorted(validated, ENOUGH_VALIDATION)))
        large = not self.is_exhaustive and self.n_folds and len(rows) > 2 * SCREENING_ROWS
        self.screening_folds = _subsample(folds) if large else None
        self._known: dict[tuple, FoldLoss | Exception] = {}

    def tune(self, variants: list[Setting]) -> list[Tuned]:
        return [self._tune(variants[at:]) for at in range(len(variants))]

    def _tune(self, variants: list[Setting]) -> Tuned:
        sizes = [len(axis.values) for axis in self.space.values()]
        if not self.n_folds or max(sizes, default=1) == 1:
            # With nothing to validate on, a grid gives its middle and a default space the defaults.
            only = {
                name: values[len(values) // 2]
                for name, (values, _) in self.space.items()
                if self.is_exhaustive or len(values) == 1
            }
            return Tuned({**variants[0], **only}, {"tried": 0}, {})
        search = Search(self.space, self._scorer(self.folds, variants), self.n_folds)
        best = search.exhaust() if self.is_exhaustive else self._race(search, variants)
        loss, error = search.means(best)
        record = {
            "validation_error": error,
            "validation_loss": loss,
            "tried": len(search.tallies),
            "failed_settings": len(search.failures),
            "tuning_folds": self.n_folds,
            "open_edges": search.open_edges(best),
            "flat": search.is_flat(),
            "axes": {name: list(axis.values) for name, axis in self.space.items()},
        }
        return Tuned({**variants[0], **search.setting(best)}, record, search.table())

    def _race(self, search: Search, variants: list[Setting]) -> Point:
        """Climb from the coarse grid's winner. On large data, a subsample picks the finalists."""
        points = search.coarse()
        if self.screening_folds and self.screening_folds.splits:
            scout = Search(self.space, self._scorer(self.screening_folds, variants), 2)
            points = scout.contenders(points, max(4, len(points) // 5))
        return search.local_search(search.race(points))

    def _scorer(self, folds: Folds, variants: list[Setting]) -> Scorer:
        def on_fold(fold: int, settings: list[Setting]) -> list[FoldLoss | Exception]:
            if len(variants) == 1 and not self._known:
                return folds.score(self.method, fold, [{**variants[0], **s} for s in settings])

            def key(variant: Setting, setting: Setting) -> tuple:
                return id(folds), fold, repr(variant), repr(setting)

            fresh = [s for s in settings if key(variants[0], s) not in self._known]
            pairs = [(variant, setting) for setting in fresh for variant in variants]
            if pairs:
                results = folds.score(self.method, fold, [{**v, **s} for v, s in pairs])
                self._known |= dict(zip((key(*pair) for pair in pairs), results, strict=True))
            return [self._known[key(variants[0], setting)] for setting in settings]

        small = self.method.is_library and 500 < len(folds.splits[0].train) <= 5000
        return lambda which, settings: pmap(lambda fold: on_fold(fold, settings), which, small)


def _subsample(folds: Folds) -> Folds:
    """The first fold with few training rows, but with some of every class."""
    (train, test), y = folds.splits[0], folds.data.y
    train = np.random.default_rng(0).permutation(train)
    counts = np.bincount(y[train])
    quota = np.maximum(30, counts * SCREENING_ROWS // len(train))
    kept = np.concatenate([train[y[train] == c][: quota[c]] for c in np.flatnonzero(counts)])
    few = Split(np.sort(kept), test[:: 1 + len(test) // 5000])
    return Folds(folds.data, [few], folds.scale, folds.metric)
