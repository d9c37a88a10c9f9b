import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as theirs

import kbench as package
from kbench.methods.models.calibrator import Scores
from kbench.tuning.calibration import fit_calibrator
from kbench.tuning.metrics import METRICS, Predictions


def rare_events(n, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.05
    return rng.normal(size=(n, 4)) + 0.6 * y[:, None], y


@pytest.mark.parametrize("method", ["svm", "ivm", "sgf"])
def test_a_rare_class_gets_its_real_share_though_labels_are_balanced(kbench, method):
    X, y = rare_events(1000, 0)
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv("data.csv", index=False)
    entry = {"method": method, "params": {"class_weight": "balanced"}, "grid": {}}
    kbench.run({"datasets": ["data.csv"], "evaluation": {"folds": 2}, "methods": [entry]})
    kbench("export", "-o", "model.npz")
    model, (new, truth) = package.load_model("model.npz"), rare_events(4000, 1)
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(y.mean(), abs=0.015)
    assert model.predict(new)[truth].mean() > 0.3
    assert kbench.results()[0]["calibration_error"] < 0.04


def predictions(n_classes, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=300)
    p = (rng.dirichlet(np.ones(n_classes), 300) + 0.3 * np.eye(n_classes)[y]).round(1) + 0.01
    p /= p.sum(axis=1, keepdims=True)
    rows, positive = np.arange(300), 1 if n_classes == 2 else None
    return Predictions(rows, y, rng.random(300), rows, n_classes, positive, p.argmax(axis=1), p)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_every_metric_matches_scikit_learn(n_classes):
    p = predictions(n_classes)
    y, labels, w = p.labels, p.predicted, {"sample_weight": p.weights}
    is_binary, indicators = n_classes == 2, np.eye(n_classes)[y]
    ranked = (y, p.scores[:, 1]) if is_binary else (indicators, p.scores)
    expected = {
        "error": 1 - theirs.accuracy_score(y, labels, **w),
        "balanced_error": 1 - theirs.balanced_accuracy_score(y, labels, **w),
        "log_loss": theirs.log_loss(y, p.scores, **w),
        "brier": n_classes * theirs.mean_squared_error(indicators, p.scores, **w),
        "auc": theirs.roc_auc_score(*ranked, **w),
        "average_precision": theirs.average_precision_score(*ranked, **w),
        "f1": theirs.f1_score(y, labels, average="binary" if is_binary else "macro", **w),
        "mcc": theirs.matthews_corrcoef(y, labels, **w),
    }
    assert {name: METRICS[name].score(p) for name in expected} == pytest.approx(expected)


def test_the_calibration_error_exposes_a_rare_class_that_gets_too_much():
    y = (np.arange(300) < 15) * 1
    even = replace(predictions(2), labels=y, weights=np.ones(300))
    errors = [
        METRICS["calibration_error"].score(replace(even, scores=np.tile([1 - p, p], (300, 1))))
        for p in (0.05, 0.39)
    ]
    assert errors == pytest.approx([0, 0.34])


def test_calibrating_many_classes_takes_bounded_memory():
    rng, k = np.random.default_rng(0), 100
    scores = Scores(rng.normal(size=(1000, k)), rng.normal(size=(1000, k * (k - 1) // 2)))
    tracemalloc.start()
    fit_calibrator([scores], np.arange(1000) % k, np.ones(1000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 1000 * k * k  # one array of every row's margins
