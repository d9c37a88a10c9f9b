"""Running, reading and tuning from Python."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import kbench as package
from kbench import SupportVectorMachine, Tuned
from kbench.data.dataset import Dataset
from kbench.tuning.sample import Sample


def table(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        rng.normal(size=(n_rows, 2)), columns=["size", "noise"], index=rng.permutation(n_rows)
    )
    frame["colour"] = rng.choice(["red", "green", None], n_rows)
    frame["zone"] = pd.Categorical(rng.choice([10, 20], n_rows))
    frame["is_new"] = rng.random(n_rows) < 0.5
    y = np.where((frame["size"] > 0) != (frame["colour"] == "red"), "yes", "no")
    frame.loc[frame.index[:5], "noise"] = np.nan
    return frame, y


def test_tuned_takes_a_raw_table_and_survives_a_pickle():
    (X, y), (X_new, y_new) = table(), table(seed=1)
    model = pickle.loads(pickle.dumps(clone(Tuned("svm")).fit(X, y)))
    assert model.score(X_new, y_new) > 0.9
    assert {"C", "gamma"} <= model.best_params_.keys() <= {*model.search_, "kernel"}
    np.testing.assert_allclose(model.predict_proba(X_new).sum(axis=1), 1)
    assert model.predict(X_new.assign(colour=None)[:1]).shape == (1,)


def test_tuned_predicts_as_a_run_does(kbench):
    (X, y), (X_new, y_new) = table(), table(seed=1)
    dataset = {"X": X, "y": y, "X_test": X_new, "y_test": y_new}
    keys = {"geometry": "learned", "decision": "probabilities"}
    package.run({"datasets": [dataset], "methods": ["svm"], **keys}, out="run")
    stored, model = package.load_run("run"), Tuned("svm").fit(X, y)
    assert stored.results["params"][0] == [model.best_params_]
    np.testing.assert_allclose(
        stored.predictions()["probability_yes"], model.predict_proba(X_new)[:, 1], atol=1e-6
    )
    pd.testing.assert_frame_equal(stored.search().drop(columns="split"), model.search_)


def test_tuned_wraps_any_estimator_and_keeps_its_own_settings():
    X, y = table()
    assert (
        cross_val_score(Tuned(SVC(), grid={"C": [1, 30], "gamma": "auto"}), X, y, cv=2).mean() > 0.8
    )
    model = Tuned(SupportVectorMachine(C=3, kernel="matern")).fit(X, y)
    assert (model.best_estimator_.C, model.best_estimator_.kernel) == (3, "matern")


def test_tuned_passes_scikit_learns_checks():
    folds_differ = {
        f"check_sample_weight_equivalence_on_{kind}_data": "repeated rows make other folds"
        for kind in ("dense", "sparse")
    }
    check_estimator(
        Tuned("klr", geometry="plain", grid={"C": [10, 100]}), expected_failed_checks=folds_differ
    )


def test_run_takes_rows_estimators_and_functions_into_real_workers(isolated):
    X, y = table()
    pipeline = make_pipeline(Normalizer(), KNeighborsClassifier())
    own_kernel = {"method": "svm", "params": {"kernel": lambda A, B: (1 + A @ B.T) ** 2}}
    results = package.run(
        X.assign(kind=y), label="kind", methods=[pipeline, SVC(), SVC(C=9), own_kernel]
    )
    assert results["method"].tolist() == ["Pipeline", "SVC", "SVC-2", "svm"]
    assert (results["error"] < 0.35).all()
    assert "size" in isolated("explain", "--method", "SVC-2").out


def test_bad_input_from_python_is_named(kbench):
    with pytest.raises(ValueError, match="3 rows, but the labels"):
        package.run(np.eye(3), [0, 1])
    with pytest.raises(ValueError, match="unknown method 'svn'"):
        Tuned("svn").fit(np.eye(4), [0, 1, 0, 1])


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "f1_macro"])
def test_tuned_scores_a_list_of_grids_as_grid_search_does(metric):
    X, y = make_moons(200, noise=0.3, random_state=0)
    grids = [{"kernel": ["linear"], "C": (0.01,)}, {"C": (1, 10), "gamma": np.array([0.01, 1])}]
    model = Tuned(
        SVC(), grid=grids, metric=metric, decision="method", geometry="plain", scale="none"
    )
    results, data = model.fit(X, y).cv_results_, Dataset.of_arrays("d", X, y, 0, "none")
    splits = model._recipe(data)[1].members[0].splits(Sample.of(data))
    oracle = GridSearchCV(SVC(), grids, scoring=metric, cv=splits).fit(X, y)
    assert model.best_params_ == oracle.best_params_ == results["params"][model.best_index_]
    assert model.best_score_ == pytest.approx(oracle.best_score_, abs=0.002)
    theirs = oracle.cv_results_
    for setting, score in zip(results["params"], results["mean_test_score"], strict=True):
        assert score == pytest.approx(
            theirs["mean_test_score"][theirs["params"].index(setting)], abs=0.003
        )
    assert len(pd.DataFrame(results)) == 5


@pytest.mark.parametrize(
    ("method", "metric", "low", "high"),
    [("svm", "error", 0.8, 1), ("klr", "roc_auc", 0.9, 1), ("ard", "neg_log_loss", -0.5, -0.1)],
)
def test_the_best_score_is_in_the_metric_whatever_was_tuned_for(method, metric, low, high):
    X, y = make_moons(200, noise=0.3, random_state=0)
    model = Tuned(method, metric=metric, positive=1, random_state=np.random.RandomState(0))
    assert low < model.fit(X, y * 1.0).best_score_ < high


def test_no_weight_is_ignored_in_silence():
    X, y = table()
    with pytest.warns(UserWarning, match="knn cannot take weights"):
        Tuned("knn").fit(X, y, sample_weight=np.arange(len(y)) + 1)
