"""A projection P, free prototypes V and weights A, learnt together.

    minimise  the expected cross-entropy of  softmax(exp(-|(x + noise) P - V|^2) A + b)

by Adam on a cosine schedule, for a fixed number of steps. Each batch gets fresh Gaussian noise, which
is the only regularisation. Source: the model is ProtoNN's (Gupta et al., ICML 2017).
"""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from kbench.support.compiled import exp_in_place, jit

PASSES = 500
STEPS = range(1500, 30_000)  # whatever the rows
BATCH_ROWS = range(32, 256)
START_ROWS = 10_000
KMEANS_STEPS = 5
OWN_CLASS_WEIGHT = 2.0
NOISE_POOL = 2**18  # normal numbers, read from random places: drawing them all would take longest
PROJECTION_RATE = 0.03  # of its mean entry
PROTOTYPE_RATE, WEIGHT_RATE, INTERCEPT_RATE = 0.02, 0.3, 0.01


class Prototypes(NamedTuple):
    """All in float32, with two dimensions."""

    projection: np.ndarray  # (features, components)
    prototypes: np.ndarray  # (prototypes, components)
    weights: np.ndarray  # (prototypes, classes)
    intercept: np.ndarray  # (1, classes)


class Examples(NamedTuple):
    X: np.ndarray  # in float32, centred, with a mean variance of 1
    targets: np.ndarray  # (rows, classes): probabilities
    weights: np.ndarray  # with a mean of 1


