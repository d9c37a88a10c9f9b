"""More rows than there are, for a small model to learn from: mixtures of rows, labelled by a teacher.

The teacher is ridge regression with the Laplacian kernel on weighted features, which needs no tuning
and overfits far less than free prototypes do. Source: Bucila, Caruana and Niculescu-Mizil, "Model
compression" (KDD 2006).
"""

import numpy as np

from kbench.kernels.distances import Laplacian
from kbench.solvers.prototypes import Examples
from kbench.solvers.relevance import MAP_WIDTH, RidgeRegression, learn_mapping
from kbench.support.parallel import blocks

RIDGE = 0.1
TAUGHT_ROWS = 16_000
SWAPS_PER_NOISE = 1 / 3
BLOCK_ROWS = 1000


class Teacher:
    def __init__(self, rows: Examples) -> None:
        self.rows = rows
        self.relevance = learn_mapping(Laplacian(), *rows, is_full=False).astype(np.float32)
        weighted = rows.X * self.relevance
        self._fit = RidgeRegression(Laplacian(), MAP_WIDTH, weighted, rows.targets, rows.weights)

    def labelled_mixtures(self, noise: float, rng: np.random.Generator) -> Examples:
        """The rows, then copies that take some of their values from another row."""
        X, source = self.rows.X, np.arange(TAUGHT_ROWS) % len(self.rows.X)
        is_swapped = rng.random((len(source), X.shape[1]), np.float32) < noise * SWAPS_PER_NOISE
        is_swapped[: len(X)] = False
        mixed = np.where(is_swapped, X[rng.integers(len(X), size=len(source))], X[source])
        parts = blocks(len(mixed), BLOCK_ROWS)
        scores = np.vstack(
            [self._fit.predict(mixed[part] * self.relevance, [RIDGE])[0] for part in parts]
        )
        shares = scores.clip(1e-4, 1) ** 2  # a ridge's outputs are too timid as probabilities
        targets = shares / shares.sum(axis=1, keepdims=True)
        return Examples(mixed, targets.astype(np.float32), self.rows.weights[source])
