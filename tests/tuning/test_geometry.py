"""A learnt geometry helps where columns are useless, and leaks nothing."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

from kbench import load_model
from kbench.kernels import KERNELS
from kbench.methods import MAIN
from kbench.solvers.relevance import GRADIENT_RIDGE, RidgeRegression
from kbench.support import thresholds
from kbench.tuning import geometry

HOLDOUT = {"train_size": 0.5}


def needle(n_rows, seed=0, shuffled=False):
    """Two of twelve columns matter, and one of those is skewed."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 12))
    y = np.hypot(X[:, 0], X[:, 1]) > 1.18
    X[:, 0] = np.exp(X[:, 0])
    return pd.DataFrame(X).add_prefix("x").assign(label=rng.permutation(y) if shuffled else y)


def run(kbench, frame, **keys):
    frame.to_csv("data.csv", index=False)
    kbench.run({"datasets": ["data.csv"], "evaluation": HOLDOUT, "geometry": "learned", **keys})
    return {result["method"]: result for result in kbench.results()}


def test_every_method_gains_from_one_shared_geometry(kbench, monkeypatch):
    choose, calls = geometry.choose_geometry, []
    monkeypatch.setattr(
        geometry, "choose_geometry", lambda *given: calls.append(1) or choose(*given)
    )
    names = [*MAIN, "sklearn.neighbors:KNeighborsClassifier"]
    plain = [
        {"method": name, "name": f"plain {at}", "geometry": "plain"}
        for at, name in enumerate(names)
    ]
    results = list(run(kbench, needle(500), methods=[*names, *plain, "logistic"]).values())
    assert len(calls) == 1
    assert [result["geometry"] for result in results] == ["learned"] * 6 + ["plain"] * 7
    for learnt, usual in zip(results[:6], results[6:12], strict=True):
        assert learnt["error"] < 0.7 * usual["error"], learnt["method"]
        assert learnt["geometry_seconds"] > 0 and usual["geometry_seconds"] is None


def test_shuffled_labels_stay_at_chance(kbench):
    evaluation = {**HOLDOUT, "repeats": 4}
    for result in run(
        kbench, needle(400, shuffled=True), methods=["svm", "klr"], evaluation=evaluation
    ).values():
        assert result["error"] == pytest.approx(0.5, abs=0.06)
        assert result["validation_error"] > 0.41
        assert result["log_loss"] == pytest.approx(np.log(2), abs=0.03)


