"""Each method against an independent implementation."""

import numpy as np
import oracles
import pytest
from oracles import blobs, scaled
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from kbench import (
    HyperdiskClassifier,
    ImportVectorMachine,
    KernelLogisticRegression,
    LeastSquaresSVM,
    SGFNetwork,
    SupportVectorMachine,
    load_dataset,
)

KERNELS = [
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "linear"},
    {"kernel": "poly", "gamma": 0.1, "degree": 2, "coef0": 1.0},
]
SIGMOID = {"kernel": "sigmoid", "gamma": 0.005, "coef0": -1.0}


def matrix(X, kernel, **params):
    return pairwise_kernels(X, metric=kernel, **params)


def objective(model, X, y):
    A, K = model.model_.coefficients, rbf_kernel(model.model_.vectors, gamma=model.gamma)
    loss = -np.log(model.predict_proba(X)[np.arange(len(y)), y]).sum()
    return loss + np.vdot(A, K @ A) / (2 * model.C)


@pytest.mark.parametrize("kernel", [*KERNELS, SIGMOID])
@pytest.mark.parametrize(("n", "weights"), [(120, None), (120, {0: 5, 1: 1}), (1500, None)])
def test_svm_matches_libsvm(kernel, n, weights):
    X, y = blobs(n, 2, spread=2)
    params = {"C": 2, "tol": 1e-5, "class_weight": weights, **kernel}
    ours, theirs = SupportVectorMachine(**params).fit(X, y), SVC(**params).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=5e-3)
    assert abs(ours.n_vectors_ - len(theirs.support_)) <= 2


@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
def test_multiclass_svm_matches_libsvm(scheme):
    X, y = blobs(500, 6, spread=2)
    theirs = SVC(C=5, gamma=0.2, tol=1e-6)
    theirs = (theirs if scheme == "ovo" else OneVsRestClassifier(theirs)).fit(X[:300], y[:300])
    ours = SupportVectorMachine(5, gamma=0.2, tol=1e-6, multiclass=scheme).fit(X[:300], y[:300])
    if scheme == "ovo":
        np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    else:
        np.testing.assert_allclose(
            ours.decision_function(X), theirs.decision_function(X), atol=2e-3
        )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("classes", "weights"), [(2, None), (4, None), (3, {0: 4, 1: 1, 2: 1})])
def test_klr_and_a_full_ivm_match_logistic_regression_on_a_factor(kernel, classes, weights):
    X, y = blobs(100, classes, spread=2)
    X[:5] = X[5:10]
    expected, _ = oracles.logistic(oracles.root(matrix(X, **kernel)), y, 10, weights)
    klr = KernelLogisticRegression(10, class_weight=weights, **kernel)
    whole = ImportVectorMachine(10, max_vectors=100, tol=0, class_weight=weights, **kernel)
    greedy = ImportVectorMachine(10, max_vectors=99, tol=0, class_weight=weights, **kernel)
    for model in klr, whole, greedy:
        np.testing.assert_allclose(model.fit(X, y).predict_proba(X), expected, atol=2e-3)


@pytest.mark.parametrize("max_rank", [None, 600])
def test_float32_klr_reaches_the_objective(max_rank):
    X, y = blobs(1200, 4, spread=2)
    _, expected = oracles.logistic(oracles.root(rbf_kernel(X, gamma=0.03)), y, 30)
    model = KernelLogisticRegression(30, gamma=0.03, max_rank=max_rank).fit(X, y)
    assert objective(model, X, y) == pytest.approx(expected, rel=1e-4)
    assert ("rank_tolerance" in model.model_.diagnostics) == bool(max_rank)


