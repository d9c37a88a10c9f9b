"""The compact machine: its gradients, its budget, and its promises as an estimator."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import log_softmax
from sklearn.datasets import make_moons

from kbench import CompactKernelMachine, threads
from kbench.solvers.prototypes import Examples, Prototypes, gradients

FIXED = {"noise": 0.2, "spread": 4.0, "n_components": 2, "taught": False}


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    parts = [rng.normal(size=shape) / 2 for shape in [(4, 2), (5, 2), (5, 3), (1, 3)]]
    X, targets, weights = rng.normal(size=(9, 4)), rng.dirichlet([1, 1, 1], 9), rng.random(9)

    def loss(flat, at):
        P, V, A, b = (flat.reshape(part.shape) if j == at else part for j, part in enumerate(parts))
        scores = np.exp(-cdist(X @ P, V, "sqeuclidean")) @ A + b
        return -weights @ (targets * log_softmax(scores, axis=1)).sum(axis=1)

    found = gradients(
        Prototypes(*map(np.float32, parts)), Examples(*map(np.float32, (X, targets, weights)))
    )
    for at, part in enumerate(parts):
        np.testing.assert_allclose(
            found[at].ravel(), approx_fprime(part.ravel(), loss, 1e-6, at), atol=1e-4
        )


def test_it_tunes_itself_within_the_budget_and_repeats_for_a_seed():
    (X, y), test = (
        make_moons(200, noise=0.15, random_state=0),
        make_moons(1000, noise=0.15, random_state=1),
    )
    model = CompactKernelMachine(120).fit(X, y)
    assert model.score(*test) > 0.96
    assert model.model_bytes_ <= 120 and model.model_.vectors.dtype == np.int8
    with threads(1):
        again = CompactKernelMachine(120, **model.best_params_).fit(X, y)
    np.testing.assert_array_equal(again.predict_proba(X), model.predict_proba(X))


def test_a_budget_too_small_is_refused_with_the_least_that_does():
    X, y = np.random.default_rng(0).normal(size=(30, 50)), np.arange(30) % 3
    with pytest.raises(ValueError, match="the least is") as refusal:
        CompactKernelMachine(20).fit(X, y)
    least = int(str(refusal.value).split()[-1])
    assert (
        CompactKernelMachine(least, **FIXED | {"n_components": "auto"}).fit(X, y).model_bytes_
        == least
    )


@pytest.mark.parametrize("taught", [False, True])
def test_weights_move_the_boundary_and_units_do_not(taught):
    X, y = make_moons(300, noise=0.5, random_state=0)
    model = CompactKernelMachine(200, **FIXED | {"taught": taught})
    usual = model.fit(X, y).predict(X)
    assert np.mean(model.fit(1e4 * X + 1e6, y).predict(1e4 * X + 1e6) == usual) > 0.95
    by_rows = model.fit(X, y, sample_weight=1 + 9 * y).predict(X)
    by_class = model.set_params(class_weight={0: 1, 1: 10}).fit(X, y).predict(X)
    np.testing.assert_array_equal(by_rows, by_class)
    assert by_rows.mean() > usual.mean() + 0.05
