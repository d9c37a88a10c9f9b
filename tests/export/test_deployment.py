"""Models in C and ONNX give what `kbench predict` gives, on raw rows with gaps and categories."""

import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

from kbench import load_model
from kbench.data.dataset import Column, Dataset
from kbench.export import assembly
from kbench.export.assembly import Schema
from kbench.export.c import write_c
from kbench.export.onnx_model import write_onnx
from kbench.export.profile import Profile
from kbench.methods.models.rules import Likeliest, Threshold
from kbench.tuning.blend import fit_blend
from kbench.tuning.choice import choose
from kbench.tuning.geometry import LearntGeometry
from kbench.tuning.preparation import Preparation
from kbench.tuning.recipe import BlendRecipe, Recipe, TuningSpec, find_method
from kbench.tuning.records import Geometry
from kbench.tuning.sample import Sample

NAMES = ['a"*/ \\', "ü??/", "c\n#error", "%s"]
DRIVER = """
#include <stdio.h>
#include "model.h"
int main(void) {
    float row[MODEL_N_COLUMNS], p[MODEL_N_CLASSES];
    while (fread(row, sizeof row, 1, stdin)) {
        int label = model_predict(row, p);
        if (label != model_predict(row, NULL)) return 1;
        printf("%d", label);
        for (int c = 0; c < MODEL_N_CLASSES; c++) printf(" %.9g", p[c]);
        puts("");
    }
    for (int c = 0; c < MODEL_N_CLASSES; c++) fprintf(stderr, "%s|", model_classes[c]);
    return model_self_test();
}
"""
PLAIN = Geometry("robust")
TUNED = {"noise": 0.3, "spread": 2.0, "n_components": 3, "taught": True}
CASES = {
    "svm": ("svm", {}, PLAIN),
    "one-against-rest": ("svm", {"multiclass": "ovr", "kernel": "matern"}, Geometry("minmax")),
    "linear": ("svm", {"kernel": "linear"}, Geometry("standard")),
    "sigmoid": ("svm", {"kernel": "sigmoid", "gamma": 0.02}, PLAIN),
    "chi2": ("klr", {"kernel": "chi2"}, Geometry("none")),
    "large-weights": ("klr", {"C": 1e6, "gamma": 1e-3}, PLAIN),
    "poly": ("ivm", {"kernel": "poly", "coef0": 1, "class_weight": "balanced"}, PLAIN),
    "ranks": ("hyperdisk", {"kernel": "laplacian"}, Geometry("rank", "laplacian", "diagonal")),
    "full-map": ("klr", {"kernel": "exponential"}, Geometry("robust", "exponential", "full")),
    "ard": ("ard", {}, PLAIN),
    "forest": ("forest", {"n_estimators": 12, "min_samples_leaf": 2}, Geometry("none")),
    "boosting": ("boosting", {"max_iter": 8, "min_samples_leaf": 5}, Geometry("none")),
    "no-splits": ("boosting", {"max_iter": 2, "min_samples_leaf": 500}, Geometry("none")),
    "sgf": ("sgf", {}, PLAIN),
    "rbf-network": ("rbf-network", {}, PLAIN),
    "logistic": ("logistic", {}, PLAIN),
    "compact": ("compact", {"max_bytes": 400, **TUNED}, PLAIN),
    "weighted-compact": ("compact", {"max_bytes": 300, "class_weight": "balanced", **TUNED}, PLAIN),
}


def table(n_classes, n_rows=400):
    rng = np.random.default_rng(n_classes)
    y = rng.integers(n_classes, size=n_rows)
    numbers = np.exp(rng.normal(size=(n_rows, 3)) * 0.4 + np.eye(4)[y, :3]) * [1, 30, 0.1]
    X = np.column_stack([(y + rng.integers(2, size=n_rows)) % 3, numbers])
    X[rng.random(X.shape) < 0.05] = np.nan
    X[-1, 0] = -2
    X[[5, 6, -2, -3], 1] = 400, 90, 1e4, 60  # wild cells
    columns = [Column(NAMES[0], 0, NAMES[:3]), *(Column(NAMES[j], j) for j in (1, 2, 3))]
    return Dataset(
        "*/", X.astype(np.float32).astype(float), y, NAMES[:n_classes], columns, file_width=5
    )


