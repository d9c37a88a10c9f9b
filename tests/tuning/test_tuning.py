from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import blobs
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import kbench as package
from kbench.data.splits import folds
from kbench.methods import MAIN, REGISTRY
from kbench.runs.store.archive import Store
from kbench.solvers.search import Search, ValidationLoss
from kbench.support.errors import FitError
from kbench.support.space import Axis

HOLDOUT = {"protocol": "holdout"}
SPY = """
import json
from sklearn.neighbors import KNeighborsClassifier

class Spy(KNeighborsClassifier):
    def fit(self, X, y):
        self.seen_ = set(X[:, 0])
        return super().fit(X, y)

    def predict(self, X):
        assert not self.seen_ & set(X[:, 0]), "a group is on both sides"
        return super().predict(X)
"""


def write(X, y, **columns):
    pd.DataFrame(X).add_prefix("x").assign(**columns, label=y).to_csv("data.csv", index=False)
    return {"path": "data.csv"}


def search(errors):
    """`errors(a, b, fold)` are those among a fold's 1,000 rows, or None for a failure."""

    def answer(folds, settings):
        counts = [[errors(**setting, fold=fold) for setting in settings] for fold in folds]
        return [[FitError("no") if n is None else np.array(n) for n in own] for own in counts]

    def judge(answers):
        rates = np.mean(answers, axis=1) / 1000
        return [ValidationLoss(rate, rate / 1000 / len(answers[0]), rate) for rate in rates]

    return Search(
        dict.fromkeys("ab", Axis(range(17), slice(2, None, 6))),
        answer,
        judge,
        5,
    )


def test_the_race_finds_the_optimum_with_a_fraction_of_the_work():
    racing = search(
        lambda a, b, fold: 50 + 5 * (a - 11) ** 2 + 5 * (b - 4) ** 2 + (a - 11) * (b - 4)
    )
    assert racing.local_search(racing.race(racing.coarse())) == (11, 4)
    assert racing.log().folds.sum() < 0.1 * 17 * 17 * 5


def test_screening_keeps_the_best_settings():
    screening = search(lambda a, b, fold: 100 + abs(a - 8) + abs(b - 14) / 2)
    assert screening.finalists(screening.coarse(), 2) == [(8, 8), (8, 14)]


def test_pruned_settings_come_back_if_all_that_beat_them_fail():
    racing = search(lambda a, b, fold: 500 + a + b if a > 2 else None if fold > 1 else 10)
    assert racing.race(racing.coarse()) == (8, 2)


def test_failures_never_win_and_ties_go_to_the_simpler():
    assert search(lambda a, b, fold: None if a < 3 else 10).exhaust(100) == (3, 0)
    with pytest.raises(FitError, match="every setting failed: no"):
        search(lambda a, b, fold: None).exhaust(100)


def test_best_cv_matches_grid_search_on_the_same_folds(kbench):
    grid = {"C": [64, 1, 8], "gamma": [2, 0.1]}
    kbench.run(
        {
            "datasets": ["glass"],
            "evaluation": {"protocol": "best-cv"},
            "methods": [{"method": "svm", "grid": grid}],
        }
    )
    (result,) = kbench.results()
    data = package.load_dataset("glass")
    pipeline, space = (
        make_pipeline(MinMaxScaler((-1, 1)), SVC()),
        {f"svc__{k}": v for k, v in grid.items()},
    )
    theirs = GridSearchCV(pipeline, space, cv=folds(data.y, None, 5, [0, 0])).fit(
        data.X_train, data.y
    )
    errors = [split["error"] for split in result["splits"]]
    assert np.mean(errors) == pytest.approx(1 - theirs.best_score_)
    assert {f"svc__{k}": v for k, v in result["params"][0].items()} == theirs.best_params_
    assert result["splits"][0]["tried"] == 6
    assert "optimistic" in kbench("report", "--tables", "size").out


def test_shuffled_labels_give_chance_error(kbench):
    X, y = blobs(1000, 2, features=10)
    data = write(X, np.random.default_rng(0).permutation(y))
    kbench.run({"datasets": [data], "evaluation": {"train_size": 100}})
    results = kbench.results()
    assert [result["method"] for result in results] == list(MAIN)
    assert all(abs(result["error"] - 0.5) < 0.06 for result in results)
    assert len({result["splits"][0]["id"] for result in results}) == 1


def test_groups_stay_together_in_every_split_and_fold(kbench):
    Path("spy.py").write_text(SPY)
    X, y = blobs(120)
    X[:, 0] = site = np.arange(120) % 12
    config = {"datasets": [write(X, y, site=site) | {"group": "site"}], "scale": "none"}
    config["methods"] = [{"method": "spy.py:Spy", "grid": {"n_neighbors": [1, 3]}}]
    kbench.run(config)
    del config["datasets"][0]["group"]
    assert "a group is on both sides" in kbench.run(config, status=1).err


def test_every_registered_method_runs_and_has_a_size(kbench):
    kbench.run(
        {
            "datasets": ["iris"],
            "evaluation": HOLDOUT,
            "tuning": {"folds": 2},
            "methods": [n for n, entry in REGISTRY.items() if all(map(find_spec, entry.packages))],
        }
    )
    for result in kbench.results():
        assert result["error"] < 0.2, result["method"]
        assert result["method"] in ("forest", "boosting") or 0 < result["vectors"] <= 600
        assert min(result[name] for name in ("model_bytes", "log_loss", "fit_seconds")) > 0
        assert (
            result["tune_seconds"] is None if result["method"] == "ard" else result["tune_seconds"]
        )


