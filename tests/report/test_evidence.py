"""No test, interval or conclusion claims more than the rows support."""

import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from kbench.data.dataset import Dataset
from kbench.data.protocols import SplitOptions, resolve_protocol
from kbench.report.conclusion import across
from kbench.report.figures.maps import bars
from kbench.report.statistics import significance
from kbench.report.statistics.comparison import Ranking, difference
from kbench.report.statistics.comparison import tests_against_best as against_best
from kbench.report.statistics.uncertainty import interval, rows_tested
from kbench.runs.store.manifest import ResultInfo
from kbench.runs.store.records import CellResult, SplitResult, Timing
from kbench.runs.store.summary import Result, Run
from kbench.tuning.metrics import ERROR, METRICS
from kbench.tuning.records import FitInfo
from kbench.tuning.sample import Sample

ONE_COLUMN = """
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA

class OneColumn(LDA):
    def __init__(self, column=0):
        super().__init__()
        self.column = column

    def fit(self, X, y):
        return super().fit(X[:, [self.column]], y)

    def decision_function(self, X):
        return super().decision_function(X[:, [self.column]])
"""


def equal_columns(rng, n_groups, size, second=1.0):
    """Two columns that say equally much; the rows of a group are nearly alike."""
    y = np.arange(n_groups) % 2
    X = rng.normal(size=(n_groups, 2)) + y[:, None] * [1.0, second]
    groups = np.repeat(np.arange(n_groups), size)
    X = X[groups] + 0.01 * rng.normal(size=(len(groups), 2))
    data = Dataset.of_arrays("", X, y[groups], 0, "none")
    return replace(data, groups=groups if size > 1 else None, positive=1)


def nearest_mean(data, protocol, column):
    """A result as a run would store it, of a classifier that reads one column."""
    splits = [each for place in protocol.places() for each in protocol.outer(data, place, 0)]
    x, parts, records = data.X[:, column], [], []
    for train, test in splits:
        low, high = (x[train][data.y[train] == c].mean() for c in (0, 1))
        p = 1 / (1 + np.exp((low - high) * (x[test] - (low + high) / 2)))
        parts.append(
            replace(Sample.of(data).truth(test), predicted=(p > 0.5) * 1, scores=np.c_[1 - p, p])
        )
        fit, name = FitInfo(1, 1, True, True), str(hash(test.tobytes()))
        records.append(SplitResult(name, len(train), len(test), {}, 0.5, fit, Timing(1, 1)))
    result = Result(
        **vars(ResultInfo("data", str(column), entry=0, sweep={}, per_class=None, cells=[""])),
        outcomes=[CellResult(params={}, seed=0, search=None, splits=records)],
        data=SimpleNamespace(problem=None, classes=data.classes),
        spec=None,
        store=None,
        metric=ERROR,
    )
    vars(result)["predictions"] = parts
    return result


PROTOCOLS = {
    "holdout": ("holdout", {}),
    "small training set": ("holdout", {"train_size": 0.1}),
    "repeated holdout": ("holdout", {"repeats": 4}),
    "two folds": ("cv", {"folds": 2}),
    "repeated cv": ("cv", {"repeats": 3}),
    "best-cv": ("best-cv", {}),
    "per-class": ("per-class", {"per_class": [10], "repeats": 2}),
}


def simulate(name, size, trials, second=1.0):
    rng, (protocol, options) = np.random.default_rng(0), PROTOCOLS[name]
    for _ in range(trials):
        data = equal_columns(rng, 100, size, second)
        resolved = resolve_protocol(protocol, SplitOptions(**options), data)
        yield [nearest_mean(data, resolved, column) for column in (0, 1)]


