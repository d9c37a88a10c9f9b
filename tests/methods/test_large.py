"""No size threshold makes the error jump."""

import numpy as np
import pytest
from sklearn.base import clone

from kbench import (
    HyperdiskClassifier,
    ImportVectorMachine,
    KernelLogisticRegression,
    LeastSquaresSVM,
    SupportVectorMachine,
    Tuned,
    load_model,
)
from kbench.methods import ivm
from kbench.support import thresholds

LOWERED = {
    "DENSE_ROWS": 600,
    "DEFAULT_RANK": 32,
    "EXACT_HYPERDISK_ROWS": 600,
    "FLOAT64_ROWS": 100,
    "KEPT_KERNEL_BYTES": 100_000,
    "ROW_CACHE_BYTES": 100_000,
    "COARSE_START_ROWS": 300,
    "COARSE_START_SCORES": 300,
}


def clusters(n_rows, n_classes, seed):
    centres, rng = np.random.default_rng(0).normal(size=(60, 5)), np.random.default_rng(seed)
    which = rng.integers(60, size=n_rows)
    return centres[which] + 0.25 * rng.normal(size=(n_rows, 5)), which % n_classes


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        KernelLogisticRegression(100, gamma=1),
        KernelLogisticRegression(1e4, gamma=0.05, class_weight="balanced"),
        KernelLogisticRegression(100, kernel="laplacian", gamma=0.5),
        LeastSquaresSVM(10, gamma=1),
        LeastSquaresSVM(1000, gamma=0.1, multiclass="ovr"),
        HyperdiskClassifier(gamma=1, bound="1*margin"),
        SupportVectorMachine(10, gamma=1),
    ],
    ids=repr,
)
def test_the_large_data_path_is_as_accurate_as_the_exact_one(model, n_classes, monkeypatch):
    train, test = clusters(2400, n_classes, 1), clusters(4000, n_classes, 2)
    exact = clone(model).fit(*train).score(*test)
    for name, value in LOWERED.items():
        monkeypatch.setattr(thresholds, name, value)
    large = clone(model).fit(*train)
    assert large.score(*test) > exact - 0.008
    assert large.converged_


def test_the_exported_model_is_as_good_as_its_printed_error(kbench, monkeypatch):
    """A refit on all rows passes a threshold that the run's training rows did not."""
    for name, value in (LOWERED | {"DENSE_ROWS": 2000}).items():
        monkeypatch.setattr(thresholds, name, value)
    X, y = clusters(2400, 2, 1)
    np.savez("rows.npz", X=X, y=y)
    fixed = {"lssvm": {"gamma": 1, "C": 10}, "klr": {"gamma": 1, "C": 100}}
    methods = [{"method": name, "params": params, "grid": {}} for name, params in fixed.items()]
    config = {"datasets": ["rows.npz"], "evaluation": {"train_size": 0.4}, "methods": methods}
    kbench.run(config | {"scale": "none"})
    X, y = clusters(4000, 2, 2)
    for result in kbench.results():
        kbench("export", "--method", result["method"], "-o", "model.npz")
        assert np.mean(load_model("model.npz").predict(X) != y) < result["error"] + 0.005


def test_centres_stop_growing_where_few_will_do_and_say_so_where_memory_is_short(monkeypatch):
    monkeypatch.setattr(thresholds, "DENSE_ROWS", 600)
    monkeypatch.setattr(thresholds, "DEFAULT_RANK", 32)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 5))
    smooth = KernelLogisticRegression(gamma=0.1).fit(X, X[:, 0] + rng.normal(size=4000) > 0)
    assert smooth.n_vectors_ < 200
    monkeypatch.setattr(thresholds, "CENTRES_BYTES", 4 * 64**2)
    cramped = KernelLogisticRegression(100, gamma=1).fit(*clusters(2400, 2, 1))
    assert cramped.diagnostics_["rank_is_limiting"]


def test_noise_does_not_stop_the_ivm_early():
    (X, y), test = clusters(8000, 2, 1), clusters(4000, 2, 2)
    y = np.where(np.random.default_rng(0).random(len(y)) < 0.3, 1 - y, y)
    usual, by_share = (ImportVectorMachine(gamma=1, tol=tol).fit(X, y) for tol in (None, 1e-3))
    assert usual.score(*test) > by_share.score(*test) + 0.02


def test_tuning_enlarges_the_ivm_only_for_a_clear_gain(monkeypatch):
    monkeypatch.setattr(ivm, "SIZES", (15, 30, 60))
    X, y = clusters(1000, 2, 1)
    for labels, size in (y, 60), (X[:, 0] > 0, 15):
        assert Tuned("ivm", geometry="plain").fit(X, labels).best_params_["max_vectors"] == size


@pytest.mark.parametrize("method", [KernelLogisticRegression, LeastSquaresSVM])
def test_a_fit_says_which_route_it_took(method, monkeypatch):
    train = clusters(1500, 2, 1)
    assert method(gamma=1).fit(*train).route_ == "dense"
    assert method(gamma=1, max_rank=20).fit(*train).route_ == "factor"
    for name, value in LOWERED.items():
        monkeypatch.setattr(thresholds, name, value)
    assert method(gamma=1).fit(*train).route_ == "centres"


def test_a_run_stores_the_route(kbench):
    low_rank = {"method": "klr", "name": "low rank", "params": {"max_rank": 20}, "grid": {}}
    kbench.run({"datasets": ["iris"], "methods": [{"method": "klr", "grid": {}}, low_rank]})
    assert [result["splits"][0]["route"] for result in kbench.results()] == ["dense", "factor"]
