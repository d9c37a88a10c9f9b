"""Fitting a calibrator on out-of-fold scores."""

from contextlib import suppress

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from kbench import thresholds
from kbench.errors import FitError
from kbench.evaluation.folds import Folds
from kbench.evaluation.method import Method
from kbench.models.calibrator import SURE, Calibrator, Scores, couple, favour, leads, terms
from kbench.space import Setting

HARMLESS_SHIFT = 0.1  # of a class's mean probability


def calibrate(method: Method, setting: Setting, folds: Folds) -> Calibrator:
    """From as many folds as the calibrator's few parameters need."""
    n_classes = len(method.classes)
    scores, labels, weights = [], [np.empty(0, int)], [np.empty(0)]
    for at in range(len(folds)):
        train, X_test, truth = folds[at]
        n_margins = len(X_test) * n_classes**2 // 2
        some = slice(None, None, 1 + n_margins // thresholds.CALIBRATION_MARGINS)
        with suppress(FitError):
            scores.append(method.fit(setting, train).scores_and_margins(X_test[some]))
            labels.append(truth.labels[some])
            weights.append(truth.weights[some])
        if sum(map(len, labels)) >= thresholds.CALIBRATION_ROWS:
            break
    scores = scores or [Scores(np.empty((0, n_classes)))]
    calibrator = fit_calibrator(scores, np.concatenate(labels), np.concatenate(weights))
    follows_label = not method.weighs_classes(setting) and _may_follow_labels(calibrator, scores)
    return calibrator._replace(follows_label=follows_label)


def _may_follow_labels(calibrator: Calibrator, folds: list[Scores]) -> bool:
    """Whether making each row's label its most probable class leaves the class shares as they are."""
    free = forced = np.zeros(len(calibrator.offsets))
    for fold in folds:
        if len(fold.by_class):
            p = calibrator.probabilities(fold)
            free = free + p.sum(axis=0)
            forced = forced + favour(p, fold.by_class.argmax(axis=1)).sum(axis=0)
    return bool((np.abs(forced - free) <= HARMLESS_SHIFT * free).all())


def fit_calibrator(folds: list[Scores], y: np.ndarray, weights: np.ndarray) -> Calibrator:
    """`y` and `weights` belong to the folds' rows, end to end."""
    scores, sigmoids = np.concatenate([fold.by_class for fold in folds]), None
    usable = np.isfinite(scores[np.arange(len(y)), y])  # the fold's training rows had that class
    if not usable.any():
        return Calibrator(1.0, np.array([1.0, 0.0]), np.zeros(scores.shape[1]))
    weights = weights[usable] / weights[usable].mean()
    if all(fold.by_pair is not None for fold in folds):
        own = _own_margins(folds, y)
        sigmoids = _fit_sigmoids(own[usable], np.isfinite(scores[usable]), y[usable], weights)
        scores = np.concatenate([couple(fold, sigmoids) for fold in folds])
    return Calibrator(*_fit_softmax(scores[usable], y[usable], weights), sigmoids)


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
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The scale, slopes and offsets of a `Calibrator`."""
    (n, k), margins, seen = scores.shape, leads(scores), np.isfinite(scores)
    scale = float(np.quantile(margins.max(axis=1), 0.75)) or 1.0
    (linear, tamed), unseen = terms(margins, scale), np.where(seen, 0, -1e3)
    # As in Platt's method, a couple of imagined errors keep the slopes finite.
    others = seen & (np.arange(k) != y[:, None])
    targets = others * (2 / (n + 4) / np.maximum(others.sum(axis=1, keepdims=True), 1))
    targets[np.arange(n), y] = 1 - targets.sum(axis=1)
    targets *= weights[:, None]
    ridge = 1.0 if k == 2 else 4.0

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        offsets = x[2:]
        logs = log_softmax(x[0] * linear + x[1] * tamed + offsets + unseen, axis=1)
        residuals = np.exp(logs) * weights[:, None] - targets
        by_slopes = [np.vdot(linear, residuals), np.vdot(tamed, residuals)]
        gradient = np.append(by_slopes, residuals.sum(axis=0) + ridge * offsets)
        return (ridge * offsets @ offsets / 2 - np.vdot(targets, logs)) / n, gradient / n

    start = np.append([1.0, 0.5], np.zeros(k))
    bounds = [(0, None), (1e-3, None)] + [(None, None)] * k
    x = minimize(objective, start, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-6).x
    return scale, x[:2], x[2:]
