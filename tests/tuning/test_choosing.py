"""Tuning picks the right setting for each metric, on data where a wrong pick shows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier

from kbench import Tuned, load_run
from kbench.data.splits import forward
from kbench.support import thresholds
from kbench.tuning.metrics import METRICS

RULE = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

class Rule(ClassifierMixin, BaseEstimator):
    def __init__(self, column=0, cut=1.0):
        self.column, self.cut = column, cut

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, self.column] - self.cut

    def predict(self, X):
        return (self.decision_function(X) > 0) * 1
"""


def bursts():
    """Only column b tells the failures, which come in bursts. The last 200 rows are for testing."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 3)), columns=list("abc"))
    fails = np.isin(np.arange(1000), np.r_[100:130, 420:450, 570:590, 900:930])
    return frame.assign(b=frame["b"] + 2 * fails, t=np.arange(1000), label=fails * 1)


def tuned(kbench, metric, grid):
    Path("rule.py").write_text(RULE)
    bursts().to_csv("data.csv", index=False)
    dataset = {"path": "data.csv", "time": "t", "evaluation": {"train_size": 0.8}}
    config = {"datasets": [dataset], "methods": [{"method": "rule.py:Rule", "grid": grid}]}
    kbench.run(config | {"scale": "none", "tuning": {"metric": metric}})
    return kbench.results()[0]["params"][0], load_run("results/config").search()


@pytest.mark.parametrize("metric", [name for name in METRICS if name != "calibration_error"])
def test_each_metric_prefers_the_column_that_tells(kbench, metric):
    assert tuned(kbench, metric, {"column": [0, 1, 2], "cut": [1.5]})[0]["column"] == 1


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("error", metrics.accuracy_score),
        ("balanced_error", metrics.balanced_accuracy_score),
        ("f1", metrics.f1_score),
        ("mcc", metrics.matthews_corrcoef),
    ],
)
def test_folds_without_the_rare_class_change_no_metric_of_labels(kbench, metric, score):
    cuts, rows = [0, 1, 1.5, 2, 9], bursts()[400:800]
    chosen, table = tuned(kbench, metric, {"column": [1], "cut": cuts})
    expected = [1 - score(rows["label"], rows["b"] > cut) for cut in cuts]
    assert table["validation_loss"].tolist() == pytest.approx(expected)
    assert chosen["cut"] == cuts[np.argmin(expected)] < 9


def test_a_ranking_metric_uses_the_folds_on_which_it_exists(kbench):
    rows = bursts()[:800]
    folds = [rows.iloc[test] for _, test in forward(rows["t"].to_numpy(), None, 0.5, 5)]
    aucs = [metrics.roc_auc_score(f["label"], f["b"]) for f in folds if f["label"].any()]
    table = tuned(kbench, "auc", {"column": [0, 1]})[1]
    assert len(aucs) == 2 and table["validation_loss"][1] == pytest.approx(1 - np.mean(aucs))


def test_a_race_does_not_drop_settings_on_a_fold_without_the_rare_class(kbench):
    bursts().to_csv("data.csv", index=False)
    dataset = {"path": "data.csv", "time": "t", "evaluation": {"train_size": 0.8}}
    weights = [None, {"1": 12}]
    entry = {"method": "logistic", "grid": {"class_weight": weights, "C": "auto"}}
    kbench.run({"datasets": [dataset], "methods": [entry], "tuning": {"metric": "balanced_error"}})
    (result,) = kbench.results()
    assert result["params"][0]["class_weight"] and result["balanced_error"] < 0.25


def test_weights_count_in_choosing_a_setting():
    X, y = np.zeros((100, 1)), np.arange(100) < 30
    model = Tuned(
        DummyClassifier(strategy="constant"), grid={"constant": [0, 1]}, decision="method"
    )
    assert model.fit(X, y, sample_weight=np.where(y, 5, 1)).best_params_ == {"constant": 1}


@pytest.mark.parametrize(("metric", "n_folds"), [("error", 1), ("average_precision", 3)])
def test_a_short_search_takes_folds_until_it_has_enough_of_a_rare_class(
    monkeypatch, metric, n_folds
):
    monkeypatch.setattr(thresholds, "COSTLY_VALIDATION_ROWS", 100)
    X = np.random.default_rng(0).normal(size=(1000, 2))
    model = Tuned("hyperdisk", metric=metric, geometry="plain").fit(X, np.arange(1000) < 100)
    assert model.search_["folds"].max() == n_folds
