"""Hyperdisk planes for many pairs of classes and many ridges, sharing each class's ball and disk."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from kbench import thresholds
from kbench.compiled import submatrix
from kbench.errors import FitError
from kbench.kernels import Kernel, Linear, Points
from kbench.kernels.matrices import gram_among
from kbench.solvers import disks
from kbench.solvers.ball import Ball, enclosing_ball
from kbench.solvers.basis import Basis
from kbench.solvers.centres import Centres
from kbench.solvers.disks import Disk, Plane
from kbench.solvers.hulls import hull_planes, is_inside
from kbench.solvers.large import fit_ridge, grow_ridge
from kbench.solvers.rows import kernel_rows

LEAST_RIDGE = 1e-6  # of k(x, x), for a large problem
LARGE_TOLERANCE = 1e-3
BALL_ROWS = 2000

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
        from kbench.solvers.qcqp import solve_qcqp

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

        def solve(ridge: float) -> list[Plane]:
            ridges = ridge * softness
            hulls: list[Plane | None] = [None] * len(pairs)
            # With a ridge the balls seldom bind, and the hulls' plane is then the answer.
            if ridge > least and not self.conic:
                with suppress(np.linalg.LinAlgError):
                    normals, intercepts = hull_planes(K, ridges, signs)
                    hulls = [Plane(c, b, 0) for c, b in zip(normals, intercepts, strict=True)]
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


class LargeSeparator(GramSeparator):
    """The same, but a problem too large for its matrix gets the hulls' planes over some centres.

    Such a plane counts as converged only if it is also the disks', as far as the centres can tell.
    """

    @property
    def suits_threads(self) -> bool:
        return False  # one problem already fills the memory and the cores

    def prepare(self, side: Side) -> None:
        self.rows[side] = np.flatnonzero(np.isin(self.y, side))
        if not is_too_large(len(self.rows[side])):
            super().prepare(side)

    def _solver(self, pairs: Sequence[Pair]) -> Callable[[float], list[Plane]]:
        rows, _, signs = self._layout(pairs)
        if not is_too_large(len(rows)):
            return super()._solver(pairs)
        points, weights = self.points.take(rows), self.weights[rows]
        least = LEAST_RIDGE * float(self.kernel.diagonal(points).max())
        grown = grow_ridge(self.kernel, points, signs, weights, max(least, min(self.ridges)))
        centres = grown.centres
        if not grown.is_enough:
            self.diagnostics["rank_is_limiting"] = True

        def solve(ridge: float) -> list[Plane]:
            ridge = max(least, ridge)
            fit = fit_ridge(centres, signs, weights, ridge, grown.scores, LARGE_TOLERANCE)
            coefficients = np.zeros(signs.shape)
            coefficients[:, centres.rows] = fit.coefficients
            duals = (signs - fit.scores) * weights
            planes = []
            for at, (dual, sign) in enumerate(zip(duals, signs, strict=True)):
                converged = fit.converged and self._balls_hold(centres, dual, sign, ridge / weights)
                planes.append(Plane(coefficients[at], fit.intercept[at], 0, converged))
            return planes

        return solve

    def _balls_hold(
        self, centres: Centres, dual: np.ndarray, signs: np.ndarray, ridges: np.ndarray
    ) -> bool:
        """Whether each side's closest point lies in the ball round a sample of that side."""
        if self.ceiling is None:
            return True
        for side in np.flatnonzero(signs > 0), np.flatnonzero(signs < 0):
            sample = side[:: 1 + len(side) // BALL_ROWS]
            source = kernel_rows(self.kernel, centres.points, sample, None)
            ball = enclosing_ball(source, ridges[sample], self.ceiling * len(side) / len(sample))
            away = np.zeros(len(signs))
            away[side] = dual[side] / dual[side].sum()
            away[sample] -= ball.weights
            seen = centres.nearest_function(away[None])
            squared_distance = np.vdot(seen, centres.values_on_centres(seen)) + ridges @ away**2
            if ball.radius > 0 and squared_distance > ball.radius**2:
                return False
        return True


def is_too_large(n_rows: int) -> bool:
    """A direct solve costs the cube of a problem's rows, so its limit is lower than KLR's."""
    return 2 * n_rows > thresholds.DENSE_ROWS


class FactorSeparator(Separator):
    """Works on a low-rank factor. A plane's coefficients belong to the factor's pivots."""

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
