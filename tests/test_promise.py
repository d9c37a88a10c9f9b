"""The exported file scores on new rows as the run said that it would."""

from dataclasses import replace
from itertools import cycle, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from kbench import load_model
from kbench.report.statistics.uncertainty import standard_error
from kbench.runs.store.summary import Run
from kbench.tuning.metrics import METRICS, Predictions

FEATURES, N_ROWS = list("abcd"), 900
METRIC_PAIRS = cycle(
    [("error", "f1"), ("balanced_error", "auc"), ("mcc", "log_loss")] * 4
    + [("f1", "balanced_error")]
)
METHODS = cycle(["svm", "klr", "hyperdisk", "sgf", "logistic"])
CASES = [
    (protocol, is_skewed, is_weighted, metric, next(METHODS))
    for protocol, is_skewed, is_weighted in product(
        ["random", "group", "time"], *[[False, True]] * 2
    )
    for metric in next(METRIC_PAIRS)
]


def population(rng, n_rows, protocol, is_skewed, is_weighted):
    """Under groups and time, each ten rows are alike in c, d and their luck, which is no use later."""
    X, unit = rng.normal(size=(n_rows, 4)), np.arange(n_rows) // 10
    logits = 2.5 * X[:, 0] + 1.5 * np.abs(X[:, 1]) - (5.5 if is_skewed else 1.2)
    if protocol != "random":
        shared = rng.normal(size=(unit[-1] + 1, 3))[unit]
        X[:, 2:] = shared[:, :2] + X[:, 2:] / 50
        logits += 1.5 * shared[:, 2]
    frame = pd.DataFrame(X, columns=FEATURES).assign(label=(rng.random(n_rows) < expit(logits)) * 1)
    return frame.assign(unit=unit, w=np.where(is_weighted & (X[:, 1] > 0), 3.0, 1.0))


def score_of_export(metric, frame):
    model, rows = load_model("model.npz"), np.arange(len(frame))
    labels, weights = frame["label"].to_numpy(), frame["w"].to_numpy()
    truth = Predictions(rows, labels, weights, rows, 2, 1, model.predict(frame))
    return metric.score(replace(truth, scores=model.predict_proba(frame)))


def test_across_protocols_skew_weights_and_metrics(kbench):
    rng, gaps = np.random.default_rng(0), {}
    for case in CASES:
        protocol, _, is_weighted, name, method = case
        population(rng, N_ROWS, *case[:3]).to_csv("data.csv", index=False)
        options = ["--drop" if protocol == "random" else f"--{protocol}", "unit"]
        options += ["--weight" if is_weighted else "--drop", "w", "--label", "label"]
        options += ["--metric", name, "--methods", method, "--geometry", "plain", "--positive", 1]
        kbench("run", "data.csv", *options, "--out", "run", "--fresh")
        kbench("export", "run", "-o", "model.npz")
        (result,), metric = Run.read(Path("run")).results, METRICS[name]
        new = score_of_export(metric, population(rng, 10_000, *case[:3]))
        gaps[case] = (metric.as_loss(new) - result.loss(metric)) / standard_error(result, metric)
    # In time order the run's models learnt from far fewer rows, so the export may well be better.
    least = {"random": -3, "group": -3, "time": -4}
    assert {case: gap for case, gap in gaps.items() if not least[case[0]] < gap < 3} == {}
    assert np.mean(list(gaps.values())) == pytest.approx(0, abs=0.5)  # in standard errors


def test_failures_in_bursts_are_found_as_often_as_promised(kbench):
    rng = np.random.default_rng(0)

    def rows(fails):
        X = rng.normal(size=(len(fails), 4)) + np.outer(fails, [1.5, 0, 0, 0])
        return pd.DataFrame(X, columns=FEATURES).assign(w=1.0, label=fails * 1)

    fails = np.isin(np.arange(1000), np.r_[100:115, 300:315, 820:835])
    rows(fails).assign(w=np.arange(1000)).to_csv("data.csv", index=False)
    kbench("run", "data.csv", "--time", "w", "--methods", "svm,klr,hyperdisk,logistic")
    new, metric = rows(rng.random(10_000) < 0.045), METRICS["balanced_error"]
    for result in kbench.results():
        kbench("export", "--method", result["method"], "-o", "model.npz")
        found = score_of_export(metric, new)  # the best possible is 0.227
        assert found < 0.3 and found == pytest.approx(result["balanced_error"], abs=0.15)
