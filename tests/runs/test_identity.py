"""Data that differs in anything that can change a result is never taken for the same."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from kbench import load_run
from kbench.data.dataset import Column, Dataset


def three_classes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    others = np.where(X[:, 1] + rng.normal(size=300) > 0, "b", "c")
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=np.where(X[:, 0] > 1, "rare", others))
    frame.to_csv("three.csv", index=False)


def test_each_field_has_its_own_place_in_the_checksum():
    values = np.arange(1.0, 7)
    data = Dataset.of_arrays("", values[:, None], np.arange(6) % 3, 0, "none")
    changes = [
        {},
        *({name: values} for name in ("groups", "weights", "times")),
        *({"positive": c} for c in range(3)),
        {"n_test": 2},
        {"X": -data.X},
        {"y": data.y[::-1]},
        {"classes": list("abc")},
        {"columns": [Column("1", 0, list("abcdefg"))]},
    ]
    for a, b in combinations(changes, 2):
        assert replace(data, **a).checksum != replace(data, **b).checksum, (a, b)


def test_a_worker_scores_each_data_set_for_its_own_class_of_interest(isolated):
    three_classes()
    datasets = [
        {"name": c, "path": "three.csv", "label": "y", "positive": c} for c in ("rare", "b")
    ]
    config = {"datasets": datasets, "methods": [{"method": "logistic", "grid": {}}]}
    isolated.run(config | {"evaluation": {"protocol": "holdout"}}, "--jobs", 1)
    for result in isolated.results():
        rows, c = load_run("results/config").predictions(result["dataset"]), result["dataset"]
        assert result["f1"] == pytest.approx(f1_score(rows["label"] == c, rows["prediction"] == c))


@pytest.mark.parametrize("command", ["report", "compare"])
def test_runs_for_different_classes_of_interest_are_not_set_against_each_other(kbench, command):
    three_classes()
    for out, method, positive in ("A", "svm", "rare"), ("B", "logistic", "b"), ("C", "knn", "b"):
        dataset = {"path": "three.csv", "label": "y", "positive": positive}
        kbench.run(
            {"datasets": [dataset], "methods": [{"method": method, "grid": {}}]}, "--out", out
        )
    assert "A scores three for rare, and B for b" in kbench(command, "A", "B", status=2).err
    assert "knn" in kbench(command, "B", "C").out


def test_counts_as_weights_decide_the_skew_and_the_class_of_interest(kbench):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (20_000, 3))
    is_claim = rng.random(20_000) < 1 / (1 + np.exp(7 - 0.8 * X.sum(axis=1)))
    rows = pd.DataFrame(X, columns=list("abc")).assign(y=np.where(is_claim, "theft", "none"))
    counts = rows.value_counts().rename("n").reset_index()
    counts = counts[(counts["y"] == "theft") | (counts.index % 4 > 0)]  # so most rows are thefts
    counts.to_csv("counts.csv", index=False)
    said = kbench("run", "counts.csv", "--label", "y", "--weight", "n", "--methods", "logistic")
    assert "Balanced error" in said.out
    assert kbench.results()[0]["balanced_error"] < 0.33
    (data,) = load_run("results/counts")._run.manifest.datasets
    assert data.classes[data.positive] == "theft"
