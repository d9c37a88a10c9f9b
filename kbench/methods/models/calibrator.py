"""Turning a model's scores into probabilities."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from kbench.support import thresholds
from kbench.support.parallel import blocks

SURE = 30.0  # a logit beyond doubt


class Scores(NamedTuple):
    """What a model says of some rows."""

    by_class: np.ndarray  # (rows, classes); minus infinity for a class that it never saw
    by_pair: np.ndarray | None = None  # (rows, pairs a < b of the classes seen), if pairs vote

    @property
    def seen(self) -> np.ndarray:
        return np.isfinite(self.by_class)

    def take(self, rows: slice | np.ndarray) -> Scores:
        return Scores(self.by_class[rows], None if self.by_pair is None else self.by_pair[rows])

    def parts(self) -> list[slice]:
        """Few enough rows at a time that a margin for every class and opponent fits in memory."""
        n_rows, n_classes = self.by_class.shape
        return blocks(n_rows, 1 + thresholds.BLOCK_ENTRIES // n_classes**2)

    def pairwise_margins(self) -> np.ndarray:
        """Shaped (rows, class, opponent)."""
        n_rows, n_classes = self.by_class.shape
        seen = np.flatnonzero(self.seen[0])
        a, b = seen[np.array(np.triu_indices(len(seen), 1))]
        margins = np.zeros((n_rows, n_classes, n_classes))
        margins[:, a, b] = self.by_pair
        return margins - margins.transpose(0, 2, 1)


class Calibrator(NamedTuple):
    """softmax(slopes[0] * m + slopes[1] * asinh(4 m) + offsets); the second term tames heavy tails.

    m is a score, in units of `scale` from midway between the best two. A model that votes by pairs
    first gets a sigmoid for each pair, as in LIBSVM, and scores the coupled probabilities.
    """

    scale: float
    slopes: np.ndarray
    offsets: np.ndarray
    sigmoids: np.ndarray | None = None  # (2, class, opponent): slopes and intercepts

    @classmethod
    def neutral(cls, n_classes: int, by_pairs: bool = False) -> Calibrator:
        """Takes the scores, or the pairs' margins, for logits."""
        sigmoids = np.multiply.outer([1.0, 0.0], np.ones((n_classes, n_classes)))
        return cls(1.0, np.array([1.0, 0.0]), np.zeros(n_classes), sigmoids if by_pairs else None)

    @staticmethod
    def n_constants(n_classes: int) -> int:
        """Without sigmoids."""
        return 3 + n_classes

    def apply(self, score: Callable[[np.ndarray], Scores], X: np.ndarray) -> np.ndarray:
        """The probabilities of these rows, in pieces: pairs grow with the square of the classes."""
        parts = blocks(len(X), 1 + 2 * thresholds.BLOCK_ENTRIES // len(self.offsets) ** 2)
        return np.concatenate([self.probabilities(score(X[part])) for part in parts])

    def probabilities(self, scores: Scores) -> np.ndarray:
        by_class = scores.by_class if self.sigmoids is None else couple(scores, self.sigmoids)
        linear, tamed = terms(leads(by_class), self.scale)
        logits = self.slopes[0] * linear + self.slopes[1] * tamed + self.offsets
        return softmax(np.where(np.isfinite(by_class), logits, -np.inf), axis=1)


def couple(scores: Scores, sigmoids: np.ndarray) -> np.ndarray:
    """Log probabilities that best agree with the pairs' (Wu, Lin and Weng's second method)."""

    def solve(some: Scores) -> np.ndarray:
        seen, k = some.seen, some.by_class.shape[1]
        wins = expit((sigmoids[0] * some.pairwise_margins() + sigmoids[1]).clip(-16, 16))
        wins *= seen[:, :, None] & seen[:, None, :] & ~np.eye(k, dtype=bool)
        Q = -wins * wins.transpose(0, 2, 1)
        Q[:, np.arange(k), np.arange(k)] = (wins**2).sum(axis=1) + ~seen + 1e-14
        p = np.linalg.solve(Q, seen[:, :, None].astype(float))[:, :, 0]
        return np.where(seen, np.log(np.maximum(p / p.sum(axis=1, keepdims=True), 1e-12)), -np.inf)

    return np.concatenate([solve(scores.take(part)) for part in scores.parts()])


def leads(by_class: np.ndarray) -> np.ndarray:
    """Scores measured from midway between each row's best two."""
    scores = np.maximum(by_class, -1e30, dtype=float)
    return scores - np.partition(scores, -2, axis=1)[:, -2:].mean(axis=1, keepdims=True)


def terms(leads: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    m = np.clip(leads / scale, -SURE, SURE)
    return m, np.arcsinh(4 * m)
