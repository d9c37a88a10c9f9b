"""Labels, types and roles: decided on evidence, or asked about."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kbench import load_dataset
from kbench.data.columns.values import keys_of
from kbench.data.splits import forward
from kbench.runs.config.schema import DatasetSpec
from kbench.runs.loading import load
from kbench.runs.store.summary import Run
from kbench.support.errors import InputError

FRAME = pd.read_csv(Path(__file__).parent / "cases/clean.csv")
GUESSES = Path(__file__).parent / "guesses"
RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(frame, **keys):
    frame.to_csv("data.csv", index=False)
    return load(DatasetSpec(path="data.csv", **keys), Path())


@pytest.mark.parametrize(
    ("name", "values", "is_feature"),
    [
        ("row", np.arange(90), False),
        ("name", [f"tree {i * 7919}" for i in range(90)], False),
        ("deviceID", np.arange(90) // 9, False),
        ("visit", [f"2020-01-{1 + i % 28:02}" for i in range(90)], False),
        ("remark", [f"seen {i % 80} times" for i in range(90)], False),
        ("who", [f"P{i % 30:03}" for i in range(90)], False),
        ("gender_id", np.arange(90) % 2, True),
        ("StoreID", np.arange(90) % 5, True),
        ("pay", 20_000 + 37 * np.arange(90), True),
        ("age", RNG.integers(18, 80, 90), True),
    ],
)
def test_a_harmless_column_never_becomes_the_group(name, values, is_feature):
    frame = FRAME.assign(**{name: values})
    data = read(frame)
    assert (len(data.columns), data.groups) == (4 + is_feature, None)
    assert len(read(frame, keep=[name]).columns) == len(read(frame, as_is=True).columns) == 5


def people(noise, size=5):
    who = RNG.permutation(np.repeat(np.arange(60), size))
    X = RNG.normal(size=(60, 3))[who] + noise * RNG.normal(size=(len(who), 3))
    return who, pd.DataFrame(X).add_prefix("x").assign(label=RNG.integers(2, size=60)[who])


@pytest.mark.parametrize("spell", [int, lambda at: "".join("abcdefghij"[int(d)] for d in str(at))])
def test_rows_that_are_near_copies_become_groups_whatever_their_column_is_called(spell):
    who, frame = people(noise=0.05)
    data = read(frame.assign(kunde=list(map(spell, who))))
    assert (len(data.columns), len(set(data.groups))) == (3, 60)


def test_a_code_that_fixes_the_label_is_asked_about_unless_its_name_settles_it():
    who, frame = people(noise=50)
    with pytest.raises(
        InputError, match=r"may be an ID or a category.*--keep kunde.*--group kunde"
    ):
        read(frame.assign(kunde=who))
    assert len(set(read(frame.assign(patient_id=who)).groups)) == 60
    assert len(read(frame.assign(kunde=who), keep=["kunde"]).columns) == 4


@pytest.mark.parametrize("name", ["usps", "satimage", "letter", "vehicle", "pima", "shuttle"])
def test_real_features_sorted_by_class_stay_features(name):
    data = load_dataset(name)
    rows = np.argsort(data.y[:4000])
    own = read(pd.DataFrame(data.X[rows]).add_prefix("x").assign(label=data.y[rows]))
    assert (len(own.columns), own.groups) == (data.X.shape[1], None)


def test_a_threshold_that_gives_the_label_away_is_pointed_out():
    data = read(FRAME.assign(label=FRAME["x2"] > 1))
    assert "column x2 is a feature: it alone predicts the label" in data.cautions[0]


@pytest.mark.parametrize(
    ("spellings", "count"),
    [
        (["ash", "Ash", "ASH", "birch."], 2),
        (["TRUE", "false", "1", "0"], 2),
        (["1", "1.0", "1.000e+00", "01", "2"], 3),
        (["CM7", "Cm7", "G7"], 3),
        (["AABB", "AaBb", "aabb", "ccdd"], 4),
        (["A", "a", "B"], 3),
    ],
)
def test_spellings_merge_only_where_that_cannot_join_two_values(spellings, count):
    assert len(set(keys_of(spellings).values())) == count


def test_every_decision_can_be_overruled():
    data = read(FRAME.assign(zip=np.arange(90) % 3), types={"zip": "category"})
    assert data.columns[-1].categories == ["0", "1", "2"]
    respelt = FRAME.assign(label=FRAME["label"].replace("birch", "Ash"))
    assert len(read(respelt).classes) == 2
    assert len(read(respelt, types={"label": "verbatim"}).classes) == 3
    FRAME.set_axis([7, 3, 9, 1, "ash"], axis=1).to_csv("odd.csv", index=False)
    counts = [
        len(load(DatasetSpec(path="odd.csv", header=h), Path()).y) for h in (None, 0, 1, True)
    ]
    assert counts == [91, 91, 90, 90]


def test_inspect_shows_each_column_and_any_question(kbench):
    FRAME.assign(id=np.arange(90), copy=FRAME["label"]).to_csv("data.csv", index=False)
    found = json.loads(kbench("inspect", "data.csv", "--format", "json").out)
    roles = ["feature"] * 4 + ["label", "left out", "unclear"]
    assert [column["role"] for column in found["columns"]] == roles
    assert found["columns"][0]["range"] == [FRAME["x1"].min(), FRAME["x1"].max()]
    assert "--drop copy" in found["questions"][0]
    shown = kbench("inspect", "data.csv", "--drop", "copy").out
    assert "nested 5-fold" in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_forward_splits_never_train_on_the_future_or_on_a_tested_group():
    times, groups = RNG.integers(30, size=200), RNG.integers(150, size=200)
    for train, test in forward(times, groups, 0.5, 5):
        assert times[train].max() < times[test].min()
        assert not set(groups[train]) & set(groups[test])


SPY = """
from sklearn.svm import SVC