@pytest.mark.parametrize("size", [1, 5], ids=["rows", "groups"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_equal_methods_are_seldom_called_different(protocol, size):
    pairs = list(simulate(protocol, size, 60))
    for name in "error", "balanced_error", "log_loss":
        tests = [difference(a, b, METRICS[name]) for a, b in pairs]
        assert np.mean([test.is_significant for test in tests]) <= 0.1


@pytest.mark.parametrize("name", ["auc", "f1", "mcc"])
def test_the_same_holds_for_metrics_that_are_no_sum_over_rows(name):
    tests = [difference(a, b, METRICS[name]) for a, b in simulate("holdout", 5, 60)]
    assert np.mean([test.is_significant for test in tests]) <= 0.1


def test_a_real_gap_between_groups_is_found():
    tests = [difference(a, b, ERROR) for a, b in simulate("repeated cv", 5, 10, second=4.0)]
    assert sum(test.is_significant for test in tests) >= 9


def test_tests_against_the_best_are_corrected_for_all_pairs():
    best, worse = sorted(next(simulate("holdout", 1, 1, second=4.0)), key=lambda r: r[ERROR])
    twin = replace(worse, method="twin")
    vars(twin)["predictions"] = worse.predictions
    test = against_best([best, worse, twin], ERROR)[worse.column]
    assert test.p == pytest.approx(3 * test.raw_p) and test.p < 1


@pytest.mark.parametrize("size", [1, 20], ids=["rows", "groups"])
def test_intervals_cover_the_true_error(size):
    ends = np.array([interval(a, ERROR) for a, _ in simulate("holdout", size, 100)])
    assert np.mean((ends[:, 0] < 0.312) & (ends[:, 1] > 0.312)) >= 0.9


def test_a_run_stores_the_groups_that_its_intervals_rest_on(kbench):
    data = equal_columns(np.random.default_rng(0), 100, 40)
    pd.DataFrame(data.X, columns=["a", "b"]).assign(g=data.groups, label=data.y).to_csv(
        "data.csv", index=False
    )
    Path("one.py").write_text(ONE_COLUMN)
    methods = [
        {"method": "one.py:OneColumn", "name": f"m{c}", "params": {"column": c}} for c in (0, 1)
    ]
    dataset = {"path": "data.csv", "group": "g", "evaluation": {"protocol": "holdout"}}
    kbench.run({"datasets": [dataset], "methods": methods})
    within = json.loads(kbench("compare", "--format", "json").out)["tables"][-1]
    low, high = map(float, within["rows"][0][3].split(" to "))
    assert high - low > 25  # as for 20 groups, not 800 rows


def test_equal_gaps_on_two_folds_prove_nothing(kbench):
    methods = [
        {"method": "svm", "name": f"C{C}", "params": {"gamma": 0.25, "C": C}, "grid": {}}
        for C in (4, 64)
    ]
    kbench.run({"datasets": ["iris"], "evaluation": {"folds": 2}, "methods": methods})
    assert "no gap is significant" in kbench("compare", "--format", "markdown").out


def test_a_row_tested_twice_counts_once(kbench):
    evaluation = {"protocol": "holdout", "repeats": 5}
    kbench.run({"datasets": ["iris"], "evaluation": evaluation, "methods": ["logistic"]})
    assert rows_tested(Run.read(Path("results/config")).results[0]) == 94


def ranking(losses):
    return Ranking(list("ABCDE"[: losses.shape[1]]), list(map(str, range(len(losses)))), losses)


@pytest.mark.parametrize(("n_datasets", "expected"), [(10, []), (4, [(0, 1, 2, 3, 4)])])
def test_the_bars_of_the_rank_diagram_are_the_tests_of_compare(n_datasets, expected):
    rng = np.random.default_rng(0)
    assert bars(ranking(np.arange(5) + rng.random((n_datasets, 5)))) == expected
    mixed = ranking(np.arange(5) * 0.4 + rng.normal(size=(25, 5)))
    joined = {pair for bar in bars(mixed) for pair in combinations(bar, 2)}
    assert joined == {pair for pair, test in mixed.pairwise().items() if not test.is_significant}


def test_the_winner_is_the_side_that_the_signed_ranks_favour():
    gaps = np.repeat([-0.005, 0.2], [16, 15])
    assert "B beats A" in " ".join(
        across(ranking(np.c_[0.1 + gaps, np.full(31, 0.1)]), ERROR, None)
    )


@pytest.mark.parametrize(("shape", "exact"), [((4, 2), 0.125), ((2, 5), 1 / 120)])
def test_friedman_is_exact_for_small_tables(shape, exact):
    assert significance.friedman(np.tile(np.arange(shape[1]), (shape[0], 1))) == pytest.approx(
        exact
    )
