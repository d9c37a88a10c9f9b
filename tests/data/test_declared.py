"""What a file declares is believed."""

import gzip
import hashlib
import http.server
import json
import os
import resource
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from kbench.runs.config.schema import DatasetSpec
from kbench.runs.loading import load
from kbench.support.errors import InputError

FRAME = pd.read_csv(Path(__file__).parent / "cases/clean.csv")
X, CODES = FRAME.iloc[:, :4].to_numpy(), np.unique(FRAME["label"], return_inverse=True)[1]
NUMBERS = "".join(f"@attribute x{j} real\n" for j in range(1, 5))
HEAD = f"@relation trees\n{NUMBERS}@attribute kind {{ash, birch, cedar}}\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(path, content=None, **keys):
    if content is not None:
        Path(path).write_text(content)
    return load(DatasetSpec(path=path, **keys), Path())


def arff(head, frame=FRAME, **options):
    return f"{head}@data\n{frame.to_csv(index=False, header=False, **options)}"


def assert_clean(data):
    np.testing.assert_allclose(data.X, X)
    np.testing.assert_array_equal(data.y, CODES)


def test_a_parquet_index_is_no_label_or_feature_but_can_be_the_group():
    frame = FRAME.rename(columns={"label": "kind"}).assign(site=np.arange(90) % 9)
    frame.set_index("site").to_parquet("data.parquet")
    assert_clean(read("data.parquet"))
    assert len(set(read("data.parquet", group="site").groups)) == 9


def test_parquet_text_stays_text():
    FRAME.assign(zip=["01", "1", "NA"] * 30).to_parquet("data.parquet")
    assert read("data.parquet").columns[-1].categories == ["01", "1", "NA"]


def test_linked_class_folders_are_followed_but_loops_are_not():
    for name in "images/a", "images/b", "elsewhere":
        Path(name).mkdir(parents=True)
        for at in range(3):
            Image.new("L", (2, 2), 20 * at + len(name)).save(f"{name}/{at}.png")
    Path("images/c").symlink_to("../elsewhere")
    Path("images/a/loop").symlink_to("..")
    data = read("images", as_is=True)
    assert (data.classes, len(data.y)) == (["a", "b", "c"], 9)


def test_a_hidden_sheet_is_read_only_if_asked_for():
    with pd.ExcelWriter("data.xlsx") as book:
        FRAME[:30].to_excel(book, sheet_name="old", index=False)
        FRAME.to_excel(book, sheet_name="new", index=False)
    book = openpyxl.load_workbook("data.xlsx")
    book["old"].sheet_state, book.active = "hidden", 1
    book.save("data.xlsx")
    assert_clean(read("data.xlsx"))
    assert len(read("data.xlsx", sheet="old").y) == 30
    with pytest.raises(InputError, match="did you mean 'new'"):
        read("data.xlsx", sheet="neu")


def test_keel_lists_the_inputs():
    head = f"@relation trees\n@attribute kind {{ash, birch, cedar}}\n{NUMBERS}"
    first = FRAME.iloc[:, [4, 0, 1, 2, 3]]
    assert_clean(read("a.dat", arff(head + "@inputs x1, x2, x3, x4\n", first)))
    assert len(read("a.dat", arff(head + "@inputs x1, x2\n@outputs kind\n", first)).columns) == 2
    with pytest.raises(InputError, match="unknown attribute 'Kind'"):
        read("a.dat", arff(head + "@outputs Kind\n", first))
    with pytest.raises(InputError, match="several targets"):
        read("a.dat", arff(head + "@outputs kind, x1\n", first))


def test_declared_arff_values_are_kept_as_they_are():
    head = "@relation r\n@attribute g {AAB,Aab,aab}\n@attribute y {Yes,yes,null}\n"
    frame = pd.DataFrame({"g": ["AAB", "Aab", "aab", "?"] * 9, "y": ["Yes", "yes", "null"] * 12})
    data = read("a.arff", arff(head, frame))
    assert (data.columns[0].categories, len(data.y)) == (["AAB", "Aab", "aab"], 36)
    assert sorted(data.classes) == ["Yes", "null", "yes"]


@pytest.mark.parametrize(("sep", "end"), [("\t", "\n"), (" ", "\n"), (",", ", {2}\n")])
def test_arff_rows_as_weka_takes_them(sep, end):
    head, rows = arff(HEAD, sep=sep).split("@data\n")
    assert_clean(read("a.arff", f"{head}@data\n{rows.replace('\n', end)}"))