@pytest.mark.parametrize("max_rank", [None, 300])
def test_klr_started_from_a_third_of_the_rows_reaches_the_objective(max_rank):
    X, y = blobs(3100, 10, features=2)
    y[:2] = 10  # a class that a third of the rows could miss
    whiten = np.linalg.pinv(oracles.root(rbf_kernel(X[::5], gamma=0.05)))
    _, expected = oracles.logistic(rbf_kernel(X, X[::5], gamma=0.05) @ whiten.T, y, 30)
    model = KernelLogisticRegression(30, gamma=0.05, max_rank=max_rank).fit(X, y)
    assert objective(model, X, y) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_full_ivm_on_more_features_than_rows(kernel):
    X, y = blobs(40, features=90, spread=4)
    X /= 20
    expected, _ = oracles.logistic(oracles.root(matrix(X, **kernel)), y, 10)
    model = ImportVectorMachine(10, max_vectors=40, tol=1e-12, **kernel).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=2e-3)


def test_a_linear_svm_of_many_classes_votes_as_libsvm_does():
    X, y = blobs(300, 5, spread=2)
    ours = SupportVectorMachine(kernel="linear", tol=1e-6).fit(X, y)
    theirs = SVC(kernel="linear", tol=1e-6, decision_function_shape="ovo").fit(X, y)
    np.testing.assert_allclose(ours.pair_margins(X), theirs.decision_function(X), atol=5e-3)


def test_float32_does_not_move_a_plane_with_a_wide_kernel_and_a_small_ridge(monkeypatch):
    X, y = blobs(1100, 2, features=10, spread=8)
    single = LeastSquaresSVM(2000, gamma=2e-5).fit(X, y).decision_function(X)
    monkeypatch.setattr("kbench.support.thresholds.FLOAT64_ROWS", 2000)
    double = LeastSquaresSVM(2000, gamma=2e-5).fit(X, y).decision_function(X)
    assert 0 < np.abs(single - double).max() < 0.01 * double.std()


@pytest.mark.parametrize("direct_rows", [3000, 10])
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_least_squares_svm_solves_suykens_system(kernel, direct_rows, monkeypatch):
    monkeypatch.setattr("kbench.support.thresholds.DIRECT_SOLVE_ROWS", direct_rows)
    X, y = blobs(400, 3, spread=1.5)
    K, weights = matrix(X, **kernel), np.random.default_rng(0).uniform(0.3, 3, len(y))
    ridges = 1 / (8 * weights * np.where(y == 0, 4, 1))
    params = {"C": 8, "class_weight": {0: 4, 1: 1, 2: 1}, **kernel}
    model = LeastSquaresSVM(multiclass="ovr", **params).fit(X, y, weights)
    expected = [oracles.least_squares_svm(K, y == c, ridges) for c in range(3)]
    np.testing.assert_allclose(model.decision_function(X), np.transpose(expected), atol=2e-3)
    pair = y != 1
    expected = oracles.least_squares_svm(K[pair][:, pair], y[pair] == 0, ridges[pair])
    margins = LeastSquaresSVM(**params).fit(X, y, weights).pair_margins(X[pair])
    np.testing.assert_allclose(margins[:, 1], expected, atol=2e-3)


def test_fast_selection_is_as_good_as_full_refits():
    X, y = blobs(60, 2, features=2, spread=1.5)
    K = rbf_kernel(X, gamma=0.5)
    model = ImportVectorMachine(10, gamma=0.5, max_vectors=6, tol=0).fit(X, y)
    reached = oracles.subset_objective(K, model.support_, y, 10)
    rng = np.random.default_rng(0)
    random = [
        oracles.subset_objective(K, rng.choice(60, 6, replace=False), y, 10) for _ in range(20)
    ]
    assert objective(model, X, y) == pytest.approx(reached, rel=1e-5)
    assert reached <= 1.05 * oracles.full_refit_ivm(K, y, 10, 6)
    assert reached < min(random)


@pytest.mark.parametrize("classes", [2, 3])
def test_exact_selection_follows_the_papers_rule(classes):
    X, y = blobs(48, classes, features=2, spread=1.5)
    model = ImportVectorMachine(10, gamma=0.5, max_vectors=6, tol=0, selection="exact").fit(X, y)
    assert model.support_.tolist() == oracles.one_newton_step_ivm(
        rbf_kernel(X, gamma=0.5), y, 10, 6
    )