def start(
    rows: Examples,
    relevance: np.ndarray,
    n_components: int,
    n_prototypes: int,
    spread: float,
    rng: np.random.Generator,
) -> Prototypes:
    """The principal axes of the features times their relevance, and k-means within each class.

    The projected rows' variances sum to `spread`.
    """
    sample = rows.X[:: 1 + len(rows.X) // START_ROWS]
    axes = (randomized_svd(sample * relevance, n_components, random_state=0)[2] * relevance).T
    projection = axes * np.sqrt(spread / ((sample @ axes).var(axis=0).sum() or 1.0))
    y = rows.targets.argmax(axis=1)
    counts = np.bincount(y)
    # Between equal shares and the classes' own; each class has at least one.
    bounds = np.cumsum(np.sqrt(counts)) / np.sqrt(counts).sum() * (n_prototypes - len(counts))
    shares = 1 + np.diff(np.rint(bounds), prepend=0).astype(int)
    prototypes = [
        _k_means(rows.X[rng.permutation(np.flatnonzero(y == c))[:START_ROWS]] @ projection, share)
        for c, share in enumerate(shares)
    ]
    weights = OWN_CLASS_WEIGHT * np.eye(len(counts)).repeat(shares, axis=0)
    parts = projection, np.vstack(prototypes), weights, np.zeros((1, len(counts)))
    return Prototypes(*(np.ascontiguousarray(part, np.float32) for part in parts))


def _k_means(shuffled: np.ndarray, count: int) -> np.ndarray:
    centres = shuffled[np.arange(count) % len(shuffled)]
    for _ in range(KMEANS_STEPS):
        nearest = (shuffled @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)
        members = nearest == np.arange(count)[:, None]
        sizes = members.sum(axis=1, keepdims=True)
        centres = np.where(sizes, members @ shuffled / np.maximum(sizes, 1), centres)
    return centres


def schedule(n_rows: int, effort: float) -> tuple[int, int]:
    """The steps and the rows in a batch. `effort` is the share of the usual steps to take."""
    size = int(np.clip(n_rows // 10, BATCH_ROWS.start, BATCH_ROWS.stop))
    return int(effort * np.clip(PASSES * n_rows // size, STEPS.start, STEPS.stop)), size


def train(
    rows: Examples,
    parameters: Prototypes,
    noise: float,
    steps: int,
    size: int,
    rng: np.random.Generator,
) -> None:
    """Move the parameters in place."""
    n_rows, n_features = rows.X.shape
    passes = [rng.permutation(n_rows) for _ in range(1 + steps * size // n_rows)]
    batches = np.concatenate(passes)[: steps * size].reshape(steps, size)
    pool = rng.standard_normal(NOISE_POOL + size * n_features, np.float32) * np.float32(noise)
    projection_rate = PROJECTION_RATE * float(np.abs(parameters.projection).mean())
    rates = np.array([projection_rate, PROTOTYPE_RATE, WEIGHT_RATE, INTERCEPT_RATE])
    _descend(rows, parameters, rates, batches, pool, rng.integers(NOISE_POOL, size=steps))


@jit
def _descend(
    rows: Examples,
    parameters: Prototypes,
    rates: np.ndarray,
    batches: np.ndarray,
    pool: np.ndarray,
    places: np.ndarray,
) -> None:
    moments = [np.zeros((2, part.size), np.float32) for part in parameters]
    (steps, size), n_features = batches.shape, rows.X.shape[1]
    X = np.empty((size, n_features), np.float32)
    for step in range(steps):
        batch = batches[step]
        for i in range(size):
            row, noise = rows.X[batch[i]], pool[places[step] + i * n_features :]
            for j in range(n_features):
                X[i, j] = row[j] + noise[j]
        slopes = gradients(parameters, Examples(X, rows.targets[batch], rows.weights[batch]))
        decay = (1 + np.cos(np.pi * step / steps)) / 2
        unbiased = np.sqrt(1 - 0.999 ** (step + 1)) / (1 - 0.9 ** (step + 1))
        for at in range(len(rates)):
            rate = rates[at] * decay * unbiased
            _adam_step(parameters[at].ravel(), slopes[at].ravel(), moments[at], rate)


@jit
def _adam_step(values: np.ndarray, slopes: np.ndarray, moments: np.ndarray, rate: float) -> None:
    f, mean, square = np.float32, moments[0], moments[1]
    for i in range(len(values)):
        slope = slopes[i] + f(1e-15)  # keeps the moments clear of denormal numbers
        mean[i] += f(0.1) * (slope - mean[i])
        square[i] += f(0.001) * (slope * slope - square[i])
        values[i] -= f(rate) * mean[i] / (np.sqrt(square[i]) + f(1e-6))


@jit
def gradients(parameters: Prototypes, batch: Examples) -> Prototypes:
    """Of the batch's summed loss."""
    P, V, A, intercept = parameters
    f, (n_prototypes, n_components) = np.float32, V.shape
    Z = np.dot(batch.X, P)
    K, norms = np.dot(Z, V.T), _squared_norms(V)
    for i, own in enumerate(_squared_norms(Z)):
        row = K[i]
        for m in range(n_prototypes):
            row[m] = max(row[m] + row[m] - own - norms[m], f(-25))
        exp_in_place(row)

    by_scores = np.dot(K, A)
    by_intercept = _softmax_slopes(by_scores, intercept[0], batch)
    by_exponent = np.dot(by_scores, A.T)
    row_sums, column_sums = np.zeros(len(Z), f), np.zeros(n_prototypes, f)
    for i in range(len(Z)):
        row, values, total = by_exponent[i], K[i], f(0)
        for m in range(n_prototypes):
            row[m] *= values[m] + values[m]
            total += row[m]
            column_sums[m] += row[m]
        row_sums[i] = total
    by_Z, by_V = np.dot(by_exponent, V), np.dot(by_exponent.T, Z)
    for j in range(n_components):
        for i in range(len(Z)):
            by_Z[i, j] -= row_sums[i] * Z[i, j]
        for m in range(n_prototypes):
            by_V[m, j] -= column_sums[m] * V[m, j]
    return Prototypes(np.dot(batch.X.T, by_Z), by_V, np.dot(K.T, by_scores), by_intercept)


@jit
def _squared_norms(X: np.ndarray) -> np.ndarray:
    norms = np.zeros(len(X), X.dtype)
    for i in range(len(X)):
        for j in range(X.shape[1]):
            norms[i] += X[i, j] * X[i, j]
    return norms


@jit
def _softmax_slopes(scores: np.ndarray, intercept: np.ndarray, batch: Examples) -> np.ndarray:
    """Turn the scores into the loss's slopes in place, and return their sum."""
    f, n_classes = np.float32, len(intercept)
    for row in scores:
        top = f(-np.inf)
        for c in range(n_classes):
            row[c] += intercept[c]
            top = max(top, row[c])
        for c in range(n_classes):
            row[c] = max(row[c] - top, f(-25))
    exp_in_place(scores.ravel())
    sums = np.zeros((1, n_classes), f)
    for i in range(len(scores)):
        row, total = scores[i], f(0)
        for c in range(n_classes):
            total += row[c]
        for c in range(n_classes):
            row[c] = batch.weights[i] * (row[c] / total - batch.targets[i, c])
            sums[0, c] += row[c]
    return sums
