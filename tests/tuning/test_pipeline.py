"""A pipeline sees only its training rows, and `export` and `explain` make the one that a run made."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from kbench import SupportVectorMachine, Tuned, load_model
from kbench.data.dataset import Dataset
from kbench.data.splits import folds
from kbench.runs import cell as cells
from kbench.runs.config import check
from kbench.runs.config.source import Source
from kbench.runs.plan import Plan
from kbench.tuning.folds import Folds
from kbench.tuning.preparation import Preparation
from kbench.tuning.recipe import Cell
from kbench.tuning.records import Geometry
from kbench.tuning.sample import Sample

N_ROWS = 160
PROTOCOLS = {
    "test set": ({}, {"n_test": 40}),
    "random holdout": ({"protocol": "holdout"}, {}),
    "given splits": ({"splits": "splits.txt"}, {}),
    "cv": ({}, {}),
    "cv with groups": ({}, {"groups": np.arange(N_ROWS) // 4}),
    "cv with weights": ({}, {"weights": 1.0 + np.arange(N_ROWS) % 5}),
    "per-class": ({"per_class": [30]}, {}),
    "forward": ({}, {"times": np.arange(N_ROWS) * 37 % N_ROWS}),
    "best-cv": ({"protocol": "best-cv"}, {}),
}


def ring(seed=0):
    """Two of six columns matter, so a map is learnt. Some cells are missing."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N_ROWS, 6))
    y = (np.hypot(X[:, 0], X[:, 1]) > 1.3) * 1
    X[::13, 2] = np.nan
    return replace(Dataset.of_arrays("data", X, y, 0, "robust"), positive=1)


