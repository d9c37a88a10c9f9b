"""Full grids on three folds, against GridSearchCV."""

from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.common import Problem, Race, ours, timed, tune
from benchmarks.races.svm import PEERS
from kbench.data.dataset import Dataset
from kbench.data.splits import folds


def svm(p: Problem) -> Race:
    grid = {
        "C": [p.C * 2.0**power for power in range(-3, 4)],
        "gamma": [p.gamma / 2, p.gamma, 2 * p.gamma],
    }
    return _race(p, "svm", grid, PEERS, grid)


def sgf(p: Problem) -> Race:
    ks = list(range(1, 31))
    grid = {"k1": ks, "k2": ks, "m_hat": ks[:5]}
    return _race(p, "sgf", grid, {"k-NN": KNeighborsClassifier}, {"n_neighbors": ks})


def _race(p: Problem, name: str, grid: dict, peers: dict[str, Any], peer_grid: dict) -> Race:
    splits, data = folds(p.y, None, 3, [0]), Dataset.of_arrays("", p.X, p.y, 0, "none")
    tuned, seconds = ours(lambda: tune(name, grid, data, splits))

    def search(peer: str, jobs: int, space: dict, cv: list) -> tuple[Any, float]:
        searcher = GridSearchCV(peers[peer](), space, cv=cv, n_jobs=jobs, refit=False)
        return timed(lambda: searcher.fit(p.X, p.y))

    # A probe picks the fastest peer and n_jobs; only that one runs the whole grid.
    is_small = len(p.y) < 1000
    middle = {key: [values[len(values) // 2]] for key, values in peer_grid.items()}
    options = [(peer, -1) for peer in peers]
    options += [(peer, 1) for peer in peers if is_small or peer != "SVC"]  # SVC has one thread
    for peer, jobs in options:  # starts the peer's workers
        GridSearchCV(peers[peer](), middle, cv=2, n_jobs=jobs).fit(p.X[:100], np.arange(100) % 2)
    probe = peer_grid if is_small else middle
    peer, jobs = min(options, key=lambda option: search(*option, probe, splits[:2])[1])
    theirs, peer_seconds = search(peer, jobs, peer_grid, splits)
    errors = f"{tuned.search.validation_error:.2%} and {1 - theirs.best_score_:.2%}"
    return Race(seconds, peer_seconds, f"best error {errors} ({peer}, n_jobs={jobs})")
