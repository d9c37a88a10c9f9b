"""The problems, and timing."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from sklearn.datasets import make_classification

from kbench import load_dataset
from kbench.data.dataset import Dataset
from kbench.data.splits import Split
from kbench.kernels import Gaussian
from kbench.tuning.aim import Aim
from kbench.tuning.folds import Fold, Folds
from kbench.tuning.method import Method
from kbench.tuning.metrics import ERROR
from kbench.tuning.preparation import Preparation
from kbench.tuning.recipe import find_method
from kbench.tuning.sample import Sample
from kbench.tuning.tuner import Searched, Tuner

# The published SVM settings, as (C, gamma).
PUBLISHED = {"satimage": (16, 1), "usps": (10, 1 / 64), "letter": (16, 4), "shuttle": (2048, 8)}
GENERATED: dict[str, tuple[int, dict[str, Any]]] = {  # training rows, and how to make them
    "noisy": (20_000, {"flip_y": 0.3}),
    "50-classes": (5000, {"n_classes": 50, "n_clusters_per_class": 1, "class_sep": 2}),
    "5000-features": (1600, {"n_features": 5000, "n_redundant": 1000, "n_classes": 3}),
    "imbalanced": (8000, {"weights": [0.98]}),
    "150-rows": (150, {"n_classes": 3}),
}
TEST_ROWS = 2000
PROBLEMS = [*PUBLISHED, *GENERATED]


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    C: float
    gamma: float


class Race(NamedTuple):
    seconds: float
    peer_seconds: float
    agreement: str


@cache
def problem(name: str) -> Problem:
    if name in PUBLISHED:
        data = load_dataset(name)
    else:
        n, recipe = GENERATED[name]
        X, y = make_classification(n + TEST_ROWS, n_informative=10, random_state=1, **recipe)
        data = Dataset.of_arrays(name, X, y, TEST_ROWS, "standard")
    official = Split.of_mask(np.arange(len(data.y)) < data.n_train)
    train, X_test, truth = Fold.of(Sample.of(data), official, Preparation.plain(data.scale))
    setting = PUBLISHED.get(name, (4, Gaussian().natural_gamma(train.X)))
    return Problem(train.X, train.y, X_test, truth.labels, *setting)


def timed(work: Callable[[], Any], patience: float = 2.0) -> tuple[Any, float]:
    """The result and the best time: repeated, to warm up, until `patience` seconds are spent."""
    times: list[float] = []
    while len(times) < 7 and sum(times) < patience:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, min(times)


def ours(work: Callable[[], Any]) -> tuple[Any, float]:
    """A first call may compile, so ours always runs at least twice."""
    return min(timed(work, 1e-9), timed(work), key=lambda outcome: outcome[1])


def tune(
    name: str, grid: dict | None, data: Dataset, splits: list[Split], all_folds: bool = True
) -> Searched:
    method = Method(find_method(name, {}, grid, {}, Path()), data.classes)
    folds = Folds(Sample.of(data), splits, Preparation.plain(data.scale))
    return Tuner(method, Aim(ERROR, ERROR, False, False, 0), folds, all_folds).tune([{}])[0]


def kbench(*words: object, folder: str) -> str:
    command = [sys.executable, "-m", "kbench", *map(str, words)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def row(*cells: object, header: bool = False) -> None:
    shown = [f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else str(c) for c in cells]
    rule = "\n" + "| --- " * len(cells) + "|" if header else ""
    print("\n" * header + f"| {' | '.join(shown)} |{rule}", flush=True)


def watch(name: str, *words: object, folder: str) -> float:
    """Report the seconds and the peak memory, workers included, of a Python command."""
    start, peak = time.perf_counter(), 0
    with Path(folder, "output").open("w+") as output:
        process = psutil.Popen(
            [sys.executable, *map(str, words)], cwd=folder, stdout=output, stderr=subprocess.DEVNULL
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.1)
        output.seek(0)
        said = output.readline().strip() if words[0] == "-c" else f"exit {process.returncode}"
    seconds = time.perf_counter() - start
    row(name, seconds, peak / 2**30, said)
    return seconds