def exported(case, data, metric="error", decision="method", **more):
    name, params, geometry = CASES[case]
    ref, rows = find_method(name, params, {}, {}, Path()), Sample.of(data).take(np.arange(200))
    recipe = Recipe(ref, {}, geometry.scale, (geometry.scale,), TuningSpec(metric, 3), 0, decision)
    recipe = recipe._replace(**more)
    (choice,) = choose([recipe], rows, LearntGeometry(Preparation(geometry), 0.0))
    return written(fit_blend(BlendRecipe([recipe], [1.0]), rows, [choice]), data)


def written(model, data):
    about = {"method": NAMES[0], "dataset": data.name, "rows": 200}
    return assembly.exported(model, Schema.of(data), Profile.of(data.X), about), model.info()


def run_c(folder, X):
    (folder / "main.c").write_text(DRIVER)
    flags = [
        "-std=c99",
        "-pedantic",
        "-Wall",
        "-Wextra",
        "-Wshadow",
        "-Werror",
        "-DMODEL_SELF_TEST",
    ]
    flags += ["-O1", "-ffast-math"]
    subprocess.run(["cc", *flags, "main.c", "model.c", "-lm", "-o", "main"], cwd=folder, check=True)
    done = subprocess.run(
        [folder / "main"], input=X.astype(np.float32).tobytes(), capture_output=True, check=True
    )
    answers = np.loadtxt(done.stdout.splitlines())
    return answers[:, 0], answers[:, 1:], done.stderr.decode().split("|")[:-1]


def run_onnx(path, X):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    nothing = session.run(None, {"rows": X[:0].astype(np.float32)})
    assert list(map(len, nothing)) == [0, 0, 0]
    return session.run(["label", "probabilities", "class"], {"rows": X.astype(np.float32)})


def assert_all_formats_agree(model, X, folder):
    model.save(folder / "model.npz")
    footprint = write_c(model, folder / "model.c")
    write_onnx(model, folder / "model.onnx")
    *from_c, names = run_c(folder, X)
    assert names == model.classes
    stored = load_model(folder / "model.npz")
    *from_onnx, classes = run_onnx(folder / "model.onnx", X)
    assert classes.tolist() == stored.classes_[stored.choose(X)].tolist()
    for labels, probabilities in from_c, from_onnx:
        np.testing.assert_array_equal(labels, stored.choose(X))
        np.testing.assert_allclose(probabilities, model.probabilities(X), atol=2e-3)
    return footprint


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("case", CASES)
def test_c_and_onnx_predict_as_python_does(case, n_classes, tmp_path):
    data = table(n_classes)
    model, info = exported(case, data)
    footprint = assert_all_formats_agree(model, data.X, tmp_path)
    assert footprint.constant_bytes == info.model_bytes <= CASES[case][1].get("max_bytes", np.inf)


@pytest.mark.parametrize(("case", "n_classes"), [("full-map", 4), ("boosting", 2), ("compact", 2)])
def test_shares_reach_c_and_onnx(case, n_classes, tmp_path, monkeypatch):
    monkeypatch.setattr("kbench.support.thresholds.MOST_INDICATORS", 3)
    data = table(n_classes)
    towns = np.where(np.arange(400) % 9, data.y * 5 + np.arange(400) % 7, np.nan)
    towns[-3:] = -2, 29, 1000
    columns = [*data.columns, Column("town", 4, list(map(str, range(30))))]
    data = replace(data, X=np.c_[data.X, towns], columns=columns, file_width=6)
    model, info = exported(case, data)
    assert model.members[0].preprocessor.shares.shape == (n_classes - 1, 32)
    footprint = assert_all_formats_agree(model, data.X, tmp_path)
    assert footprint.constant_bytes == info.model_bytes <= CASES[case][1].get("max_bytes", np.inf)


