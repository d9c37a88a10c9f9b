from dataclasses import replace

import numpy as np
import pytest
from oracles import blobs, reduction
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from kbench import SupportVectorMachine
from kbench.kernels import KERNELS, Gaussian, Points
from kbench.kernels.matrices import gram
from kbench.solvers.basis import factorise
from kbench.solvers.linalg import importance_sample, row_products
from kbench.solvers.logistic import Loss
from kbench.solvers.neighbours import nearest, reduce_rows
from kbench.solvers.refine import Objective
from kbench.support.compiled import exp_in_place


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 3e-6), (np.float64, 1e-14)])
def test_exp_is_accurate_and_flushes_to_zero(dtype, tolerance):
    x = np.linspace(-39, 0, 10_001).astype(dtype)
    values = np.append(x, [-1e30, -np.inf]).astype(dtype)
    exp_in_place(values)
    np.testing.assert_allclose(values, [*np.exp(x.astype(float)), 0, 0], rtol=tolerance)


@pytest.mark.parametrize("features", [3, 140])
@pytest.mark.parametrize("name", ["rbf", "linear", "poly", "sigmoid"])
def test_kernels_match_scikit_learn(name, features):
    X, _ = blobs(600, features=features)
    points, gamma = Points.of(X), 0.2 / features
    expected = pairwise_kernels(
        X, metric=name, filter_params=True, gamma=gamma, degree=3, coef0=0.5
    )
    np.testing.assert_allclose(
        gram(replace(KERNELS[name], gamma=gamma, coef0=0.5), points, points), expected, atol=1e-10
    )


@pytest.mark.parametrize("seed", range(8))
def test_row_products_of_any_shape(seed):
    rng = np.random.default_rng(seed)
    n, k = rng.integers(1, 40), rng.integers(1, 9)
    matrix, vectors, rows = (
        rng.normal(size=(n, n)),
        rng.normal(size=(k, n)),
        rng.integers(n, size=seed + 1),
    )
    np.testing.assert_allclose(
        row_products(matrix, rows, vectors), vectors @ matrix[rows].T, atol=1e-12
    )


def test_importance_sampling_keeps_sums():
    weights = np.random.default_rng(0).exponential(size=5000) ** 3
    rows, factors = importance_sample(weights, 300)
    assert 280 <= len(rows) <= 301
    assert weights[rows] @ factors == pytest.approx(weights.sum(), rel=0.01)


def test_a_factor_reports_what_it_misses():
    points, kernel = Points.of(blobs(300)[0]), Gaussian(0.1)
    basis = factorise(kernel, points, 40)
    F, K = basis.features[1:], gram(kernel, points, points)
    assert basis.diagnostics == {
        "rank": 40,
        "rank_tolerance": pytest.approx(np.trace(K - F.T @ F) / 300),
    }
    np.testing.assert_allclose(F.T @ F[:, basis.pivots], K[:, basis.pivots], atol=1e-9)


@pytest.mark.parametrize("features", [2, 20])
def test_neighbours_are_the_nearest(features):
    X, _ = blobs(700, features=features)
    found = nearest(X + 1e9, X[:200] + 0.1 + 1e9, 7)
    np.testing.assert_allclose(found.distances, np.sort(cdist(X[:200] + 0.1, X))[:, :7], atol=1e-5)


def test_reduction_matches_a_plain_loop():
    X, y = blobs(200, spread=0.8)
    kept = reduce_rows(X, y).tolist()
    assert kept == reduction(X, y)
    assert len(kept) < 180


def test_smo_is_exact_when_its_cache_holds_few_rows(monkeypatch):
    monkeypatch.setattr("kbench.support.thresholds.ROW_CACHE_BYTES", 1)
    X, y = blobs(900, 2, spread=3)
    ours = SupportVectorMachine(3, gamma=0.3, tol=1e-5).fit(X, y)
    expected = SVC(C=3, gamma=0.3, tol=1e-5).fit(X, y).decision_function(X)
    np.testing.assert_allclose(ours.decision_function(X), expected, atol=2e-3)


@pytest.mark.parametrize("kind", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("classes", [2, 3])
def test_refinement_gradient_matches_finite_differences(kind, classes):
    X, y = blobs(60, classes, features=5)
    rng = np.random.default_rng(0)
    loss = Loss.of_labels(y, classes, rng.uniform(0.5, 2, 60))
    objective = Objective(
        replace(KERNELS[kind], gamma=0.1, degree=2, coef0=1.0), Points.of(X), loss, 3.0
    )
    Z, weights = X[:4].copy(), rng.normal(size=(len(loss.targets), 5))
    dZ, dw = 1e-6 * rng.normal(size=Z.shape), 1e-6 * rng.normal(size=weights.shape)
    _, by_Z, by_weights = objective(Z, weights)
    change = (objective(Z + dZ, weights + dw)[0] - objective(Z - dZ, weights - dw)[0]) / 2
    assert np.vdot(by_Z, dZ) + np.vdot(by_weights, dw) == pytest.approx(change, rel=1e-4)
