"""What must hold for every classifier, on ordinary and on awkward data."""

import pickle

import numpy as np
import pytest
from oracles import blobs
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.estimator_checks import check_estimator

import kbench
from kbench.support.errors import FitError

SVM, KLR, IVM = (
    kbench.SupportVectorMachine,
    kbench.KernelLogisticRegression,
    kbench.ImportVectorMachine,
)
DISK, SGF = kbench.HyperdiskClassifier, kbench.SGFNetwork
LSSVM = kbench.LeastSquaresSVM
MAIN = [SVM, KLR, IVM, DISK, SGF]
KERNELS = ["rbf", "linear", "poly", "sigmoid"]
VARIANTS = [
    *(cls(kernel=kernel, coef0=1.0) for cls in MAIN[:4] for kernel in KERNELS),
    SGF(),
    SGF(reduce=True),
    IVM(refine=True, max_vectors=8),
    IVM(selection="exact", max_vectors=8),
    SVM(max_vectors=8, multiclass="ovr"),
    LSSVM(),
    LSSVM(kernel="linear"),
    kbench.AffineHullClassifier(),
    kbench.RBFNetwork(),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("cls", [*MAIN, LSSVM, kbench.AffineHullClassifier, kbench.RBFNetwork])
def test_scikit_learns_estimator_checks(cls):
    # As for SVC, a weight equals repeated rows only to the solver's tolerance, which is tested below.
    inexact = {"check_sample_weight_equivalence_on_dense_data": "to the solver's tolerance"}
    outcomes = check_estimator(cls(), expected_failed_checks=inexact, on_fail=None)
    assert [(o["check_name"], o["exception"]) for o in outcomes if o["status"] == "failed"] == []


@pytest.mark.parametrize("n", [200, 1500])
@pytest.mark.parametrize(
    ("model", "settings"),
    [
        (SVM(tol=1e-5), [{"C": C, "gamma": g} for C in (30, 0.3, 3) for g in (0.05, 0.3)]),
        (KLR(), [{"C": C, "gamma": g} for C in (30, 0.3, 3) for g in (0.05, 0.3)]),
        (LSSVM(), [{"C": C, "multiclass": m} for C in (30, 1) for m in ("ovo", "ovr")]),
        (DISK(), [{"bound": bound} for bound in ("4*margin", 0.03, "0.5*margin")]),
        (IVM(), [{"max_vectors": size, "C": C} for size in (4, 20, 11) for C in (1, 10)]),
        (IVM(selection="exact"), [{"max_vectors": size} for size in (1, 3)]),
        (IVM(refine=True), [{"max_vectors": size} for size in (4, 9)]),
        (SVM(), [{"max_vectors": size} for size in (4, 9)]),
        (
            SGF(),
            [
                {"k1": a, "k2": b, "reduce": r}
                for a in (2, 9)
                for b in (12, 1)
                for r in (False, True)
            ],
        ),
    ],
)
def test_a_path_scores_as_separate_fits_do(model, settings, n):
    X, y = blobs(n + 50, spread=1.5)
    seen = []
    for positions, scores in model.path(X[:n], y[:n], X[n:], settings):
        for at, along in zip(positions, scores, strict=True):
            alone = clone(model).set_params(**settings[at]).fit(X[:n], y[:n]).class_scores(X[n:])
            np.testing.assert_allclose(along, alone, atol=0.01 if n < 1000 else 0.06)
            seen.append(at)
    assert sorted(seen) == list(range(len(settings)))


def test_the_label_path_gives_what_separate_fits_predict():
    X, y = blobs(300, 6, spread=2)
    settings = [{"k1": a, "k2": b, "beta": c} for a in (1, 9) for b in (20, 1) for c in (0.01, 1)]
    found = {}
    for positions, labels in SGF().label_path(X[:200], y[:200], X[200:], settings):
        found |= dict(zip(positions, labels, strict=True))
    for at, setting in enumerate(settings):
        expected = SGF(**setting).fit(X[:200], y[:200]).predict(X[200:])
        np.testing.assert_array_equal(found[at], expected)


@pytest.mark.parametrize(
    "model", [*(cls() for cls in MAIN), IVM(refine=True, max_vectors=10)], ids=repr
)
def test_results_do_not_depend_on_the_thread_count(model):
    X, y = blobs(4500, features=12, spread=3)
    scores = []
    for count in 1, 3:
        with kbench.threads(count):
            scores.append(clone(model).fit(X, y).decision_function(X[:500]))
    np.testing.assert_array_equal(*scores)


def awkward(kind):
    X, y = blobs(90, spread=0.6)
    match kind:
        case "copies":
            return np.tile(X[:30], (3, 1)), np.tile(y[:30], 3)
        case "conflicts":
            return np.vstack([X, X[:6]]), np.append(y, (y[:6] + 1) % 3)
        case "constant":
            return np.column_stack([X, np.full(90, 7.02), np.zeros(90)]), y
        case "lone row":
            return np.vstack([X, [[9, 9, 9, 9]]]), np.append(y, 3)
        case "wide":
            return X[:24] @ np.random.default_rng(0).normal(size=(4, 300)), y[:24]
        case "offset":
            return X + 1e9, y
        case "tiny":
            return X * 1e-30, y
        case "wild":
            return X * [1e6, 1, 1e-9, 1e3], y
        case "uint8":
            return (128 + 25 * X).clip(0, 255).astype(np.uint8), y
        case "identical":
            return np.ones((30, 3)), y[:30]


@pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "error::RuntimeWarning"
)
@pytest.mark.parametrize("model", VARIANTS, ids=repr)
@pytest.mark.parametrize(
    "kind",
    [
        "copies",
        "conflicts",
        "constant",
        "lone row",
        "wide",
        "offset",
        "tiny",
        "wild",
        "uint8",
        "identical",
    ],
)
def test_awkward_data_gives_a_sound_model_or_a_clear_error(model, kind):
    X, y = awkward(kind)
    kernel = getattr(model, "kernel", "rbf")
    try:
        fitted = clone(model).fit(X, y)
    except FitError:
        assert kind in ("offset", "wild", "identical", "tiny")
        assert kernel != "rbf" or kind == "identical"
        return
    assert np.isfinite(fitted.decision_function(np.vstack([X, np.full(X.shape[1], 1e12)]))).all()
    if (
        kernel != "sigmoid"
        and kind not in ("wild", "identical")
        and (kind, kernel) != ("tiny", "linear")
    ):
        assert fitted.score(X, y) > 0.8