@pytest.mark.parametrize("decision", ["method", "probabilities"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_test_rows_change_no_bit_of_the_search_or_the_model(
    kbench, monkeypatch, protocol, decision
):
    evaluation, fields = PROTOCOLS[protocol]
    Path("splits.txt").write_text(" ".join(map(str, range(0, N_ROWS, 2))))
    keys = {"datasets": [{"name": "data", "path": "data"}], "evaluation": evaluation}
    keys |= {"methods": ["svm"], "geometry": "learned", "tuning": {"metric": "f1"}}
    keys["decision"] = decision
    if protocol == "best-cv":  # whose search sees the test rows by design, and says so
        keys |= {"methods": [{"method": "svm", "grid": {}}], "geometry": "plain"}
    plan = Plan(check(source := Source(keys)), source, {"data": replace(ring(), **fields)})
    cell, data = plan.cells[0].cell, plan.datasets["data"].data
    split = cell.splits(data)[0]
    X, y = data.X.copy(), data.y.copy()
    X[split.test], y[split.test] = 1e4 * ring(1).X[split.test], 1 - y[split.test]
    weights = None if data.weights is None else np.where(y == data.y, data.weights, 99)

    fit, made = cells.fit_pipeline, []
    monkeypatch.setattr(
        cells, "fit_pipeline", lambda *a, **k: made.append(fit(*a, **k)) or made[-1]
    )
    monkeypatch.setattr(Cell, "splits", lambda *_: [split])  # which the labels stratify
    outcomes = []
    for each in data, replace(data, X=X, y=y, weights=weights):
        learnt = cells.shared_geometry(cell, each) if cell.recipe.geometry_scales else []
        (finished,) = cells.run_cells([cell], each, *learnt)
        model = made[-1]
        answers = model.labels(ring(2).X), model.probabilities(ring(2).X)
        parts = model.preprocessor, model.fitted.portable().coefficients, model.calibrator
        outcomes.append(pickle.dumps([finished.search_log, parts, model.rule, answers]))
    assert outcomes[0] == outcomes[1]
    assert protocol == "best-cv" or len(finished.search_log.points) > 1


def test_a_folds_scaling_and_map_have_not_seen_its_validation_rows():
    sample, geometry = Sample.of(ring()), Geometry("robust", "exponential", "full")
    splits, shared = folds(sample.y, None, 3, [0]), Preparation(geometry)
    shared.fit(sample)
    for at, split in enumerate(splits):
        alone = Preparation(geometry).fit(sample.take(split.train))
        np.testing.assert_array_equal(Folds(sample, splits, shared)[at].train.X, alone.X)


def quadrants(rng, n_rows):
    X = rng.uniform(-1, 1, (n_rows, 2))
    return X, (X[:, 0] * X[:, 1] > 0) * 1


def test_after_a_drift_export_tunes_on_the_latest_rows_too(kbench):
    rng = np.random.default_rng(0)
    early_y = rng.integers(2, size=300)
    early_X = np.c_[rng.uniform(2, 3, 300) * (2 * early_y - 1), rng.uniform(-1, 1, 300)]
    X, y = quadrants(rng, 300)
    frame = pd.DataFrame(np.r_[early_X, X], columns=["a", "b"])
    frame.assign(t=np.arange(600), label=np.r_[early_y, y]).to_csv("drift.csv", index=False)
    kbench("run", "drift.csv", "--time", "t", "--methods", "svm")
    kbench("export", "-o", "model.npz")
    X, y = quadrants(rng, 2000)
    assert np.mean(load_model("model.npz").predict(X) != y) < 0.08


def test_export_and_tuned_make_the_same_model(kbench):
    data = ring()
    pd.DataFrame(data.X).add_prefix("x").assign(label=data.y).to_csv("data.csv", index=False)
    kbench("run", "data.csv", "--methods", "svm", "--metric", "balanced_error")
    kbench("export", "-o", "model.npz")
    model, tuned = load_model("model.npz"), Tuned(metric="balanced_error").fit(data.X, data.y)
    X = ring(1).X
    np.testing.assert_array_equal(model.predict(X), tuned.predict(X))
    np.testing.assert_allclose(model.predict_proba(X), tuned.predict_proba(X), atol=1e-6)


SPY = """
import numpy as np
from kbench import SupportVectorMachine

class Spy(SupportVectorMachine):
    def fit(self, X, y, sample_weight=None):
        self.seen_ = X[:, 0].copy()
        return super().fit(X, y, sample_weight)

    def class_scores(self, X):
        with open("spied.txt", "a") as file:
            print(np.isin(X[:, 0], self.seen_).any(), X[:, 0].min() > self.seen_.max(), file=file)
        return super().class_scores(X)

    def portable(self):
        return self.model_
"""


@pytest.mark.parametrize("role", ["group", "time"])
def test_export_and_explain_split_as_the_run_did(kbench, role):
    Path("spy.py").write_text(SPY)
    data, unit = ring(), np.arange(N_ROWS) * 7 % 40
    columns = {"x": unit + 0.5, "a": data.X[:, 0], "b": data.X[:, 1], "unit": unit, "label": data.y}
    pd.DataFrame(columns).to_csv("data.csv", index=False)
    dataset = {"path": "data.csv", role: "unit", "keep": ["x"]}
    methods = [{"method": "spy.py:Spy", "grid": {"C": [1, 100]}}]
    kbench.run({"datasets": [dataset], "methods": methods, "scale": "none"})
    for command in ["export", "--recall", "0.8", "-o", "model.npz"], ["explain"]:
        Path("spied.txt").unlink()
        kbench(*command)
        shares_a_unit, is_later = pd.read_csv("spied.txt", sep=" ", header=None).to_numpy().T
        assert not shares_a_unit.any()
        assert is_later.all() == (role == "time")


def test_tuned_and_export_keep_groups_and_copies_to_one_fold(kbench):
    rng = np.random.default_rng(0)
    who = np.arange(300) % 60
    X, y = rng.normal(size=(60, 3))[who], rng.integers(2, size=60)[who]  # nothing to learn
    near_copies = X + rng.normal(size=X.shape) / 100
    tuned = Tuned("svm", geometry="plain").fit(near_copies, y, groups=who)
    assert tuned.search_["validation_error"].min() > 0.25
    np.savez("data.npz", X=X, y=y)
    kbench("run", "data.npz", "--methods", "svm", "--geometry", "plain")
    kbench("export", "-o", "model.npz")
    assert np.median(load_model("model.npz").predict_proba(X).max(axis=1)) < 0.9


@pytest.mark.parametrize("edited", ["mine.py", "width.py"])
def test_export_and_explain_refuse_code_that_has_changed(kbench, edited):
    Path("width.py").write_text("GAMMA = 0.5")
    Path("mine.py").write_text(
        "import kbench, width\nmodel = kbench.SupportVectorMachine(C=2, gamma=width.GAMMA)"
    )
    kbench.run({"datasets": ["iris"], "methods": ["mine.py:model"]})
    kbench("export", "-o", "model.npz")
    Path(edited).write_text(Path(edited).read_text().replace("2", "2e-5").replace("0.5", "500"))
    for command in ["export", "-o", "model.npz"], ["explain"]:
        assert "the code of model has changed" in kbench(*command, status=2).err


@pytest.mark.parametrize("method", ["forest", SVC()], ids=str)
def test_tuned_leaves_the_global_generators_alone(method):
    data = ring()
    np.random.seed(1)
    expected = np.random.random(2)
    np.random.seed(1)
    first = np.random.random()
    Tuned(method, geometry="plain", grid={}, folds=2).fit(data.X, data.y)
    assert [first, np.random.random()] == expected.tolist()


class TestKernelMatrices:
    X = np.random.default_rng(0).normal(size=(120, 3))
    K, y = rbf_kernel(X), (X[:, 0] > 0) * 1

    def config(self, **keys):
        for name, rows in ("train", slice(90)), ("test", slice(90, None)):
            np.savez(name, X=self.K[rows, :90], y=self.y[rows])
        dataset = {"path": "train.npz", "test": "test.npz", "as_is": True}
        method = {"method": "svm", "grid": {"kernel": ["precomputed"], "C": [1, 10]}}
        return {"datasets": [dataset], "methods": [method], **keys}

    def test_a_test_file_runs_and_is_explained(self, kbench):
        assert "wild" not in kbench.run(self.config(geometry="learned")).err
        assert kbench.results()[0]["error"] < 0.2
        assert len(json.loads(kbench("explain", "--format", "json").out)["columns"]) == 90

    def test_what_cannot_work_is_refused(self, kbench):
        refusal = kbench.run(self.config(evaluation={"protocol": "cv"}), status=2).err
        assert "needs a column for each row" in refusal
        mixed = [{"method": "svm", "grid": {"kernel": ["precomputed", "rbf"]}}]
        assert "stands alone" in kbench.run(self.config(methods=mixed), status=2).err

    @pytest.mark.parametrize(
        "model",
        [
            Tuned(SupportVectorMachine(kernel="precomputed")),
            Tuned(SVC(kernel="precomputed"), grid={"C": [1, 10]}),
            Tuned(params={"kernel": "precomputed"}),
            Tuned(grid={"kernel": ["precomputed"], "C": [1, 10]}),
        ],
    )
    def test_tuned_takes_one_with_weights_and_in_cross_validation(self, model):
        weights = {"sample_weight": np.arange(120) % 4}
        assert cross_val_score(model, self.K, self.y, cv=2, params=weights).min() > 0.8
