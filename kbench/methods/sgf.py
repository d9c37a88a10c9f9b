"""The network of spherical Gaussian functions of Oyang, Hwang, Ou, Chen and Chen."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np

from kbench.compiled import jit
from kbench.methods.base import Classifier, PathStep, Setting, group_settings
from kbench.methods.space import Axis, Space
from kbench.methods.training_set import TrainingSet, class_weights
from kbench.parallel import blocks, pmap, serial_blas
from kbench.solvers.neighbours import Neighbours, nearest, reduce_rows

LOWEST_SCORE = -50.0


@dataclass(frozen=True)
class SGFModel:
    """Class j scores the sum of exp(height - (distance / width)^2 / 2) over its nearest vectors."""

    vectors: np.ndarray
    labels: np.ndarray
    widths: np.ndarray
    heights: np.ndarray
    k2: int
    n_classes: int
    diagnostics: dict[str, float] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        return sum(a.nbytes for a in (self.vectors, self.labels, self.widths, self.heights))

    def scores(self, X: np.ndarray) -> np.ndarray:
        """The logarithm of each class's sum over the best class's."""
        with serial_blas():
            parts = [
                self.read(nearest(self.vectors, X[part], self.k2), [self.k2], soft=True)[0]
                for part in blocks(len(X), 100_000)
            ]
        return np.concatenate(parts).astype(float)

    def read(self, found: Neighbours, k2s: Sequence[int], soft: bool) -> np.ndarray:
        """For ascending k2s, scores (k2s, rows, classes); unless `soft`, just the best classes."""
        shape = len(k2s), len(found.rows)
        best = np.empty(shape, np.int32)
        scores = np.empty((*shape, self.n_classes if soft else 0), np.float32)
        counts = np.minimum(k2s, found.rows.shape[1])
        _running_sums(*found, self.labels, self.widths, self.heights, counts, best, scores)
        return scores if soft else best


class SGFNetwork(Classifier):
    """One Gaussian per training row, as wide as its k1 nearest rows of the same class suggest.

    `reduce` first deletes the rows that lie deep inside their class.
    """

    def __init__(
        self,
        k1: int = 10,
        k2: int = 20,
        m_hat: float = 2,
        *,
        beta: float = 0.7,
        reduce: bool = False,
        class_weight: Any = None,
    ) -> None:
        self.k1 = k1
        self.k2 = k2
        self.m_hat = m_hat
        self.beta = beta
        self.reduce = reduce
        self.class_weight = class_weight

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        return {
            "k2": Axis([1, 2, 3, 5, 8, 13, 20, 30, 50, 80, 130], slice(9)),
            "k1": Axis([30, 16, 8, 4, 2, 1]),
            "m_hat": Axis([1, 2, 3, 5, 10]),
            "beta": Axis([0.7 * 2**power for power in range(4, -3, -1)], slice(0, 5, 2)),
        }

    def _fit(self, training: TrainingSet) -> SGFModel:
        kept = Kept(training, self.reduce, self.k1)
        self.support_ = training.order[kept.rows]
        return self._model(kept)

    def path(
        self, X: np.ndarray, y: np.ndarray, X_valid: np.ndarray, settings: Sequence[Setting]
    ) -> Iterator[PathStep]:
        """The validation scores of every setting, from one neighbour search."""
        return self._path(X, y, X_valid, settings, soft=True)

    def label_path(
        self, X: np.ndarray, y: np.ndarray, X_valid: np.ndarray, settings: Sequence[Setting]
    ) -> Iterator[PathStep]:
        """Only each row's best class, which saves writing a score for every class."""
        return self._path(X, y, X_valid, settings, soft=False)

    def _path(
        self,
        X: np.ndarray,
        y: np.ndarray,
        X_valid: np.ndarray,
        settings: Sequence[Setting],
        soft: bool,
    ) -> Iterator[PathStep]:
        training, k2s = TrainingSet(X, y), [setting.get("k2", self.k2) for setting in settings]
        groups = [sorted(group, key=k2s.__getitem__) for group in group_settings(settings, "k2")]
        variants = [(self._variant(settings[group[0]]), group) for group in groups]

        def score(kept: Kept, found: Neighbours, work: tuple[Self, list[int]]) -> PathStep:
            variant, group = work
            return group, variant._model(kept).read(found, [k2s[at] for at in group], soft)

        for reduce in {variant.reduce for variant, _ in variants}:
            alike = [work for work in variants if work[0].reduce == reduce]
            with serial_blas():
                kept = Kept(training, reduce, max(variant.k1 for variant, _ in alike))
                found = nearest(kept.X, X_valid, max(k2s))
            for part in blocks(len(alike), 2 if soft else 16):  # scores are large
                yield from pmap(partial(score, kept, found), alike[part], len(X_valid) > 500)

    def _model(self, kept: "Kept") -> SGFModel:
        m, training = self.m_hat, kept.training
        k1 = np.minimum(self.k1, kept.n_same_class)
        reach = kept.running[np.arange(len(k1)), k1] / np.maximum(k1, 1) * (m + 1) / m
        ball = math.sqrt(math.pi) * math.exp(-math.lgamma(m / 2 + 1) / m)
        widths = self.beta * ball * reach * (np.arange(k1.max() + 1) + 1.0)[k1] ** (-1 / m)
        if not k1.all():  # a class of one row
            widths[k1 == 0] = np.median(widths[k1 > 0]) if k1.any() else kept.spread
        widths = np.maximum(widths, 1e-6 * kept.spread)
        weights = class_weights(self.class_weight, training.classes, training.y)
        heights = np.log(weights)[kept.y] - m * np.log(widths)
        return SGFModel(kept.X, kept.y, widths, heights, int(self.k2), training.n_classes)


