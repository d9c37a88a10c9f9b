"""All five methods with default tuning, as one command, against GridSearchCV(SVC) alone."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import minmax_scale, scale
from sklearn.svm import SVC

from benchmarks.common import kbench, row, timed, watch
from kbench import load_dataset
from kbench.data.splits import folds
from kbench.kernels import Gaussian
from kbench.support.space import powers

DATASETS = ["satimage", "usps", "letter", "vehicle"]
MIDDLING: dict[str, dict] = {
    "two-classes": {"n_features": 50, "flip_y": 0.05},
    "three-classes": {"n_features": 20, "n_classes": 3, "flip_y": 0.15},
    "eight-classes": {"n_features": 40, "n_classes": 8, "class_sep": 2},
}


def peer_seconds(X: np.ndarray, y: np.ndarray) -> float:
    grid = {"C": powers(-2, 10, 2), "gamma": powers(-4, 2, unit=Gaussian().natural_gamma(X))}
    search = GridSearchCV(SVC(), grid, cv=folds(y, None, 5, [0]), n_jobs=-1, refit=False)
    return timed(lambda: search.fit(X, y))[1]


def race(datasets: list, training_sets: list[tuple[np.ndarray, np.ndarray]], folder: str) -> None:
    row("work", "seconds", "peak GB", "outcome", header=True)
    Path(folder, "race.yaml").write_text(json.dumps({"datasets": datasets}))
    seconds = watch("five methods", "-m", "kbench", "run", "race.yaml", folder=folder)
    peer = sum(peer_seconds(X, y) for X, y in training_sets)
    row("GridSearchCV(SVC)", peer, "", f"{peer / seconds:.2f} times as long")
    print(kbench("report", "--tables", "error,tune_seconds", folder=folder))


def main() -> None:
    training_sets = []
    for data in map(load_dataset, DATASETS):
        X = data.X_train if data.scale == "none" else minmax_scale(data.X_train, (-1, 1))
        training_sets.append((X, data.y[: data.n_train]))
    with TemporaryDirectory() as folder:
        race(DATASETS, training_sets, folder)


def middling() -> None:
    """Generated sets of 4,000 training rows."""
    training_sets = []
    with TemporaryDirectory() as folder:
        for name, recipe in MIDDLING.items():
            X, y = make_classification(5000, n_informative=10, random_state=3, **recipe)
            X = scale(X)
            np.savez(
                Path(folder, name),
                X_train=X[:4000],
                y_train=y[:4000],
                X_test=X[4000:],
                y_test=y[4000:],
            )
            training_sets.append((X[:4000], y[:4000]))
        race([f"{name}.npz" for name in MIDDLING], training_sets, folder)
