from pathlib import Path

import numpy as np
import pytest

from kbench.runs.config import check
from kbench.runs.config.published import published_figures
from kbench.runs.config.ranges import expand
from kbench.runs.config.source import Source
from kbench.support import bundled

HEAD = "datasets: [iris]\nmethods:\n  - klr\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "datasets: [iris]\nmethod: [svm]",
            "line 2: unknown key 'method'; did you mean 'methods'?",
        ),
        ("dataset: [iris]", "line 1: unknown key 'dataset'; did you mean 'datasets'?"),
        ("datasets: [iris]\nseed: 1\nseed: 2", "line 3: the key 'seed' is repeated"),
        ("datasets:\n  - iris\n  - wien", "line 3: unknown data set 'wien'; did you mean 'wine'?"),
        ("datasets:\n  - iris\n  - iris", "line 3: two data sets are named 'iris'"),
        ("datasets:\n  - path: none.csv", "line 2: none.csv: no such file"),
        (HEAD + "  - smv", "line 4: unknown method 'smv'; did you mean 'svm'?"),
        (HEAD + "  - klr", "line 4: two methods are named 'klr'"),
        (
            HEAD + "  - method: svm\n    params:\n      gama: 1",
            "line 6: unknown parameter 'gama'; did you mean 'gamma'?",
        ),
        (
            HEAD + "  - method: svm\n    grid:\n      C: [1, -1]",
            "line 6: C must be a number above 0, not -1",
        ),
        (
            HEAD + "  - {method: svm, params: {C: 1}, grid: {C: [2]}}",
            "line 4: C may be in only one",
        ),
        (
            HEAD + "  - {method: svm, params: {class_weight: {x: 2}}}",
            "line 4: class_weight: unknown class 'x'",
        ),
        (
            HEAD + "  - {method: sgf, grid: {k1: 1..999, k2: 1..999}}",
            "line 4: this grid has 998,001 settings",
        ),
        (HEAD + "  - {method: svm, grid: {C: 2^3..2^1}}", "line 4: the range '2^3..2^1' must rise"),
        (HEAD + "  - {method: 'sklearn.svm:SVC', params: {C: -1}}", "line 4: The 'C' parameter"),
        (HEAD + "  - sklearn.svm:SVCC", "line 4: unknown class 'SVCC'; did you mean 'SVC'?"),
        (HEAD + "  - sklearn.svm:SVR", "line 4: SVR is not a classifier"),
        (HEAD + "  - nowhere:Thing", "line 4: no module named 'nowhere'"),
        (
            HEAD + "evaluation:\n  protocol: bestcv",
            "line 5: unknown protocol 'bestcv'; did you mean 'best-cv'?",
        ),
        (HEAD + "tuning: {folds: 1}", "line 4: folds: input should be greater than or equal to 2"),
        (HEAD + "name: ../up", "line 4: the name '../up' must do as a folder's name"),
        (HEAD + "\t- svm", "line 4: found character '\\t'"),
        ("datasets: " + "[" * 5000, "limit"),
        ("a: &a [*a]", "limit"),
        ("", "the key 'datasets' is required"),
    ],
)
def test_a_bad_config_is_refused_before_any_fitting(kbench, text, message):
    Path("bad.yaml").write_text(text)
    error = kbench("run", "bad.yaml", status=2).err
    assert "bad.yaml" in error
    assert message in error
    assert not Path("results").exists()


def test_numbers_and_ranges(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(
        HEAD + "  - {method: svm, params: {tol: 1e-3, C: 2^4}}\nlimits:\n", encoding="utf-8-sig"
    )
    config = check(Source.read(path))
    assert (config.name, config.methods[1].params) == ("mine", {"tol": 0.001, "C": 16})
    assert expand("2^-2..2^2") == [0.25, 0.5, 1, 2, 4]
    assert expand(["10^0..10^4 step 2", 7, "1..3"]) == [1, 100, 10_000, 7, 1, 2, 3]


@pytest.mark.parametrize("name", bundled.configs())
def test_bundled_configs_are_sound(name):
    source = Source.read(bundled.configs()[name])
    config = check(source)
    methods, datasets = (
        {spec.name for spec in specs} for specs in (config.methods, config.datasets)
    )
    strays = [
        f
        for f in published_figures(config, source)
        if f.method not in methods or f.dataset not in datasets
    ]
    assert strays == []


def test_init_writes_a_config_that_runs_and_never_overwrites(kbench):
    kbench("init")
    assert "50 cells: 0 cached, 50 to run" in kbench("run", "config.yaml", "--dry-run").out
    assert "exists already" in kbench("init", status=2).err
    assert not Path("results").exists()


def test_listing_and_version(kbench):
    listing = kbench("list").out
    assert all(name in listing for name in ("satimage", "hyperdisk", "quick"))
    assert kbench("--version").out.startswith("kbench 0.")


def test_a_grid_from_python_may_be_an_array_or_a_range():
    grid = {"C": np.array([0.5, 2]), "degree": range(2, 4)}
    config = check(Source({"datasets": ["iris"], "methods": [{"method": "svm", "grid": grid}]}))
    assert config.methods[0].grid == {"C": [0.5, 2], "degree": [2, 3]}


@pytest.mark.parametrize(
    ("general", "own", "training_rows"),
    [
        ({"protocol": "cv"}, {"train_size": 30}, [30]),
        ({"protocol": "cv", "repeats": 2}, {"per_class": [2]}, [6, 6]),
        ({"train_size": 30}, {"folds": 2}, [75, 75]),
        ({"per_class": [2]}, {"train_size": 30}, [30]),
        ({"train_size": 30}, {"protocol": "holdout", "repeats": 2}, [30, 30]),
        ({"protocol": "best-cv"}, {"folds": 2}, [75, 75]),
    ],
)
def test_a_data_sets_own_evaluation_wins(kbench, general, own, training_rows):
    datasets, methods = [{"name": "iris", "evaluation": own}], [{"method": "svm", "grid": {}}]
    kbench.run({"datasets": datasets, "evaluation": general, "methods": methods})
    assert [split["n_train"] for split in kbench.results()[0]["splits"]] == training_rows


def test_no_evaluation_key_is_ignored_in_silence(kbench):
    both = {"datasets": ["iris"], "evaluation": {"train_size": 30, "per_class": [2]}}
    assert "train_size belongs to the holdout protocol" in kbench.run(both, status=2).err
    unused = {"datasets": ["vowel"], "evaluation": {"folds": 3}}
    assert "the key folds does not apply" in kbench.run(unused, "--dry-run").err


def test_whole_powers_are_integers():
    assert repr(expand(["2^4", "2^2..2^3", "2^-1..2^0"])) == "[16, 4, 8, 0.5, 1.0]"


def test_a_name_loses_only_its_format_and_compression():
    paths = ["a/sales.2023.csv", "sales.2024.CSV.gz", "./iris.data", "./v1.2"]
    names = [spec.name for spec in check(Source({"datasets": paths})).datasets]
    assert names == ["sales.2023", "sales.2024", "iris", "v1.2"]
