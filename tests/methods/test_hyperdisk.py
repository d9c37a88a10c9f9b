"""The hyperdisk is the paper's: against a conic solver, wherever its constraints bind."""

from functools import cache

import numpy as np
import oracles
import pytest
from oracles import blobs, scaled
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel

from kbench import AffineHullClassifier, HyperdiskClassifier, LeastSquaresSVM, Tuned
from kbench.solvers.hyperdisk import planes
from kbench.solvers.hyperdisk.problem import Solution
from kbench.support import thresholds

# The data, its parameters, whether a ball binds, and whether the bound does.
CASES = {
    "neither": ("wine", {"gamma": 0.5, "bound": None}, False, False),
    "bound": ("wine", {"gamma": 0.5, "bound": 0.03}, False, True),
    "one side at its mean": ("wine", {"gamma": 0.1, "bound": 0.019}, False, True),
    "ball": ("wine", {"kernel": "linear", "bound": None, "ceiling": 0.06}, True, False),
    "ball, ridge": ("iris", {"gamma": 1 / 64, "bound": None, "ridge": 0.01}, True, False),
    "both": ("iris", {"gamma": 0.25, "bound": 0.1, "ceiling": 0.06}, True, True),
}


def two_classes(name):
    X, y = scaled(name)
    rows = y != (2 if name == "iris" else 1)
    return X[rows], y[rows] == y[rows].max()


@cache
def expected(case):
    name, params, *_ = CASES[case]
    (X, y), params = two_classes(name), dict(params)
    kernel = {"metric": params.pop("kernel", "rbf"), "gamma": params.pop("gamma", None)}
    return oracles.hyperdisk(pairwise_kernels(X, filter_params=True, **kernel), y, **params)


@pytest.fixture(params=["usual", "smo", "interior point", "clarabel", "factor"])
def route(request, monkeypatch):
    if request.param == "smo":  # as on large data, with a store that holds only some rows
        monkeypatch.setattr(thresholds, "INTERIOR_POINT_ROWS", 0)
        monkeypatch.setattr(thresholds, "ROW_CACHE_BYTES", 0)
    if request.param == "interior point":
        for name in "by_multipliers", "by_elimination":
            monkeypatch.setattr(planes, name, lambda problem, *_: Solution(problem.means, False))
    return {"clarabel": {"solver": "clarabel"}, "factor": {"max_rank": 500}}.get(request.param, {})


@pytest.mark.parametrize("case", CASES)
def test_it_matches_the_conic_program(case, route):
    name, params, ball_binds, bound_binds = CASES[case]
    (X, y), oracle = two_classes(name), expected(case)
    assert (oracle.binding_balls > 0, oracle.bound_binds) == (ball_binds, bound_binds)
    model = HyperdiskClassifier(**params, **route).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), oracle.values, atol=5e-3)
    assert model.diagnostics_["binding_balls"] == oracle.binding_balls
    assert model.converged_


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("seed", range(12))
def test_it_matches_on_random_problems(seed):
    rng = np.random.default_rng(seed)
    X, y = blobs(rng.integers(30, 90), 2, rng.integers(6, 20), rng.uniform(0.6, 1.5), seed)
    gamma, least = 2.0 ** rng.integers(-5, 0) / X.shape[1], 1 / np.bincount(y).min()
    params = {"bound": least * rng.uniform(1, 5), "ceiling": least * rng.uniform(1.1, 9)}
    values = oracles.hyperdisk(rbf_kernel(X, gamma=gamma), y == 1, **params).values
    model = HyperdiskClassifier(gamma=gamma, **params).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), values, atol=5e-3 * np.ptp(values))


