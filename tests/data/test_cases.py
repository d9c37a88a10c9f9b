"""Files as people save them; cases/CASES.tsv describes each."""

import math
from pathlib import Path

import numpy as np
import pytest

from kbench.runs.config.schema import DatasetSpec
from kbench.runs.loading import load
from kbench.runs.store.archive import Store

CASES = Path(__file__).parent / "cases"


def read(path, **keys):
    return load(DatasetSpec(path=path, **keys), CASES)


def pair(name, suffix="csv"):
    return [f"{name}/train.{suffix}", "--test", CASES / name / f"test.{suffix}"]


@pytest.fixture
def run(kbench):
    def run(file, *words, methods="svm,sgf"):
        options = "--methods", methods, "--geometry", "plain", "--out", "out"
        notes = kbench("run", CASES / file, *words, *options).err
        return kbench.results("out"), notes

    return run


def errors(results):
    return np.array([result["error"] for result in results])


def stored(name):
    store = Store(Path("out"))
    return [store.arrays(row.cells[0])[name] for row in store.manifest().results]


@pytest.mark.parametrize(
    ("file", "keys", "note"),
    [
        ("excel_bom_crlf/data.csv", {"label": "label"}, ""),
        ("semicolon_decimal_comma/data.csv", {}, ""),
        ("uci_no_header/trees.data", {}, "label: column 5, as a guess"),
        ("padded_labels/data.tsv", {"label": "label"}, ""),
        ("class_named_na/data.csv", {}, "NA is read as a class"),
        ("labels_int_and_float/data.csv", {}, ""),
        ("pandas_index_column/data.csv", {}, "column 1 is left out"),
        ("libsvm_sparse/data.libsvm", {}, ""),
        ("arff_quoted/data.arff", {}, ""),
        ("keel_output_first/data.dat", {}, ""),
        ("npz_plain/data.npz", {}, ""),
        ("xlsx_text_numbers/data.xlsx", {}, "the first with a table"),
        ("id_leaks_label/data.csv", {}, "column id is left out"),
        ("label_copied/data.csv", {"drop": ["code"]}, "code"),
        ("continuous_label/data.csv", {"label": "kind"}, ""),
    ],
)
def test_reads_as_the_clean_file(file, keys, note):
    data, clean = read(file, **keys), read("clean.csv")
    np.testing.assert_array_equal(data.X, clean.X)
    np.testing.assert_array_equal(data.y, clean.y)
    assert note in " ".join(data.notes) if note else not data.cautions and len(data.notes) <= 1
    assert not any("'" in name for name in data.classes)


@pytest.mark.parametrize(
    ("files", "reference", "note"),
    [
        ("libsvm_test_narrower/{}.libsvm", "libsvm_test_narrower/ref_{}.csv", ""),
        ("test_labels_dotted/{}.data", "clean_split/{}.csv", "dots"),
        ("npz_uint8/data.npz", "npz_uint8/ref.csv", ""),
        (
            "missing_labels/data.csv",
            "missing_labels/ref.csv",
            "dropped 3 rows without a label",
        ),
    ],
)
def test_reads_as_its_reference(files, reference, note):
    data, expected = (
        read(f.format("train"), test=f.format("test") if "{}" in f else None)
        for f in (files, reference)
    )
    np.testing.assert_array_equal(data.X, expected.X)
    np.testing.assert_array_equal(data.y, expected.y)
    assert (data.X.dtype, data.n_test) == (float, expected.n_test)
    assert note in " ".join(data.notes)


