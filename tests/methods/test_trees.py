"""The trees, and kbench's own walk through them, give what scikit-learn's do."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from kbench.methods.trees import Boosting, Forest


def awkward_rows(n_rows, seed, n_classes):
    """Whole numbers, which may land on a threshold; a plain column, a far one and a tiny one."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    y = (X.sum(axis=1) + rng.normal(size=n_rows) > 0) + (X[:, 0] > 1) * (n_classes - 2)
    return np.c_[np.rint(3 * X[:, 0]), X[:, 1], X[:, 2] + 1e9, X[:, 3] * 1e-12], y


@pytest.mark.parametrize("columns", [[0, 1, 3], [0, 2]], ids=["float32", "float64"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_the_librarys(n_classes, columns):
    (X, y), (new, _) = awkward_rows(250, 0, n_classes), awkward_rows(2100, 1, n_classes)
    plain, plain_new = ((rows - [0, 0, 1e9, 0]) * [1, 1, 1, 2**40] for rows in (X, new))
    weights = 1 + np.random.default_rng(0).random(len(X))
    forest, boosting = Forest(9, min_samples_leaf=2), Boosting(10, min_samples_leaf=9)
    for ours, oracle, even_share in [
        (forest, RandomForestClassifier(**forest.get_params()), 0.1),
        (boosting, HistGradientBoostingClassifier(**boosting.get_params()), 0),
    ]:
        assert ours.fit(X[:, columns], y, weights).model_.suits_float32 == (2 not in columns)
        theirs = oracle.fit(plain[:, columns], y, weights).predict_proba(plain_new[:, columns])
        expected = (1 - even_share) * theirs + even_share / n_classes
        np.testing.assert_allclose(ours.predict_proba(new[:, columns]), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_boosting_bins_and_grows_as_the_library_does(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1021 + 255 * seed, 3))  # no quantile then falls between two rows
    y = np.sin(3 * X[:, 0]) + X[:, 1] + rng.normal(size=len(X)) > 0
    setting = {
        "max_iter": 12,
        "max_leaf_nodes": [2, 5, 9, None][seed],
        "min_samples_leaf": [1, 7, 30, 150][seed],
        "l2_regularization": seed / 2,
        "learning_rate": 0.3,
    }
    theirs = HistGradientBoostingClassifier(**setting).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(Boosting(**setting).fit(X, y).predict_proba(X), theirs, atol=1e-5)


def test_trees_that_lead_nowhere_or_in_circles_are_refused():
    model = Forest(3).fit(*awkward_rows(50, 0, 2)).model_
    model.check(4, 2)
    for name, wrong in (
        ("children", 0),
        ("children", 999),
        ("children", -999),
        ("roots", 999),
        ("split_columns", 4),
    ):
        damaged = getattr(model, name).copy()
        damaged.flat[0] = wrong
        with pytest.raises(ValueError, match="do not fit"):
            replace(model, **{name: damaged}).check(4, 2)
