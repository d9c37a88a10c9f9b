import numpy as np
import pytest
from scipy import stats
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

from kbench import ARDClassifier, Tuned
from kbench.methods import ard
from kbench.solvers.likelihood import CONSTANT, MarginalLikelihood
from kbench.support import thresholds


def needle(n_rows, n_columns=12, seed=0):
    """Only the first two columns matter."""
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    return X, (X[:, 0] * X[:, 1] > 0) * 1


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_loss_is_scipys_likelihood_and_the_gradient_its_slope(n_classes):
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(40, 3)), np.arange(40) % n_classes, rng.uniform(0.5, 2, 40)
    problem, logs = MarginalLikelihood(X, y, weights), rng.normal(size=6) / 2
    free_targets = problem.targets @ np.linalg.svd(problem.targets)[2][: n_classes - 1].T

    def oracle(logs):
        signal, noise, scales = problem.hyperparameters(logs)
        K = signal * np.exp(-cdist(X * scales, X * scales, "cityblock")) + CONSTANT
        process = stats.multivariate_normal(cov=K + np.diag(noise / weights))
        priors = stats.norm.logpdf(logs, scale=problem.deviations).sum()
        return -np.sum(process.logpdf(free_targets.T)) - priors

    loss, gradient = problem.loss_and_gradient(logs)
    at_start = problem.loss_and_gradient(0 * logs)[0]
    assert loss - at_start == pytest.approx(oracle(logs) - oracle(0 * logs), abs=1e-3)
    np.testing.assert_allclose(gradient, approx_fprime(logs, oracle, 1e-6), atol=2e-3)


def test_it_finds_the_columns_that_matter_and_predicts_as_the_process_does(monkeypatch):
    (X, y), (X_new, y_new), learnt = needle(300), needle(500, seed=1), []
    learn = ard.learn_hyperparameters
    monkeypatch.setattr(
        ard, "learn_hyperparameters", lambda *a: learnt.append(learn(*a)) or learnt[0]
    )
    model = ARDClassifier().fit(X, y)
    signal, noise, scales = learnt[0]
    assert scales[:2].min() > 10 * np.median(scales) and model.score(X_new, y_new) > 0.93

    def kernel(rows):
        return signal * np.exp(-cdist(rows * scales, X * scales, "cityblock")) + 1e6

    mean = kernel(X_new) @ np.linalg.solve(kernel(X) + noise * np.eye(300), 2.0 * y - 1)
    np.testing.assert_allclose(model.decision_function(X_new), mean, atol=1e-4)


def test_weights_decide_which_rows_it_believes():
    X, _ = needle(400)
    is_light = np.arange(400) % 2 == 0
    y = np.where(is_light, X[:, 3] > 0, X[:, 4] > 0)
    for weights, column in (np.where(is_light, 0.02, 1), 4), (np.where(is_light, 50, 1), 3):
        assert ARDClassifier().fit(X, y, weights).column_weights_.argmax() == column


def test_many_rows_get_a_sample_for_the_weights_and_centres_for_the_fit(monkeypatch):
    for name, value in {"LIKELIHOOD_ROWS": 300, "DENSE_ROWS": 500, "DEFAULT_RANK": 64}.items():
        monkeypatch.setattr(thresholds, name, value)
    model = ARDClassifier().fit(*needle(1500))
    assert model.route_ == "centres" and model.score(*needle(500, seed=1)) > 0.93


def test_only_the_calibrators_folds_learn_their_weights_on_fewer_rows(monkeypatch):
    sizes, learn = [], ard.learn_hyperparameters
    monkeypatch.setattr(thresholds, "ROUGH_LIKELIHOOD_ROWS", 100)
    monkeypatch.setattr(
        ard, "learn_hyperparameters", lambda X, *rest: sizes.append(len(X)) or learn(X, *rest)
    )
    Tuned("ard").fit(*needle(300))
    assert sizes[0] == 300 and len(sizes) > 1 and max(sizes[1:]) <= 102


def test_its_probabilities_are_not_misled_by_groups_or_by_many_idle_columns():
    rng, groups = np.random.default_rng(0), np.arange(300) // 5
    X, y = rng.normal(size=(60, 200))[groups], rng.integers(2, size=60)[groups]
    X += 0.05 * rng.normal(size=X.shape)
    new = np.vstack([X[:50], rng.normal(size=(50, 200))])
    assert np.abs(Tuned("ard").fit(X, y).predict_proba(new) - 0.5).max() > 0.45
    assert np.abs(Tuned("ard").fit(X, y, groups=groups).predict_proba(new[50:]) - 0.5).max() < 0.3