@pytest.mark.parametrize(
    ("words", "phrases"),
    [
        (["label_copied/data.csv"], ["code alone determines the label", "--drop code"]),
        (["one_class/data.csv"], ["column label", "class ash", "2 are needed"]),
        (["continuous_label/data.csv"], ["x4", "continuous", "--label"]),
        (["header_only/data.csv"], ["data.csv has no data rows"]),
        (["ragged_row/data.csv"], ["data.csv, line 42: 4 fields found, 5 expected"]),
        (["text_in_numeric/data.csv"], ["line 27, column x2: '1.2o7'"]),
        (pair("test_lacks_column"), ["test.csv lacks the column x3"]),
        (["libsvm_repeated_index/data.libsvm"], ["data.libsvm, line 13: index 2"]),
        (["npz_object_labels/data.npz"], ["array y holds Python objects", "astype(str)"]),
        (["mat_v73/data.mat"], ["MATLAB v7.3", "-v7"]),
    ],
)
def test_refusals_name_the_cause(kbench, words, phrases):
    message = kbench("run", CASES / words[0], *words[1:], status=2).err
    assert [phrase for phrase in phrases if phrase not in message] == []
    assert not Path("results").exists()


def test_clean_files_run_and_repeat(run):
    results, notes = run("clean.csv", methods="ivm,klr,sgf,hyperdisk,svm")
    assert "90 rows, 4 features, 3 classes, label column label" in notes
    assert all(0 < error < 0.25 for error in errors(results))
    again, _ = run("clean.csv", "--fresh", methods="sgf,hyperdisk,svm")
    assert errors(again).tolist() == errors(results)[2:].tolist()


@pytest.mark.parametrize(
    ("file", "within", "note"),
    [
        ("sorted_by_class/data.csv", 0.10, "90 rows, 4 features, 3 classes"),
        ("wild_scales/data.csv", 0.023, "4 features"),
        ("constant_columns/data.csv", 0.0, "zero, fixed, blank"),
        ("missing_cells/data.csv", 0.08, "6 missing values in 6 rows"),
    ],
)
def test_error_stays_near_the_clean_files(run, file, within, note):
    results, notes = run(file)
    assert note in notes
    assert results[0]["n_features"] == (6 if "constant" in file else 4)
    assert all(len(set(labels)) == 3 for labels in stored("labels"))
    assert np.abs(errors(results) - errors(run("clean.csv")[0])).max() <= within


@pytest.mark.parametrize(
    ("words", "rows", "low", "high", "note"),
    [
        (pair("clean_split"), 90, 0, 0.3, "60 train, 30 test"),
        (pair("class_only_in_test"), 70, 1 / 3, 0.6, "only the test file has class ash"),
        (pair("unseen_category"), 90, 0, 0.4, "encoded as indicators: site"),
        (["rare_class/data.csv"], 63, 0, 0.25, "class cedar has 3 rows, fewer than the 5 folds"),
        (
            ["duplicates_conflicting/data.csv"],
            102,
            0,
            0.5,
            "12 repeated points with conflicting labels",
        ),
        (["rows_tripled/data.csv"], 270, 0.04, 0.3, "180 repeated rows; copies stay together"),
        (["wide_collinear/data.csv"], 30, 0, 0.5, "120 features"),
    ],
)
def test_awkward_files_run(run, words, rows, low, high, note):
    results, notes = run(*words, methods="klr,sgf,hyperdisk,svm")
    assert note in notes
    for result in results:
        assert result["n_rows"] == rows
        assert low <= result["error"] < high
        assert math.isfinite(result["log_loss"] + result["balanced_error"])


def test_other_test_rows_do_not_change_a_prediction(run):
    run(*pair("clean_split"))
    clean, labels = np.array(stored("predictions")), stored("labels")[0]
    results, _ = run(*pair("class_absent_from_test"))
    np.testing.assert_array_equal(
        stored("predictions"), clean[:, np.isin(labels, stored("labels")[0])]
    )
    assert all(math.isfinite(result["log_loss"]) for result in results)
    run(*pair("far_test_row"))
    np.testing.assert_array_equal(np.delete(stored("predictions"), 4, 1), np.delete(clean, 4, 1))
    np.testing.assert_allclose(np.sum(stored("probabilities"), axis=2), 1, atol=1e-6)
