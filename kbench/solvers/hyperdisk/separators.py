"""Hyperdisk planes for many pairs of classes and many ridges, sharing each class's ball and disk."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from kbench.kernels import Kernel, Linear, Points
from kbench.kernels.matrices import gram_among
from kbench.solvers.basis import Basis
from kbench.solvers.hyperdisk import disks
from kbench.solvers.hyperdisk.ball import Ball, enclosing_ball
from kbench.solvers.hyperdisk.disks import Disk, Plane
from kbench.solvers.hyperdisk.hulls import hull_planes, is_inside
from kbench.solvers.hyperdisk.iterated_hulls import IteratedHulls
from kbench.solvers.rows import kernel_rows
from kbench.support import thresholds
from kbench.support.compiled import submatrix
from kbench.support.errors import FitError

Side = tuple[int, ...]  # the classes on one side of a plane
Pair = tuple[Side, Side]


class DiskProblem(NamedTuple):
    y: np.ndarray  # sorted
    weights: np.ndarray  # row i's ridge is ridge / weights[i]
    ridges: list[float]
    ceiling: float | None  # None: no balls
    conic: bool  # through CVXPY
    bound: float | None


class Separator:
    """Finds the planes of one training set."""

    route = "dense"

    def __init__(self, problem: DiskProblem) -> None:
        self.y, self.weights, self.ridges, self.ceiling, self.conic, self.bound = problem
        self.vectors: np.ndarray | None = None  # the rows that all planes use, if they share any
        self.diagnostics: dict[str, float] = {}
        self.rows: dict[Side, np.ndarray] = {}
        self.balls: dict[tuple[Side, float], Ball] = {}
        self.disks: dict[tuple[Side, float], Disk] = {}

    @property
    def suits_threads(self) -> bool:
        return not self.conic

    @property
    def converged(self) -> bool:
        return all(ball.converged for ball in self.balls.values())

    def prepare(self, side: Side) -> None:
        """Find the side's ball for every ridge. Call this for each side before `separate`."""
        raise NotImplementedError

    def separate(self, pairs: Sequence[Pair]) -> list[list[Plane] | FitError]:
        """For each ridge, the planes of these pairs, which must all cover the same rows."""
        solve = self._solver(pairs)
        answers: list[list[Plane] | FitError] = []
        for ridge in self.ridges:
            try:
                answers.append(solve(ridge))
            except FitError as error:
                answers.append(error)
        return answers

    def _solver(self, pairs: Sequence[Pair]) -> Callable[[float], list[Plane]]:
        raise NotImplementedError

    def _enclose(
        self, side: Side, kernel: Kernel, points: Points, measures: np.ndarray | None
    ) -> None:
        rows = self.rows[side] = np.flatnonzero(np.isin(self.y, side))
        weights = self.weights[rows]
        if self.ceiling is None:
            whole = Ball(weights / weights.sum(), np.inf, True)
            self.balls |= {(side, ridge): whole for ridge in self.ridges}
            return
        source = kernel_rows(kernel, points, rows, measures)
        for ridge in self.ridges:
            self.balls[side, ridge] = enclosing_ball(source, ridge / weights, self.ceiling)

    def _solve_conic(
        self, G: np.ndarray, pair: Pair, places: list[np.ndarray], ridge: float
    ) -> Plane:
        from kbench.solvers.hyperdisk.qcqp import solve_qcqp

        return solve_qcqp(G, places, [self.balls[side, ridge] for side in pair], self.bound)


