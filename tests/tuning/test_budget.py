"""A search's budget: what each size and trait gets, and that every branch still finds the answer."""

from pathlib import Path

import numpy as np
import pytest

from kbench import Tuned
from kbench.runs.store.summary import Run
from kbench.solvers import greedy
from kbench.support import thresholds
from kbench.support.budget import Budget

X = np.random.default_rng(0).uniform(0, 4, size=(3000, 2))
Y = X.astype(int).sum(axis=1) % 2  # a chessboard, which needs a narrow kernel
LOWERED = {
    "SCREENING_ROWS": 300,
    "ROUGH_TUNING_ROWS": 300,
    "DIRECT_SOLVE_ROWS": 300,
    "ENOUGH_VALIDATION_ROWS": 400,
    "COSTLY_VALIDATION_ROWS": 200,
    "CALIBRATED_SETTINGS": 40,
}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((3000, False, True), Budget()),
        ((3001, False, True), Budget(is_rough=True)),
        ((1000, True, True), Budget(True, True)),
        ((4000, True, False), Budget(True, True)),
        ((4000, True, True), Budget(True, True, validation_rows=1200)),
        ((4001, True, False), Budget(True, True, screening_rows=2000)),
        ((9000, True, False), Budget(True, True, validation_rows=6000, screening_rows=2000)),
        ((9000, True, True, False, True), Budget(True, True, screening_rows=2000)),
        ((100, True, False, True), Budget(True, True, most_coarse=100)),
    ],
)
def test_the_budget_follows_from_the_size_and_the_traits(arguments, expected):
    assert Budget.of(*arguments) == expected


@pytest.mark.parametrize(
    ("method", "keys", "budget", "n_folds"),
    [
        ("svm", {"decision": "method"}, Budget(True, True, 400, None, 300), 2),
        ("svm", {"folds": 3}, Budget(True, True, None, 40, 300), 3),
        ("svm", {"grid": {"C": [64], "gamma": [0.01, 4]}}, Budget(is_rough=True), 5),
        ("sgf", {}, Budget(True, True, 400, 40, 300), 2),
        ("klr", {}, Budget(True, True, 200, 40, 300), 1),
        ("lssvm", {}, Budget(True, True, 200, 40, 300), 1),
        ("ivm", {"decision": "method"}, Budget(True, True, 200, None, 300), 1),
    ],
)
def test_every_branch_finds_a_narrow_kernel(method, keys, budget, n_folds, monkeypatch):
    for name, value in LOWERED.items():
        monkeypatch.setattr(thresholds, name, value)
    model = Tuned(method, geometry="plain", **keys).fit(X[:1000], Y[:1000])
    search = model._model.members[0].choice.search
    assert (search.budget, search.folds, model.search_["folds"].max()) == (budget, n_folds, n_folds)
    assert search.tried < 80 and model.score(X[1000:], Y[1000:]) > 0.9


def test_only_tuning_selects_the_ivms_vectors_roughly_and_never_a_few(monkeypatch):
    sizes, add = [], greedy._rough_round
    monkeypatch.setattr(greedy, "_rough_round", lambda *a: sizes.append(1) or add(*a))
    bits = np.random.default_rng(0).integers(2, size=(900, 8))
    y = bits[:, :5].sum(axis=1) % 2  # parity, on which a model that stops early learns nothing
    model = Tuned("ivm", geometry="plain", decision="method").fit(bits[:600], y[:600])
    assert sizes and model.score(bits[600:], y[600:]) > 0.9
    sizes.clear()
    Tuned("ivm", geometry="plain", params={"max_vectors": 20}).fit(X[:200], Y[:200])
    model.best_estimator_.fit(bits, y)
    assert not sizes


def test_a_search_for_labels_leaves_its_scores_to_the_calibrator(monkeypatch):
    monkeypatch.setattr("kbench.tuning.pipeline.refit_on_folds", None)
    model = Tuned("klr", geometry="plain", decision="method").fit(X[:600], Y[:600])
    p = model.predict_proba(X[600:])
    assert p.max(axis=1).mean() == pytest.approx(np.mean(p.argmax(axis=1) == Y[600:]), abs=0.04)


def test_a_run_stores_the_budget_and_says_who_had_fewer_folds(kbench, monkeypatch):
    monkeypatch.setattr(thresholds, "COSTLY_VALIDATION_ROWS", 40)
    kbench.run({"datasets": ["iris"], "methods": ["svm", "klr"]})
    svm, klr = Run.read(Path("results/config")).results
    assert (svm.searches[0].budget, klr.searches[0].budget) == (
        Budget(True, True),
        Budget(True, True, 40),
    )
    assert (
        "5 validation folds of the training rows, or 2 for klr"
        in kbench("report", "--format", "markdown").out
    )