def test_rows_that_the_store_cannot_hold_are_computed_again(monkeypatch):
    y = np.arange(700) < 350
    X = np.random.default_rng(0).normal(size=(700, 10)) + 7 * np.outer(y, np.eye(10)[0])
    params = {"gamma": 0.01, "bound": 0.02, "ceiling": 0.005}
    whole = HyperdiskClassifier(**params).fit(X, y)
    monkeypatch.setattr(thresholds, "INTERIOR_POINT_ROWS", 0)
    monkeypatch.setattr(thresholds, "ROW_CACHE_BYTES", 0)
    bounded = HyperdiskClassifier(**params).fit(X, y)
    assert bounded.converged_ and bounded.diagnostics_["binding_balls"] == 2
    np.testing.assert_allclose(bounded.decision_function(X), whole.decision_function(X), atol=0.01)


@pytest.mark.parametrize("multiple", [0.05, 1, 20])
def test_a_bound_in_margins_solves_the_papers_problem_for_some_bound(multiple):
    X, y = blobs(90, 2, spread=3)
    model = AffineHullClassifier(gamma=0.1, bound=f"{multiple}*margin").fit(X, y)
    coefficients = np.abs(model.model_.coefficients[:, 0])
    assert coefficients.max() == pytest.approx(multiple)
    total = model.model_.coefficients[y[model.support_] == 1].sum()
    oracle = oracles.hyperdisk(
        rbf_kernel(X, gamma=0.1), y == 1, bound=multiple / total, balls=False
    )
    ours, theirs = (each / each.std() for each in (model.decision_function(X), oracle.values))
    np.testing.assert_allclose(ours, theirs, atol=0.02)


@pytest.mark.parametrize(
    "kernel",
    [{"kernel": "rbf", "gamma": 0.3}, {"kernel": "linear"}, {"kernel": "laplacian", "gamma": 0.1}],
)
def test_weighted_ridges_against_the_rest(kernel):
    X, y = blobs(90, 3, spread=1.5)
    K = pairwise_kernels(X, metric=kernel["kernel"], gamma=kernel.get("gamma"), filter_params=True)
    ridges, weights = np.where(y == 0, 0.01, 0.04), {0: 4, 1: 1, 2: 1}
    for cls, balls in (HyperdiskClassifier, True), (AffineHullClassifier, False):
        model = cls(ridge=0.04, multiclass="ovr", class_weight=weights, **kernel).fit(X, y)
        values = [oracles.hyperdisk(K, y == c, ridges, balls=balls).values for c in range(3)]
        np.testing.assert_allclose(model.decision_function(X), np.transpose(values), atol=3e-3)


@pytest.mark.parametrize("bound", [0.04, "2*margin"])
def test_a_weight_counts_as_copies_in_the_bound_and_the_ceiling(bound):
    X, y = blobs(80, 2, spread=0.8)
    counts = np.random.default_rng(0).integers(4, size=80)
    model = HyperdiskClassifier(gamma=0.01, bound=bound, ceiling=0.023)
    weighted = model.fit(X, y, counts).decision_function(X)
    assert model.diagnostics_["binding_balls"]
    repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).decision_function(X)
    np.testing.assert_allclose(weighted, repeated, atol=0.02)


def test_a_heavier_class_is_predicted_more():
    X, y = blobs(400, 2, spread=4)
    models = (HyperdiskClassifier(bound="1*margin", class_weight={0: 1, 1: w}) for w in (0.25, 4))
    light, heavy = (model.fit(X, y).predict(X).mean() for model in models)
    assert heavy > light + 0.1


def test_a_ball_binds_at_a_bound_in_margins_too():
    X, y = two_classes("iris")
    params = {"gamma": 0.05, "bound": "16*margin", "ceiling": 0.03}
    fast, conic = (HyperdiskClassifier(solver=s, **params).fit(X, y) for s in ("fast", "clarabel"))
    assert fast.diagnostics_["binding_balls"] == 2
    np.testing.assert_allclose(fast.decision_function(X), conic.decision_function(X), atol=0.02)


def test_overlapping_disks_are_refused_without_a_bound_and_bounded_by_default():
    X, y = blobs(200, 2, features=3, spread=1.5)
    with pytest.raises(ValueError, match="overlap"):
        HyperdiskClassifier(kernel="linear", bound=None).fit(X, y)
    for kernel in "linear", "rbf":
        accuracy = HyperdiskClassifier(kernel=kernel).fit(X[:150], y[:150]).score(X[150:], y[150:])
        rival = LeastSquaresSVM(kernel=kernel).fit(X[:150], y[:150]).score(X[150:], y[150:])
        assert accuracy > rival - 0.07


