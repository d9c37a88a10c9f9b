"""Small models: greedy selection and refinement, on the labels or on a larger model's outputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from kbench.kernels import Kernel, Points
from kbench.methods.models.kernel import KernelModel
from kbench.methods.training_set import TrainingSet
from kbench.solvers.greedy import Selection, Stop, select
from kbench.solvers.logistic import Loss
from kbench.solvers.neighbours import nearest
from kbench.solvers.refine import Expansion, refine
from kbench.support import thresholds

# Chosen on validation rows of satimage, usps, letter and banana.
STUDENT_C = 300.0
JITTERED_COPIES = 3
JITTER_NEIGHBOURS = 20


def refined(
    training: TrainingSet, kernel: Kernel, points: Points, loss: Loss, C: float, chosen: Selection
) -> KernelModel:
    """The model after its vectors have moved freely; `chosen` indexes `points`."""
    expansion = Expansion(points.X[chosen.rows], chosen.coefficients, chosen.intercept)
    if kernel.is_differentiable:
        expansion = refine(kernel, points, loss, C, expansion)
    vectors, coefficients, intercept = expansion
    model = training.model(kernel, coefficients, intercept, converged=chosen.converged)
    return replace(model, vectors=vectors + model.centre, support=None)


def distil(
    training: TrainingSet,
    teacher: KernelModel,
    sharpness: float,
    weights: np.ndarray,
    sizes: Sequence[int | None],
) -> list[KernelModel]:
    """For each size, the teacher if it is small enough, else a small model taught by it."""
    smaller = [size for size in sizes if size and size < len(teacher.vectors)]
    if not smaller:
        return [teacher] * len(sizes)
    kernel, rng = teacher.kernel, np.random.default_rng(0)
    source, X = _jittered(training, rng)
    targets = softmax(sharpness * teacher.scores(X), axis=1).T
    functions = targets[1:] if training.n_classes == 2 else targets
    loss = Loss(functions.copy(), weights[source] * len(weights) / len(X))
    points = Points.of(X - teacher.centre, training.points(kernel).X.dtype)
    C = STUDENT_C / (float(np.abs(kernel.diagonal(points)).mean()) or 1.0)
    selections = select(kernel, points, loss, C, smaller, Stop(0), rng)
    students = {}
    for size, chosen in zip(smaller, selections, strict=True):
        student = refined(training, kernel, points, loss, C, chosen)
        students[size] = replace(student, diagnostics=teacher.diagnostics, route=teacher.route)
    return [students.get(size or 0, teacher) for size in sizes]


def _jittered(training: TrainingSet, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows, then copies moved by the difference of two near neighbours; and each one's source."""
    n = len(training.y)
    copies = int(np.clip(thresholds.DISTILLATION_ROWS - n, 0, JITTERED_COPIES * n))
    source = np.resize(rng.permutation(n), copies)
    if not copies:
        return np.arange(n), training.X
    near = nearest(training.X, training.X, JITTER_NEIGHBOURS).rows
    a, b = training.X[near[source, rng.integers(near.shape[1], size=(2, copies))]]
    moved = training.X[source] + (a - b) / 2
    return np.append(np.arange(n), source), np.vstack([training.X, moved])
