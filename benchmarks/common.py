"""The problems, and timing."""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import make_classification

from kbench import load_dataset
from kbench.data.dataset import Dataset
from kbench.data.splits import Split, holdout
from kbench.experiment.code import find_code
from kbench.experiment.folds import Arrays, Folds
from kbench.experiment.method import Method
from kbench.experiment.tuning import Tuned, Tuner
from kbench.kernels import natural_gamma

# The published SVM settings, as (C, gamma).
PUBLISHED = {"satimage": (16, 1), "usps": (10, 1 / 64), "letter": (16, 4), "shuttle": (2048, 8)}
GENERATED: dict[str, dict[str, Any]] = {
    "noisy": {"n_samples": 25_000, "flip_y": 0.3},
    "50-classes": {"n_samples": 6250, "n_classes": 50, "n_clusters_per_class": 1, "class_sep": 2},
    "5000-features": {"n_samples": 2000, "n_features": 5000, "n_redundant": 1000, "n_classes": 3},
    "imbalanced": {"n_samples": 10_000, "weights": [0.98]},
    "150-rows": {"n_samples": 188, "n_classes": 3},
}
PROBLEMS = [*PUBLISHED, *GENERATED]


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    C: float
    gamma: float


@cache
def problem(name: str) -> Problem:
    if name in PUBLISHED:
        data = load_dataset(name)
        split = Split.of_mask(np.arange(len(data.y)) < data.n_train)
    else:
        X, y = make_classification(n_informative=10, random_state=0, **GENERATED[name])
        data, split = Dataset.of_arrays(name, X, y, 0, "standard"), holdout(y, None, 0.8, [0])
    arrays = Arrays.of(data, split, data.scale)
    return Problem(*arrays[:4], *PUBLISHED.get(name, (4, natural_gamma(arrays.X))))


def timed(work: Callable[[], Any], patience: float = 2.0) -> tuple[Any, float]:
    """The result and the best time: repeated, to warm up, until `patience` seconds are spent."""
    times: list[float] = []
    while len(times) < 7 and sum(times) < patience:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, min(times)


def tune(name: str, grid: dict | None, data: Dataset, splits: list[Split]) -> Tuned:
    method = Method(find_code(name, Path()), {}, data.classes)
    rows = np.union1d(*splits[0])
    return Tuner(method, grid, Folds(data, splits, data.scale, "error"), rows, True).tune([{}])[0]


def kbench(*words: object, folder: str) -> str:
    command = [sys.executable, "-m", "kbench", *map(str, words)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def row(*cells: object, header: bool = False) -> None:
    shown = [f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else str(c) for c in cells]
    rule = "\n" + "| --- " * len(cells) + "|" if header else ""
    print("\n" * header + f"| {' | '.join(shown)} |{rule}", flush=True)
