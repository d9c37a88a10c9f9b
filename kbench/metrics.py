"""How good a set of predictions is. Labels are positions among the data set's classes."""

from typing import Any

import numpy as np

LEAST_PROBABILITY = 1e-15
BINS = 10


def row_log_loss(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(probabilities[np.arange(len(y)), y], LEAST_PROBABILITY))


def label_metrics(y: np.ndarray, predicted: np.ndarray, n_classes: int) -> dict[str, Any]:
    actual = np.bincount(y, minlength=n_classes)
    correct = np.bincount(y[y == predicted], minlength=n_classes)
    return {
        "error": float(np.mean(y != predicted)),
        "balanced_error": float(1 - np.mean(correct[actual > 0] / actual[actual > 0])),
        "class_rows": actual.tolist(),
        "class_predicted": np.bincount(predicted, minlength=n_classes).tolist(),
        "class_correct": correct.tolist(),
    }


def probability_metrics(y: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """The calibration error is that of the top probability, over ten bins of equal width."""
    losses, truth = row_log_loss(y, probabilities), probabilities[np.arange(len(y)), y]
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    rows, claimed, achieved = (np.bincount(bins, w, BINS) for w in (None, confidence, right))
    return {
        "log_loss": float(losses.mean()),
        "log_loss_spread": float(losses.std()),
        "brier": float(np.mean((probabilities**2).sum(axis=1) - 2 * truth + 1)),
        "calibration_error": float(np.abs(claimed - achieved).sum() / len(y)),
        "reliability": [rows.tolist(), claimed.tolist(), achieved.tolist()],
    }
