"""kbench against its peers: the same data, folds, settings and cores, and the answers compared."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.linalg import cholesky
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import kbench
from benchmarks.common import Problem, problem, row, timed, tune
from kbench.data.dataset import Dataset
from kbench.data.splits import folds

SVMS = {"SVC": SVC}
with suppress(ImportError):
    from sklearnex.svm import SVC as IntelSVC

    SVMS["intelex"] = IntelSVC

Race = tuple[float, float, str]  # our seconds, the peer's, and how the answers compare


def ours(work: Callable[[], Any]) -> tuple[Any, float]:
    """A first call may compile, so ours always runs at least twice."""
    return min(timed(work, 1e-9), timed(work), key=lambda outcome: outcome[1])


def _tuning(p: Problem, name: str, grid: dict, peers: dict[str, Any], peer_grid: dict) -> Race:
    splits, data = folds(p.y, None, 3, [0]), Dataset.of_arrays("", p.X, p.y, 0, "none")
    tuned, seconds = ours(lambda: tune(name, grid, data, splits))

    def search(peer: str, jobs: int, space: dict, cv: list) -> tuple[Any, float]:
        searcher = GridSearchCV(peers[peer](), space, cv=cv, n_jobs=jobs, refit=False)
        return timed(lambda: searcher.fit(p.X, p.y))

    # A small probe picks the fastest peer and n_jobs; only that one runs the whole grid.
    middle = {key: [values[len(values) // 2]] for key, values in peer_grid.items()}
    options = [
        (peer, jobs)
        for peer in peers
        for jobs in (-1, 1)
        if (peer, jobs) != ("SVC", 1) or len(p.y) < 1000
    ]
    for option in options:
        GridSearchCV(peers[option[0]](), middle, cv=2, n_jobs=option[1]).fit(
            p.X[:100], np.arange(100) % 2
        )
    probe = peer_grid if len(p.y) < 1000 else middle
    best = min(options, key=lambda option: search(*option, probe, splits[:2])[1])
    theirs, peer_seconds = search(*best, peer_grid, splits)
    errors = f"{tuned.record['validation_error']:.2%} and {1 - theirs.best_score_:.2%}"
    return seconds, peer_seconds, f"best error {errors} ({best[0]}, n_jobs={best[1]})"


def svm_tuning(p: Problem) -> Race:
    grid = {
        "C": [p.C * 2.0**power for power in range(-3, 4)],
        "gamma": [p.gamma / 2, p.gamma, 2 * p.gamma],
    }
    return _tuning(p, "svm", grid, SVMS, grid)


def sgf_tuning(p: Problem) -> Race:
    ks = list(range(1, 31))
    return _tuning(
        p,
        "sgf",
        {"k1": ks, "k2": ks, "m_hat": ks[:5]},
        {"k-NN": KNeighborsClassifier},
        {"n_neighbors": ks},
    )


_fitted: dict[int, dict[str, tuple[Any, float]]] = {}


def _svms(p: Problem) -> dict[str, tuple[Any, float]]:
    if id(p) not in _fitted:
        _fitted[id(p)] = {
            "kbench": ours(lambda: kbench.SupportVectorMachine(p.C, gamma=p.gamma).fit(p.X, p.y)),
            **{
                name: timed(lambda cls=cls: cls(C=p.C, gamma=p.gamma).fit(p.X, p.y))
                for name, cls in SVMS.items()
            },
        }
    return _fitted[id(p)]


def svm_fit(p: Problem) -> Race:
    fitted = _svms(p)
    peer = min(SVMS, key=lambda name: fitted[name][1])
    sizes = [len(fitted[name][0].support_) for name in ("kbench", peer)]
    return (
        fitted["kbench"][1],
        fitted[peer][1],
        f"{sizes[0]} and {sizes[1]} support vectors ({peer})",
    )


def svm_predict(p: Problem) -> Race:
    found = {
        name: timed(lambda model=model: model.predict(p.X_test))
        for name, (model, _) in _svms(p).items()
    }
    peer = min(SVMS, key=lambda name: found[name][1])
    same = np.mean(found["kbench"][0] == found["SVC"][0])
    return found["kbench"][1], found[peer][1], f"{same:.2%} of SVC's labels ({peer})"


def klr_fit(p: Problem) -> Race | None:
    if len(p.y) > 22_000:
        return None  # the peer's factor would not fit
    C = 10 * p.C
    model, seconds = ours(lambda: kbench.KernelLogisticRegression(C, gamma=p.gamma).fit(p.X, p.y))
    A, vectors = model.model_.coefficients, model.model_.vectors
    penalty = sum(
        np.vdot(A[at : at + 2000], rbf_kernel(vectors[at : at + 2000], vectors, p.gamma) @ A)
        for at in range(0, len(A), 2000)
    )
    objective = log_loss(p.y, model.predict_proba(p.X), normalize=False) + penalty / (2 * C)

    def factor() -> np.ndarray:
        K = rbf_kernel(p.X, p.X.copy(), gamma=p.gamma)
        K.flat[:: len(K) + 1] += 1e-9
        return cholesky(K.T, overwrite_a=True, check_finite=False).T

    L, factoring = timed(factor)
    outcomes = []
    for solver in ("newton-cg", "lbfgs")[: 2 if len(p.y) < 8000 else 1]:
        # Tighten the tolerance, warm-started, until it is within 1e-4 of ours.
        peer, spent = (
            LogisticRegression(C=C, solver=solver, warm_start=True, max_iter=5000),
            factoring,
        )
        for tol in 10 ** -np.arange(3, 9, 0.5):
            spent += timed(lambda peer=peer, tol=tol: peer.set_params(tol=tol).fit(L, p.y), 1e-9)[1]
            reached = log_loss(p.y, peer.predict_proba(L), normalize=False) + (
                peer.coef_**2
            ).sum() / (2 * C)
            if reached <= objective * (1 + 1e-4):
                break
        outcomes.append((spent, reached, solver))
    spent, reached, solver = min(outcomes)
    return seconds, spent, f"objective {objective:.3f} and {reached:.3f} ({solver})"


def ivm_fit(p: Problem) -> Race:
    """At half the SVM's gamma, since both small models want wider kernels."""
    C, gamma, points = 10 * p.C, p.gamma / 2, min(800, len(p.y))

    def nystroem(solver: str) -> Any:
        features = Nystroem(gamma=gamma, n_components=points, random_state=0)
        return make_pipeline(features, LogisticRegression(C=C, solver=solver, max_iter=2000)).fit(
            p.X, p.y
        )

    peers = [timed(lambda solver=solver: nystroem(solver)) for solver in ("lbfgs", "newton-cg")]
    peer, peer_seconds = min(peers, key=lambda outcome: outcome[1])
    target = 1 - peer.score(p.X_test, p.y_test)
    for size in 12, 25, 50, 75, 100, 150, 200, 266, 400:
        model = kbench.ImportVectorMachine(C, gamma=gamma, max_vectors=size, tol=0)
        if (error := 1 - model.fit(p.X, p.y).score(p.X_test, p.y_test)) <= target + 1e-9:
            break
    return (
        timed(lambda: model.fit(p.X, p.y))[1],
        peer_seconds,
        f"{error:.2%} with {model.n_vectors_} vectors, {target:.2%} with {points}",
    )