class GramSeparator(Separator):
    """Works on the kernel itself. A plane's coefficients belong to its pair's rows, in order."""

    def __init__(
        self, kernel: Kernel, points: Points, measures: np.ndarray | None, problem: DiskProblem
    ) -> None:
        super().__init__(problem)
        self.kernel, self.points, self.measures = kernel, points, measures

    def prepare(self, side: Side) -> None:
        self._enclose(side, self.kernel, self.points, self.measures)

    def _layout(
        self, pairs: Sequence[Pair]
    ) -> tuple[np.ndarray, list[list[np.ndarray]], np.ndarray]:
        """The pairs' rows, each side's places among those, and each pair's signs."""
        rows = np.sort(np.concatenate([self.rows[side] for side in pairs[0]]))
        places = [[np.searchsorted(rows, self.rows[side]) for side in pair] for pair in pairs]
        signs = np.full((len(pairs), len(rows)), -1.0)
        for sign, (positive, _) in zip(signs, places, strict=True):
            sign[positive] = 1
        return rows, places, signs

    def _solver(self, pairs: Sequence[Pair]) -> Callable[[float], list[Plane]]:
        rows, places, signs = self._layout(pairs)
        K = gram_among(self.kernel, self.points, self.measures, rows)
        softness, least = 1 / self.weights[rows], 1e-8 * K.diagonal().max()
        hull_ridges = [] if self.conic else [ridge for ridge in self.ridges if ridge > least]
        iteration = None
        if hull_ridges and len(rows) > thresholds.DIRECT_SOLVE_ROWS:
            iteration = IteratedHulls(self.kernel, self.points.take(rows), K)

        def solve(ridge: float) -> list[Plane]:
            ridges = ridge * softness
            hulls: Sequence[Plane | None] = [None] * len(pairs)
            # With a ridge the balls seldom bind, and the hulls' plane is then the answer.
            if ridge in hull_ridges:
                with suppress(np.linalg.LinAlgError):
                    hulls = _hulls(K, ridges, signs, iteration)
            return [
                hull
                if hull and self._is_within_balls(hull, K, ridges, pair, place, ridge)
                else self._disk_plane(K, ridges, pair, place, ridge)
                for hull, pair, place in zip(hulls, pairs, places, strict=True)
            ]

        return solve

    def _is_within_balls(
        self,
        hull: Plane,
        K: np.ndarray,
        ridges: np.ndarray,
        pair: Pair,
        places: list[np.ndarray],
        ridge: float,
    ) -> bool:
        balls = [self.balls[side, ridge] for side in pair]
        return self.ceiling is None or all(
            is_inside(K, ridges, hull.coefficients, rows, ball.weights, ball.radius)
            for ball, rows in zip(balls, places, strict=True)
        )

    def _disk_plane(
        self, K: np.ndarray, ridges: np.ndarray, pair: Pair, places: list[np.ndarray], ridge: float
    ) -> Plane:
        if self.conic:
            plane = self._solve_conic(K + np.diag(ridges), pair, places, ridge)
        else:
            for side, rows in zip(pair, places, strict=True):
                if (side, ridge) not in self.disks:
                    G = submatrix(K, rows, rows) + np.diag(ridges[rows])
                    self.disks[side, ridge] = disks.disk_of_gram(G, self.balls[side, ridge])
            plus, minus = (self.disks[side, ridge] for side in pair)
            plane = disks.bisect(plus, minus, submatrix(K, *places).astype(float))
        return plane._replace(coefficients=plane.coefficients[np.argsort(np.concatenate(places))])


def _hulls(
    K: np.ndarray, ridges: np.ndarray, signs: np.ndarray, iteration: IteratedHulls | None
) -> list[Plane]:
    if iteration and (found := iteration.solve(ridges, signs)).converged:
        normals, intercepts = found.coefficients, found.intercepts
    else:
        normals, intercepts = hull_planes(K, ridges, signs)
    return [Plane(c, b, 0) for c, b in zip(normals, intercepts, strict=True)]


class FactorSeparator(Separator):
    """Works on a low-rank factor. A plane's coefficients belong to the factor's pivots."""

    route = "factor"

    def __init__(self, basis: Basis, problem: DiskProblem) -> None:
        super().__init__(problem)
        self.basis, self.points = basis, Points.of(basis.features[1:].T, basis.features.dtype)
        self.vectors, self.diagnostics = basis.pivots, basis.diagnostics
        self.to_pivots = basis.coefficients(np.eye(len(basis.pivots)))

    def prepare(self, side: Side) -> None:
        self._enclose(side, Linear(), self.points, None)
        features, weights = self.points.X[self.rows[side]], self.weights[self.rows[side]]
        scatter = disks.Scatter.of(features, weights)
        for ridge in self.ridges:
            disk = disks.disk_of_features(
                features, weights, scatter, ridge, self.balls[side, ridge]
            )
            self.disks[side, ridge] = disk

    def _solver(self, pairs: Sequence[Pair]) -> Callable[[float], list[Plane]]:
        return lambda ridge: [self._plane(pair, ridge) for pair in pairs]

    def _plane(self, pair: Pair, ridge: float) -> Plane:
        if self.conic:
            rows = np.concatenate([self.rows[side] for side in pair])
            features = self.points.X[rows].astype(float)
            G = features @ features.T + np.diag(ridge / self.weights[rows])
            places = np.split(np.arange(len(rows)), [len(self.rows[pair[0]])])
            plane = self._solve_conic(G, pair, places, ridge)
            normal = plane.coefficients @ features
        else:
            plane = disks.bisect(self.disks[pair[0], ridge], self.disks[pair[1], ridge], None)
            normal = plane.coefficients
        return plane._replace(coefficients=self.to_pivots @ normal)
