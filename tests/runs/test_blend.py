"""A blend comes from its members' stored cells, and is what the run recommends and exports."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kbench import Tuned, load_model, load_run

BAYES = "sklearn.naive_bayes:GaussianNB"
QUICK = [{"method": "logistic", "grid": {}}, {"method": "svm", "grid": {}}]


def events(n_rows, seed=0, share=0.5):
    rng = np.random.default_rng(seed)
    is_event = rng.random(n_rows) < share
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)) + is_event[:, None], columns=list("abc"))
    return frame.assign(label=np.where(is_event, "yes", "no"))


def blend_of(*members, **params):
    return {"method": "blend", "params": {"members": list(members), **params}}


def by_method(kbench):
    return {result["method"]: result for result in kbench.results()}


def test_it_is_the_weighted_mean_of_stored_predictions_at_no_further_fit(kbench):
    config = {"datasets": ["wine"], "methods": [*QUICK, BAYES], "evaluation": {"folds": 2}}
    kbench.run(config)
    blend = blend_of("svm", "GaussianNB", "logistic", weights=[2, 1, 1])
    assert ", 0 to run" in kbench.run(config | {"methods": [blend, *QUICK, BAYES]}).err
    stored, results = load_run("results/config"), by_method(kbench)
    p = {name: stored.predictions(method=name).filter(like="probability") for name in results}
    np.testing.assert_allclose(
        p["blend"], (2 * p["svm"] + p["GaussianNB"] + p["logistic"]) / 4, atol=1e-6
    )
    rows, blend = stored.predictions(method="blend"), results.pop("blend")
    assert blend["error"] == pytest.approx(np.mean(rows["label"] != rows["prediction"]))
    assert blend["fit_seconds"] == pytest.approx(sum(r["fit_seconds"] for r in results.values()))
    assert blend["size_basis"] == "pickle" and not blend["recommended"]


def test_alone_it_runs_its_members_in_their_best_form_and_goes_to_c_unchanged(kbench):
    events(120).to_csv("data.csv", index=False)
    config = {"datasets": ["data.csv"], "methods": ["blend"], "evaluation": {"train_size": 0.5}}
    said = kbench.run(config | {"probabilities": False}).out
    results = by_method(kbench)
    assert list(results) == ["blend", "ard", "lssvm", "boosting"]
    assert results["lssvm"]["geometry"] == "learned" and results["boosting"]["geometry"] == "plain"
    assert results["blend"]["model_bytes"] == 12 + sum(
        r["model_bytes"] for r in [*results.values()][1:]
    )
    assert "Use blend" in said and "40% ard, 40% lssvm and 20% boosting" in said
    assert "chose blend" in kbench("export", "-o", "model.npz").out
    new, tuned = events(50, 1), Tuned("auto").fit(events(120).iloc[:, :3], events(120)["label"])
    tuned.export("notebook/model.npz")
    for path in "model.npz", "notebook/model.npz":
        np.testing.assert_allclose(
            load_model(path).predict_proba(new), tuned.predict_proba(new.iloc[:, :3]), atol=1e-9
        )
    assert (tuned.method_, list(tuned.best_params_)) == ("blend", ["ard", "lssvm", "boosting"])
    tuned.export("model.c")
    assert "classify_3" in Path("model.c").read_text()
    assert ", 0 to run" in kbench("run", "results/config").err


@pytest.mark.parametrize("role", ["drop", "group", "time", "weight"])
def test_its_rule_finds_a_rare_class_in_the_run_and_in_the_export(kbench, role):
    events(600, share=0.08).assign(unit=1 + np.arange(600) // 4).to_csv("data.csv", index=False)
    dataset = {"path": "data.csv", "label": "label", role: "unit"}
    config = {"datasets": [dataset], "methods": [*QUICK, blend_of("logistic", "svm")]}
    config |= {"decision": "probabilities", "evaluation": {"folds": 2}}
    kbench.run(config | {"tuning": {"metric": "balanced_error"}})
    blend = by_method(kbench)["blend"]
    assert blend["recommended"] and blend["recall"] > 0.6
    new = events(4000, 1, 0.08)
    for options, least, most in ([], 0.6, 0.9), (["--recall", 0.5], 0.35, 0.65):
        kbench("export", "-o", "model.npz", *options)
        flagged = load_model("model.npz").predict(new) == "yes"
        assert least < flagged[new["label"] == "yes"].mean() < most
    columns = pd.read_csv(io.StringIO(kbench("explain", "--format", "csv").out))
    assert set(columns["column"]) == set("abc")


def test_a_clearly_better_method_is_recommended_instead(kbench):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    y = X[:, 0] * X[:, 1] > 0
    pd.DataFrame(X, columns=["a", "b"]).assign(label=y).to_csv("data.csv", index=False)
    blend = blend_of("logistic", "svm", weights=[99, 1])
    kbench.run({"datasets": ["data.csv"], "methods": [*QUICK, blend], "evaluation": {"folds": 2}})
    assert "chose svm" in kbench("export", "-o", "model.npz").out
    for weights, expected in ([99, 1], "svm"), ([1, 1], "blend"):
        params = {"members": [QUICK[0], "svm"], "weights": weights}
        tuned = Tuned("auto", params=params, geometry="plain").fit(X, y)
        assert tuned.method_ == expected and tuned.score(X, y) > 0.9


def test_a_members_failure_is_the_blends_too(kbench):
    broken = {"method": "svm", "name": "broken", "params": {"kernel": "chi2"}, "grid": {}}
    config = {"datasets": ["iris"], "methods": [QUICK[0], blend_of("logistic", broken)]}
    assert "Use logistic" in kbench.run(config, status=1).out
    assert by_method(kbench)["blend"]["message"].startswith("its member broken: ")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (blend_of("svm"), "at least 2"),
        (blend_of("svm", "svn"), "did you mean 'svm'"),
        (blend_of("svm", "svm"), "twice"),
        (blend_of("svm", "blend"), "no blend or sweep"),
        (blend_of("svm", "knn", weights=[1]), "2 members, but 1 weights"),
        (blend_of("svm", "knn", weights=[1, 0]), "greater than 0"),
        ({"method": "blend", "params": {"member": []}}, "did you mean 'members'"),
        ({"method": "blend", "grid": {"C": [1, 2]}}, "not tuned"),
    ],
)
def test_a_bad_blend_is_refused_at_its_line(kbench, entry, message):
    said = kbench.run({"datasets": ["iris"], "methods": [entry]}, status=2).err
    assert message in said and "config.yaml, line" in said
