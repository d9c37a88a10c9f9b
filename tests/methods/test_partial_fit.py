"""Rows that are added to an SGF network give the network of one fit on them all."""

import numpy as np
import pytest
from oracles import blobs
from sklearn.base import clone

from kbench import SGFNetwork, Tuned
from kbench.methods import gaussian_rows


def assert_same(grown, whole, X):
    np.testing.assert_array_equal(grown.classes_, whole.classes_)
    np.testing.assert_array_equal(grown.support_, whole.support_)
    np.testing.assert_allclose(grown.model_.widths, whole.model_.widths, rtol=1e-12)
    np.testing.assert_allclose(grown.class_scores(X), whole.class_scores(X), rtol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_any_batches_give_the_whole_network(seed):
    rng = np.random.default_rng(seed)
    X, y = blobs(400, 4, features=rng.choice([2, 9]), seed=seed)
    X, y = (
        X.round(rng.choice([0, 9])),
        np.array(["b", "dd", "a", "ccc"])[y],
    )  # rounding makes copies
    y[-3:] = "aa"  # a class that comes late, and is rarer than k1
    weights = rng.integers(3, size=400) if seed % 2 else None
    options = {"reduce": seed % 3 == 0, "class_weight": "balanced" if seed % 4 == 0 else None}
    grown = SGFNetwork(k1=rng.integers(1, 30), **options)
    for part in np.split(
        np.arange(400), [15, *np.sort(rng.choice(np.arange(20, 395, 10), 4, False))]
    ):
        grown.partial_fit(
            X[part], y[part], sample_weight=None if weights is None else weights[part]
        )
    assert_same(grown, clone(grown).fit(X, y, weights), X + 0.1)


def test_rows_may_come_one_at_a_time_once_the_classes_are_named():
    X, y = blobs(40)
    X, y = X[np.argsort(-y)], np.sort(y)[::-1]
    grown = SGFNetwork().partial_fit(X[:1], y[:1], classes=[0, 1, 2])
    assert grown.predict(X).tolist() == [2] * 40
    for at in range(1, 40):
        grown.partial_fit(X[at : at + 1], y[at : at + 1])
    assert_same(grown, SGFNetwork().fit(X, y), X + 0.1)


def test_it_goes_on_from_a_fit_even_with_other_parameters():
    X, y = blobs(200)
    grown = SGFNetwork(k1=3).fit(X[:150], y[:150]).set_params(k1=12).partial_fit(X[150:], y[150:])
    assert_same(grown, SGFNetwork(k1=12).fit(X, y), X + 0.1)


def test_a_class_may_be_named_before_its_rows_come():
    X, y = blobs(60)
    grown = SGFNetwork().fit(X, y).partial_fit(X, y, classes=[0, 1, 2, 3])
    assert grown.classes_.tolist() == [0, 1, 2, 3] and 3 not in grown.predict(X)


def test_bad_rows_are_refused_and_change_nothing():
    X, y = blobs(60)
    model = SGFNetwork().fit(X, y)
    for rows, labels, classes in (
        (X[:, :2], y, None),
        (X, y + 1, [0, 1, 2]),
        (X, y.astype(str), None),
    ):
        with pytest.raises(ValueError):
            model.partial_fit(rows, labels, classes)
    assert_same(model, SGFNetwork().fit(X, y), X)


def test_few_distances_are_measured_again(monkeypatch):
    X, y = blobs(3010, features=12)
    nearest, pairs = gaussian_rows.nearest, []

    def counted(rows, queries, k):
        pairs.append(len(rows) * len(queries))
        return nearest(rows, queries, k)

    monkeypatch.setattr(gaussian_rows, "nearest", counted)
    model = SGFNetwork().fit(X[:3000], y[:3000])
    whole = sum(pairs)
    model.partial_fit(X[3000:], y[3000:])
    assert sum(pairs) - whole < whole / 100


def test_the_default_search_keeps_the_papers_beta():
    tuned = Tuned("sgf", geometry="plain").fit(*blobs(spread=3))
    assert set(tuned.best_params_) == {"k1", "k2", "m_hat"}
    assert tuned.best_estimator_.beta == 0.7
