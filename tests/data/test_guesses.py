"""Files that invite a wrong guess."""

from pathlib import Path
from typing import NamedTuple

import pytest

GUESSES = Path(__file__).parent / "guesses"


class Case(NamedTuple):
    train: str
    test: str | None = None
    label: str | None = None
    n_rows: int | None = None
    n_features: int | None = None
    n_classes: int | None = None
    error: tuple[float, float] | None = None  # its range; or else it equals the clean twin's


CASES = [
    Case("classes_differ_in_case/data.csv", n_rows=120, n_features=4, n_classes=4, error=(0, 0.2)),
    Case("sorted_by_category/data.csv", n_rows=240, n_features=3, error=(0, 0.2)),
    Case("booleans_respelt/train.csv", test="test.csv", n_features=3),
    Case("orange_three_row_header/data.tab", n_rows=90, n_features=4, n_classes=3),
    Case("savetxt_header/data.txt", n_rows=90, n_features=4, n_classes=3),
    Case("savetxt_labels/data.txt", n_rows=260, n_features=5, n_classes=26),
    Case("arff_blank_separated/data.arff", n_rows=90, n_features=4, n_classes=3),
    Case("two_ids_chained/data.csv", n_rows=180, n_features=4, n_classes=3, error=(0, 0.1)),
    Case("parquet_integer_categories/data.parquet", n_features=3),
    Case("arff_nominal_integers/data.arff", n_rows=240, n_features=3, error=(0, 0.2)),
    Case(
        "store_id_five_values/train.csv", test="test.csv", n_rows=200, n_features=3, error=(0, 0.2)
    ),
    Case("gender_id_two_values/data.csv", n_rows=160, n_features=3, error=(0, 0.2)),
    Case("ticket_codes/data.csv", label="Survived", n_rows=200, n_classes=2, error=(0, 0.25)),
    Case("header_of_wavelengths/data.csv", n_rows=90, n_features=5, n_classes=3),
    Case("header_counts_from_zero/data.csv", n_rows=120, n_features=6, n_classes=3),
    Case("npz_train_and_test/data.npz", n_rows=120, n_features=4),
    Case("npz_test_ignored/data.npz", n_rows=120, n_features=4),
    Case("time_ordered/data.csv", n_rows=480, error=(0.1, 1)),
    Case("sorted_by_measurement/data.csv", n_features=3),
    Case("control_real_group/data.csv", n_features=4, error=(0.25, 1)),
    Case("control_harmless_date/data.csv", n_features=4),
]


def run(kbench, train, test=None, label=None):
    words = [*(["--test", test] if test else []), *(["--label", label] if label else [])]
    notes = kbench("run", train, *words, "--methods", "svm", "--out", "out").err
    return kbench.results("out")[0], notes


def twin(kbench, folder):
    if (folder / "ref.csv").exists():
        return run(kbench, folder / "ref.csv")[0]
    return run(kbench, folder / "ref_train.csv", folder / "ref_test.csv")[0]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.train)
def test_the_outcome_is_right(kbench, case):
    folder = (GUESSES / case.train).parent
    result, _ = run(kbench, GUESSES / case.train, case.test and folder / case.test, case.label)
    for size in "n_rows", "n_features", "n_classes":
        assert getattr(case, size) in (None, result[size])
    if case.error:
        assert case.error[0] <= result["error"] < case.error[1]
    else:
        assert result["error"] == pytest.approx(twin(kbench, folder)["error"])


def test_a_guess_at_the_label_says_how_to_name_another(kbench):
    assert "--label" in run(kbench, GUESSES / "label_not_last/data.csv")[1]


def test_a_sheet_with_an_empty_column_is_predicted_like_its_twin(kbench):
    folder = GUESSES / "predict_empty_column"
    run(kbench, folder / "train.csv")
    kbench("export", "-o", "model.npz")
    from_sheet = kbench("predict", "model.npz", folder / "new.xlsx").out
    assert from_sheet == kbench("predict", "model.npz", folder / "ref_test.csv").out