@pytest.mark.parametrize("cls", MAIN)
def test_an_offset_changes_nothing(cls):
    X, y = blobs(1400, spread=1.5)
    plain, moved = (cls().fit(X + shift, y).predict(X + shift) for shift in (0, 1e9))
    assert np.mean(plain == moved) > 0.995


@pytest.mark.parametrize("cls", MAIN)
def test_class_weights_find_a_rare_class(cls):
    rng = np.random.default_rng(0)
    y = (rng.random(3000) < 0.04).astype(int)
    X = rng.normal(size=(3000, 2)) + y[:, None]
    plain, weighted = (
        balanced_accuracy_score(
            y[1000:], cls(class_weight=w).fit(X[:1000], y[:1000]).predict(X[1000:])
        )
        for w in (None, "balanced")
    )
    assert weighted > plain + 0.05


def test_a_capped_fit_is_marked():
    X, y = blobs(90, spread=3)
    with pytest.warns(ConvergenceWarning):
        assert not SVM(1e3, kernel="linear").fit(X * [1e6, 1, 1e-9, 1e3], y).converged_


@pytest.mark.parametrize("cls", [KLR, LSSVM])
def test_large_data_gets_a_low_rank_factor(cls):
    X, y = blobs(24_000, 2, features=2, spread=0.4)
    model = pickle.loads(pickle.dumps(cls().fit(X, y)))
    assert model.n_vectors_ <= 1024
    assert model.model_.diagnostics["rank_tolerance"] < 1e-4
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize(
    "model",
    [
        SVM(tol=1e-6),
        SVM(tol=1e-6, class_weight="balanced", multiclass="ovr"),
        KLR(10),
        IVM(10, max_vectors=None, tol=0),
        DISK(ridge=0.1),
        LSSVM(),
    ],
    ids=repr,
)
def test_a_weight_counts_as_that_many_copies_of_the_row(model):
    X, y = blobs(120, spread=2)
    counts = np.random.default_rng(0).integers(4, size=120)
    weighted = clone(model).fit(X, y, sample_weight=counts)
    repeated = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(weighted.class_scores(X), repeated.class_scores(X), atol=5e-3)
    assert counts[weighted.support_].all()


@pytest.mark.parametrize("cls", [SGF, kbench.RBFNetwork])
def test_heavy_rows_win_where_classes_overlap(cls):
    X, y = blobs(300, 2, spread=4)
    light, heavy = (cls().fit(X, y, np.where(y, weight, 1)).predict(X + 1) for weight in (0.1, 10))
    assert heavy.mean() > light.mean() + 0.2


def test_an_inaccurate_conic_solve_is_not_called_converged():
    iris = kbench.load_dataset("iris")
    X = (iris.X_train - iris.X_train.mean(axis=0)) / iris.X_train.std(axis=0)
    with pytest.warns(ConvergenceWarning):
        assert (
            not kbench.HyperdiskClassifier(solver="clarabel", bound=1, gamma=0.003)
            .fit(X, iris.y)
            .converged_
        )
