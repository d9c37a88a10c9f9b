"""Choosing a setting: a full grid, or one coarse-to-fine race that is the same for every method."""

import math
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from numbers import Real
from operator import ne
from typing import Any, NamedTuple

import numpy as np

from kbench.errors import FitError
from kbench.records import SearchTable
from kbench.space import ENDS_AT_ONE, Setting, Space


class FoldLoss(NamedTuple):
    """Weighted sums over a fold's validation rows."""

    loss: float
    variance: float  # of that sum, with the group as the unit
    errors: float
    weight: float


Point = tuple[int, ...]  # a position on each axis; the smaller tuple is the simpler model
Scorer = Callable[[list[int], list[Setting]], list[list[FoldLoss | Exception]]]

PRUNING_MARGIN = 2.0  # standard errors behind the leader
PRUNING_MARGIN_IF_COSTLY = 1.0
WORTH_A_MOVE = 0.2  # standard errors gained by the last move
WORTH_A_LARGER_MODEL = 1.5
MAX_MOVES = 12


class Search:
    """`score(folds, settings)` gives, for each fold, each setting's loss or its failure.

    Where each setting `is_costly`, a move changes only one parameter, and races are harsher.
    """

    def __init__(self, space: Space, score: Scorer, n_folds: int, is_costly: bool = False) -> None:
        self.space, self.score, self.n_folds, self.is_costly = space, score, n_folds, is_costly
        self.losses: dict[Point, list[FoldLoss]] = {}
        self.failures: dict[Point, Exception] = {}

    def setting(self, point: Point) -> dict[str, Any]:
        return {
            name: axis.values[at]
            for (name, axis), at in zip(self.space.items(), point, strict=True)
        }

    def exhaust(self) -> Point:
        points = list(product(*(range(len(axis.values)) for axis in self.space.values())))
        self._evaluate(points, list(range(self.n_folds)))
        self._require_a_success()
        return self._leader(points, self.n_folds)

    def coarse(self, start: Mapping[str, int] = {}) -> list[Point]:
        """The coarse grid, or its slice through these positions."""
        ranges = [
            [start[name]] if name in start else range(len(axis.values))[axis.coarse]
            for name, axis in self.space.items()
        ]
        return sorted(product(*ranges))

    def better(self, a: Point, b: Point) -> Point:
        """Of two that were scored on all folds."""
        return self._leader([a, b], self.n_folds)

    def is_clearly_above(self, point: Point, mean_loss: float) -> bool:
        loss, variance, _, weight = map(sum, zip(*self.losses[point], strict=True))
        return loss - mean_loss * weight > PRUNING_MARGIN * math.sqrt(variance)

    def race(self, points: list[Point]) -> Point:
        """Score fold by fold, dropping settings that can no longer plausibly win."""
        for fold in range(self.n_folds):
            self._evaluate([p for p in points if len(self.losses.get(p, ())) == fold], [fold])
            if all(point in self.failures for point in points):
                points = self._revived(fold + 1)
            leader = self._leader(points, fold + 1)
            points = [p for p in points if self._survives_pruning(p, leader, fold + 1)]
        return leader

    def finalists(self, points: list[Point], most: int) -> list[Point]:
        """The best few on the first fold, less those that pruning drops."""
        self._evaluate(points, [0])
        if not (alive := [point for point in points if point not in self.failures]):
            return points
        alive.sort(key=lambda point: (self._loss(point, 1), point))
        return sorted(point for point in alive[:most] if self._survives_pruning(point, alive[0], 1))

    def local_search(self, best: Point) -> Point:
        """Race the best setting against its neighbours until the gain is lost in the noise."""
        for _ in range(MAX_MOVES):
            fresh = [point for point in self._around(best) if point not in self.losses]
            if not fresh:
                break
            # A race may drop the incumbent on its early folds, though it is the best over all.
            before, winner = best, self.race(sorted({best, *fresh}))
            best = self.better(before, winner)
            gain = self._loss(before, self.n_folds) - self._loss(best, self.n_folds)
            if gain <= WORTH_A_MOVE * self._noise(best, before, self.n_folds):
                break
        return self._enlarged(best)

    def _enlarged(self, best: Point) -> Point:
        for at, axis in enumerate(self.space.values()):
            while axis.is_size and best[at] + 1 < len(axis.values):
                larger = (*best[:at], best[at] + 1, *best[at + 1 :])
                if self.race([best, larger]) == best or len(self.losses[larger]) < self.n_folds:
                    break
                gain = self._loss(best, self.n_folds) - self._loss(larger, self.n_folds)
                if gain <= WORTH_A_LARGER_MODEL * self._noise(larger, best, self.n_folds):
                    break
                best = larger
        return best

    def means(self, point: Point) -> tuple[float, float]:
        """The loss and the error over the folds scored."""
        loss, _, errors, weight = map(sum, zip(*self.losses[point], strict=True))
        return (loss / weight, errors / weight) if weight else (0.0, 0.0)

    def open_edges(self, best: Point) -> list[str]:
        """Parameters whose best value ends its axis while the score is still improving."""
        names = []
        for axis, (name, (values, _, is_complete, _)) in enumerate(self.space.items()):
            at, value = best[axis], values[best[axis]]
            is_number = isinstance(value, Real) and not isinstance(value, bool)
            if len(values) < 2 or 0 < at < len(values) - 1 or not is_number:
                continue
            inner = (*best[:axis], 1 if at == 0 else at - 1, *best[axis + 1 :])
            nothing_beyond = is_complete or value == 0 or (value == 1 and name in ENDS_AT_ONE)
            folds = len(self.losses.get(inner, ()))
            if folds and not nothing_beyond and self._loss(inner, folds) > self._loss(best, folds):
                names.append(name)
        return names

    def is_flat(self) -> bool:
        """Whether several settings erred, and all exactly alike."""
        scored = [losses for point, losses in self.losses.items() if point not in self.failures]
        errs = any(fold.loss for losses in scored for fold in losses)
        return len(scored) > 1 and errs and all(losses == scored[0] for losses in scored)

    def table(self) -> SearchTable:
        points = sorted(self.losses)
        means = [(math.nan,) * 2 if p in self.failures else self.means(p) for p in points]
        folds = [len(self.losses[point]) for point in points]
        return SearchTable(np.array(points, np.int32), np.array(means), np.array(folds, np.int32))

    def _around(self, centre: Point) -> Iterable[Point]:
        ranges = [
            [at] if axis.is_size else range(max(0, at - 1), min(len(axis.values), at + 2))
            for at, axis in zip(centre, self.space.values(), strict=True)
        ]
        most_changes = 1 if self.is_costly else len(centre)
        return (p for p in product(*ranges) if sum(map(ne, p, centre)) <= most_changes)

    def _evaluate(self, points: list[Point], folds: list[int]) -> None:
        if not points:
            return
        for results in self.score(folds, [self.setting(point) for point in points]):
            for point, result in zip(points, results, strict=True):
                losses = self.losses.setdefault(point, [])
                if isinstance(result, Exception):
                    self.failures[point] = result
                else:
                    losses.append(result)

    def _loss(self, point: Point, folds: int) -> float:
        return round(sum(fold.loss for fold in self.losses[point][:folds]), 9)

    def _leader(self, points: list[Point], folds: int) -> Point:
        alive = [point for point in points if point not in self.failures]
        return min(alive, key=lambda point: (self._loss(point, folds), point))

    def _revived(self, folds: int) -> list[Point]:
        """Once all that beat them have failed, the pruned settings catch up on this many folds."""
        for fold in range(folds):
            alive = [point for point in self.losses if point not in self.failures]
            self._evaluate([point for point in alive if len(self.losses[point]) == fold], [fold])
        self._require_a_success()
        return [point for point in self.losses if point not in self.failures]

    def _require_a_success(self) -> None:
        if len(self.failures) == len(self.losses):
            raise FitError(f"every setting failed: {next(iter(self.failures.values()))}")

    def _survives_pruning(self, point: Point, leader: Point, folds: int) -> bool:
        if point in self.failures:
            return False
        # The allowance shrinks as the folds that could still close the gap run out.
        remaining = 1 - folds / self.n_folds
        margin = PRUNING_MARGIN_IF_COSTLY if self.is_costly else PRUNING_MARGIN
        allowance = margin * self._noise(point, leader, folds) * math.sqrt(remaining)
        return self._loss(point, folds) - self._loss(leader, folds) <= allowance

    def _noise(self, a: Point, b: Point, folds: int) -> float:
        """The standard error of one summed loss: about that of the gap between two alike settings."""
        both = self.losses[a][:folds] + self.losses[b][:folds]
        return math.sqrt(sum(fold.variance for fold in both) / 2)