def test_a_small_ivm_is_nearly_the_exact_one():
    """Adding three rows at a time leaves the objective 10% higher."""
    X, y = scaled("banana")
    reached = {"fast": [], "exact": []}
    for rows in np.arange(1800).reshape(6, -1):
        for selection, objectives in reached.items():
            model = ImportVectorMachine(30, gamma=8, max_vectors=6, tol=0, selection=selection)
            objectives.append(objective(model.fit(X[rows], y[rows]), X[rows], y[rows]))
    assert np.mean(reached["fast"]) < 1.04 * np.mean(reached["exact"])


def test_ivm_stops_by_its_rule_and_smaller_models_are_prefixes():
    X, y = blobs(400, spread=2)
    loose, tight, fixed = (
        ImportVectorMachine(10, tol=tol, max_vectors=size).fit(X, y)
        for tol, size in [(1e-2, 300), (1e-4, 300), (0, 7)]
    )
    assert loose.n_vectors_ < tight.n_vectors_ < 300
    np.testing.assert_array_equal(fixed.support_, tight.support_[:7])
    np.testing.assert_array_equal(fixed.model_.vectors, X[fixed.support_])


def test_refining_lowers_the_same_objective():
    X, y = blobs(400, 4, spread=2)
    plain, moved = (
        ImportVectorMachine(10, gamma=0.1, max_vectors=6, refine=r).fit(X, y) for r in (False, True)
    )
    full = KernelLogisticRegression(10, gamma=0.1).fit(X, y)
    assert objective(full, X, y) < objective(moved, X, y) < 0.97 * objective(plain, X, y)
    assert moved.n_vectors_ == 6
    assert not hasattr(moved, "support_")


@pytest.mark.parametrize(
    "cls", [SupportVectorMachine, KernelLogisticRegression, HyperdiskClassifier]
)
def test_a_shrunk_model_follows_the_full_one(cls):
    X, y = blobs(1200, 4, spread=1.3)
    full, small = (cls(gamma=0.05, max_vectors=size).fit(X[:500], y[:500]) for size in (None, 15))
    assert small.n_vectors_ == 15 < full.n_vectors_
    assert np.mean(small.predict(X[500:]) == full.predict(X[500:])) > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_sgf_matches_a_plain_loop(seed):
    k1, k2, m = np.random.default_rng(seed).integers(1, [45, 30, 6]).tolist()
    X, y = blobs(140, seed=seed)
    sums = oracles.sgf(X[:100], y[:100], X[100:], k1, k2, m)
    ours = np.exp(SGFNetwork(k1, k2, m).fit(X[:100], y[:100]).decision_function(X[100:]))
    visible = sums.max(axis=1) > 0
    np.testing.assert_allclose(
        ours[visible], sums[visible] / sums[visible].max(axis=1)[:, None], atol=1e-5
    )


@pytest.mark.parametrize(
    ("name", "svm", "sgf", "expected"),
    [
        ("satimage", (16, 1), (6, 26, 1), (91.30, 92.20, 1838)),
        ("letter", (16, 4), (28, 28, 2), (97.96, 97.16, 7857)),
        ("shuttle", (2048, 8), (18, 1, 3), (99.92, 99.94, 627)),
    ],
)
def test_published_settings_give_a_plain_implementations_figures(name, svm, sgf, expected):
    data = load_dataset(name)
    scaler = MinMaxScaler((-1, 1)).fit(data.X_train)
    X, X_test = scaler.transform(data.X_train), scaler.transform(data.X_test)
    models = SupportVectorMachine(svm[0], gamma=svm[1]), SGFNetwork(*sgf)
    accuracies = [100 * model.fit(X, data.y_train).score(X_test, data.y_test) for model in models]
    assert accuracies == pytest.approx(expected[:2], abs=0.1)
    assert len(SGFNetwork(*sgf, reduce=True).fit(X, data.y_train).support_) == pytest.approx(
        expected[2], rel=0.01
    )
