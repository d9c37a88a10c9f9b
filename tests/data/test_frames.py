"""Every format and every kind of frame gives the same columns, in training and later."""

import uuid
import warnings
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from kbench import Tuned, load_model
from kbench.data.columns.reading import Options, Reading
from kbench.data.readers import read_datafile
from kbench.data.readers.frames import datafile_of
from kbench.export.matching import encode
from kbench.support.errors import InputError

N_ROWS = 60
WORDS = np.array(["ash", "birch", "cèdre", "red oak", "elm, wych"])
MAKERS = {
    "real": lambda rng: rng.normal(size=N_ROWS).round(4) * 10.0 ** rng.integers(4),
    "whole": lambda rng: rng.integers(-50, 50, N_ROWS),
    "word": lambda rng: rng.choice(WORDS, N_ROWS),
    "flag": lambda rng: rng.random(N_ROWS) < 0.5,
    "day": lambda rng: (
        pd.Timestamp("1960-03-01") + pd.to_timedelta(rng.integers(30_000, size=N_ROWS), "D")
    ),
    "moment": lambda rng: pd.to_datetime(rng.integers(2 * 10**9, size=N_ROWS), unit="s"),
    "span": lambda rng: pd.to_timedelta(rng.integers(10**6, size=N_ROWS), "s").as_unit(
        rng.choice(["s", "ms", "ns"])
    ),
    "weight": lambda rng: [f"{each:.1f} kg" for each in rng.uniform(1, 90, N_ROWS)],
}


def spelt_spans(frame):
    """For the formats that have no durations."""
    return frame.astype({name: "string" for name in frame if frame[name].dtype.kind == "m"})


def saved(name, write):
    def read(frame):
        write(frame, name)
        return read_datafile(Path(name))

    return read


def as_parts(frame, folder):
    Path(folder).mkdir()
    frame[:40].to_parquet(f"{folder}/part-0.parquet")
    frame[40:].to_parquet(f"{folder}/part-1.parquet")


def as_json(**options):
    return lambda frame, path: spelt_spans(frame).to_json(path, date_format="iso", **options)


def as_stata(frame, path):
    frame = spelt_spans(frame)
    texts = {
        name: frame[name].astype("string").fillna("").astype(object)
        for name in frame
        if frame[name].dtype.kind in "Ob"
    }
    frame.assign(**texts).to_stata(path, write_index=False, version=118)