class Kept:
    """The rows that become Gaussians, and running sums of the distances within their classes."""

    def __init__(self, training: TrainingSet, reduce: bool, k1: int) -> None:
        self.training, self.rows = training, np.arange(len(training.y))
        if reduce:  # in the caller's order, since that decides what is deleted
            given = np.argsort(training.order)
            self.rows = np.sort(given[reduce_rows(training.X[given], training.y[given])])
        self.X, self.y = training.X[self.rows], training.y[self.rows]
        self.spread = float(np.sqrt(training.X.var(axis=0).sum())) or 1.0
        self.n_same_class = np.bincount(self.y)[self.y] - 1
        self.running = np.zeros((len(self.y), 1 + min(k1, self.n_same_class.max())))
        for label in range(training.n_classes):
            own = slice(*np.searchsorted(self.y, [label, label + 1]))
            distances = nearest(self.X[own], self.X[own], k1 + 1).distances
            self.running[own, : distances.shape[1]] = distances.cumsum(axis=1)


@jit
def _running_sums(
    rows: np.ndarray,
    distances: np.ndarray,
    labels: np.ndarray,
    widths: np.ndarray,
    heights: np.ndarray,
    counts: np.ndarray,
    best: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Sums are relative to the largest term so far. Scores, if wanted, to the largest sum."""
    sums = np.empty(max(scores.shape[2], labels[-1] + 1))
    for q in range(len(rows)):
        sums[:], unit, leader, used = 0.0, -np.inf, 0, 0
        for place in range(len(counts)):
            for p in range(used, counts[place]):
                i = rows[q, p]
                term = heights[i] - min(distances[q, p] / widths[i], 1e150) ** 2 / 2
                if term > unit:
                    shrinkage, unit = np.exp(unit - term), term
                    for c in range(len(sums)):
                        sums[c] *= shrinkage
                if term - unit > 2 * LOWEST_SCORE:
                    c = labels[i]
                    sums[c] += np.exp(term - unit)
                    if sums[c] > sums[leader] or (sums[c] == sums[leader] and c < leader):
                        leader = c
            used, best[place, q] = counts[place], leader
            for c in range(scores.shape[2]):
                share = sums[c] / sums[leader]
                scores[place, q, c] = max(np.log(share), LOWEST_SCORE) if share else LOWEST_SCORE
