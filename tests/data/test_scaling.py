import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

from kbench import Tuned
from kbench.data.dataset import Column
from kbench.data.preprocess import SCALINGS, Preprocessor
from kbench.data.storage import rounded
from kbench.methods.trees import Forest


def fit(X, scale):
    return Preprocessor.fit(X, [Column(str(j), j) for j in range(X.shape[1])], scale)


def test_robust_scaling_of_clean_columns_is_standard_scaling():
    rng = np.random.default_rng(0)
    X = np.c_[
        rng.normal(size=500), rng.random(500) < 0.01, rng.poisson(0.2, 500), np.full(500, 7.02)
    ]
    np.testing.assert_allclose(
        fit(X, "robust").transform(X), StandardScaler().fit_transform(X), atol=1e-9
    )


@pytest.mark.parametrize("n_rows", [30, 600])
def test_a_few_wild_cells_move_the_others_little_unless_scaling_is_literal(n_rows):
    clean = np.random.default_rng(0).normal(size=(n_rows, 2))
    X = clean.copy()
    X[:3, 0] = 999_999, -999, 1e30
    scaled = fit(X, "robust").transform(X)
    np.testing.assert_allclose(scaled[3:, 0], fit(clean[3:], "standard").transform(clean[3:])[:, 0])
    assert np.abs(scaled).max() < 75
    assert np.ptp(fit(X, "standard").transform(X)[3:, 0]) < 1e-9


@pytest.mark.parametrize("scale", SCALINGS)
@pytest.mark.parametrize("seed", range(4))
def test_every_scaling_keeps_the_order_of_a_column(scale, seed):
    rng = np.random.default_rng(seed)
    X = np.sort(rng.standard_cauchy(size=(300, 2)) * [1, 1e3], axis=0)
    steps = fit(X, scale)
    for each in steps, rounded(steps, X):
        assert (np.diff(each.transform(X), axis=0) > 0).all()


def test_wild_cells_that_are_the_signal_are_learnt(kbench):
    rng = np.random.default_rng(0)
    y = rng.choice(["ok", "surge", "short"], 800, p=[0.96, 0.02, 0.02])
    current = rng.normal(10, 1, 800) + np.select([y == "surge", y == "short"], [40, 400], 0)
    frame = pd.DataFrame({"current": current, "heat": rng.normal(size=800), "label": y})
    frame.to_csv("data.csv", index=False)
    config = {"datasets": ["data.csv"], "methods": ["svm", "logistic", "boosting", "compact"]}
    config |= {"evaluation": {"train_size": 0.6}, "tuning": {"metric": "balanced_error"}}
    kbench.run(config | {"decision": "probabilities"})
    assert [result["balanced_error"] < 0.02 for result in kbench.results()] == [True] * 4


def test_a_gap_gets_the_median_even_if_training_had_none():
    X = np.random.default_rng(0).lognormal(size=(100, 1))
    assert fit(X, "none").transform(np.array([[np.nan]])).item() == np.median(X)


def test_one_mistyped_number_hardly_moves_the_error_and_is_pointed_out(kbench):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3)), columns=list("abc"))
    frame["label"] = frame["a"] + 0.3 * frame["b"] > 0
    frame.to_csv("clean.csv", index=False)
    frame.loc[7, "a"] = 999_999
    frame.to_csv("typo.csv", index=False)
    errors = []
    for name in "clean", "typo":
        notes = kbench("run", f"{name}.csv", "--methods", "svm,sgf").err
        errors.append([result["error"] for result in kbench.results(name)])
    assert "column a has 1 wild value, such as 999999 at typo.csv, line 9" in notes
    np.testing.assert_allclose(*errors, atol=0.015)


def test_trees_get_the_columns_as_they_are():
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(9, size=400), rng.standard_cauchy(400) ** 3, rng.random(400) / 100]
    y = (X[:, 0] % 3 == 0) ^ (X[:, 1] > 50) ^ (rng.random(400) < X[:, 2] * 30)
    params = {"n_estimators": 20, "random_state": 0}
    ours = Tuned("forest", grid={}, params=params, decision="method").fit(X[:200], y[:200])
    expected = Forest(**params).fit(X[:200], y[:200]).predict_proba(X[200:])
    np.testing.assert_allclose(ours.predict_proba(X[200:]), expected)


@pytest.mark.parametrize(("origin", "unit"), [(1.7e9, 10), (0, 1e-12)])
def test_a_forest_splits_columns_that_float32_cannot_hold(origin, unit):
    x = np.random.default_rng(0).normal(size=(200, 1))
    model = Tuned("forest", grid={}, params={"n_estimators": 5}, decision="method")
    assert model.fit(origin + unit * x, x[:, 0] > 0).score(origin - unit * x, x[:, 0] < 0) > 0.95
