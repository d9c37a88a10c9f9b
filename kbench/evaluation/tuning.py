"""Tuning one method on one training set."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kbench import thresholds
from kbench.data.splits import folds_that_test
from kbench.errors import FitError
from kbench.evaluation.clock import CLOCK
from kbench.evaluation.folds import Folds
from kbench.evaluation.method import Method
from kbench.evaluation.preparation import TrainingRows
from kbench.evaluation.scoring import score_settings
from kbench.metrics import Metric
from kbench.parallel import pmap
from kbench.records import SearchResult, SearchTable
from kbench.search import FoldLoss, Point, Scorer, Search
from kbench.space import Grid, Setting, Space

FEWEST_FINALISTS = 4


class Choice(NamedTuple):
    setting: dict[str, Any]
    search: SearchResult | None = None  # None if there was nothing to choose, or nothing to go by
    table: SearchTable | None = None


class _Searched(NamedTuple):
    setting: Setting
    result: SearchResult
    table: SearchTable


class Tuner:
    """Chooses settings on `folds`, which are splits of the rows of `train`.

    A grid without an `auto` is searched in full. Otherwise the default search races, and on large
    data scores only some folds, unless `all_folds` is set.
    """

    def __init__(
        self,
        method: Method,
        grid: Grid | None,
        metric: Metric,
        train: TrainingRows,
        folds: Folds,
        all_folds: bool,
    ) -> None:
        self.method, self.metric, self.train, self.folds = method, metric, train, folds
        self.is_exhaustive = grid is not None and ["auto"] not in grid.values()
        self.is_guided = grid is None
        self.spaces = method.spaces(grid, train.X, train.y, method.reservation({}, train))
        self.n_folds, self.screening_folds = len(folds), None
        n_rows, is_race = len(train.y), len(folds) and not self.is_exhaustive
        if is_race and method.is_costly and not all_folds:
            self.n_folds = folds_that_test(folds.splits, thresholds.COSTLY_VALIDATION_ROWS)
        elif is_race and n_rows > thresholds.FEWER_FOLDS_ROWS and not all_folds:
            self.n_folds = folds_that_test(folds.splits, thresholds.ENOUGH_VALIDATION_ROWS)
        if is_race and n_rows > 2 * thresholds.SCREENING_ROWS:
            self.screening_folds = folds.subsample()
        self._known: dict[tuple[int, int, str, str], FoldLoss | Exception] = {}

    def tune(self, variants: list[Setting]) -> list[Choice]:
        """One search for each variant, such as each size of a sweep. They share fits and time."""
        start = CLOCK.now()
        choices = [self._tune(variants[at:]) for at in range(len(variants))]
        seconds = (CLOCK.now() - start) / len(choices)
        return [
            choice._replace(search=choice.search and replace(choice.search, seconds=seconds))
            for choice in choices
        ]

    def _tune(self, variants: list[Setting]) -> Choice:
        """For the first variant. Every path also scores the others, which come later."""
        has_choice = any(len(axis.values) > 1 for axis in self.spaces[0].values())
        if not (self.n_folds and has_choice):
            return Choice({**variants[0], **self._without_validation()})
        choices, failures = [], []
        for space in self.spaces:
            try:
                choices.append(self._search(space, variants))
            except FitError as error:
                failures.append(error)
        if not choices:
            raise failures[0]
        setting, search, table = min(choices, key=lambda choice: choice.result.validation_loss)
        tried = sum(choice.result.tried for choice in choices)
        return Choice({**variants[0], **setting}, replace(search, tried=tried), table)

    def _search(self, space: Space, variants: list[Setting]) -> _Searched:
        if self.is_guided:
            space = self._from_guide(space, variants[0])
        search = Search(
            space, self._scorer(self.folds, variants), self.n_folds, self.method.is_costly
        )
        best = search.exhaust() if self.is_exhaustive else self._race(search, variants)
        loss, error = search.means(best)
        result = SearchResult(
            seconds=0.0,
            tried=len(search.losses),
            failed=len(search.failures),
            folds=self.n_folds,
            validation_error=error,
            validation_loss=loss,
            open_edges=search.open_edges(best),
            is_flat=search.is_flat(),
            axes={name: list(axis.values) for name, axis in space.items()},
        )
        return _Searched(search.setting(best), result, search.table())

    def _from_guide(self, space: Space, variant: Setting) -> Space:
        """The search starts at the width that a cheaper method finds best.

        That holds only if the penalty is tuned too: otherwise the width must do its work as well.
        """
        single = {name: axis.values[0] for name, axis in space.items() if len(axis.values) == 1}
        free = {name for name, axis in space.items() if name not in single and not axis.is_size}
        if not free > {"gamma"} or not (guide := self.method.guide({**variant, **single})):
            return space
        try:
            (choice,) = Tuner(guide, None, self.metric, self.train, self.folds, False).tune([{}])
        except FitError:
            return space
        at = int(np.abs(np.log(np.divide(space["gamma"].values, choice.setting["gamma"]))).argmin())
        return space | {"gamma": space["gamma"]._replace(coarse=slice(at, at + 1))}

    def _without_validation(self) -> dict[str, Any]:
        """A grid gives its middle, and a default space leaves the method's defaults."""
        return {
            name: values[len(values) // 2]
            for name, (values, *_) in self.spaces[0].items()
            if self.is_exhaustive or len(values) == 1
        }

    def _race(self, search: Search, variants: list[Setting]) -> Point:
        """Explore from the coarse grid's winner. On large data, a subsample picks the finalists."""
        points = search.coarse()
        if self.screening_folds and len(points) > 2 * FEWEST_FINALISTS:
            screening = Search(search.space, self._scorer(self.screening_folds, variants), 2)
            points = screening.finalists(points, max(FEWEST_FINALISTS, len(points) // 5))
        return search.local_search(search.race(points))

    def _scorer(self, folds: Folds, variants: list[Setting]) -> Scorer:
        is_middling = len(folds.splits[0].train) in thresholds.THREADED_FOLDS_ROWS
        on_threads = self.method.is_thread_safe and is_middling

        def score(which: list[int], settings: list[Setting]) -> list[list[FoldLoss | Exception]]:
            return pmap(lambda at: self._score(folds, at, variants, settings), which, on_threads)

        return score

    def _score(
        self, folds: Folds, at: int, variants: list[Setting], settings: list[Setting]
    ) -> list[FoldLoss | Exception]:
        """The first variant's losses on one fold. The other variants' are kept for their turn."""
        if len(variants) == 1 and not self._known:
            merged: list[Setting] = [{**variants[0], **setting} for setting in settings]
            return score_settings(self.method, folds[at], merged, self.metric)

        def key(variant: Setting, setting: Setting) -> tuple[int, int, str, str]:
            return id(folds), at, repr(variant), repr(setting)

        fresh = [setting for setting in settings if key(variants[0], setting) not in self._known]
        if pairs := [(variant, setting) for setting in fresh for variant in variants]:
            merged = [{**variant, **setting} for variant, setting in pairs]
            losses = score_settings(self.method, folds[at], merged, self.metric)
            self._known |= {key(*pair): loss for pair, loss in zip(pairs, losses, strict=True)}
        return [self._known[key(variants[0], setting)] for setting in settings]
