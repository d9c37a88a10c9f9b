"""Labels come from calibrated probabilities, by the rule that suits the metric."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from kbench import Tuned, load_model, load_run
from kbench.methods.models.rules import Likeliest, Threshold
from kbench.support.errors import InputError
from kbench.tuning.deciding import rule_for, threshold_for
from kbench.tuning.metrics import METRICS, Predictions
from kbench.tuning.recipe import Goal

MEANS = 1.2 * np.array([[0, 0, 0, 0], [1, 1, 1, 1], [1, -1, 1, -1]])


def population(n_rows, seed, shares=(0.9, 0.1), distance=1.0):
    """Rows, labels, and the true probabilities."""
    rng, means = np.random.default_rng(seed), distance * MEANS[: len(shares)]
    y = rng.choice(len(shares), n_rows, p=shares)
    X = rng.normal(size=(n_rows, 4)) + means[y]
    return X, y, softmax(X @ means.T - (means**2).sum(axis=1) / 2 + np.log(shares), axis=1)


def predictions(y, p, positive):
    rows = np.arange(len(y))
    return Predictions(rows, y, np.ones(len(y)), rows, p.shape[1], positive, p.argmax(axis=1), p)


@pytest.mark.parametrize("name", ["error", "balanced_error", "f1", "mcc"])
@pytest.mark.parametrize(
    ("shares", "positive"), [((0.93, 0.07), 1), ((0.85, 0.1, 0.05), 2), ((0.85, 0.1, 0.05), None)]
)
def test_no_other_rule_does_clearly_better_on_new_rows(name, shares, positive):
    held_out, new = (
        predictions(*population(n_rows, n_rows, shares, 0.6)[1:], positive)
        for n_rows in (1000, 30_000)
    )
    metric = METRICS[name]

    def loss(rule):
        return metric.as_loss(metric.score(replace(new, predicted=rule.labels(new.scores))))

    rivals = [Likeliest(list(np.power(shares, -power))) for power in np.linspace(0, 1.2, 13)]
    rivals += [Threshold(len(shares) - 1, level) for level in np.linspace(0.05, 0.6, 12)]
    chosen = rule_for(metric, held_out)
    assert loss(chosen) < min(map(loss, rivals)) + 0.01
    np.testing.assert_array_equal(chosen.scores(new.scores).argmax(1), chosen.labels(new.scores))


@pytest.mark.parametrize("decision", ["probabilities", "method"])
@pytest.mark.parametrize("method", ["svm", "hyperdisk", "klr"])
def test_a_model_for_auc_names_the_rare_class_and_has_real_probabilities(method, decision):
    X, y, truth = population(5000, 9)
    for seed in range(2):
        model = Tuned(method, metric="auc", decision=decision, geometry="plain")
        p = model.fit(*population(600, seed)[:2]).predict_proba(X)
        assert np.mean(model.predict(X) != y) < 0.065
        assert metrics.log_loss(y, p) < metrics.log_loss(y, truth) + 0.025


@pytest.mark.parametrize("method", ["svm", "sgf", "boosting"])
def test_balanced_labels_need_no_class_weights_and_bend_no_probability(method):
    model = Tuned(method, metric="balanced_error", geometry="plain")
    model.fit(*population(1000, 0, (0.95, 0.05))[:2])
    X, y, _ = population(8000, 1, (0.95, 0.05))
    p, is_flagged = model.predict_proba(X)[:, 1], model.predict(X) == 1
    assert "class_weight" not in model.best_params_
    assert metrics.balanced_accuracy_score(y, is_flagged) > 0.8  # the best possible is 0.885
    assert p.mean() == pytest.approx(0.05, abs=0.015)
    assert p[~is_flagged].max() < p[is_flagged].min() < 0.08


@pytest.mark.parametrize("method", ["svm", "libsvm"])
def test_an_svm_ranks_a_class_that_is_never_the_likelier(method):
    model = Tuned(method, metric="auc", geometry="plain")
    model.fit(*population(800, 0, (0.95, 0.05), 0.5)[:2])
    X, y, truth = population(5000, 1, (0.95, 0.05), 0.5)
    found, best = (metrics.roc_auc_score(y, p[:, 1]) for p in (model.predict_proba(X), truth))
    assert model.best_params_["balance"] and found > best - 0.03


@pytest.mark.parametrize("model", [KNeighborsClassifier(9), DecisionTreeClassifier(max_depth=2)])
def test_hard_zeros_do_not_flatten_the_other_probabilities(model):
    X, y, _ = population(1000, 0, (0.5, 0.5), 1.2)
    tuned = Tuned(model, geometry="plain", scale="none").fit(X, y)
    new, labels, _ = population(4000, 1, (0.5, 0.5), 1.2)
    own = metrics.brier_score_loss(labels, model.fit(X, y).predict_proba(new)[:, 1])
    assert metrics.brier_score_loss(labels, tuned.predict_proba(new)[:, 1]) < own + 0.003


def test_weights_count_in_the_calibration_and_in_the_rule():
    """Equal classes, of which one weighs a ninth, stand for a population with a rare class."""
    X, y, _ = population(800, 0, (0.5, 0.5), 0.7)
    model = Tuned("logistic", metric="balanced_error").fit(X, y, sample_weight=np.where(y, 1, 9))
    new, _, truth = population(5000, 1, (0.9, 0.1), 0.7)
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(0.1, abs=0.02)
    assert np.mean(model.predict(new) == (truth[:, 1] > 0.1)) > 0.95


def write(n_rows=300):
    X, y, _ = population(n_rows, 0)
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv("data.csv", index=False)


@pytest.mark.parametrize("decision", ["probabilities", "method"])
def test_an_option_means_what_its_key_does(kbench, decision):
    write()
    options = "--metric", "balanced_error", "--decision", decision, "--geometry", "plain"
    kbench("run", "data.csv", "--methods", "svm", *options, "--out", "options")
    keys = {"tuning": {"metric": "balanced_error"}, "decision": decision}
    said = kbench.run({"datasets": ["data.csv"], "methods": ["svm"], **keys}, "--out", "options")
    assert "0 to run" in said.err
    objective = "log loss" if decision == "probabilities" else "balanced error"
    assert f"chosen for {objective}" in kbench("report", "--format", "markdown").out


def test_a_config_keeps_the_methods_own_labels_and_an_untuned_ones_probabilities(kbench):
    write()
    kbench.run({"datasets": ["data.csv"], "methods": [{"method": "klr", "grid": {}}]})
    kbench("export", "-o", "model.npz")
    model = load_model("model.npz")
    assert (
        model.rule
        is model.members[0].calibrator
        is kbench.results()[0]["calibrate_seconds"]
        is None
    )


def test_the_class_of_interest_is_the_one_that_was_named(kbench):
    write()
    scores = {}
    for positive in [], ["--positive", "0"]:
        options = "--metric", "f1", "--methods", "logistic", *positive
        said = kbench("run", "data.csv", *options).err
        assert ("the class of interest is 1 (--positive" in said) == (not positive)
        rows, label = load_run("results/data").predictions(), 0 if positive else 1
        scores[label] = metrics.f1_score(rows["label"], rows["prediction"], pos_label=label)
        assert kbench.results()[0]["f1"] == pytest.approx(scores[label])
    assert scores[0] > scores[1] + 0.1


def test_export_says_from_which_probability_a_row_is_flagged(kbench):
    write()
    kbench("run", "data.csv", "--methods", "logistic")
    said = kbench("export", "-o", "model.npz").out
    model, X = load_model("model.npz"), population(3000, 1)[0]
    threshold = float(said.split("a row is 1 from a probability of ")[1].split()[0])
    assert np.mean((model.predict_proba(X)[:, 1] > threshold) == model.predict(X)) > 0.998


def test_a_recall_that_only_flagging_every_row_reaches_is_refused():
    y, p = np.repeat([1, 0, 1, 0], [30, 20, 20, 500]), np.repeat([0.6, 0.03], [50, 520])
    held_out = predictions(y, np.c_[1 - p, p], 1)
    assert threshold_for(Goal("recall", 0.5), held_out) == Threshold(1, 0.315)
    with pytest.raises(InputError, match=r"short of flagging every row, is 0\.588"):
        threshold_for(Goal("recall", 0.9), held_out)


@pytest.mark.parametrize("metric", ["error", "balanced_error", "f1"])
@pytest.mark.parametrize(("n_classes", "grid"), [(2, None), (3, {"C": [1.0]})])
def test_a_class_that_lies_in_one_group_is_found_and_not_overcalled(metric, n_classes, grid):
    """No fold can both learn it and test it."""
    rng = np.random.default_rng(1)

    def rows(y):
        return rng.normal(size=(len(y), 3)) + 5 * np.eye(3)[y]

    y = np.r_[np.arange(270) % (n_classes - 1), np.full(30, n_classes - 1)]
    tuned = Tuned("svm", grid=grid, metric=metric, decision="probabilities")
    tuned.fit(rows(y), y, groups=np.arange(300) // 30)
    new = np.arange(900) % n_classes
    assert metrics.recall_score(new, tuned.predict(rows(new)), average=None).min() > 0.9


def test_one_stray_label_does_not_take_the_rows_of_other_classes():
    (X, y, _), (new, _, _) = (population(500, seed, (0.5, 0.5)) for seed in (0, 1))
    y[7] = 2
    tuned = Tuned("logistic", metric="balanced_error").fit(X, y)
    assert np.mean(tuned.predict(new) == 2) < 0.01