def test_a_shared_sweep_gives_the_results_of_separate_runs(kbench):
    def sweep(sizes, out):
        method = {"method": "ivm", "sweep": {"max_vectors": sizes}}
        kbench.run({"datasets": ["wine"], "evaluation": HOLDOUT, "methods": [method]}, "--out", out)
        return [(r["vectors"], r["log_loss"], r["params"]) for r in kbench.results(out)]

    together = sweep([2, 5], "both")
    assert together == sweep([2], "two") + sweep([5], "five")
    assert [vectors for vectors, *_ in together] == [2, 5]


def test_protocols_and_stored_predictions(kbench):
    Path("splits.txt").write_text(
        " ".join(map(str, range(0, 150, 2))) + "\n" + ",".join(map(str, range(1, 150, 3)))
    )
    datasets = [
        {"name": "iris", "evaluation": {"splits": "splits.txt"}},
        {
            "name": "wine",
            "evaluation": {"protocol": "per-class", "per_class": [1, 4], "repeats": 2},
        },
        {"name": "vowel", "rows": "train", "evaluation": {"folds": 2}},
    ]
    kbench.run({"datasets": datasets, "methods": ["svm"], "tuning": {"metric": "log_loss"}})
    results = kbench.results()
    sizes = [[split["n_train"] for split in result["splits"]] for result in results]
    assert sizes == [[75, 50], [3, 3], [12, 12], [264, 264]]
    store = Store(Path("results/config"))
    cell, split = store.arrays(store.manifest().results[0].cells[0]), results[0]["splits"][0]
    assert split["log_loss"] == pytest.approx(
        log_loss(cell["labels"], cell["probabilities"]), rel=1e-5
    )
    assert split["balanced_error"] == pytest.approx(
        1 - balanced_accuracy_score(cell["labels"], cell["predictions"])
    )


def test_skewed_data_is_tuned_for_balanced_error(kbench):
    rng = np.random.default_rng(0)
    y = (np.arange(600) < 30).astype(int)
    write(rng.normal(size=(600, 2)) + y[:, None], y)
    assert "balanced error" in kbench("run", "data.csv", "--methods", "svm,sgf").err
    assert all(result["balanced_error"] < 0.4 for result in kbench.results())


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("classes", [2, 5])
def test_calibration_is_as_good_as_platt_scaling(kbench, classes):
    X, y = blobs(3000, classes, spread=1.8)
    method = {"method": "svm", "params": {"C": 3, "gamma": 0.1}, "grid": {}}
    Path("splits.txt").write_text(" ".join(map(str, range(600))))
    kbench.run(
        {
            "datasets": [write(X, y)],
            "scale": "none",
            "evaluation": {"splits": "splits.txt"},
            "methods": [method],
        }
    )
    platt = SVC(C=3, gamma=0.1, probability=True, random_state=0).fit(X[:600], y[:600])
    (result,) = kbench.results()
    assert result["log_loss"] < 1.04 * log_loss(y[600:], platt.predict_proba(X[600:]))
    assert result["calibrate_seconds"] > 0
    assert result["tune_seconds"] is None


def test_run_from_python(kbench):
    frame = package.run({"datasets": ["iris"], "methods": ["sgf"]})
    assert frame[["dataset", "method", "status"]].to_numpy().tolist() == [["iris", "sgf", "ok"]]
    assert 0 < frame["error"].item() == kbench.results()[0]["error"] < 0.1


def test_a_subclass_is_tuned_as_itself_and_inputs_are_never_spoilt(kbench):
    Path("mine.py").write_text(
        "import kbench\nclass Blind(kbench.SupportVectorMachine):\n"
        "    def fit(self, X, y):\n        X *= 0\n        return super().fit(X, y)"
    )
    methods = [{"method": "mine.py:Blind", "grid": {"C": [1, 2]}}]
    for copies in True, False:
        ridge = {"method": "sklearn.linear_model:RidgeClassifier", "params": {"copy_X": copies}}
        methods.append(ridge | {"name": str(copies)})
    kbench.run({"datasets": ["wine"], "scale": "none", "evaluation": HOLDOUT, "methods": methods})
    blind, careful, careless = kbench.results()
    assert blind["validation_error"] > 0.5
    assert careful["error"] == careless["error"]


@pytest.mark.parametrize("seed", range(20))
def test_no_fully_scored_setting_beats_the_chosen_one(seed):
    errors = np.random.default_rng(seed).poisson(4, size=(5, 17, 17))
    racing = search(lambda a, b, fold: errors[fold, a, b])
    best = racing.local_search(racing.race(racing.coarse()))
    table = racing.log()
    assert racing.final(best).mean == pytest.approx(table.scores[table.folds == 5, 0].min())


def test_a_method_with_a_fixed_penalty_searches_all_widths(kbench):
    hull = {"method": "affine-hull", "params": {"bound": "1*margin"}}
    kbench.run({"datasets": ["pima"], "evaluation": {"train_size": 400}, "methods": [hull]})
    assert kbench.results()[0]["tried"] >= 5


def test_a_greedy_model_finds_its_own_width_where_the_svms_is_no_use():
    """A wide SVM solves parity, but no single wide vector helps, so a greedy model needs narrow ones."""
    X = np.random.default_rng(1).integers(2, size=(2400, 9)) * 1.0
    y = X[:, :6].sum(axis=1) % 2
    model = package.Tuned("ivm", geometry="plain", scale="none").fit(X[:1200], y[:1200])
    assert model.score(X[1200:], y[1200:]) > 0.8
