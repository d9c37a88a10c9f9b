"""Fitting a calibrator on out-of-fold scores."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from kbench.methods.models.calibrator import SURE, Calibrator, Scores, couple, leads, terms
from kbench.solvers.softmax import SoftmaxProblem, fit_softmax
from kbench.support import thresholds
from kbench.support.errors import FitError
from kbench.support.parallel import pmap
from kbench.support.space import Setting
from kbench.tuning.folds import Folds
from kbench.tuning.method import Method
from kbench.tuning.metrics import Predictions

FIRST_SLOPES, LEAST_SLOPES = np.array([1.0, 0.5]), np.array([0.0, 1e-3])


class Calibration(NamedTuple):
    calibrator: Calibrator
    held_out: Predictions | None  # with the calibrated probabilities; None if no fold was usable


class HeldOut(NamedTuple):
    """What a model said of one fold's validation rows."""

    scores: Scores
    truth: Predictions


def refit_on_folds(
    method: Method, setting: Setting, folds: Folds, n_folds: int, rough: bool
) -> list[HeldOut]:
    def held_out(at: int) -> HeldOut | None:
        train, X_test, _ = folds[at]
        n_margins = len(X_test) * len(method.classes) ** 2 // 2
        some = slice(None, None, 1 + n_margins // thresholds.CALIBRATION_MARGINS)
        with suppress(FitError):
            scores = method.fit(setting, train, rough).scores_and_margins(X_test[some])
            return HeldOut(scores, folds.sample.truth(folds.splits[at].test[some]))
        return None

    on_threads = method.contract.thread_safe and folds.suit_threads
    return list(filter(None, pmap(held_out, range(n_folds), on_threads)))


def calibrate(parts: list[HeldOut], n_classes: int) -> Calibration:
    if not parts:
        return Calibration(Calibrator.neutral(n_classes), None)
    scores, truth = (
        [part.scores for part in parts],
        Predictions.pooled([part.truth for part in parts]),
    )
    calibrator = fit_calibrator(scores, truth.labels, truth.weights)
    probabilities = np.concatenate(list(map(calibrator.probabilities, scores)))
    return Calibration(calibrator, replace(truth, scores=probabilities))


def fit_calibrator(
    folds: list[Scores], y: np.ndarray, weights: np.ndarray, recentres: bool = True
) -> Calibrator:
    """`y` and `weights` belong to the folds' rows, end to end.

    A model may rank rows well and yet never name some class. One that `recentres` makes use of it.
    """
    scores, sigmoids = np.concatenate([fold.by_class for fold in folds]), None
    usable = np.isfinite(scores[np.arange(len(y)), y])  # the fold's training rows had that class
    if not usable.any():
        return Calibrator.neutral(scores.shape[1])
    weights = weights[usable] / weights[usable].mean()
    # Nothing is known against a class that no row tests, so its scores are left as they are.
    seen = np.isfinite(scores[usable]) & np.isin(np.arange(scores.shape[1]), y[usable])
    if all(fold.by_pair is not None for fold in folds):
        own = _own_margins(folds, y)
        sigmoids = _fit_sigmoids(own[usable], seen, y[usable], weights)
        scores = np.concatenate([couple(fold, sigmoids) for fold in folds])
    return Calibrator(
        *_fit_softmax(scores[usable], seen.T, y[usable], weights, recentres), sigmoids
    )


def _own_margins(folds: list[Scores], y: np.ndarray) -> np.ndarray:
    """Each row's margins for its own class over every other, shaped (rows, classes)."""
    margins, done = [], 0
    for fold in folds:
        for part in fold.parts():
            some = fold.take(part).pairwise_margins()
            margins.append(some[np.arange(len(some)), y[done : done + len(some)]])
            done += len(some)
    return np.concatenate(margins)


def _fit_sigmoids(
    own: np.ndarray, seen: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Platt's fit for every pair at once, by Newton's method."""
    k = own.shape[1]
    members = (np.arange(k)[:, None] == y) * weights
    counts = np.bincount(y, minlength=k)
    targets, own = ((counts + 1) / (counts + 2))[y, None], own.clip(-SURE, SURE)

    def over_pairs(values: np.ndarray, sign: int) -> np.ndarray:
        """Sums over both classes' rows; `sign` is -1 for terms that turn with the pair."""
        half = members @ (values * seen)
        return half + sign * half.T

    slope, intercept = np.ones((k, k)), np.zeros((k, k))
    for _ in range(25):  # damped, and drawn weakly to slope 2 and intercept 0
        p = expit(slope[y] * own + intercept[y])
        miss, curvature = p - targets, p * (1 - p)
        by_slope = over_pairs(miss * own, 1) + 0.1 * (slope - 2)
        by_intercept = over_pairs(miss, -1) + intercept
        # Each pair's Hessian is [[ss, si], [si, ii]].
        ss = over_pairs(curvature * own**2, 1) + 0.1
        si = over_pairs(curvature * own, -1)
        ii = over_pairs(curvature, 1) + 1
        step = np.array([ii * by_slope - si * by_intercept, ss * by_intercept - si * by_slope])
        step /= ss * ii - si**2
        slope, intercept = (slope, intercept) - step / np.maximum(1, np.abs(step).max(axis=0))
        if np.abs(step).max() < 1e-3:
            break
    return np.array([slope, intercept])


def _fit_softmax(
    scores: np.ndarray, seen: np.ndarray, y: np.ndarray, weights: np.ndarray, recentres: bool
) -> tuple[float, np.ndarray, np.ndarray]:
    """The scale, slopes and offsets of a `Calibrator`."""
    (n, k), margins = scores.shape, leads(scores).T.copy()
    scale = float(np.partition(margins.max(axis=0), 3 * n // 4)[3 * n // 4]) or 1.0
    # As in Platt's method, a couple of imagined errors keep the slopes finite.
    others = seen & (np.arange(k)[:, None] != y)
    targets = others * (2 / (n + 4) / np.maximum(others.sum(axis=0), 1))
    targets[y, np.arange(n)] = 1 - targets.sum(axis=0)
    at_cuts = np.array(terms(_cuts(margins, y) if recentres else np.zeros(k), scale))
    problem = SoftmaxProblem(
        np.array(terms(margins, scale)) - at_cuts[:, :, None],
        np.ascontiguousarray(np.where(seen, 0, -1e3)),
        np.ascontiguousarray(targets * weights),
        ridge=1.0 if k == 2 else 4.0,
    )
    slopes, offsets = fit_softmax(problem, FIRST_SLOPES, LEAST_SLOPES)
    return scale, slopes, offsets - slopes @ at_cuts


def _cuts(margins: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each class, the margin that as many rows pass as it has; about zero for a sound model."""
    ordered, (k, n) = np.sort(margins, axis=1), margins.shape
    counts = np.bincount(y, minlength=k)
    below, above = (ordered[np.arange(k), (n - counts + step).clip(0, n - 1)] for step in (-1, 0))
    return np.where((counts > 0) & (counts < n), np.clip(0, below, above), 0)
