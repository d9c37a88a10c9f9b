"""Real gaps are found, and no test, interval or conclusion claims more than the rows support."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from benchmarks import power
from benchmarks.power import CV, DESIGNS, Design, equal_methods, is_worse, nearest_mean, reads
from kbench import load_dataset, load_run
from kbench.data.dataset import Dataset
from kbench.report.conclusion import across
from kbench.report.statistics.gaps import gaps_to, gaps_to_best
from kbench.report.statistics.ranking import Ranking
from kbench.report.statistics.recommendation import recommend, smallest
from kbench.report.statistics.uncertainty import interval, rows_tested, standard_error
from kbench.runs.store.measures import MODEL_BYTES
from kbench.runs.store.summary import Run
from kbench.tuning.metrics import ERROR, METRICS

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


@pytest.mark.parametrize(("n_rows", "good", "bad"), [(300, 0.1, 0.2), (1000, 0.1, 0.15)])
def test_a_real_gap_is_found_among_nine_methods(n_rows, good, bad):
    assert power.power([good] + [bad] * 8, n_rows, draws=80) >= 0.45


@pytest.mark.parametrize("design", DESIGNS)
def test_an_equal_method_is_seldom_marked_worse(design):
    rows = list(equal_methods(DESIGNS[design], nearest_mean, count=4, draws=30))
    for metric in ["balanced_error"] + ["error", "log_loss"] * ("rare" not in design):
        assert np.mean([is_worse(row, metric) for row in rows]) <= 0.06


@pytest.mark.parametrize("metric", ["auc", "f1", "mcc"])
def test_the_same_holds_for_metrics_that_are_no_sum_over_rows(metric):
    rows = equal_methods(DESIGNS["holdout, groups"], nearest_mean, count=3, draws=25)
    assert np.mean([is_worse(row, metric) for row in rows]) <= 0.06


def test_the_same_holds_for_tuned_learners():
    rows = equal_methods(Design("cv", {"folds": 2}), lambda own: power.tuned("svm", own), 3, 8)
    assert np.sum(list(map(is_worse, rows))) <= 1


def test_an_interval_covers_the_final_model_at_a_steady_width():
    tree = power.untuned(DecisionTreeClassifier(random_state=0))
    share, widths = power.coverage(load_dataset("banana"), tree, n_rows=150, draws=80)
    assert share >= 0.93
    assert 1.4 < widths.min() < widths.max() < 1.45


def with_errors(design, *wrong, n_rows=400, **fields):
    """Methods that err on just these rows."""
    y = np.arange(n_rows) % 2
    X = np.transpose([y ^ np.isin(np.arange(n_rows), rows) for rows in wrong]).astype(float)
    data = replace(Dataset.of_arrays("", X, y, 0, "none"), **fields)
    return power.results_of(data, design, list(map(reads, range(len(wrong)))))


def test_a_gap_and_its_interval_are_those_of_the_formula():
    results = with_errors(CV, range(10), range(5, 45), range(100, 112))
    gaps = gaps_to_best(results, ERROR)
    differences = np.isin(range(400), range(5, 45)) * 1.0 - np.isin(range(400), range(10))
    variance = 2 * differences.var(ddof=1) / 400 + 2 / 400**2
    assert [gap.size for gap in gaps.values()] == pytest.approx([-2 / 400, 30 / 400, 2 / 400])
    assert gaps_to_best(results[:2], ERROR)["1"].low == pytest.approx(
        30 / 400 - 1.966 * variance**0.5, abs=1e-5
    )
    assert [gap.is_worse for gap in gaps.values()] == [False, True, False]


def test_more_rivals_need_a_larger_gap():
    close = [range(10), range(20)]
    assert is_worse(with_errors(CV, *close))[1]
    assert not is_worse(with_errors(CV, *close, *[range(100, 200)] * 7))[1]


@pytest.mark.parametrize(("n_more", "expected"), [(0, False), (4, False), (6, True)])
def test_a_few_rows_of_one_test_set_prove_nothing(n_more, expected):
    results = with_errors(Design("holdout", {}), [], range(400 - n_more, 400), n_test=100)
    assert is_worse(results)[1] == expected
    assert gaps_to_best(results, ERROR)["1"].high > 0.02


def test_errors_of_one_period_or_group_count_once():
    burst, forward = range(300, 330), DESIGNS["forward"]
    spread_out = np.arange(200, 400)[np.random.default_rng(0).permutation(200)[:30]]
    order = np.random.default_rng(0).permutation(400)  # of the file, which says nothing of time
    times = {"times": np.argsort(order) * 1.0}
    assert is_worse(with_errors(forward, [], order[spread_out], **times))[1]
    assert not is_worse(with_errors(forward, [], order[burst], **times))[1]
    assert is_worse(with_errors(CV, [], burst))[1]
    assert not is_worse(with_errors(CV, [], burst, groups=np.arange(400) // 10))[1]


def test_a_heavy_row_counts_as_one():
    weights = np.where(np.arange(400) < 2, 100.0, 1.0)
    assert not is_worse(with_errors(CV, [], range(2), weights=weights))[1]


def test_the_luck_of_a_seed_is_no_gap():
    y, draws = np.arange(4000) % 2, iter([0.1] * 3 + [0.05, 0.1, 0.3])

    def lucky(train, X):
        return np.eye(2)[X[:, 0].astype(int) ^ (np.arange(len(X)) < next(draws) * len(X))]

    data = Dataset.of_arrays("", y[:, None] * 1.0, y, 2000, "none")
    assert not is_worse(power.results_of(data, Design("holdout", {"repeats": 3}), [lucky] * 2))[1]


def test_a_gap_is_behind_whichever_way_the_metric_points():
    good, bad = with_errors(CV, range(10), range(80), positive=1)
    for metric in ERROR, METRICS["f1"], METRICS["auc"]:
        assert gaps_to(good, [bad], metric)["1"].is_worse
        assert gaps_to(bad, [good], metric)["0"].is_better
        low, high = interval(bad, metric)
        assert low < bad[metric] < high


def columns_config(**dataset):
    Path("one.py").write_text(ONE_COLUMN)
    methods = [
        {"method": "one.py:OneColumn", "name": f"m{c}", "params": {"column": c}} for c in (0, 1)
    ]
    return {"datasets": [{"path": "data.csv", **dataset}], "methods": methods}


@pytest.mark.parametrize("role", ["group", "time"])
def test_a_run_stores_the_units_that_its_intervals_rest_on(kbench, role):
    data = power.equal_columns(np.random.default_rng(0), Design("", {}, group_size=40), 4000, 2)
    frame = pd.DataFrame(data.X, columns=["a", "b"]).assign(unit=data.groups, label=data.y)
    frame.sample(frac=1, random_state=0).to_csv("data.csv", index=False)
    kbench.run(columns_config(**{role: "unit"}, evaluation={"train_size": 0.8}))
    low, high = kbench.results()[0]["interval"]
    assert high - low > 0.25  # as for 20 units, not 800 rows


def test_the_standing_is_in_the_json_and_the_frames_and_on_the_screen(kbench):
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    frame = pd.DataFrame(rng.normal(size=(300, 2)) + y[:, None] * [1.0, 3.0], columns=["a", "b"])
    frame.assign(label=y).to_csv("data.csv", index=False)
    screen = " ".join(kbench.run(columns_config()).out.split())
    poor, good = results = kbench.results()
    assert "Use m1" in screen and "significantly ahead of all others" in screen
    assert poor["gap"] == pytest.approx(poor["error"] - good["error"]) == -good["gap"]
    assert 0 < poor["gap_interval"][0] < poor["gap"] < poor["gap_interval"][1]
    assert [(r["worse_than_best"], r["recommended"]) for r in results] == [
        (True, False),
        (False, True),
    ]
    names = ["interval", "gap", "gap_interval", "worse_than_best", "recommended"]
    frames = load_run("results/config").results[names].to_dict("records")
    assert frames == [{name: result[name] for name in names} for result in results]
    compared = json.loads(kbench("compare", "--format", "json").out)["results"]
    assert [result["gap_interval"] for result in compared] == [r["gap_interval"] for r in results]


def test_when_nothing_differs_it_says_what_could_have_been_seen(kbench):
    methods = [
        {"method": "svm", "name": f"C{C}", "params": {"gamma": 0.25, "C": C}, "grid": {}}
        for C in (4, 64)
    ]
    kbench.run({"datasets": ["iris"], "evaluation": {"folds": 2}, "methods": methods})
    margin = 100 * np.mean([r["gap"] - r["gap_interval"][0] for r in kbench.results()])
    said = kbench("compare", "--format", "markdown").out
    assert f"no gap is significant; only one above about {margin:.1f} points" in said


def test_a_row_tested_twice_counts_once(kbench):
    evaluation = {"protocol": "holdout", "repeats": 5}
    kbench.run({"datasets": ["iris"], "evaluation": evaluation, "methods": ["logistic"]})
    assert rows_tested(Run.read(Path("results/config")).results[0]) == 94


def ranking(losses):
    return Ranking(list("ABCDEFGHI"[: losses.shape[1]]), list(map(str, range(len(losses)))), losses)


@pytest.mark.parametrize("n_methods", [2, 5, 9])
def test_a_clean_sweep_rules_methods_out_from_just_as_many_data_sets_as_is_said(n_methods):
    def sweep(count):
        return ranking(np.arange(n_methods) + np.random.default_rng(0).random((count, n_methods)))

    needed = sweep(2).datasets_needed()
    assert sweep(needed).contenders == ["A"] and not sweep(needed - 1).ruled_out
    assert sweep(needed - 1).friedman_p is None
    needed = sweep(2).datasets_needed(against_baseline=True)
    assert sweep(needed).duels("A")["B"].is_significant and not sweep(needed - 1).duels("A")


def test_an_equal_method_is_seldom_ruled_out_across_data_sets():
    draws = np.random.default_rng(0).normal(size=(100, 12, 5))
    assert np.mean([len(ranking(losses).ruled_out) for losses in draws]) / 5 <= 0.06


def test_the_winner_is_the_side_that_the_signed_ranks_favour(monkeypatch):
    gaps = np.repeat([-0.005, 0.2], [16, 15])
    found = ranking(np.c_[0.1 + gaps, np.full(31, 0.1)])
    monkeypatch.setattr(Ranking, "of", lambda *_: found)
    assert "A is significantly worse, so only B could be the best" in next(across([], ERROR))
    assert found.duels("A")["B"].is_ahead


def sized(result, size, method=""):
    spec = SimpleNamespace(method=method, is_portable=True)
    vars(result).update(spec=spec, _means={MODEL_BYTES: size})
    return result


def test_a_small_model_that_is_significantly_worse_is_not_recommended():
    large, small = row = list(
        map(sized, with_errors(CV, range(120), range(131)), [1000, 10], strict=True)
    )
    assert small[ERROR] - large[ERROR] < standard_error(large, ERROR) and is_worse(row)[1]
    assert recommend(row).result is smallest(row).result is large


@pytest.mark.parametrize(("errors", "is_kept"), [(range(20, 55), True), (range(60), False)])
def test_the_blend_is_recommended_until_it_is_clearly_beaten(errors, is_kept):
    results = with_errors(CV, range(30), errors)
    best, blend = row = list(map(sized, results, [10, 1000], ["svm", "blend"], strict=True))
    assert blend[ERROR] > best[ERROR]
    assert recommend(row).result is (blend if is_kept else best)
