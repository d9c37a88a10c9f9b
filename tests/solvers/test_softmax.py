import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from kbench.solvers.softmax import SoftmaxProblem, fit_softmax


@pytest.mark.parametrize("seed", range(8))
def test_it_reaches_the_minimum_that_scipy_finds_whether_or_not_a_bound_binds(seed):
    rng, n_classes = np.random.default_rng(seed), 2 + seed % 4
    labels = np.eye(n_classes)[rng.integers(n_classes, size=80)].T.copy()
    strengths = rng.normal(size=(2, 1, 1)) * 2
    terms = rng.normal(size=(2, n_classes, 80)) + strengths * labels
    targets, fixed = (0.97 * labels + 0.01) * rng.random(80), rng.normal(size=labels.shape)

    def loss(x):
        logits = np.tensordot(x[:2], terms, 1) + x[2:, None] + fixed
        return x[2:] @ x[2:] - np.vdot(targets, log_softmax(logits, axis=0))

    least = np.array([0.0, 1e-3])
    found = fit_softmax(SoftmaxProblem(terms, fixed, targets, 2.0), np.array([1.0, 0.5]), least)
    bounds = [(bound, None) for bound in least] + [(None, None)] * n_classes
    best = minimize(loss, np.ones(2 + n_classes), bounds=bounds, tol=1e-12)
    assert (found[0] >= least).all()
    assert loss(np.concatenate(found)) == pytest.approx(best.fun, abs=1e-4)
