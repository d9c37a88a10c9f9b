"""Choosing a setting: a full grid, or one coarse-to-fine race that is the same for every method."""

import math
from collections.abc import Callable, Iterable
from itertools import product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from kbench.support.errors import FitError
from kbench.support.parallel import blocks
from kbench.support.space import ENDS_AT_ONE, Setting, Space


class ValidationLoss(NamedTuple):
    """Of one setting, on the validation rows of some folds together."""

    mean: float
    variance: float  # of that mean, with the group as the unit
    error: float
    score: float = math.nan  # by another metric, if the judge was asked for one


class TriedSetting(NamedTuple):
    setting: dict[str, Any]
    loss: ValidationLoss
    n_folds: int


class SearchLog(NamedTuple):
    """Every setting that was tried."""

    points: np.ndarray  # (settings, parameters): positions on the search's axes
    scores: np.ndarray  # (settings, 2): the loss and the error; NaN if the setting failed
    folds: np.ndarray  # how many each was scored on


type Position = tuple[int, ...]  # a position on each axis; the smaller tuple is the simpler model
type Answerer = Callable[[list[int], list[Setting]], list[list[np.ndarray | Exception]]]
"""For each of these folds, what each setting says of its validation rows, or why it failed."""
type Judge = Callable[[list[list[np.ndarray]]], list[ValidationLoss]]
"""Each setting's loss, from its answers on the first so many folds."""

PRUNING_MARGIN = 1.0  # standard errors behind the leader
WORTH_A_MOVE = 0.2  # standard errors gained by the last move
WORTH_A_LARGER_MODEL = 1.5
MAX_MOVES = 12
FAILED = ValidationLoss(math.nan, math.nan, math.nan)