def test_a_rare_class_inside_a_common_one_still_gets_a_plane():
    rng = np.random.default_rng(0)
    y = np.arange(1000) < 50
    X = rng.normal(size=(1000, 3)) + 0.8 * np.outer(y, [1, 0, 0])
    scores = HyperdiskClassifier(kernel="linear", bound="1*margin").fit(X, y).decision_function(X)
    assert np.corrcoef(scores, X @ (X[y].mean(axis=0) - X[~y].mean(axis=0)))[0, 1] > 0.999


def test_classes_that_coincide_do_not_spoil_the_others():
    X, y = blobs(90)
    with pytest.warns(ConvergenceWarning):
        model = HyperdiskClassifier().fit(np.r_[X, np.full((3, 4), 9)], np.r_[y, 3, 4, 4])
    assert model.score(X, y) > 0.9 and model.predict(np.full((1, 4), 9)) == 4


def test_a_bound_in_margins_suits_any_scale():
    X, y = blobs(120, spread=2)
    model = HyperdiskClassifier(kernel="linear", bound="4*margin")
    plain, scaled_up = (model.fit(unit * X, y).pair_margins(unit * X) for unit in (1, 1000))
    np.testing.assert_allclose(plain, scaled_up, atol=0.02)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_multiple_beyond_what_can_be_computed_still_gives_a_plane():
    X, y = blobs(40, 2, spread=2)
    model = HyperdiskClassifier(kernel="linear", bound="1e8*margin").fit(X, y)
    assert not model.converged_ and model.score(X, y) > 0.6


def test_a_bound_scores_the_same_whatever_is_tried_beside_it():
    X, y = blobs(120, spread=2)
    model, settings = (
        HyperdiskClassifier(kernel="linear"),
        [{"bound": "64*margin"}, {"bound": "auto"}],
    )
    ((_, scores),) = model.path(X, y, X, settings)
    np.testing.assert_allclose(scores[1], model.fit(X, y).class_scores(X), atol=0.01)


def test_by_default_it_is_no_least_squares_svm():
    X, y = scaled("pima")
    tuned = Tuned("hyperdisk", geometry="plain", decision="method").fit(X, y)
    assert set(tuned.best_params_) == {"gamma", "bound", "ceiling"}
    assert tuned.best_estimator_.ridge == 0
    sizes = np.abs(tuned.best_estimator_.model_.coefficients)
    assert np.mean(sizes > 0.999 * sizes.max()) > 0.3


def test_with_a_ridge_and_no_bound_it_is_a_least_squares_svm():
    X, y = scaled("wine")
    ours, theirs = HyperdiskClassifier(ridge=0.1).fit(X, y), LeastSquaresSVM(10).fit(X, y)
    np.testing.assert_allclose(ours.pair_margins(X), theirs.pair_margins(X), atol=1e-6)


@pytest.mark.parametrize("bound", ["margin", "0*margin", "2*gap", "x*margin", "0.1", 0])
def test_a_bound_that_cannot_be_read_is_refused(bound):
    with pytest.raises(ValueError, match=r"bound must be .* 4\*margin"):
        HyperdiskClassifier(bound=bound).fit(*blobs())


def test_a_table_says_where_a_ridge_was_used(kbench):
    entries = [
        {"method": "hyperdisk", "params": {"ridge": 0}, "grid": {}},
        {"method": "hyperdisk", "params": {"ridge": 0.1}},
        {"method": "affine-hull", "grid": {"ridge": "auto"}},
    ]
    kbench.run({"datasets": ["iris"], "evaluation": {"train_size": 0.5}, "methods": entries})
    names = [result["method"] for result in kbench.results()]
    assert names == ["hyperdisk", "hyperdisk-ridge", "affine-hull-ridge"]
