"""The SVM on noisy two-class data, against peers that tune themselves, if they are installed.

liquidSVM is `liquidsvm` on PyPI. Building it and importing it need setuptools below 80, and a value for
sysconfig's `SO`. torchkm needs PyTorch, and tunes only C, so it is given kbench's best width.
On a CPU it is too slow for the larger sizes.
"""

import sysconfig
from typing import Any

import numpy as np
from sklearn.datasets import make_classification

from benchmarks.common import Problem, ours, row, timed, tune
from benchmarks.races import tuning
from kbench import SupportVectorMachine
from kbench.data.dataset import Dataset
from kbench.data.splits import folds
from kbench.kernels import Gaussian

TEST_ROWS = 10_000


def generate(n_rows: int) -> Problem:
    X, y = make_classification(n_rows + TEST_ROWS, n_informative=10, flip_y=0.3, random_state=2)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return Problem(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:], 4, Gaussian().natural_gamma(X))


def kbench_svm(p: Problem) -> SupportVectorMachine:
    data = Dataset.of_arrays("", p.X, p.y, 0, "none")
    choice = tune("svm", None, data, folds(p.y, None, 5, [0]), all_folds=False)
    return SupportVectorMachine(**choice.setting).fit(p.X, p.y)


def liquid_svm(p: Problem, gamma: float) -> Any:
    sysconfig.get_config_vars().setdefault("SO", sysconfig.get_config_var("EXT_SUFFIX"))
    from liquidSVM import mcSVM

    return mcSVM(p.X, p.y.astype(float))


def torch_svm(p: Problem, gamma: float) -> Any:
    from torchkm.estimators import TorchKMSVC

    # With its usual 1,000 iterations it does not converge, and chooses the largest C.
    return TorchKMSVC(nC=10, max_iter=100_000, rbf_sigma=gamma / 2, device="cpu").fit(p.X, p.y)


def error(model: Any, p: Problem) -> str:
    predicted = np.reshape(model.predict(p.X_test), (TEST_ROWS, -1))[:, 0]
    return f"{np.mean(predicted != p.y_test):.2%}"


def main() -> None:
    row("work", "rows", "kbench, s", "peer, s", "ratio", "errors", header=True)
    for n_rows, peers in (2000, [torch_svm]), (6000, [liquid_svm]), (20_000, [liquid_svm]):
        p = generate(n_rows)
        if torch_svm not in peers:
            seconds, theirs, agreement = tuning.svm(p)
            row("a full grid", n_rows, seconds, theirs, theirs / seconds, agreement)
        model, seconds = ours(lambda p=p: kbench_svm(p))
        for peer in peers:
            try:
                other, theirs = timed(lambda p=p, peer=peer, gamma=model.gamma: peer(p, gamma))
            except (ImportError, OSError) as problem:
                row(peer.__name__, n_rows, seconds, "", "", f"cannot run: {problem}")
                continue
            errors = f"{error(model, p)} and {error(other, p)}"
            row(peer.__name__, n_rows, seconds, theirs, theirs / seconds, errors)