def test_dates_and_durations_reach_c_and_onnx_in_seconds(kbench, tmp_path):
    rng = np.random.default_rng(0)
    age, wait = rng.integers(1500, size=400), rng.integers(7200, size=400)
    signup = pd.Timestamp("2024-01-01") - pd.to_timedelta(age, "D")
    frame = pd.DataFrame(
        {"signup": signup.strftime("%d.%m.%Y"), "wait": pd.to_timedelta(wait, "s")}
    )
    frame.assign(label=age / 1500 + wait / 7200 > 1).to_csv("data.csv", index=False)
    kbench("run", "data.csv", "--keep", "signup", "--methods", "logistic")
    assert kbench.results()[0]["error"] < 0.03
    kbench("export", "-o", "model.npz")
    model, X = load_model("model.npz"), np.c_[(signup - pd.Timestamp(0)).total_seconds(), wait]
    np.testing.assert_array_equal(model.predict(frame.assign(signup=signup)), model.choose(X))
    assert_all_formats_agree(model, X, tmp_path)
    assert '"signup", in "seconds since 1970-01-01 UTC"' in Path("model.h").read_text()


@pytest.mark.parametrize(("n_classes", "metric"), [(2, "f1"), (4, "balanced_error")])
def test_a_blend_of_every_kind_of_model_is_one_file(n_classes, metric, tmp_path):
    data = replace(table(n_classes), positive=1)
    recipes = [
        Recipe(
            find_method(*CASES[case][:2], {}, {}, Path()),
            {},
            "robust",
            (),
            TuningSpec(metric, 2),
            0,
            "probabilities",
        )
        for case in ("svm", "ard", "sgf", "compact", "forest", "boosting", "rbf-network")
    ]
    blend = fit_blend(BlendRecipe(recipes, [0.4] + [0.1] * 6), Sample.of(data).take(np.arange(200)))
    model, info = written(blend, data)
    np.testing.assert_allclose(model.probabilities(data.X), blend.probabilities(data.X), atol=1e-9)
    assert assert_all_formats_agree(model, data.X, tmp_path).constant_bytes == info.model_bytes


@pytest.mark.parametrize("case", ["svm", "compact", "logistic"])
def test_a_size_counts_the_calibrator_that_a_run_without_probabilities_leaves_out(case):
    sizes = [exported(case, table(4), wants_probabilities=wanted)[1] for wanted in (True, False)]
    assert sizes[0].model_bytes == sizes[1].model_bytes


@pytest.mark.parametrize(("case", "n_classes"), [("compact", 2), ("svm", 4)])
def test_every_format_keeps_the_decision_rule(case, n_classes, tmp_path):
    data = table(n_classes)
    model, _ = exported(case, data)
    for rule in Threshold(1, 0.1), Likeliest([1.0, 9.0, 2.0, 1.0][:n_classes]):
        eager = replace(model, rule=rule)
        assert_all_formats_agree(eager, data.X, tmp_path)
        assert (eager.choose(data.X) == 1).sum() > (model.choose(data.X) == 1).sum()


@pytest.mark.parametrize("metric", ["error", "balanced_error", "f1"])
def test_a_budget_covers_the_calibrator_and_the_rule(metric, tmp_path):
    data = replace(table(4), positive=1)
    model, info = exported("compact", data, metric, "probabilities")
    footprint = assert_all_formats_agree(model, data.X, tmp_path)
    assert footprint.constant_bytes == info.model_bytes <= 400


