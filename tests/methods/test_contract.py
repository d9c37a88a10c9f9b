"""`check_method` passes every built-in method, and catches a class that breaks the contract."""

import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from kbench import KernelModel, MethodContract, SupportVectorMachine, check_method
from kbench.methods import REGISTRY
from kbench.methods.code import find_code, load_class
from kbench.tuning.method import bare_method
from kbench.tuning.recipe import find_method

MANUAL = (Path(__file__).parents[2] / "docs/own-method.md").read_text(encoding="utf-8")
exec(re.search(r"```python\n(.*?)```", MANUAL, re.S)[1], documented := {})
Prototypes = documented["Prototypes"]


@pytest.mark.parametrize("name", REGISTRY)
def test_each_built_in_method_keeps_the_contract(name):
    if not all(map(find_spec, REGISTRY[name].packages)):
        pytest.skip("needs an optional package")
    check_method(load_class(find_code(name, Path())))


@pytest.mark.parametrize("cls", [Prototypes, GaussianNB, LogisticRegression(alpha=0.3)])
def test_so_do_the_manuals_class_and_scikit_learns(cls):
    check_method(cls)


class ForgetsTheRidge(Prototypes):
    def path(self, X, y, X_valid, settings):
        return super().path(X, y, X_valid, [{**each, "ridge": self.ridge} for each in settings])


class SkipsASetting(Prototypes):
    def path(self, X, y, X_valid, settings):
        return super().path(X, y, X_valid, settings[:-1])


class MisspellsItsSpace(Prototypes):
    def search_space(self, X, y):
        return {"gama": [1, 2]}


class IgnoresWeights(Prototypes):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y)


class ContradictsItsScores(Prototypes):
    def predict(self, X):
        return self.decision_function(X).argmin(axis=1)


class ExportsAnotherModel(Prototypes):
    def portable(self):
        return KernelModel.of(self.vectors_, -self.weights_, gamma=self.gamma)


class Unseeded(Prototypes):
    def fit(self, X, y):
        rows = np.random.default_rng().permutation(len(y))
        return super().fit(X[rows], y[rows])


@pytest.mark.parametrize(
    ("cls", "problem"),
    [
        (ForgetsTheRidge, "path does not score {'ridge': 4.0}"),
        (SkipsASetting, "each setting once"),
        (MisspellsItsSpace, "search_space needs a parameter gama"),
        (IgnoresWeights, "ignores sample_weight"),
        (ContradictsItsScores, "highest score"),
        (ExportsAnotherModel, "portable()"),
        (Unseeded, "the same seed"),
    ],
)
def test_a_broken_class_is_told_what_is_wrong(cls, problem):
    with pytest.raises(AssertionError, match=re.escape(problem)):
        check_method(cls)


def test_a_subclass_that_fits_in_its_own_way_loses_only_the_shortcuts():
    class Own(SupportVectorMachine):
        def fit(self, X, y):
            return super().fit(X, y)

    contract = MethodContract.of(Own())
    assert not (contract.path or contract.portable or contract.thread_safe or contract.weighs_rows)
    assert contract.search_space and contract.kernel_names


def test_a_tree_that_uses_its_weights_without_leaning_passes():
    check_method(DecisionTreeClassifier)


@pytest.mark.parametrize("name", REGISTRY)
def test_the_registry_knows_which_methods_have_a_byte_budget(name):
    method = bare_method(find_method(name, {}, None, {}, Path()), [])
    assert REGISTRY[name].has_byte_budget == method.contract.has_byte_budget


def test_annotations_may_name_what_only_a_type_checker_imports():
    class Annotated(Prototypes):
        def fit(self, X: NDArray, y: NDArray):  # noqa: F821
            return super().fit(X, y)

    assert MethodContract.of(Annotated()).fit.keywords == {"X", "y"}
    check_method(Annotated)