WAYS = {
    "pandas": datafile_of,
    "objects": lambda frame: datafile_of(frame.astype(object)),
    "nullable": lambda frame: datafile_of(frame.convert_dtypes()),
    "arrow-backed": lambda frame: datafile_of(frame.convert_dtypes(dtype_backend="pyarrow")),
    "polars": lambda frame: datafile_of(pl.from_pandas(frame)),
    "arrow": lambda frame: datafile_of(pa.Table.from_pandas(frame)),
    "csv": saved("a.csv", lambda frame, path: frame.to_csv(path, index=False)),
    "csv through pandas": lambda frame: datafile_of(pd.read_csv("a.csv")),
    "xlsx": saved("a.xlsx", lambda frame, path: spelt_spans(frame).to_excel(path, index=False)),
    "parquet": saved("a.parquet", pd.DataFrame.to_parquet),
    "parts": saved("parts", as_parts),
    "feather": saved("a.feather", pd.DataFrame.to_feather),
    "orc": saved("a.orc", lambda frame, path: spelt_spans(frame).to_orc(path)),
    "stata": saved("a.dta", as_stata),
    "json lines": saved("a.jsonl.gz", as_json(orient="records", lines=True)),
    "json records": saved("a.json", as_json(orient="records", indent=1)),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def random_table(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({kind: MAKERS[kind](rng) for kind in rng.permutation(list(MAKERS))})
    for name in rng.choice(frame.columns.drop("flag"), 4):
        frame[name] = frame[name].mask(rng.random(N_ROWS) < 0.1)
    return frame.assign(label=rng.choice(["u", "v", "w"], N_ROWS))


def dataset(datafile):
    return Reading(datafile, None, Options(as_is=True)).dataset("data")


def described(data):
    return [
        (c.name, c.meaning, [each.lower() for each in c.categories or ()]) for c in data.columns
    ]


@pytest.mark.parametrize("seed", range(4))
def test_a_random_table_gives_the_same_columns_in_every_way(seed):
    frame = random_table(seed)
    datafiles = {way: read(frame) for way, read in WAYS.items()}
    first = dataset(datafiles["pandas"])
    seconds = dict(zip(frame.columns, first.X.T, strict=False))
    np.testing.assert_array_equal(seconds["span"], frame["span"].dt.total_seconds())
    np.testing.assert_array_equal(
        seconds["day"], (frame["day"] - pd.Timestamp(0, unit="s")).dt.total_seconds()
    )
    for way, datafile in datafiles.items():
        data = dataset(datafile)
        assert (described(data), data.classes) == (described(first), first.classes), way
        np.testing.assert_allclose(data.X, first.X, rtol=1e-12, err_msg=way)
        for trained in first, dataset(datafiles["csv"]):
            later = encode(datafile, trained.columns, trained.label, trained.file_width)
            np.testing.assert_allclose(later, first.X, rtol=1e-12, err_msg=way)


def column(values):
    data = dataset(datafile_of(pd.DataFrame({"x": values, "label": np.arange(len(values)) % 2})))
    return data.columns[0].categories or data.X[:, 0].tolist()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([Decimal("1.5"), 2, 0.25, Decimal(3)], [1.5, 2, 0.25, 3]),
        (["1.5", "#DIV/0!", "2", "3"], pytest.approx([1.5, np.nan, 2, 3], nan_ok=True)),
        (["1,5", "2,25", "?", "4"], pytest.approx([1.5, 2.25, np.nan, 4], nan_ok=True)),
        (["1h 12m", "15m", "2 hours 5 minutes", "P1D"], [4320, 900, 7500, 86400]),
        (["2G", "3G", "4G", "5G"], ["2G", "3G", "4G", "5G"]),
        (["7", "12", "7", "9"], ["7", "9", "12"]),
        ([b"ash", b"oak"] * 2, ["ash", "oak"]),
        (pd.cut([1, 2, 3, 4], [0, 2, 4]), ["(0, 2]", "(2, 4]"]),
        (pd.Categorical([1, "a", 1, "a"]), ["1", "a"]),
        (pd.arrays.SparseArray([True, False] * 2), ["false", "true"]),
        (pd.period_range("1970-01-01", periods=4), [0, 86400, 172800, 259200]),
        ([uuid.UUID(int=1), uuid.UUID(int=2)] * 2, [str(uuid.UUID(int=at)) for at in (1, 2)]),
    ],
)
def test_a_frames_column_means_what_it_holds(values, expected):
    assert column(values) == expected


@pytest.mark.parametrize("cell", [[1.0, 2.0], {"a": 1}, b"\xff\x00", 1j, object()], ids=type)
def test_a_column_of_other_objects_is_named_and_left_out(cell):
    frame = random_table(0)
    y = frame.pop("label")
    with pytest.warns(UserWarning, match="column odd is left out: it holds lists or other"):
        model = Tuned("logistic", grid={}).fit(frame.assign(odd=[cell] * N_ROWS), y)
    assert len(model.predict(frame.assign(odd=[cell] * N_ROWS))) == N_ROWS
    with pytest.raises(InputError, match="column real holds lists"):
        model.predict(frame.assign(odd=0, real=[cell] * N_ROWS))


