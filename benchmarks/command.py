"""Whole commands, start-up included, against what a user of scikit-learn would run by hand."""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.preprocessing import minmax_scale, scale
from sklearn.svm import SVC

from benchmarks.common import kbench, row, timed, watch
from benchmarks.tables import tables
from kbench import load_dataset
from kbench.data.splits import folds
from kbench.kernels import Gaussian
from kbench.support.space import powers

DATASETS = ["satimage", "usps", "letter", "vehicle"]
FIRST_ROWS = 2000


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


def as_numbers(frame: pd.DataFrame) -> np.ndarray:
    numbers = pd.get_dummies(frame).astype(float)
    return scale(numbers.fillna(numbers.median()))


def middling() -> None:
    """Real tables of 4,000 training rows."""
    names, training_sets = [], []
    with TemporaryDirectory() as folder:
        for table in tables("timed"):
            X, n_train = as_numbers(pd.concat([table.X, table.X_test])), len(table.y)
            names.append(f"{Path(table.name).name}.npz")
            parts = {"X_train": X[:n_train], "X_test": X[n_train:]}
            np.savez(Path(folder, names[-1]), **parts, y_train=table.y, y_test=table.y_test)
            training_sets.append((X[:n_train], table.y))
        race([{"path": name, "as_is": True} for name in names], training_sets, folder)


def by_hand(X: np.ndarray, y: np.ndarray) -> None:
    grid = {"C": powers(-2, 6, 2), "gamma": powers(-4, 4, 2, unit=Gaussian().natural_gamma(X))}
    for model in [
        GridSearchCV(SVC(), grid, n_jobs=-1),
        RandomForestClassifier(300, n_jobs=-1),
        HistGradientBoostingClassifier(),
    ]:
        cross_val_score(model, X, y, cv=folds(y, None, 5, [0]))


def first_answer() -> None:
    """`kbench run data.csv` on 2,000 rows."""
    found = []
    row("work", "seconds", "peak GB", "outcome", header=True)
    for table in tables("timed"):
        frame, y = table.X[:FIRST_ROWS], table.y[:FIRST_ROWS]
        with TemporaryDirectory() as folder:
            frame.assign(label=y).to_csv(Path(folder, "data.csv"), index=False)
            seconds = watch(table.name, "-m", "kbench", "run", "data.csv", "--as-is", folder=folder)
        found.append((seconds, timed(partial(by_hand, as_numbers(frame), y))[1]))
        row("by hand", found[-1][1], "", f"{found[-1][1] / seconds:.2f} times as long")
    seconds, peer = np.sum(found, axis=0)
    row("all", seconds, "", f"{peer:.0f} s by hand, {peer / seconds:.2f} times as long")
