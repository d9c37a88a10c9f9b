"""What the user set stands, and means what it means without kbench."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kbench as package
from kbench import KernelLogisticRegression, SupportVectorMachine, Tuned
from kbench.methods import REGISTRY
from kbench.tuning.method import Method
from kbench.tuning.recipe import find_method

RNG = np.random.default_rng(0)
IS_FIRST = RNG.random(300) < 0.5
X = StandardScaler().fit_transform(RNG.normal(size=(300, 2)) + 0.7 * IS_FIRST[:, None])


def needle():
    """Two of twelve columns matter, so a learnt geometry leaves the Gaussian kernel."""
    rows = np.random.default_rng(0).normal(size=(300, 12))
    return rows, np.hypot(rows[:, 0], rows[:, 1]) > 1.18


@pytest.mark.parametrize("labels", [(1, 2), (1.0, 0.0), ("no", "yes"), (-1, 1), (True, False)])
@pytest.mark.parametrize("metric", ["error", "balanced_error"])
def test_an_estimators_class_weights_go_to_the_classes_that_they_name(labels, metric):
    y, weights = np.where(IS_FIRST, *labels), {labels[0]: 10}
    bare = LogisticRegression(class_weight=weights)
    expected, options = clone(bare).fit(X, y).predict(X), {"metric": metric, "geometry": "plain"}
    for model in [
        Tuned(bare, **options),
        Tuned(make_pipeline(StandardScaler(), bare), **options),
        Tuned(
            make_pipeline(StandardScaler(), LogisticRegression()),
            params={"logisticregression__class_weight": weights},
            **options,
        ),
    ]:
        np.testing.assert_array_equal(model.fit(X, y).predict(X), expected)


def test_they_do_so_in_a_run(kbench):
    y, model = np.where(IS_FIRST, 1, 2), KernelLogisticRegression(class_weight={1: 30})
    package.run(X, y, methods=[model], geometry="plain", out="run")
    predicted = package.load_run("run").predictions()["prediction"]
    assert np.mean(predicted == 1) > 0.6


@pytest.mark.parametrize(
    "model",
    [
        SupportVectorMachine(C=1.0, kernel="rbf"),
        SupportVectorMachine(1.0, kernel="rbf"),
        SupportVectorMachine().set_params(C=1.0, kernel="rbf"),
    ],
)
def test_a_value_that_was_set_stands_even_if_it_is_the_default(model):
    tuned = clone(Tuned(model)).fit(*needle())
    assert (tuned.best_estimator_.C, tuned.best_estimator_.kernel) == (1.0, "rbf")
    assert list(tuned.best_params_) == ["gamma"]


def test_what_was_not_set_is_tuned_in_a_clone_too():
    assert set(clone(Tuned(SupportVectorMachine())).fit(*needle()).best_params_) == {
        "C",
        "gamma",
        "kernel",
    }


@pytest.mark.parametrize("name", REGISTRY)
def test_every_built_in_method_tunes_on_threads(name):
    assert Method(find_method(name, {}, None, {}, Path()), ["a", "b"]).contract.thread_safe


@pytest.mark.parametrize(
    "model",
    [
        Tuned("ivm", params={"refine": True, "max_vectors": 8}),
        Tuned("ivm", params={"max_vectors": 8}, grid={"refine": [True], "C": "auto"}),
        Tuned("svm", params={"max_vectors": 8}, grid={"C": [10]}),
    ],
)
def test_a_learnt_geometry_never_stops_vectors_from_being_refined(model):
    model.fit(*needle())
    assert model.geometry_.kernel != "rbf" and model.best_estimator_.model_.support is None


BUDGETED = """
from kbench import CompactKernelMachine

class Mine(CompactKernelMachine):
    pass
"""


def test_a_users_class_gets_the_runs_budget_and_may_decline_its_geometry(kbench):
    Path("mine.py").write_text(BUDGETED)
    params = {"noise": 0.3, "spread": 2.0, "n_components": 2, "taught": False}
    methods = [{"method": name, "params": params} for name in ("compact", "mine.py:Mine")]
    config = {"datasets": ["iris"], "evaluation": {"protocol": "holdout"}, "geometry": "learned"}
    kbench.run(config | {"methods": [*methods, {"method": "mlp", "grid": {}}], "max_bytes": 150})
    for result in kbench.results():
        assert result["geometry"] == "plain" and 100 < result["model_bytes"] <= 150


def test_a_kernel_that_cannot_be_refined_is_refused(kbench):
    entry = {"method": "ivm", "params": {"refine": True, "kernel": "laplacian"}}
    assert "needs the rbf" in kbench.run({"datasets": ["iris"], "methods": [entry]}, status=2).err