@pytest.mark.parametrize(
    ("case", "needs_float64"), [("svm", False), ("compact", False), ("large-weights", True)]
)
def test_onnx_has_float64_only_where_it_is_needed(case, needs_float64, tmp_path):
    model = replace(exported(case, table(2))[0], classes=["7", "12"])
    write_onnx(model, tmp_path / "model.onnx")
    graph = onnx.shape_inference.infer_shapes(onnx.load(tmp_path / "model.onnx")).graph
    kinds = {each.type.tensor_type.elem_type for each in graph.value_info}
    assert (onnx.TensorProto.DOUBLE in kinds) == needs_float64
    assert set(run_onnx(tmp_path / "model.onnx", table(2).X)[2].tolist()) == {7, 12}


@pytest.mark.parametrize(
    "damage", [("> 0x7f800000UL", "> 0xff800000UL"), ("+= value *", "-= value *")]
)
def test_the_self_test_notices_wrong_answers(damage, tmp_path):
    write_c(exported("svm", table(2))[0], path := tmp_path / "model.c")
    assert '"ü\\077\\077/"' in path.with_suffix(".h").read_text(encoding="utf-8")
    path.write_text(path.read_text().replace(*damage))
    with pytest.raises(subprocess.CalledProcessError, match="main'\\)]' returned"):
        run_c(tmp_path, table(2).X)


def rare_events(n_rows, seed):
    rng = np.random.default_rng(seed)
    is_fraud = rng.random(n_rows) < 0.1
    X = rng.normal(size=(n_rows, 3)) + is_fraud[:, None]
    return pd.DataFrame(X, columns=["a", "b", "c"]).assign(
        label=np.where(is_fraud, "fraud", "fine")
    )


@pytest.mark.parametrize(("measure", "goal"), [("recall", 0.9), ("precision", 0.7)])
def test_a_threshold_meets_its_goal_on_new_rows(kbench, measure, goal):
    rare_events(2000, 0).to_csv("events.csv", index=False)
    kbench("run", "events.csv", "--methods", "logistic")
    assert "95% interval" in kbench("export", f"--{measure}", goal, "-o", "model.npz").out
    new = rare_events(20_000, 1)
    is_flagged, is_fraud = load_model("model.npz").predict(new) == "fraud", new["label"] == "fraud"
    reached = is_flagged[is_fraud] if measure == "recall" else is_fraud[is_flagged]
    assert reached.mean() == pytest.approx(goal, abs=0.06)


def test_a_budget_holds_from_the_run_to_the_c_file(kbench):
    rare_events(300, 0).to_csv("events.csv", index=False)
    refusal = kbench("run", "events.csv", "--max-bytes", "10", status=2).err
    least = int(refusal.split("the least is")[1])
    kbench("run", "events.csv", "--max-bytes", least - 1, "--methods", "compact", status=2)
    kbench("run", "events.csv", "--max-bytes", "0.2kB", "--methods", "compact,sgf")
    said = kbench("export", "-o", "model.c").out
    assert "chose compact" in said and int(said.split("flash:")[1].split()[0]) <= 200
    Path("own.h").write_text("int mine;")
    assert "was not written by kbench" in kbench("export", "-o", "own.c", status=2).err
    assert "cannot write .pkl" in kbench("export", "-o", "model.pkl", status=2).err


@pytest.mark.parametrize("case", ["compact", "ranks", "svm", "boosting"])
def test_a_column_far_from_zero_keeps_its_digits(case, tmp_path):
    data = table(2)
    data.X[:, 2] = np.float32(data.X[:, 2] + 1e7)
    assert_all_formats_agree(exported(case, data)[0], data.X, tmp_path)


@pytest.mark.parametrize(("n_zeros", "scale"), [(0, "robust"), (1, "robust"), (40, "rank")])
def test_a_column_that_float32_cannot_hold_is_refused_whatever_else_it_holds(
    kbench, n_zeros, scale
):
    frame = rare_events(100, 0)
    frame["a"] = (frame["a"] + 1e9) * (frame.index >= n_zeros)
    frame.to_csv("events.csv", index=False)
    kbench.run({"datasets": ["events.csv"], "methods": ["logistic"], "scale": scale})
    for output in "model.onnx", "model.c":
        assert "column a's values" in kbench("export", "-o", output, status=2).err
    kbench("export", "-o", "model.npz")