@pytest.mark.parametrize("is_large", [False, True])
def test_an_exported_model_carries_it(kbench, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(thresholds, "GEOMETRY_ROWS", 200)
        monkeypatch.setattr(thresholds, "FULL_MAP_COLUMNS", 5)
    result = run(kbench, needle(600), methods=["svm"])["svm"]
    kbench("export", "-o", "model.npz")
    model, new = load_model("model.npz"), needle(2000, seed=1)
    assert np.mean(model.predict(new) != new["label"]) < 0.08
    assert result["model_bytes"] > 4 * (
        result["vectors"] * 3 + model.members[0].preprocessor.mapping.size
    )


def test_what_the_user_chose_stands(kbench):
    methods = [
        {"method": "svm", "params": {"kernel": "matern"}},
        {"method": "klr", "grid": {"gamma": [0.1, 1]}},
    ]
    results = run(kbench, needle(300), methods=methods, scale="minmax")
    assert results["svm"]["params"][0]["kernel"] == "matern"
    assert "kernel" not in results["klr"]["params"][0]
    assert results["svm"]["splits"][0]["geometry"]["scale"] == "minmax"


@pytest.mark.parametrize(
    ("kernel", "metric"), [("laplacian", "cityblock"), ("exponential", "euclidean")]
)
def test_gradients_are_those_of_the_fit(kernel, metric):
    rng = np.random.default_rng(0)
    X, targets = rng.normal(size=(30, 3)), rng.normal(size=(30, 1))
    fit = RidgeRegression(KERNELS[kernel], 2.0, X, targets, np.ones(30))

    def values(rows):
        return np.exp(-fit.kernel.gamma * cdist(rows, X, metric))

    ones = np.ones((30, 1))
    system = np.block([[0, ones.T], [ones, values(X) + GRADIENT_RIDGE * np.eye(30)]])
    a = np.linalg.solve(system, np.append(0, targets))[1:]
    without_own = [a * (np.arange(30) != i) for i in range(30)]
    numeric = np.array(
        [
            approx_fprime(x, lambda z, b=b: values([z])[0] @ b)
            for x, b in zip(X, without_own, strict=True)
        ]
    )
    found = fit.gradients()
    np.testing.assert_allclose(
        found / np.linalg.norm(found), numeric / np.linalg.norm(numeric), atol=1e-4
    )


def test_a_suite_survives_an_unreadable_file_and_leads_with_ranks(kbench):
    Path("suite").mkdir()
    for seed in range(17):
        needle(40, seed).to_csv(f"suite/set{seed}.csv", index=False)
        Path(f"suite/set{seed}.splits").write_text(" ".join(map(str, range(20 + seed))))
    Path("suite/broken.csv").write_bytes(b"")
    suite = {"path": "suite/*.csv", "evaluation": {"splits": "suite/{name}.splits"}}
    methods = [{"method": name, "grid": {}} for name in ("svm", "knn")]
    said = kbench.run({"datasets": [suite], "methods": methods}, status=1).out
    assert "Test error (%) over 17 data sets" in said and len(said.splitlines()) < 40
    results = {result["dataset"]: result for result in kbench.results()}
    assert results["set3"]["splits"][0]["n_train"] == 23
    assert (results["broken"]["status"], results["broken"]["n_rows"]) == ("failed", None)
    assert "broken" in kbench("report", "--format", "html", "--tables", "all").out
    assert "no file matches" in kbench.run({"datasets": ["none/*.csv"]}, status=2).err


def test_an_entry_for_one_file_of_a_suite_takes_its_place(kbench):
    Path("suite").mkdir()
    for seed in range(3):
        needle(40, seed).to_csv(f"suite/set{seed}.csv", index=False)
    own = {"path": "./suite/set1.csv", "evaluation": {"folds": 2}}
    config = {"datasets": ["suite/*.csv", own], "methods": [{"method": "knn", "grid": {}}]}
    kbench.run(config)
    found = [(result["dataset"], len(result["splits"])) for result in kbench.results()]
    assert found == [("set0", 5), ("set1", 2), ("set2", 5)]
    other = {"path": "suite/set2.csv", "name": "set1"}
    assert (
        "two data sets" in kbench.run(config | {"datasets": ["suite/*.csv", other]}, status=2).err
    )


TAKES_A_FUNCTION = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

class Ridge(ClassifierMixin, BaseEstimator):
    takes_kernel_function = True

    def __init__(self, kernel="rbf", gamma="scale"):
        self.kernel, self.gamma = kernel, gamma

    def fit(self, X, y):
        self.classes_, self.rows_ = np.unique(y), X
        self.weights_ = np.linalg.solve(self.kernel(X, X) + np.eye(len(X)), 2 * y - 1.0)
        return self

    def predict(self, X):
        return (self.kernel(X, self.rows_) @ self.weights_ > 0) * 1
"""


def test_scikit_learns_svm_and_a_users_class_get_the_learnt_kernel(kbench, monkeypatch):
    needle(200, 0).to_csv("data.csv", index=False)
    Path("mine.py").write_text(TAKES_A_FUNCTION)
    automatic = {"grid": {"C": "auto", "gamma": "auto"}}
    methods = [{"method": name, **automatic} for name in ("svm", "sklearn.svm:SVC", "libsvm")]
    config = {"datasets": ["data.csv"], "geometry": "learned", "evaluation": {"train_size": 0.5}}
    said = kbench.run(config | {"methods": [*methods, "mine.py:Ridge"]}).out
    ours, theirs, wrapped, mine = kbench.results()
    assert ours["params"][0]["kernel"] != "rbf" and "learnt kernel" not in said
    for other in theirs, wrapped:
        assert other["params"] == ours["params"] and other["error"] == ours["error"]
        assert other["vectors"] == pytest.approx(ours["vectors"], abs=2)
    assert mine["params"] == [{"kernel": ours["params"][0]["kernel"]}] and mine["error"] < 0.25

    monkeypatch.setattr("kbench.support.thresholds.KERNEL_FUNCTION_ROWS", 50)
    plain = [{"method": "logistic", "grid": {}}]
    said = " ".join(kbench.run(config | {"methods": methods[:2] + plain}, "--fresh").out.split())
    assert (
        "Not treated alike: a scaling and a distance were learnt for all but logistic; "
        "SVC did not get the learnt kernel; there was no tuning for logistic."
    ) in said
