"""Tuning one method on one training set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kbench.data.dataset import is_skewed
from kbench.solvers.search import Position, Search, SearchLog, TriedSetting
from kbench.support import thresholds
from kbench.support.budget import Budget
from kbench.support.errors import FitError
from kbench.support.parallel import pmap
from kbench.support.space import Setting, Space
from kbench.tuning.aim import Aim
from kbench.tuning.clock import CLOCK
from kbench.tuning.folds import Folds
from kbench.tuning.method import Method
from kbench.tuning.metrics import ERROR
from kbench.tuning.records import SearchResult
from kbench.tuning.scoring import PooledJudge, answers_on

FEWEST_FINALISTS = 4


class Searched(NamedTuple):
    setting: dict[str, Any]
    search: SearchResult | None = None  # None if there was nothing to choose, or nothing to go by
    log: SearchLog | None = None
    scores: Sequence[np.ndarray] = ()  # the setting's own on the first folds, if they were kept
    trials: Sequence[TriedSetting] = ()  # if they were asked for


class Tuner:
    """Chooses settings on `folds`. A grid without an `auto` is searched in full, and any other raced."""

    def __init__(
        self, method: Method, aim: Aim, folds: Folds, all_folds: bool, wants_trials: bool = False
    ) -> None:
        self.method, self.aim, self.folds, self.wants_trials = method, aim, folds, wants_trials
        grid, train = method.grid, folds.whole
        is_default = grid is None
        self._calibrates = aim.calibrates and aim.objective.needs == "probabilities"
        self.spaces = [
            space
            for part in method.parts
            for space in method.spaces(part, train.X, train.y, train.reservation)
        ]
        if is_default and aim.has_rule and is_skewed(np.bincount(train.y, train.weights)):
            further = method.contract.space_for_rare_classes.items()
            self.spaces[0] |= {name: axis for name, axis in further if name not in method.fixed}
        self.n_folds = len(folds)
        self.budget = Budget.of(
            len(train.y),
            races=any(part is None or ["auto"] in part.values() for part in method.parts),
            is_costly=method.contract.is_costly,
            calibrates=is_default and self._calibrates,
            all_folds=all_folds,
        )
        # Scores that cost no more than labels spare the calibrator a fit on each fold.
        contract = method.contract
        are_free = contract.path and contract.class_scores and not contract.label_path
        is_useful = aim.calibrates and self.budget.races
        self._with_scores = aim.objective.needs != "labels" or bool(are_free and is_useful)
        if self.budget.validation_rows:
            self.n_folds = folds.enough_to_test(self.budget.validation_rows, aim.metric)
        self._subsample: Folds | None = None
        self._known: dict[tuple[int, int, str, str], np.ndarray | Exception] = {}

    def tune(self, variants: Sequence[Setting]) -> list[Searched]:
        """One search for each variant, such as each size of a sweep. They share fits and time."""
        start = CLOCK.now()
        choices = [self._tune(variants[at:]) for at in range(len(variants))]
        seconds = (CLOCK.now() - start) / len(choices)
        return [
            choice._replace(search=choice.search and replace(choice.search, seconds=seconds))
            for choice in choices
        ]

    def _tune(self, variants: Sequence[Setting]) -> Searched:
        """For the first variant. Every path also scores the others, which come later."""
        has_choice = self.spaces[1:] or any(
            len(each.values) > 1 for each in self.spaces[0].values()
        )
        if not (self.n_folds and has_choice):
            return Searched({**variants[0], **self._without_validation()})
        found, failures = [], []
        for space in self.spaces:
            try:
                found.append(self._search(space, variants))
            except FitError as error:
                failures.append(error)
        if not found:
            raise failures[0]
        results = [each.search for each in found if each.search]
        best = min(range(len(found)), key=lambda at: results[at].validation_loss)
        tried = sum(result.tried for result in results)
        trials = [trial for each in found for trial in each.trials]
        return found[best]._replace(search=replace(results[best], tried=tried), trials=trials)

    def _search(self, space: Space, variants: Sequence[Setting]) -> Searched:
        search = self._new_search(space, self.folds, variants, self.n_folds)
        if not self.budget.races:
            width = 1 if self.aim.objective.needs == "labels" else 8 * len(self.method.classes)
            best = search.exhaust(
                1 + thresholds.ANSWERS_BYTES // (width * len(self.folds.sample.y))
            )
        else:
            best = search.local_search(search.race(self._finalists(search, variants)))
        loss, _, error, _ = search.final(best)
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
            objective=self.aim.objective.name,
            budget=self.budget,
        )
        setting = {**variants[0], **search.setting(best)}
        trials = search.trials() if self.wants_trials else ()
        scores = search.answers.get(best, ()) if self._with_scores else ()
        return Searched(setting, result, search.log(), scores, trials)

    def _without_validation(self) -> dict[str, Any]:
        """A grid gives its middle, and a default space leaves the method's defaults."""
        return {
            name: values[len(values) // 2]
            for name, (values, *_) in self.spaces[0].items()
            if not self.budget.races or len(values) == 1 or name in self.method.left_open
        }

    def _finalists(self, search: Search, variants: Sequence[Setting]) -> list[Position]:
        """Of the coarse grid. On large data, a subsample picks them."""
        points, n_rows = search.coarse(self.budget.most_coarse), self.budget.screening_rows
        if not n_rows or len(points) <= 2 * FEWEST_FINALISTS:
            return points
        self._subsample = self._subsample or self.folds.subsample(n_rows)
        screening = self._new_search(search.space, self._subsample, variants, 2)
        return screening.finalists(points, max(FEWEST_FINALISTS, len(points) // 5))

    def _new_search(
        self, space: Space, folds: Folds, variants: Sequence[Setting], n_folds: int
    ) -> Search:
        on_threads = self.method.contract.thread_safe and folds.suit_threads

        def answer(which: list[int], settings: list[Setting]) -> list[list[np.ndarray | Exception]]:
            return pmap(lambda at: self._answers(folds, at, variants, settings), which, on_threads)

        metric, objective = self.aim.metric, self.aim.objective
        also = metric if self.wants_trials and metric not in (objective, ERROR) else None
        judge = PooledJudge(objective, folds, self._calibrates, also)
        return Search(space, answer, judge, n_folds)

    def _answers(
        self, folds: Folds, at: int, variants: Sequence[Setting], settings: list[Setting]
    ) -> list[np.ndarray | Exception]:
        """The first variant's answers on one fold. The other variants' are kept for their turn."""

        def answers_of(merged: list[Setting]) -> list[np.ndarray | Exception]:
            rough = self.budget.is_rough
            return answers_on(folds[at], self.method, merged, self._with_scores, rough)

        if len(variants) == 1 and not self._known:
            return answers_of([{**variants[0], **setting} for setting in settings])

        def key(variant: Setting, setting: Setting) -> tuple[int, int, str, str]:
            return id(folds), at, repr(variant), repr(setting)

        fresh = [setting for setting in settings if key(variants[0], setting) not in self._known]
        if pairs := [(variant, setting) for setting in fresh for variant in variants]:
            answers = answers_of([{**variant, **setting} for variant, setting in pairs])
            self._known |= {key(*pair): each for pair, each in zip(pairs, answers, strict=True)}
        return [self._known[key(variants[0], setting)] for setting in settings]