class Search:
    def __init__(self, space: Space, answer: Answerer, judge: Judge, n_folds: int) -> None:
        self.space, self.answer, self.judge, self.n_folds = space, answer, judge, n_folds
        self.answers: dict[Position, list[np.ndarray]] = {}
        self.losses: dict[Position, dict[int, ValidationLoss]] = {}  # by the number of folds
        self.failures: dict[Position, Exception] = {}

    def setting(self, point: Position) -> dict[str, Any]:
        return {
            name: axis.values[at]
            for (name, axis), at in zip(self.space.items(), point, strict=True)
        }

    def exhaust(self, most_at_once: int) -> Position:
        """Answers take memory, so each batch's are dropped once they are judged."""
        points = list(product(*(range(len(axis.values)) for axis in self.space.values())))
        for batch in blocks(len(points), most_at_once):
            self._evaluate(points[batch], list(range(self.n_folds)))
            self.answers.clear()
        self._require_a_success()
        return self._leader(points, self.n_folds)

    def coarse(self, most: int | None = None) -> list[Position]:
        """The coarse grid, thinned to at most so many points."""
        ranges = [range(len(axis.values))[axis.coarse] for axis in self.space.values()]
        while math.prod(map(len, ranges)) > (most or math.inf):
            longest = max(range(len(ranges)), key=lambda at: len(ranges[at]))
            ranges[longest] = ranges[longest][::2]
        return sorted(product(*ranges))

    def race(self, points: list[Position]) -> Position:
        """Score fold by fold, dropping settings that can no longer plausibly win."""
        for fold in range(self.n_folds):
            self._evaluate([p for p in points if self._n_scored(p) == fold], [fold])
            if all(point in self.failures for point in points):
                points = self._revived(fold + 1)
            leader = self._leader(points, fold + 1)
            points = [p for p in points if self._survives_pruning(p, leader, fold + 1)]
        return leader

    def finalists(self, points: list[Position], most: int) -> list[Position]:
        """The best few on the first fold, less those that pruning drops."""
        self._evaluate(points, [0])
        if not (alive := [point for point in points if point not in self.failures]):
            return points
        alive.sort(key=lambda point: (self._loss(point, 1), point))
        return sorted(point for point in alive[:most] if self._survives_pruning(point, alive[0], 1))

    def local_search(self, best: Position) -> Position:
        """Race the best setting against its neighbours until the gain is lost in the noise."""
        for _ in range(MAX_MOVES):
            fresh = [point for point in self._around(best) if point not in self.losses]
            if not fresh:
                break
            # A race may drop the incumbent on its early folds, though it is the best over all.
            before, winner = best, self.race(sorted({best, *fresh}))
            best = self._leader([before, winner], self.n_folds)
            if not self._gains(before, best, self.n_folds, WORTH_A_MOVE):
                break
        return self._enlarged(best)

    def _enlarged(self, best: Position) -> Position:
        for at, axis in enumerate(self.space.values()):
            while axis.is_size and best[at] + 1 < len(axis.values):
                larger = (*best[:at], best[at] + 1, *best[at + 1 :])
                if self.race([best, larger]) == best or self._n_scored(larger) < self.n_folds:
                    break
                if not self._gains(best, larger, self.n_folds, WORTH_A_LARGER_MODEL):
                    break
                best = larger
        return best

    def final(self, point: Position) -> ValidationLoss:
        """On all the folds that it was scored on."""
        return FAILED if point in self.failures else self.losses[point][self._n_scored(point)]

    def open_edges(self, best: Position) -> list[str]:
        """Parameters whose best value ends its axis while the score is still improving."""
        names = []
        for axis, (name, (values, _, is_complete, _)) in enumerate(self.space.items()):
            at, value = best[axis], values[best[axis]]
            is_number = isinstance(value, Real) and not isinstance(value, bool)
            if len(values) < 2 or 0 < at < len(values) - 1 or not is_number:
                continue
            inner = (*best[:axis], 1 if at == 0 else at - 1, *best[axis + 1 :])
            nothing_beyond = is_complete or value == 0 or (value == 1 and name in ENDS_AT_ONE)
            folds = 0 if inner in self.failures else self._n_scored(inner)
            if folds and not nothing_beyond and self._gains(inner, best, folds, WORTH_A_MOVE):
                names.append(name)
        return names

    def is_flat(self) -> bool:
        """Whether several settings erred, and all exactly alike."""
        scored = [own for point, own in self.losses.items() if point not in self.failures]
        errs = any(loss.mean for own in scored for loss in own.values())
        return len(scored) > 1 and errs and all(own == scored[0] for own in scored)

    def log(self) -> SearchLog:
        points = sorted(self.losses)
        return SearchLog(
            np.array(points, np.int32),
            np.array([(loss.mean, loss.error) for loss in map(self.final, points)]),
            np.array(list(map(self._n_scored, points)), np.int32),
        )

    def trials(self) -> list[TriedSetting]:
        points = sorted(self.losses)
        return [TriedSetting(self.setting(p), self.final(p), self._n_scored(p)) for p in points]

    def _around(self, centre: Position) -> Iterable[Position]:
        """One step along one axis."""
        for at, axis in enumerate(self.space.values()):
            for place in (centre[at] - 1, centre[at] + 1):
                if not axis.is_size and 0 <= place < len(axis.values):
                    yield (*centre[:at], place, *centre[at + 1 :])

    def _evaluate(self, points: list[Position], folds: list[int]) -> None:
        """On the folds that come next for these points."""
        if not (points := [point for point in points if point not in self.failures]):
            return
        for answers in self.answer(folds, list(map(self.setting, points))):
            for point, answer in zip(points, answers, strict=True):
                self.losses.setdefault(point, {})
                if isinstance(answer, Exception):
                    self.failures[point] = answer
                else:
                    self.answers.setdefault(point, []).append(answer)
        if alive := [point for point in points if point not in self.failures]:
            losses = self.judge([self.answers[point] for point in alive])
            for point, loss in zip(alive, losses, strict=True):
                self.losses[point][folds[-1] + 1] = loss

    def _n_scored(self, point: Position) -> int:
        return max(self.losses.get(point, ()), default=0)

    def _loss(self, point: Position, folds: int) -> float:
        return round(self.losses[point][folds].mean, 12)

    def _leader(self, points: list[Position], folds: int) -> Position:
        alive = [point for point in points if point not in self.failures]
        return min(alive, key=lambda point: (self._loss(point, folds), point))

    def _revived(self, folds: int) -> list[Position]:
        """Once all that beat them have failed, the pruned settings catch up on this many folds."""
        for fold in range(folds):
            self._evaluate(
                [point for point in self.losses if self._n_scored(point) == fold], [fold]
            )
        self._require_a_success()
        return [point for point in self.losses if point not in self.failures]

    def _require_a_success(self) -> None:
        if len(self.failures) == len(self.losses):
            raise FitError(f"every setting failed: {next(iter(self.failures.values()))}")

    def _survives_pruning(self, point: Position, leader: Position, folds: int) -> bool:
        if point in self.failures:
            return False
        # The allowance shrinks as the folds that could still close the gap run out.
        remaining = 1 - folds / self.n_folds
        allowance = PRUNING_MARGIN * self._noise(point, leader, folds) * math.sqrt(remaining)
        return self._loss(point, folds) - self._loss(leader, folds) <= allowance

    def _gains(self, old: Position, new: Position, folds: int, standard_errors: float) -> bool:
        gain = self._loss(old, folds) - self._loss(new, folds)
        return gain > standard_errors * self._noise(old, new, folds)

    def _noise(self, a: Position, b: Position, folds: int) -> float:
        """The standard error of one loss: about that of the gap between two alike settings."""
        return math.sqrt((self.losses[a][folds].variance + self.losses[b][folds].variance) / 2)
