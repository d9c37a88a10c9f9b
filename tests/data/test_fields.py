"""Units, error values, merged cells and extra header lines give the clean file, or their cause."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from kbench.runs.config.schema import DatasetSpec
from kbench.runs.loading import load
from kbench.support.errors import InputError

FRAME = pd.read_csv(Path(__file__).parent / "cases/clean.csv").sort_values("label", kind="stable")
X = FRAME.iloc[:, :4].to_numpy()
HEADER, BODY = FRAME.to_csv(index=False).split("\n", 1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, path="data.csv", **keys):
    if content is not None:
        Path(path).write_text(content if isinstance(content, str) else content.to_csv(index=False))
    return load(DatasetSpec(path=path, **keys), Path())


@pytest.mark.parametrize("form", ["{} kg", "{}cm", "{}°C", "{} L/100km", "{} sq ft", "EUR {:.3f}"])
def test_a_shared_unit_is_set_aside(form):
    spelt = FRAME.assign(**{name: FRAME[name].map(form.format) for name in FRAME.columns[:4]})
    np.testing.assert_array_equal(read(spelt).X, X)
    np.testing.assert_array_equal(read(spelt.to_csv(index=False, sep=";").replace(".", ",")).X, X)


@pytest.mark.parametrize("odd", ["300 g", "950", "heavy"])
def test_a_field_without_that_unit_is_named(odd):
    masses = [odd if at % 9 == 4 else f"{value} kg" for at, value in enumerate(FRAME["x1"])]
    with pytest.raises(InputError, match=f"line 6, column x1: '{odd}' is not a number in kg"):
        read(FRAME.assign(x1=masses))


@pytest.mark.parametrize(
    "levels",
    [
        ["2", "3", "5more"],
        ["< 1 year", "1 year", "2 years", "3 years", "10+ years"],
        [f"{n}{s}" for n in range(10) for s in "ABC"],
    ],
)
def test_codes_that_begin_with_a_number_stay_categories(levels):
    data = read(FRAME.assign(x1=np.resize(levels, 90)), as_is=True)
    assert sorted(data.columns[0].categories) == sorted(levels)


def test_a_spreadsheets_errors_are_missing_values():
    data = read(FRAME.assign(x1=["#DIV/0!", "#VALUE!", "#REF!", *FRAME["x1"][3:]]))
    np.testing.assert_array_equal(data.X[:, 0], [np.nan] * 3 + list(X[3:, 0]))


@pytest.mark.parametrize("code", [-999, 9999, -1e4])
def test_a_frequent_code_for_a_missing_value_is_pointed_out(kbench, code):
    FRAME.assign(x1=FRAME["x1"].mask(np.arange(90) % 5 == 0, code)).to_csv("data.csv", index=False)
    assert f"column x1 holds {code:g} in 18 rows" in kbench("inspect", "data.csv").out


@pytest.mark.parametrize(
    "lines",
    [
        'How long?,How wide?,How deep?,"Old, or not?",Which tree?\n{a},{b},{c},{d},{e}',
        "kg,cm,,years,",
    ],
)
def test_lines_that_describe_the_columns_are_no_rows(lines):
    data = read(f"{HEADER}\n{lines}\n{BODY}")
    np.testing.assert_array_equal(data.X, X)
    assert data.columns[0].name == "x1" and "skipped line 2" in data.notes[0]


def test_a_survey_keeps_its_rows_beside_a_column_that_was_filled_down():
    lines = [HEADER, "How long?,How wide?,How deep?,How old?,Which?", *BODY.splitlines()]
    data = read(
        "".join(f"{'site' if at == 0 else 'north'},{line}\n" for at, line in enumerate(lines))
    )
    np.testing.assert_array_equal(data.X[:, 1:], X)


def test_a_survey_of_words_alone_loses_its_questions_and_no_answer():
    answers = "agree,no,u\ndisagree,yes,v\nagree,yes,u\ndisagree,no,u\n" * 9
    assert len(read(f"Q1,Q2,Q3\nDo you?,Did you?,Will you?\n{answers}").y) == 36
    assert len(read(f"Q1,Q2,Q3\nunsure,maybe,w\n{answers}").y) == 37
    assert len(read(f"Q1,,Q3\nagree,yes,Response\n{answers}").y) == 36


def test_a_first_row_with_slips_is_not_taken_for_a_header():
    with pytest.raises(InputError, match="line 2, column x1: 'one'"):
        read(f"{HEADER}\none,two,three,four,ash\n{BODY}")
    with pytest.raises(InputError, match="line 2, column x1: 'n"):
        read(f"{HEADER}\nn.d.,n.d.,,,elm\n{BODY}")


def test_merged_cells_hold_for_each_of_their_rows():
    FRAME.assign(patient=np.arange(90) // 5).to_excel("data.xlsx", index=False, startrow=1)
    book = openpyxl.load_workbook("data.xlsx")
    book.active["A1"] = "Trees"
    for cells in ["A1:F1", *(f"{c}{top}:{c}{top + 4}" for top in range(3, 93, 5) for c in "EF")]:
        book.active.merge_cells(cells)
    book.save("data.xlsx")
    data = read(None, "data.xlsx", group="patient")
    np.testing.assert_array_equal(data.X, X)
    assert np.bincount(data.groups).tolist() == [5] * 18
    as_csv = pd.read_excel("data.xlsx", header=1, engine="calamine")
    assert "72 rows without a label; if they were merged cells" in " ".join(read(as_csv).notes)
    notes = read(as_csv.assign(label=FRAME["label"].to_numpy()), group="patient").notes
    assert "72 rows without a patient: each is a group of its own; if they" in " ".join(notes)


def test_a_numeric_target_is_told_that_kbench_only_classifies():
    with pytest.raises(InputError, match=r"x1.*continuous, but kbench only classifies"):
        read(FRAME, label="x1")
    assert "only classifies" in " ".join(read(FRAME.assign(label=np.arange(90) % 30)).notes)


def test_a_label_that_nobody_named_is_announced():
    assert "--label" in read(FRAME.rename(columns={"label": "class"}).iloc[:, ::-1]).notes[0]
    assert not read(FRAME, label="label").notes


@pytest.mark.parametrize(
    "head",
    [
        "lived\tdeck\tage\nno yes\tcrew first\tadult child\nclass\tnote=two\\ words\t",
        "c#lived\tdeck\tage",
    ],
)
def test_files_that_orange_saves_keep_their_label(head):
    data = read(
        head + "\nno\tcrew\tadult\nyes\tfirst\tadult\nno\tfirst\tchild\nyes\tcrew\tchild" * 9,
        "a.tab",
    )
    assert (data.label.name, data.classes, len(data.y)) == ("lived", ["no", "yes"], 36)


def test_one_category_and_a_label_are_a_table():
    assert (
        len(
            read(
                pd.DataFrame(
                    {"soil": np.resize(list("abcdefghijklmno"), 90), "label": FRAME["label"]}
                )
            ).columns
        )
        == 1
    )


def test_records_that_are_merged_over_two_rows_count_once():
    book = openpyxl.Workbook()
    for at, row in enumerate([list(FRAME.columns), *FRAME.to_numpy().tolist()]):
        for j, value in enumerate(row, 1):
            book.active.cell(2 * at + 1, j, value)
            book.active.merge_cells(None, 2 * at + 1, j, 2 * at + 2, j)
    book.save("data.xlsx")
    np.testing.assert_array_equal(read(None, "data.xlsx").X, X)
