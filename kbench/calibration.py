"""Probabilities from per-class scores that are not logits."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax


class Calibrator(NamedTuple):
    """softmax(slopes[0] * m + slopes[1] * asinh(4 m) + offsets), for leads m in units of `scale`.

    A class's lead is its score less the best other class's. The second term tames heavy tails.
    """

    scale: float
    slopes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> "Calibrator":
        """On out-of-fold scores, in which -inf marks a class that the fold had not seen."""
        from scipy.optimize import minimize

        usable = np.isfinite(scores[np.arange(len(y)), y])
        scores, y, weights = scores[usable], y[usable], weights[usable]
        n, k = scores.shape
        if not n:
            return cls(1.0, np.array([1.0, 0.0]), np.zeros(k))
        leads, weights = _leads(scores), weights / weights.mean()
        scale = float(np.quantile(leads.max(axis=1), 0.75)) or 1.0
        terms, unseen = _terms(leads, scale), np.where(np.isfinite(scores), 0, -1e3)
        # As in Platt's method, one imagined error per class keeps the slopes finite.
        doubt = min(2, k - 1) / (n + 2) * (1 if k > 2 else 2)
        others = np.isfinite(scores) & (np.arange(k) != y[:, None])
        targets = others * (doubt / np.maximum(others.sum(axis=1, keepdims=True), 1))
        targets[np.arange(n), y] = 1 - targets.sum(axis=1)
        targets *= weights[:, None]
        mass, pull = targets.sum(axis=1, keepdims=True), 1.0 if k == 2 else 4.0

        def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(x[0] * terms[0] + x[1] * terms[1] + x[2:] + unseen, axis=1)
            slope = np.exp(logs) * mass - targets
            gradient = np.append(
                [np.vdot(term, slope) for term in terms], slope.sum(0) + pull * x[2:]
            )
            return (pull * x[2:] @ x[2:] / 2 - np.vdot(targets, logs)) / n, gradient / n

        bounds = [(0, None), (1e-3, None)] + [(None, None)] * k
        start = np.append([1.0, 0.5], np.zeros(k))
        x = minimize(objective, start, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-6).x
        return cls(scale, x[:2], x[2:])

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """The best-scoring class is always the most probable, so a label never contradicts them."""
        linear, tamed = _terms(_leads(scores), self.scale)
        logits = self.slopes[0] * linear + self.slopes[1] * tamed + self.offsets
        p = softmax(np.where(np.isfinite(scores), logits, -np.inf), axis=1)
        rows, label = np.arange(len(p)), scores.argmax(axis=1)
        # Where an offset overturned the label, it shares evenly with the classes that passed it.
        rivals = p >= p[rows, label][:, None]
        p = np.where(rivals, np.mean(p, axis=1, where=rivals, keepdims=True), p)
        p[rows, label] *= 1 + 1e-4 * (rivals.sum(axis=1) > 1)
        return p / p.sum(axis=1, keepdims=True)


def _leads(scores: np.ndarray) -> np.ndarray:
    scores = np.maximum(scores, -1e30, dtype=float)
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T[:, :, None]
    return scores - np.where(scores == best, second, best)


def _terms(leads: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    m = np.clip(leads / scale, -30, 30)
    return m, np.arcsinh(4 * m)
