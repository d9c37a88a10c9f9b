"""Metrics of labels are taken over all tested rows, so a split that lacks a class changes nothing."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from kbench import load_run

NEVER = {"method": "sklearn.dummy:DummyClassifier", "name": "never"}
EAGER = {"method": "logistic", "params": {"class_weight": "balanced"}, "grid": {}}


@pytest.fixture
def bursts(kbench):
    """Three of the five test periods have no failure."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 3)), columns=list("abc"))
    fails = np.isin(np.arange(1000), np.r_[100:115, 300:315, 610:620, 820:835])
    frame["a"] += 1.5 * fails
    frame.assign(t=np.arange(1000), label=fails * 1).to_csv("data.csv", index=False)
    config = {"datasets": [{"path": "data.csv", "time": "t"}], "methods": [NEVER, EAGER]}
    return kbench.run(config | {"tuning": {"metric": "balanced_error"}}).out


def test_a_model_that_flags_nothing_is_at_chance_and_alone_is_called_a_guess(kbench, bursts):
    never, eager = kbench.results()
    assert (never["balanced_error"], never["f1"], never["mcc"]) == (0.5, 0, 0)
    assert eager["balanced_error"] < 0.35
    assert "Use logistic" in bursts
    assert "majority class: never on data." in " ".join(bursts.split())


def test_each_figure_is_scikit_learns_on_the_right_rows(kbench, bursts):
    result, rows = kbench.results()[1], load_run("results/config").predictions(method="logistic")
    pair = rows["label"], rows["prediction"]
    with_failures = [part for _, part in rows.groupby("split") if part["label"].any()]
    aucs = [metrics.roc_auc_score(part["label"], part["probability_1"]) for part in with_failures]
    expected = {
        "error": 1 - metrics.accuracy_score(*pair),
        "balanced_error": 1 - metrics.balanced_accuracy_score(*pair),
        "f1": metrics.f1_score(*pair),
        "mcc": metrics.matthews_corrcoef(*pair),
        "recall": metrics.recall_score(*pair),
        "precision": metrics.precision_score(*pair),
        "auc": np.mean(aucs),
    }
    assert {name: result[name] for name in expected} == pytest.approx(expected)


def test_which_splits_have_a_score_does_not_depend_on_the_method(kbench, bursts):
    for result in kbench.results():
        for name in "f1", "mcc", "auc", "average_precision":
            assert [split[name] is not None for split in result["splits"]] == [0, 1, 0, 1, 0]


def test_equal_counts_of_errors_tie_on_folds_of_unequal_size(kbench):
    methods = [
        {"method": "knn", "name": f"k{k}", "params": {"n_neighbors": k}} for k in range(1, 12)
    ]
    kbench.run({"datasets": ["wine"], "methods": methods})
    errors = [result["error"] for result in kbench.results()]
    assert len(set(errors)) == len({round(178 * error) for error in errors}) < len(errors)
