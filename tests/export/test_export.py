import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.preprocessing import StandardScaler

import kbench as package
from kbench.data.readers import text

ROOT = Path(__file__).parents[1]
CLEAN = ROOT / "data/cases/clean.csv"
FRAME = pd.read_csv(CLEAN)


def export(kbench, method, params=None, data=CLEAN):
    entry = {"method": method, "params": params or {}, "grid": {}}
    kbench.run({"datasets": [str(data)], "evaluation": {"folds": 2}, "methods": [entry]})
    kbench("export", "--output", "model.npz")
    return package.load_model("model.npz")


def predict(kbench, *words):
    return pd.read_csv(
        io.StringIO(kbench("predict", "model.npz", *words).out), keep_default_na=False
    )


@pytest.mark.parametrize(
    ("method", "cls", "params"),
    [
        ("svm", "SupportVectorMachine", {}),
        ("svm", "SupportVectorMachine", {"kernel": "sigmoid", "multiclass": "ovr"}),
        ("svm", "SupportVectorMachine", {"max_vectors": 5}),
        ("klr", "KernelLogisticRegression", {"kernel": "poly", "coef0": 1}),
        ("ivm", "ImportVectorMachine", {"refine": True, "random_state": 0}),
        ("hyperdisk", "HyperdiskClassifier", {"kernel": "linear"}),
        ("affine-hull", "AffineHullClassifier", {}),
        ("ard", "ARDClassifier", {}),
        ("sgf", "SGFNetwork", {}),
        ("rbf-network", "RBFNetwork", {}),
    ],
)
def test_an_exported_model_predicts_as_the_fitted_one(kbench, method, cls, params):
    model, X = export(kbench, method, params), FRAME.iloc[:, :4].to_numpy()
    scaler, new = StandardScaler().fit(X), np.random.default_rng(0).normal(1.5, 2, size=(300, 4))
    expected = (
        getattr(package, cls)(**params)
        .fit(scaler.transform(X), FRAME["label"])
        .predict(scaler.transform(new))
    )
    np.testing.assert_array_equal(model.predict(new), expected)
    assert np.mean(model.classes_[model.predict_proba(new).argmax(axis=1)] == expected) > 0.85
    if method not in ("sgf", "rbf-network"):
        documented = {}
        exec(
            re.search(r"```python\n(.*?)```", (ROOT.parent / "docs/formats.md").read_text(), re.S)[
                1
            ],
            documented,
        )
        np.testing.assert_array_equal(documented["predict"]("model.npz", new), expected)


def test_predict_matches_columns_by_name_and_keeps_every_row(kbench, monkeypatch):
    frame = FRAME.assign(soil=np.where(FRAME["x1"] > 1, "clay", "sand"))
    frame.to_csv("data.csv", index=False)
    model = export(kbench, "klr", data="data.csv")
    new = frame.drop(columns="label").iloc[:, ::-1].assign(tag="=A1")
    new.loc[0, "x2"], new.loc[1, "soil"] = np.nan, "peat"
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    monkeypatch.setattr(text, "CHUNK", 900)
    labelled = predict(kbench, "new.csv", "--proba", "--keep", "tag")
    assert labelled["prediction"].tolist() == model.predict(new).tolist()
    assert set(labelled["tag"]) == {"'=A1"}
    np.testing.assert_allclose(labelled.iloc[:, 2:], model.predict_proba(new), atol=1e-7)
    new[:1].to_csv("one.csv", index=False)
    assert predict(kbench, "one.csv")["prediction"].tolist() == labelled["prediction"].tolist()[:1]


def test_a_bad_prediction_loses_nothing(kbench):
    export(kbench, "svm")
    FRAME.drop(columns="x3").to_csv("new.csv", index=False)
    Path("out.csv").write_text("mine")
    assert (
        "lacks the column x3"
        in kbench("predict", "model.npz", "new.csv", "--output", "out.csv", status=2).err
    )
    assert Path("out.csv").read_text() == "mine"
    assert (
        "is an input"
        in kbench("predict", "model.npz", "new.csv", "--output", "new.csv", status=2).err
    )
    assert "not a model" in kbench("predict", "new.csv", "new.csv", status=2).err
    with zipfile.ZipFile("future.npz", "w") as archive:
        archive.writestr("header.json", json.dumps({"format": 99}))
    assert "newer kbench" in kbench("predict", "future.npz", "new.csv", status=2).err