def test_sparse_rows_are_their_dense_twins():
    X = np.random.default_rng(0).poisson(0.3, (N_ROWS, 5)) * 1.0
    dense, sparse = (Tuned("logistic").fit(rows, X[:, 0] > 0) for rows in (X, csr_array(X)))
    sparse.export("model.npz")
    for model in sparse, load_model("model.npz"):
        np.testing.assert_allclose(
            model.predict_proba(csr_array(X)), dense.predict_proba(X), atol=1e-6
        )


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_that_changed_places_are_never_read_by_place(kind):
    a, b = np.random.default_rng(0).normal(size=(2, N_ROWS))
    model = Tuned("logistic").fit(kind({"a": a, "b": b}), a > 0)
    model.export("model.npz")
    swapped = kind({"b": b, "a": a})
    assert np.mean(load_model("model.npz").predict(swapped) == (a > 0)) > 0.9
    try:
        assert model.score(swapped, a > 0) > 0.9
    except ValueError as refusal:  # as scikit-learn's own classifiers have it
        assert "same order" in str(refusal)


def later(trained, given):
    """What a model that was trained on one column makes of another."""
    data = dataset(datafile_of(pd.DataFrame({"x": trained, "label": np.arange(len(trained)) % 2})))
    return encode(datafile_of(pd.DataFrame({"x": given})), data.columns, data.label, 2)[
        :, 0
    ].tolist()


DAY_FIRST = pd.date_range("1970-01-01", periods=40).strftime("%d/%m/%Y")
KILOS = ["1 kg", "2.5 kg", "3 kg", "4 kg"]
HOURS = pd.to_timedelta([1, 2, 3, 4], "h")


@pytest.mark.parametrize(
    ("trained", "given", "expected"),
    [
        ([0, 1] * 2, [True, False], [1, 0]),
        ([0, 1] * 2, ["no", "Yes"], [0, 1]),
        ([False, True] * 2, [1.0, 0.0], [1, 0]),
        (["01", "02", "A1", "1.50"], [2, 1, 1.5, 7], [1, 0, 2, -2]),
        (["ash", "oak"] * 2, ["Oak", "elm"], [1, -2]),
        (HOURS.as_unit("s"), HOURS.as_unit("ns")[:1], [3600]),
        (HOURS, ["0:30:00", "PT2M", "1 days"], [1800, 120, 86400]),
        (KILOS, ["7kg", "0"], [7, 0]),
        (KILOS, [7.5], [7.5]),
        (DAY_FIRST, ["02/01/1970"], [86400]),
        (DAY_FIRST, pd.to_datetime(["1970-01-02T01:00+01:00"]), [86400]),
    ],
)
def test_later_rows_are_read_as_training_was(trained, given, expected):
    assert later(trained, given) == expected


@pytest.mark.parametrize(
    ("trained", "given", "cause"),
    [
        (["01", "001"] * 2, [1], "either of two"),
        (["ash", "oak"] * 2, [0, 1], "holds numbers or flags, but held text"),
        (["Y", "N"] * 2, [True], "holds numbers or flags"),
        (["1 m", "2.5 m"] * 2 + ["3 m"], ["7 ms"], "is not a number in m"),
        ([1, 2, 3, 4], ["$1", "¥150"], "'¥150' is not a number"),
        (
            pd.date_range("2024", periods=12, freq="MS").strftime("%d/%m/%Y"),
            [],
            "the day or the month",
        ),
        (pd.date_range("1960", periods=99, freq="99D").strftime("%d/%m/%y"), [], "century"),
        (HOURS, [60], "is not a duration"),
        ([60, 120, 180, 240], HOURS, "holds durations"),
        (KILOS, ["7 lb"], "is not a number in kg"),
        (DAY_FIRST, ["01/13/1970"], "is not a date"),
    ],
)
def test_later_rows_that_may_mean_something_else_are_refused(trained, given, cause):
    with pytest.raises(InputError, match=f"column x.*{cause}"):
        later(trained, given)


