from pathlib import Path

import numpy as np
import pytest
from oracles import blobs
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics.pairwise import chi2_kernel, laplacian_kernel
from sklearn.svm import SVC

import kbench as package
from kbench.kernels import KERNELS, Points

ORACLES = {
    "laplacian": lambda A, B: laplacian_kernel(A, B, gamma=1),
    "exponential": lambda A, B: np.exp(-cdist(A, B)),
    "matern": Matern(length_scale=1, nu=1.5),
    "chi2": lambda A, B: chi2_kernel(A.copy(), B.copy(), gamma=1),
}
CLASSES = [
    package.SupportVectorMachine,
    package.KernelLogisticRegression,
    package.ImportVectorMachine,
    package.HyperdiskClassifier,
]
X, Y = blobs(150, 3)
X = np.abs(X).round(1)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 2e-5)])
@pytest.mark.parametrize("name", ORACLES)
def test_a_kernel_matches_its_oracle(name, dtype, tolerance):
    rows = np.vstack([X, X + 1e-4, X]).astype(dtype)
    ours = KERNELS[name].block(Points.of(rows[:100], dtype), Points.of(rows, dtype))
    exact = rows.astype(float)
    np.testing.assert_allclose(ours, ORACLES[name](exact[:100], exact), atol=tolerance)


@pytest.mark.parametrize("name", ORACLES)
def test_the_svm_matches_libsvm_on_that_kernel(name):
    ours = package.SupportVectorMachine(kernel=name, gamma=1, tol=1e-6).fit(X[:100], Y[:100] > 0)
    theirs = SVC(kernel=ORACLES[name], tol=1e-6).fit(X[:100], Y[:100] > 0)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("cls", CLASSES)
def test_a_name_a_function_and_a_matrix_give_the_same_model(cls):
    function, train = ORACLES["laplacian"], slice(100)
    named = cls(kernel="laplacian", gamma=1).fit(X[train], Y[train]).decision_function(X)
    called = cls(kernel=function).fit(X[train], Y[train]).decision_function(X)
    matrix = function(X, X[train])
    looked_up = cls(kernel="precomputed").fit(matrix[train], Y[train]).decision_function(matrix)
    np.testing.assert_allclose(called, named, atol=0.02)
    np.testing.assert_allclose(looked_up, called, atol=0.02)


def test_a_config_takes_a_function_or_a_matrix_and_searches_over_kernels(kbench):
    Path("mine.py").write_text(
        "from sklearn.metrics.pairwise import laplacian_kernel\n"
        "def city(A, B): return laplacian_kernel(A, B, gamma=1)"
    )
    np.savez("rows.npz", X=X, y=Y)
    np.savez("gram.npz", X=ORACLES["laplacian"](X, X), y=Y)
    kernels = ["linear", "laplacian", "mine.py:city"]
    methods = [
        {"name": "f", "params": {"kernel": "mine.py:city"}, "datasets": ["rows"]},
        {
            "name": "any",
            "grid": {"kernel": kernels, "C": "auto", "gamma": "auto"},
            "datasets": ["rows"],
        },
        {"name": "m", "params": {"kernel": "precomputed"}, "datasets": ["gram"]},
    ]
    config = {"datasets": ["rows.npz", "gram.npz"], "scale": "none", "evaluation": {"folds": 2}}
    config["methods"] = [{"method": "svm", **each} for each in methods]
    kbench.run(config)
    function, searched, matrix = kbench.results()
    assert function["error"] == matrix["error"] < 0.5
    assert searched["validation_error"] <= function["validation_error"]
    Path("mine.py").write_text(Path("mine.py").read_text().replace("=1", "=2"))
    assert "2 cached, 4 to run" in kbench.run(config, "--dry-run").out