def test_a_column_that_was_constant_has_no_effect_on_compact():
    data = table(2)
    data.X[:, 3] = 1
    model, _ = exported("compact", data)
    changed = data.X * [1, 1, 1, 50]
    np.testing.assert_array_equal(model.probabilities(changed), model.probabilities(data.X))


def test_a_suffix_in_capitals_overwrites_no_file_of_the_users(kbench):
    kbench("run", "iris", "--methods", "logistic")
    Path("m.c").write_text("int mine;")
    assert "m.c was not written by kbench" in kbench("export", "-o", "m.C", status=2).err
    assert Path("m.c").read_text() == "int mine;"
    assert "wrote n.c and n.h" in kbench("export", "-o", "n.C").out


def test_a_failed_export_replaces_neither_the_c_file_nor_its_header(tmp_path, monkeypatch):
    write_c(exported("logistic", table(2))[0], tmp_path / "pair.c")
    before, write = {path: path.read_text() for path in tmp_path.iterdir()}, Path.write_text

    def write_until_full(path, text, **options):
        if "_predict(const float *row, float *probabilities)\n{" in text:
            raise OSError("the disk is full")
        write(path, text, **options)

    monkeypatch.setattr(Path, "write_text", write_until_full)
    with pytest.raises(OSError, match="full"):
        write_c(exported("logistic", table(4))[0], tmp_path / "pair.c")
    assert {path: path.read_text() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("role", ["drop", "group", "time"])
def test_the_model_that_a_run_says_fits_is_the_one_that_is_written(kbench, role):
    rare_events(200, 0).assign(unit=np.arange(200) // 4).to_csv("events.csv", index=False)
    config = {"datasets": [{"path": "events.csv", "label": "label", role: "unit"}]}
    config["methods"] = [{"method": "klr", "grid": {}}]
    kbench.run(config)
    budget = int(kbench.results()[0]["model_bytes"]) + 1
    assert "Use klr" in kbench.run(config | {"max_bytes": budget}).out
    said = kbench("export", "-o", "model.c").out
    assert "chose klr" in said and "fitted on as many as in the run" in said
    assert 0.8 * budget < int(said.split("flash:")[1].split()[0].replace(",", "")) <= budget


def test_smallest_writes_the_fewest_bytes_that_could_be_the_best(kbench):
    methods = [{"method": "ivm", "grid": {}, "sweep": {"max_vectors": [1, 12, 100]}}, "klr"]
    kbench.run({"datasets": ["wine"], "methods": methods, "probabilities": False})
    results = sorted(kbench.results(), key=lambda result: result["model_bytes"])
    assert [result["worse_than_best"] for result in results[:2]] == [True, False]
    assert "chose ivm (max_vectors=12)" in kbench("export", "--smallest", "-o", "model.npz").out


def test_a_limit_on_vectors_shrinks_a_model_of_all_rows(kbench):
    config = {
        "datasets": ["wine"],
        "methods": [{"method": "ivm", "params": {"tol": 0}, "grid": {}}],
    }
    kbench.run(config | {"evaluation": {"train_size": 30}})
    assert (
        "30 vectors, fitted on 178 rows" in kbench("export", "--max-vectors", 30, "-o", "m.npz").out
    )


def test_a_split_that_never_saw_a_class_is_not_exported_to_keep_a_budget(kbench):
    frame = rare_events(200, 0).assign(day=np.arange(200))
    frame.loc[190:, "label"] = "new"
    frame.to_csv("events.csv", index=False)
    config = {"datasets": [{"path": "events.csv", "label": "label", "time": "day"}]}
    config["methods"] = [{"method": "klr", "grid": {}}]
    kbench.run(config)
    budget = int(kbench.results()[0]["model_bytes"]) + 1
    assert (
        "does not keep to" in kbench("export", "--max-bytes", budget, "-o", "m.npz", status=2).err
    )
