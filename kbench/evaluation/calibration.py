"""Probabilities for methods whose scores are not logits, fitted on out-of-fold evidence."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_softmax, softmax

from kbench.parallel import blocks

SURE = 30.0  # a logit beyond doubt


class Scores(NamedTuple):
    """What a model says of some rows. A class that it never saw scores -inf."""

    scores: np.ndarray  # (rows, classes)
    margins: np.ndarray | None = None  # (rows, pairs) of the classes seen, if it votes by pairs

    def pairwise_margins(self) -> np.ndarray:
        """The margins as (rows, class, opponent)."""
        n, k = self.scores.shape
        seen = np.flatnonzero(np.isfinite(self.scores[0]))
        a, b = seen[np.array(np.triu_indices(len(seen), 1))]
        pairwise_margins = np.zeros((n, k, k))
        pairwise_margins[:, a, b] = self.margins
        return pairwise_margins - pairwise_margins.transpose(0, 2, 1)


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
    def fit(cls, folds: list[Scores], y: np.ndarray, weights: np.ndarray) -> "Calibrator":
        scores, sigmoids = np.concatenate([fold.scores for fold in folds]), None
        usable = np.isfinite(scores[np.arange(len(y)), y])
        if not usable.any():
            return cls(1.0, np.array([1.0, 0.0]), np.zeros(scores.shape[1]))
        scores, y, weights = scores[usable], y[usable], weights[usable] / weights[usable].mean()
        if all(fold.margins is not None for fold in folds):
            pairwise_margins = np.concatenate([fold.pairwise_margins() for fold in folds])[usable]
            sigmoids = _fit_sigmoids(
                pairwise_margins[np.arange(len(y)), y], np.isfinite(scores), y, weights
            )
            scores = _couple(pairwise_margins, sigmoids, np.isfinite(scores))
        return cls(*_fit_softmax(scores, y, weights), sigmoids)

    def apply(self, ask: Callable[[np.ndarray], Scores], X: np.ndarray) -> np.ndarray:
        """The probabilities of these rows, in pieces: pairs grow with the square of the classes."""
        parts = blocks(len(X), 1 + 2_000_000 // len(self.offsets) ** 2)
        return np.concatenate([self.probabilities(ask(X[part])) for part in parts])

    def probabilities(self, evidence: Scores) -> np.ndarray:
        """The best-scoring class is always the most probable, so a label never contradicts them."""
        scores, seen = evidence.scores, np.isfinite(evidence.scores)
        rows, label = np.arange(len(scores)), scores.argmax(axis=1)
        if self.sigmoids is not None and evidence.margins is not None:
            scores = _couple(evidence.pairwise_margins(), self.sigmoids, seen)
        linear, tamed = _terms(_leads(scores), self.scale)
        logits = self.slopes[0] * linear + self.slopes[1] * tamed + self.offsets
        p = softmax(np.where(seen, logits, -np.inf), axis=1)
        # Where the fit overturned the label, it shares evenly with the classes that passed it.
        rivals = p >= p[rows, label][:, None] * (1 - 1e-5)
        p = np.where(rivals, np.mean(p, axis=1, where=rivals, keepdims=True), p)
        p[rows, label] *= 1 + 1e-4 * (rivals.sum(axis=1) > 1)
        return p / p.sum(axis=1, keepdims=True)


def _fit_sigmoids(
    own: np.ndarray, seen: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Platt's fit for every pair at once, by Newton; `own` is each row's margin over each class."""
    k = own.shape[1]
    members = (np.arange(k)[:, None] == y) * weights
    counts = np.bincount(y, minlength=k)
    targets, own = ((counts + 1) / (counts + 2))[y, None], own.clip(-SURE, SURE)

    def over_pairs(values: np.ndarray, sign: int) -> np.ndarray:
        half = members @ (values * seen)
        return half + sign * half.T

    slope, intercept = np.ones((k, k)), np.zeros((k, k))
    for _ in range(25):  # damped, and drawn weakly to slope 2 and intercept 0
        p = expit(slope[y] * own + intercept[y])
        miss, curvature = p - targets, p * (1 - p)
        by_slope = over_pairs(miss * own, 1) + 0.1 * (slope - 2)
        by_intercept = over_pairs(miss, -1) + intercept
        ss = over_pairs(curvature * own**2, 1) + 0.1
        si = over_pairs(curvature * own, -1)
        ii = over_pairs(curvature, 1) + 1
        step = np.array([ii * by_slope - si * by_intercept, ss * by_intercept - si * by_slope])
        step /= ss * ii - si**2
        slope, intercept = (slope, intercept) - step / np.maximum(1, np.abs(step).max(axis=0))
        if np.abs(step).max() < 1e-3:
            break
    return np.array([slope, intercept])


def _couple(pairwise_margins: np.ndarray, sigmoids: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Log probabilities that best agree with the pairs' (Wu, Lin and Weng's second method)."""
    k = pairwise_margins.shape[1]
    wins = expit((sigmoids[0] * pairwise_margins + sigmoids[1]).clip(-16, 16))
    wins *= seen[:, :, None] & seen[:, None, :] & ~np.eye(k, dtype=bool)
    Q = -wins * wins.transpose(0, 2, 1)
    Q[:, np.arange(k), np.arange(k)] = (wins**2).sum(axis=1) + ~seen + 1e-14
    p = np.linalg.solve(Q, seen[:, :, None] * 1.0)[:, :, 0]
    return np.where(seen, np.log(np.maximum(p / p.sum(axis=1, keepdims=True), 1e-12)), -np.inf)


def _fit_softmax(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    from scipy.optimize import minimize

    (n, k), leads, seen = scores.shape, _leads(scores), np.isfinite(scores)
    scale = float(np.quantile(leads.max(axis=1), 0.75)) or 1.0
    terms, unseen = _terms(leads, scale), np.where(seen, 0, -1e3)
    # As in Platt's method, a couple of imagined errors keep the slopes finite.
    others = seen & (np.arange(k) != y[:, None])
    targets = others * (2 / (n + 4) / np.maximum(others.sum(axis=1, keepdims=True), 1))
    targets[np.arange(n), y] = 1 - targets.sum(axis=1)
    targets *= weights[:, None]
    pull = 1.0 if k == 2 else 4.0

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(x[0] * terms[0] + x[1] * terms[1] + x[2:] + unseen, axis=1)
        slope = np.exp(logs) * weights[:, None] - targets
        gradient = np.append([np.vdot(term, slope) for term in terms], slope.sum(0) + pull * x[2:])
        return (pull * x[2:] @ x[2:] / 2 - np.vdot(targets, logs)) / n, gradient / n

    start = np.append([1.0, 0.5], np.zeros(k))
    bounds = [(0, None), (1e-3, None)] + [(None, None)] * k
    x = minimize(objective, start, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-6).x
    return scale, x[:2], x[2:]


def _leads(scores: np.ndarray) -> np.ndarray:
    scores = np.maximum(scores, -1e30, dtype=float)
    return scores - np.partition(scores, -2, axis=1)[:, -2:].mean(axis=1, keepdims=True)


def _terms(leads: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    m = np.clip(leads / scale, -SURE, SURE)
    return m, np.arcsinh(4 * m)
