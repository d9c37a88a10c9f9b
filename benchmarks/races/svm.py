"""One SVM, against the faster of scikit-learn's and its Intel extension's."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn.svm import SVC

from benchmarks.common import Problem, Race, ours, timed
from kbench import SupportVectorMachine

PEERS = {"SVC": SVC}
with suppress(ImportError):
    from sklearnex.svm import SVC as IntelSVC

    PEERS["intelex"] = IntelSVC

_fitted: dict[int, dict[str, tuple[Any, float]]] = {}


def _models(p: Problem) -> dict[str, tuple[Any, float]]:
    def work(cls: type) -> Any:
        return cls(C=p.C, gamma=p.gamma).fit(p.X, p.y)

    if id(p) not in _fitted:
        _fitted[id(p)] = {name: timed(partial(work, cls)) for name, cls in PEERS.items()}
        _fitted[id(p)]["kbench"] = ours(partial(work, SupportVectorMachine))
    return _fitted[id(p)]


def fit(p: Problem) -> Race:
    fitted = _models(p)
    peer = min(PEERS, key=lambda name: fitted[name][1])
    sizes = " and ".join(str(len(fitted[name][0].support_)) for name in ("kbench", peer))
    return Race(fitted["kbench"][1], fitted[peer][1], f"{sizes} support vectors ({peer})")


def predict(p: Problem) -> Race:
    found = {name: timed(partial(m.predict, p.X_test)) for name, (m, _) in _models(p).items()}
    peer = min(PEERS, key=lambda name: found[name][1])
    same = np.mean(found["kbench"][0] == found["SVC"][0])
    return Race(found["kbench"][1], found[peer][1], f"{same:.2%} of SVC's labels ({peer})")