def test_a_wide_file_is_not_parsed_column_by_column(kbench, monkeypatch):
    cells = np.random.default_rng(0).integers(100, size=(20, 3000))
    cells[:, -1] = np.arange(20) % 2
    np.savetxt("wide.csv", cells, "%d", ",")
    monkeypatch.setattr("kbench.data.columns.values.parse_numbers", None)
    assert "2999 features" in kbench("run", "wide.csv", "--methods", "svm", "--dry-run").err


def test_libsvm_with_an_uppercase_exponent():
    data = read("a.txt", "1 1:1.2E-01 2:3.4E+00\n2 1:2.2E-01 2:1.4E+00\n")
    assert data.X.tolist() == [[0.12, 3.4], [0.22, 1.4]]


def test_arrays_with_a_test_part_and_one_hot_labels():
    y = np.eye(3)[CODES]
    np.savez("a.npz", train_x=X[:60], train_y=y[:60], test_x=X[60:], test_y=y[60:])
    assert_clean(data := read("a.npz"))
    assert data.n_test == 30


@pytest.mark.parametrize("blank_at", range(4))
def test_a_blank_line_does_not_hide_oranges_header(kbench, blank_at):
    lines = ["kind\tsize\tcode", "d\tc\td", "class\t\t"]
    lines.insert(blank_at, " ")
    lines += [f"{'ab'[at % 2]}\t{at * 0.37:.2f}\t{at % 3}" for at in range(30)]
    Path("data.tab").write_text("\n".join(lines))
    found = json.loads(kbench("inspect", "data.tab", "--format", "json").out)
    assert (found["label"], found["n_rows"]) == ("kind", 30)
    assert found["columns"][2]["type"] == "verbatim"


def test_oranges_flags_in_one_row():
    frame = FRAME.assign(note="x").set_axis(
        ["C#x1", "x2", "x3", "x4", "cD#kind", "mS#note"], axis=1
    )
    assert_clean(read("a.csv", frame.to_csv(index=False)))


def test_openml_is_read_as_its_description_says(monkeypatch):
    head = HEAD + "@attribute row numeric\n@attribute ticket string\n@attribute other {0,1}\n"
    Path("file.arff").write_text(arff(head, FRAME.assign(r=X[:, 0], t="A 1", o=CODES % 2)))
    monkeypatch.setattr("pooch.os_cache", lambda name: "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=os.fspath(Path.cwd()))
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr("kbench.data.readers.openml.API", address)
        for number, target, ignored in (
            (1, "kind", ["ticket", "other"]),
            (2, "kind,other", "ticket"),
        ):
            about = {
                "url": f"{address}/file.arff",
                "md5_checksum": hashlib.md5(Path("file.arff").read_bytes()).hexdigest(),
                "default_target_attribute": target,
                "row_id_attribute": "row",
                "ignore_attribute": ignored,
            }
            Path(str(number)).write_text(json.dumps({"data_set_description": about}))
        assert_clean(load(DatasetSpec(openml=1), Path()))
        with pytest.raises(InputError, match="several targets"):
            load(DatasetSpec(openml=2), Path())
        with pytest.raises(InputError, match="could not fetch OpenML 3"):
            load(DatasetSpec(openml=3), Path())
        server.shutdown()
    assert_clean(load(DatasetSpec(openml=2, label="kind"), Path()))  # from the cache


def sparse_arff():
    attributes = "".join(f"@attribute a{j} numeric\n" for j in range(200_000))
    return f"@relation wide\n{attributes}@data\n".encode() + b"{1 1}\n" * 3000


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("wide.arff", sparse_arff),
        ("wide.csv", lambda: (b"1.23456," * 1_100_000 + b"a\n") * 3),
        (
            "long.csv.gz",
            lambda: gzip.compress("é,b\n".encode()) + gzip.compress(b"1,2\n" * 2**24) * 65,
        ),
    ],
)
def test_a_file_past_the_limits_is_refused_in_little_memory(name, content):
    Path(name).write_bytes(content())
    refusal = subprocess.run(
        [sys.executable, "-m", "kbench", "run", name],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)),
    )
    assert (refusal.returncode, "limit" in refusal.stderr) == (2, True), refusal.stderr
