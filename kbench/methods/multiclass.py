"""One-against-one and one-against-rest: the binary problems, and the model that joins them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from kbench.kernels import Kernel
from kbench.methods.models.kernel import KernelModel
from kbench.methods.training_set import TrainingSet
from kbench.support import thresholds


class BinaryProblem(NamedTuple):
    positive: tuple[int, ...]
    negative: tuple[int, ...]

    @property
    def classes(self) -> tuple[int, ...]:
        return tuple(sorted(self.positive + self.negative))

    def signs(self, y: np.ndarray) -> np.ndarray:
        return np.where(y == self.positive[0], 1.0, -1.0)


type Machine = tuple[np.ndarray, float]  # one problem's coefficients and intercept


class Scheme:
    """The binary problems of a training set. Two classes make one, positive for the second."""

    def __init__(self, training: TrainingSet, multiclass: str) -> None:
        self.training, classes = training, range(training.n_classes)
        self.pairwise = multiclass == "ovo" and len(classes) > 2
        if self.pairwise:
            self.problems = [BinaryProblem((a,), (b,)) for a, b in combinations(classes, 2)]
        else:
            first = 1 if len(classes) == 2 else 0
            rest = [tuple(other for other in classes if other != c) for c in classes]
            self.problems = [BinaryProblem((c,), rest[c]) for c in classes[first:]]

    @property
    def is_worth_threads(self) -> bool:
        return len(self.training.y) > thresholds.THREADED_ROWS_PER_CLASS * self.training.n_classes

    @property
    def on_same_rows(self) -> list[list[BinaryProblem]]:
        """The problems in order, grouped where they have all their rows in common."""
        return [[each] for each in self.problems] if self.pairwise else [self.problems]

    def join(
        self,
        kernel: Kernel,
        machines: Sequence[Machine],
        rows: np.ndarray | None = None,
        **diagnostics: float,
    ) -> KernelModel:
        """Coefficients belong to `rows` if given, else to the members of each problem's classes."""
        training = self.training
        intercept = np.array([offset for _, offset in machines])
        if rows is not None or not self.pairwise:
            coefficients = np.column_stack([values for values, _ in machines])
            model = training.model(kernel, coefficients, intercept, rows, **diagnostics)
            return replace(model, pairwise=self.pairwise)

        k, starts = training.n_classes, training.starts.tolist()
        # A row has one coefficient for each of the other classes, as in LIBSVM.
        columns, outputs = np.empty((k - 1, len(training.y))), np.empty((k, k - 1), int)
        for output, ((a,), (b,)) in enumerate(self.problems):
            values, split = machines[output][0], starts[a + 1] - starts[a]
            columns[b - 1, starts[a] : starts[a + 1]] = values[:split]
            columns[a, starts[b] : starts[b + 1]] = values[split:]
            outputs[a, b - 1] = outputs[b, a] = output
        model = training.model(kernel, columns.T, intercept, None, **diagnostics)
        return replace(model, starts=training.starts, outputs=outputs, pairwise=True)


def largest_problem(multiclass: str, class_rows: np.ndarray) -> int:
    """The rows of the largest binary problem, for classes of these sizes."""
    return int(np.sort(class_rows)[-2:].sum() if multiclass == "ovo" else class_rows.sum())