def test_a_column_that_changed_beyond_recognition_is_pointed_out():
    frame = pd.DataFrame({"damage": ["None", "Mild"] * 10, "rate": [f"{n}%" for n in range(20)]})
    model = Tuned("logistic", grid={}).fit(frame, np.arange(20) % 2)
    for change, warning in [
        ({"damage": [None, "Mild"] * 10}, "damage has blanks, but not its category 'None'"),
        ({"damage": "n"}, "damage holds only categories that training never saw"),
        ({"rate": 23}, "rate lies outside its training range"),
    ]:
        with pytest.warns(UserWarning, match=warning):
            model.predict(frame.assign(**change))
    with warnings.catch_warnings(action="error"):
        model.predict(frame.assign(damage=["None", None] * 10))


def test_long_ids_with_a_blank_stay_apart():
    users = pd.array([None, *(15 * 10**17 + np.arange(59) % 30)], "Int64")
    random_table(0).assign(user=users).pipe(as_json(orient="records", lines=True), "a.jsonl")
    reading = Reading(read_datafile(Path("a.jsonl")), None, Options(group="user"))
    assert len(set(reading.dataset("data").groups)) == 31


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_json_of_another_shape_is_refused_as_json(orient):
    as_json(orient=orient)(random_table(0), "a.json")
    with pytest.raises(InputError, match="not JSON with one object for each row"):
        read_datafile(Path("a.json"))


@pytest.mark.parametrize("lines", [True, False])
def test_text_in_json_is_read_as_in_a_csv_file(lines):
    frame = pd.DataFrame({"count": np.arange(30) ** 2, "tree": ["ash", "ASH", "elm"] * 10})
    frame.astype(str).to_json("a.json", orient="records", lines=lines)
    data = dataset(read_datafile(Path("a.json")))
    assert np.bincount(data.y).tolist() == [20, 10]
    np.testing.assert_array_equal(data.X[:, 0], frame["count"])


@pytest.mark.parametrize(
    ("text", "line"), [('// trees\n{"a": 1}', 1), ('{"a": 1}\n\n{"a": 2,}', 3)]
)
def test_a_fault_in_json_is_named_by_its_line(text, line):
    Path("a.jsonl").write_text(text)
    with pytest.raises(InputError, match=f"not JSON .* line {line}:"):
        read_datafile(Path("a.jsonl"))


def test_a_csv_file_that_was_made_from_json_is_still_csv():
    Path("trees.json.csv").write_text("height,tree\n1.5,ash\n2.5,elm\n")
    assert read_datafile(Path("trees.json.csv")).names == ["height", "tree"]


def test_a_stata_scale_with_labelled_ends_holds_numbers():
    frame = pd.DataFrame({"scale": np.arange(28) % 7 + 1, "tree": np.arange(28) % 2})
    labels = {"scale": {1: "never", 7: "always"}, "tree": {0: "ash", 1: "elm"}}
    frame.to_stata("a.dta", write_index=False, value_labels=labels)
    data = dataset(read_datafile(Path("a.dta")))
    assert data.classes == ["ash", "elm"] and data.columns[0].categories is None
    np.testing.assert_array_equal(data.X[:, 0], frame["scale"])


def test_a_masked_value_is_missing():
    X, y = np.arange(120).reshape(60, 2) % 17, np.arange(60) % 2
    blanked, masked = np.where(X == 3, np.nan, X), np.ma.masked_equal(X, 3)
    expected = Tuned("logistic").fit(blanked, y).predict_proba(blanked)
    np.testing.assert_array_equal(Tuned("logistic").fit(masked, y).predict_proba(masked), expected)


def test_a_test_part_in_another_order_keeps_its_types():
    frame = random_table(0)
    train, test = datafile_of(frame[:40]), datafile_of(frame[40:].iloc[:, ::-1])
    data = Reading(train, test, Options(as_is=True)).dataset("data")
    np.testing.assert_array_equal(data.X, dataset(datafile_of(frame)).X)
