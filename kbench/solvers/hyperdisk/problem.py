"""Cevikalp's problem for two classes, and the pairs of points that its solvers pass through.

    minimise  |x+ - x-|^2   where  x = sum_i alpha_i phi(x_i)  over one side's rows,  sum(alpha) = 1,
                                   |alpha_i| <= limit_i,  and x lies in that side's ball

A row's coefficient is its alpha times its side's sign.
Source: Cevikalp, "Large margin classifier based on hyperdisks" (2011), problem (10).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kbench.solvers.hyperdisk.ball import Ball
from kbench.solvers.rows import KernelRows, combine, load
from kbench.support.compiled import submatrix
from kbench.support.parallel import blocks

LEAST_RIDGE = 1e-12  # of k(x, x). It is all but lost in rounding, yet keeps the alphas finite.


class Side(NamedTuple):
    rows: np.ndarray  # among the problem's
    sign: int
    ball: Ball | None


class Position(NamedTuple):
    """A point of each side's affine hull."""

    coefficients: np.ndarray
    scores: np.ndarray  # each row's product with x+ - x-
    offsets: np.ndarray  # and with the line from its ball's centre to its own side's point
    reaches: np.ndarray  # of each point: its squared distance from the centre, over the radius's

    @property
    def gap(self) -> float:
        """The squared distance between the points."""
        return float(self.coefficients @ self.scores)

    @property
    def is_in_balls(self) -> bool:
        return bool(self.reaches.max() <= 1)


class Solution(NamedTuple):
    position: Position
    converged: bool


@dataclass(frozen=True)
class DiskProblem:
    rows: KernelRows
    signs: np.ndarray
    weights: np.ndarray
    sides: tuple[Side, Side]

    def position(self, coefficients: np.ndarray, scores: np.ndarray | None = None) -> Position:
        scores = combine(self.rows, coefficients) if scores is None else scores
        offsets, reaches = np.zeros(len(scores)), np.zeros(2)
        if any(side.ball for side in self.sides):
            in_smaller = self.signs == min(self.sides, key=lambda side: len(side.rows)).sign
            of_smaller = combine(self.rows, coefficients * in_smaller)
            offsets = self.signs * np.where(in_smaller, of_smaller, scores - of_smaller)
        for at, (rows, sign, ball) in enumerate(self.sides):
            if ball:
                offsets[rows] -= ball.pull
                away = sign * coefficients[rows] - ball.centre
                reaches[at] = away @ offsets[rows] / ball.squared_radius
        return Position(coefficients, scores, offsets, reaches)

    @cached_property
    def shares(self) -> np.ndarray:
        """The alphas of each side's mean."""
        shares = self.weights.copy()
        for side in self.sides:
            shares[side.rows] /= shares[side.rows].sum()
        return shares

    @cached_property
    def means(self) -> Position:
        return self.position(self.signs * self.shares)

    def limits(self, bound: float) -> np.ndarray:
        """No side's bound is so low that its alphas could not sum to 1."""
        return np.maximum(bound * self.weights, self.shares)

    def is_apart(self, position: Position) -> bool:
        """Whether its gap can be told from none."""
        size = position.coefficients @ position.coefficients * self.rows.diagonal.max()
        return bool(position.gap > 20 * LEAST_RIDGE * size)

    def is_too_close(self, position: Position, least_gap: float) -> bool:
        return position.gap <= least_gap or not self.is_apart(position)

    def overlaps_at(self, position: Position, least_gap: float) -> bool:
        return position.is_in_balls and self.is_too_close(position, least_gap)

    def matrix(self, order: np.ndarray) -> np.ndarray:
        """The kernel matrix of these rows, in float64."""
        matrix = np.empty((len(order), len(order)))
        for part in blocks(len(order), len(self.rows.store)):
            load(self.rows, order[part])
            matrix[part] = submatrix(self.rows.store, self.rows.slot[order[part]], order)
        return matrix


def sum_correction(sides: np.ndarray, responses: np.ndarray, step: np.ndarray) -> np.ndarray:
    """What to take from a step so that it sums to 0 on each side.

    `sides` has a row of ones and zeros for each, and `responses` the system's solution for each row.
    """
    return np.linalg.solve(sides @ responses.T, sides @ step) @ responses
