"""The trees, and kbench's own walk through them, give what scikit-learn's do."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from kbench.methods.models.trees import TreesModel
from kbench.methods.trees import Boosting, Forest
from kbench.solvers.forest import Limits, RankedRows, grow


def awkward_rows(n_rows, seed, n_classes):
    """Whole numbers, which may land on a threshold; a plain column, a far one and a tiny one."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    y = (X.sum(axis=1) + rng.normal(size=n_rows) > 0) + (X[:, 0] > 1) * (n_classes - 2)
    return np.c_[np.rint(3 * X[:, 0]), X[:, 1], X[:, 2] + 1e9, X[:, 3] * 1e-12], y


@pytest.mark.parametrize("columns", [[0, 1, 3], [0, 2]], ids=["float32", "float64"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_boostings_probabilities_are_the_librarys(n_classes, columns):
    (X, y), (new, _) = awkward_rows(250, 0, n_classes), awkward_rows(2100, 1, n_classes)
    plain, plain_new = ((rows - [0, 0, 1e9, 0]) * [1, 1, 1, 2**40] for rows in (X, new))
    weights = 1 + np.random.default_rng(0).random(len(X))
    ours = Boosting(10, min_samples_leaf=9).fit(X[:, columns], y, weights)
    assert ours.model_.suits_float32 == (2 not in columns)
    oracle = HistGradientBoostingClassifier(**ours.get_params()).fit(plain[:, columns], y, weights)
    expected = oracle.predict_proba(plain_new[:, columns])
    np.testing.assert_allclose(ours.predict_proba(new[:, columns]), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("fewest_rows", "most_leaves", "deepest"), [(60, 9999, 99), (1, 12, 99), (25, 9999, 4)]
)
def test_a_forests_tree_is_the_librarys_on_the_same_sample(fewest_rows, most_leaves, deepest):
    rng = np.random.default_rng(fewest_rows)
    X = np.c_[rng.normal(size=(9000, 2)).astype(np.float32), rng.integers(5, size=9000)]
    y = (X + rng.normal(size=X.shape) - [0, 0, 2]).argmax(axis=1)
    counts, limits = rng.poisson(size=len(X)), Limits(3, fewest_rows, most_leaves, deepest)
    tree = TreesModel.of([grow(RankedRows.of(X, y), counts, limits, rng)], np.ones(3), True)
    oracle = DecisionTreeClassifier(
        min_samples_leaf=fewest_rows, max_leaf_nodes=most_leaves, max_depth=deepest
    ).fit(X, y, counts)
    np.testing.assert_allclose(np.exp(tree.scores(X)) - 1, oracle.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("max_features", ["sqrt", "log2", 1, 0.5, None])
def test_a_forest_averages_to_the_librarys(max_features):
    """Most columns are constant in most nodes, and a third of the rows have no weight."""
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(300, 3)), rng.random((300, 9)) < 0.05]
    y, weights = X[:, 0] + X[:, 3] + rng.normal(size=300) > 0, rng.integers(3, size=300) ** 2
    ours, theirs = (
        forest(400, max_features=max_features, random_state=0).fit(X[:150], y[:150], weights[:150])
        for forest in (Forest, RandomForestClassifier)
    )
    assert np.abs(ours.predict_proba(X) - theirs.predict_proba(X)).mean() < 0.022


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