def test_export_picks_the_smallest_good_model_and_says_why(kbench):
    Path("data.csv").write_bytes(CLEAN.read_bytes())
    methods = [{"method": name, "grid": {}} for name in ("klr", "knn")]
    methods.append({"method": "ivm", "grid": {}, "sweep": {"max_vectors": [1, 12]}})
    kbench.run({"datasets": ["data.csv"], "methods": methods})
    assert "chose ivm (max_vectors=12)" in kbench("export", "--output", "model.npz").out
    assert "at most 3 vectors" in kbench("export", "--max-vectors", 3, "--output", "model.npz").out
    assert package.load_model("model.npz").n_vectors_ == 1
    assert (
        "only its own models" in kbench("export", "--method", "knn", "--output", "m", status=2).err
    )
    FRAME[1:].to_csv("data.csv", index=False)
    assert "has changed since this run" in kbench("export", "--output", "m", status=2).err


def test_rows_without_names_are_all_kept_and_never_shifted(kbench):
    np.savez("data.npz", X=FRAME.iloc[:, :4].to_numpy(), y=(FRAME["label"] == "ash").to_numpy() * 1)
    assert export(kbench, "klr", data="data.npz").predict(np.zeros((1, 4))).dtype == int
    Path("new.csv").write_text("0,1,2,3\n2,,,\n,,,\n\n1,1,1,\n,,,\n")
    assert len(predict(kbench, "new.csv")) == 4
    Path("new.csv").write_text("7,0.5,0.5,0.5,0.5\n")
    assert "has 5 columns" in kbench("predict", "model.npz", "new.csv", status=2).err


def test_images_are_labelled_by_file_and_checked_for_size(kbench):
    for at in range(8):
        Path(f"faces/{'ab'[at % 2]}").mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(at).integers(50, size=(4, 3), dtype=np.uint8) + at % 2 * 200
        Image.fromarray(pixels).save(f"faces/{'ab'[at % 2]}/{at}.png")
    export(kbench, "svm", data="./faces")
    assert predict(kbench, "faces/b/1.png").to_numpy().tolist() == [["faces/b/1.png", "b"]]
    Image.fromarray(pixels.T).save("turned.png")
    assert "of 3 x 4" in kbench("predict", "model.npz", "turned.png", status=2).err


def train_on_one_column(kbench, cells, separator=","):
    """Sixty rising values, of which the upper half are high."""
    rows = [f"{cell}{separator}{'high' if at >= 30 else 'low'}" for at, cell in enumerate(cells)]
    shuffled = np.random.default_rng(0).permutation(rows)
    Path("train.csv").write_text("\n".join([f"x{separator}label", *shuffled]))
    export(kbench, "svm", data="train.csv")


@pytest.mark.parametrize(
    ("spell", "new"),
    [
        (lambda value: f"{value}%", ["0.1", "0.8"]),
        (lambda value: value / 100, ["10%", "80%"]),
        (lambda value: value, ["10%", "80%"]),
        (lambda value: f"{value}%" if value > 50 else value, ["10", "80"]),
        (lambda value: f"{value}%" if value > 50 else value / 100, ["0.1", "0.8"]),
    ],
)
def test_percentages_mean_the_same_however_they_are_saved(kbench, spell, new):
    train_on_one_column(kbench, [spell(1.5 * at + 1) for at in range(60)])
    Path("new.csv").write_text(f"x,note\n{new[0]},a\n{new[1]},b")
    assert predict(kbench, "new.csv")["prediction"].tolist() == ["low", "high"]


def test_points_mark_thousands_as_they_did_in_training(kbench):
    train_on_one_column(kbench, [f"{at + 20}.500,5" for at in range(60)], ";")
    Path("new.csv").write_text("x;note\n25.000;a\n75.000;b")
    assert predict(kbench, "new.csv")["prediction"].tolist() == ["low", "high"]


def test_a_column_in_other_units_is_pointed_out(kbench):
    export(kbench, "svm")
    FRAME.assign(x2=FRAME["x2"] * 1000).to_csv("new.csv", index=False)
    line, _ = kbench("predict", "model.npz", "new.csv").err.splitlines()
    assert re.match(r"column x2: \d+ of 90 rows are outside the training range", line)