class Spy(SVC):
    def fit(self, X, y):
        self.latest_ = X[:, 0].max()
        return super().fit(X, y)

    def decision_function(self, X):
        assert X[:, 0].min() > self.latest_, "trained on the future"
        return super().decision_function(X)

    def predict(self, X):
        return self.classes_[self.decision_function(X).argmax(axis=1)]
"""


def test_time_holds_in_testing_tuning_and_calibration(kbench):
    Path("spy.py").write_text(SPY)
    when = RNG.permutation(90)
    FRAME.assign(x1=when + 0.5, when=when).to_csv("data.csv", index=False)
    method = {"method": "spy.py:Spy", "grid": {"C": [1, 2]}}
    config = {
        "datasets": [{"path": "data.csv", "time": "when"}],
        "methods": [method],
        "scale": "none",
    }
    kbench.run(config | {"evaluation": {"protocol": "cv"}})
    (result,) = Run.read(Path("results/config")).results
    assert (result.data.protocol, len(result.splits)) == ("forward", 5)
    assert not any(search.failed for search in result.searches)


def test_weights_reach_the_fit_and_the_metrics(kbench):
    x = RNG.normal(size=400)
    y = x + RNG.normal(size=400) > 0
    weights = np.where(y, 30, 1) * (np.arange(400) > 1)
    pd.DataFrame({"x": x, "w": weights, "label": y}).to_csv("data.csv", index=False)
    options = "--weight", "w", "--metric", "error", "--methods", "klr,knn"
    notes = kbench("run", "data.csv", *options).err
    assert "dropped 2 rows of weight 0" in notes
    klr = kbench.results()[0]
    assert (klr["n_features"], klr["n_rows"]) == (1, 398)
    assert klr["error"] < 0.05  # about 0.25 if every row counted alike
    assert "which it cannot take: knn" in kbench("report", "--format", "markdown").out
