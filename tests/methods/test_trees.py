"""kbench's own walk through the trees gives what scikit-learn's does."""

from dataclasses import replace

import numpy as np
import pytest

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
    (X, y), (new, _) = awkward_rows(300, 0, n_classes), awkward_rows(2100, 1, n_classes)
    X, new, weights = X[:, columns], new[:, columns], 1 + np.arange(300) % 3
    forest = Forest(9, min_samples_leaf=2).fit(X, y, weights)
    boosting = Boosting(10).fit(X, y, weights)
    for ours, even_share in (forest, 0.1), (boosting, 0):
        assert ours.model_.suits_float32 == (2 not in columns)
        theirs = ours.estimator_.predict_proba(ours._moved(new))
        expected = (1 - even_share) * theirs + even_share / n_classes
        np.testing.assert_allclose(ours.predict_proba(new), expected, atol=1e-6)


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