def hyperdisk_fit(p: Problem, ridge: float = 0.1) -> Race:
    """On up to 500 rows of each of the three largest classes: the peer is too slow for more."""
    rows = np.concatenate(
        [np.flatnonzero(p.y == c)[:500] for c in np.argsort(-np.bincount(p.y))[:3]]
    )

    def fit(solver: str) -> Any:
        return kbench.HyperdiskClassifier(gamma=p.gamma, ridge=ridge, solver=solver).fit(
            p.X[rows], p.y[rows]
        )

    (fast, seconds), (conic, peer_seconds) = (
        ours(lambda: fit("fast")),
        timed(lambda: fit("clarabel")),
    )
    same = np.mean(fast.predict(p.X_test) == conic.predict(p.X_test))
    return (
        seconds,
        peer_seconds,
        f"{same:.2%} of labels; {fast.model_.facts['binding_balls']} balls bind",
    )


RACES: dict[str, Callable[[Problem], Race | None]] = {
    "svm-fit": svm_fit,
    "svm-predict": svm_predict,
    "svm-tuning": svm_tuning,
    "sgf-tuning": sgf_tuning,
    "klr-fit": klr_fit,
    "ivm-fit": ivm_fit,
    "hyperdisk-fit": hyperdisk_fit,
    "hyperdisk-no-ridge": lambda p: hyperdisk_fit(p, 0),
}


def report(work: str, name: str) -> None:
    if race := RACES[work](problem(name)):
        seconds, peer_seconds, agreement = race
        row(work, name, seconds, peer_seconds, peer_seconds / seconds, agreement)
