import bz2
import gzip
import hashlib
import http.server
import io
import re
import threading
import zipfile
from compression import zstd
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import savemat

from kbench import load_dataset
from kbench.data.copies import find_copies
from kbench.data.readers import text
from kbench.runs.config.schema import DatasetSpec
from kbench.runs.loading import load
from kbench.support import bundled
from kbench.support.errors import InputError

CLEAN = (Path(__file__).parent / "cases/clean.csv").read_text()
FRAME = pd.read_csv(io.StringIO(CLEAN))
HEADER, *LINES = CLEAN.splitlines()
X, CODES = FRAME.iloc[:, :4].to_numpy(), np.unique(FRAME["label"], return_inverse=True)[1]


def read(path, content=None, **keys):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(DatasetSpec(path=str(path), **keys), Path())


def assert_clean(data):
    np.testing.assert_allclose(data.X, X)
    np.testing.assert_array_equal(data.y, CODES)


SPELLINGS = {
    "title": "Trees, measured in 2020\n\n" + CLEAN,
    "padded title": "Trees,,,,\nExported,2020-01-02,,,\n,,,,\n" + CLEAN,
    "title, no header": "Trees\n" + "\n".join(LINES),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# from the survey\n" + CLEAN + "# the end\n",
    "pipes": CLEAN.replace(",", " | "),
    "old line ends": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("ash\n", "ash\n\n  \n,,,,\n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "some trailing delimiters": CLEAN.replace("ash\n", "ash,,\n"),
    "leading empty column": "\n".join("," + line for line in [HEADER, *LINES]),
    "quoted": FRAME.to_csv(index=False, quoting=1).replace('","', '", "'),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs and decimal commas": FRAME.to_csv(index=False, sep="\t", decimal=","),
    "numbered header": "0,1,2,3,4\n" + "\n".join(LINES),
    "row names from R": HEADER + "\n" + "\n".join(f"{i},{line}" for i, line in enumerate(LINES, 1)),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "accounting": re.sub(r"-([\d.]+)", r"($\1)", CLEAN),
    "upper case": CLEAN.replace("ash", "Ash", 3),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_text_as_people_save_it(tmp_path, spelling):
    assert_clean(read(tmp_path / "data.csv", SPELLINGS[spelling]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_names_survive_their_encoding(tmp_path, encoding):
    data = read(
        tmp_path / "data.csv",
        CLEAN.replace("cedar", "cèdre").replace("x1", "größe").encode(encoding),
    )
    assert (data.classes[2], data.columns[0].name) == ("cèdre", "größe")


def test_chunks_join_and_keep_their_line_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK", 900)
    assert_clean(read(tmp_path / "data.csv", CLEAN))
    with pytest.raises(InputError, match="line 92, column x2: 'inf' is infinite"):
        read(tmp_path / "data.csv", CLEAN + "1,inf,1,1,ash\n")


def test_other_formats(tmp_path):
    assert_clean(read(tmp_path / "data.csv.gz", gzip.compress(CLEAN.encode())))
    assert_clean(read(tmp_path / "data.bz2", bz2.compress(CLEAN.encode())))
    assert_clean(read(tmp_path / "data.csv.zst", zstd.compress(CLEAN.encode())))
    FRAME.to_csv(tmp_path / "data.zip")
    FRAME.set_index(FRAME.index.to_numpy() ** 2).to_parquet(tmp_path / "data.parquet")
    FRAME.to_excel(tmp_path / "data.xlsx", startrow=2, startcol=1)
    savemat(tmp_path / "data.mat", {"fea": X, "gnd": CODES[:, None] + 1})
    for suffix in "zip", "parquet", "xlsx", "mat":
        assert_clean(read(tmp_path / f"data.{suffix}"))


@pytest.mark.parametrize("suffix", ["csv.gz", "xlsx", "parquet", "npz", "mat", "zip", "csv", "pkl"])
def test_a_damaged_file_is_a_clear_error(tmp_path, suffix):
    with pytest.raises(InputError, match=f"data.{suffix}"):
        read(tmp_path / f"data.{suffix}", b"\x00\x81\x8d garbage" * 20)


def test_sizes_past_the_limits_are_refused(tmp_path):
    with pytest.raises(InputError, match="limit"):
        read(tmp_path / "data.svm", "1 1:1 2000000000:1\n2 1:2\n")


def test_an_ambiguous_comma_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match="decimals or thousands"):
        read(tmp_path / "data.csv", 'a,b,y\n"1,234",2,u\n"5,678",1,v\n')


def test_a_test_file_is_matched_by_name(tmp_path):
    FRAME[60:].iloc[:, ::-1].to_csv(tmp_path / "test.csv", index=False, sep=";")
    assert_clean(
        read(
            tmp_path / "train.csv", FRAME[:60].to_csv(index=False), test=str(tmp_path / "test.csv")
        )
    )


def test_a_folder_of_images(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(6, 4, 5), dtype=np.uint8)
    for at, image in enumerate(pixels):
        (tmp_path / f"class {at // 3}").mkdir(exist_ok=True)
        Image.fromarray(image).save(tmp_path / f"class {at // 3}/{at}.png")
    data = read(tmp_path)
    np.testing.assert_array_equal(data.X, pixels.reshape(6, -1))
    assert data.classes == ["class 0", "class 1"]


def test_a_group_on_both_sides_is_refused(tmp_path):
    frame = FRAME.assign(site=np.arange(90) % 6)
    frame[60:].to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(InputError, match=r"test\.csv, line 2: this site is also in"):
        read(
            tmp_path / "a.csv",
            frame[:60].to_csv(index=False),
            test=str(tmp_path / "test.csv"),
            group="site",
        )


def test_a_column_filled_for_one_class_only_stops_the_run(tmp_path):
    frame = FRAME.assign(label=CODES > 0, cancelled=np.where(CODES > 0, X[:, 0], np.nan))
    with pytest.raises(InputError, match="cancelled alone determines"):
        read(tmp_path / "data.csv", frame.to_csv(index=False))


def test_no_row_is_mistaken_for_a_title_or_a_header(tmp_path):
    assert len(read(tmp_path / "a.csv", "1.5,,,,ash\n" + "\n".join(LINES)).y) == 91
    words = (
        "fever,cough,label\n"
        + "fever,no,flu\nno,yes,cold\nno,no,flu\nfever,yes,flu\nno,yes,flu\n" * 5
    )
    assert read(tmp_path / "b.csv", words).classes == ["cold", "flu"]


def test_natural_repeats_are_not_copies(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(3, size=(500, 4)), columns=list("abcy"))
    copies = find_copies(read(tmp_path / "data.csv", frame.to_csv(index=False)))
    assert (copies.repeated, copies.groups) == (473, None)


@pytest.mark.parametrize(
    "name", [name for name, entry in bundled.catalogue().items() if "url" not in entry]
)
def test_bundled_sets_have_their_shape(name):
    data, entry = load_dataset(name), bundled.catalogue()[name]
    assert data.X_train.shape == (entry["train"], entry["features"])
    assert len(set(data.y_train)) == entry["classes"]
    assert (0 if data.y_test is None else len(data.y_test)) == entry["test"]


def test_a_download_is_checked_and_cached(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "coil.zip", "w") as archive:
        for name in "obj1__0", "obj1__5", "obj2__0":
            with archive.open(f"coil-100/{name}.png", "w") as member:
                Image.new("RGB", (128, 128), (50, 50, 50)).save(member, "png")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    entry = bundled.catalogue()["coil100"]
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setitem(entry, "url", f"http://127.0.0.1:{server.server_port}/coil.zip")
        with pytest.raises(InputError, match="SHA256"):
            load_dataset("coil100")
        monkeypatch.setitem(
            entry, "sha256", hashlib.sha256((tmp_path / "coil.zip").read_bytes()).hexdigest()
        )
        assert load_dataset("coil100").classes == ["obj1", "obj2"]
        server.shutdown()
    np.testing.assert_array_equal(load_dataset("coil100").X_train, np.full((3, 1024), 50))


def test_libsvm_spellings(tmp_path):
    lines = ["# a note", "+1 qid:3 1:+1.5 3:2E-1 # why", "", "-1\t2:.5  2:0.5", "+1", "-1 1:-4."]
    data = read(tmp_path / "a.libsvm", "\r\n".join(lines))
    np.testing.assert_array_equal(data.X, [[1.5, 0, 0.2], [0, 0.5, 0], [0, 0, 0], [-4, 0, 0]])
    np.testing.assert_array_equal(data.y, [1, 0, 1, 0])


@pytest.mark.parametrize("token", ["2:x", "2", "-2:1", "2:1:1", "2:1,5"])
def test_libsvm_names_the_line_of_a_bad_entry(tmp_path, token):
    with pytest.raises(InputError, match=f"line 4: '{token}' is not index:value"):
        read(tmp_path / "a.libsvm", f"1 1:1\n\n2 1:2\n1 1:3 {token}\n2 1:4")


def test_labels_keep_their_spelling_but_match_across_unicode_forms(tmp_path):
    content = CLEAN.replace("ash", "20 m²").replace("birch", "bouleau é", 5)
    data = read(tmp_path / "a.csv", content.replace("birch", "bouleau\u00a0e\u0301"))
    assert data.classes == ["20 m²", "bouleau é", "cedar"]
    assert_clean(data)


def test_points_mark_thousands_beside_bare_numbers_in_a_semicolon_file(tmp_path):
    data = read(tmp_path / "a.csv", "pay;label\n950;a\n1.200;b\n87.113;a\n40;b")
    assert data.X.ravel().tolist() == [950, 1200, 87113, 40]


def test_yes_and_no_in_any_case_are_two_classes(tmp_path):
    data = read(tmp_path / "a.csv", "x,label\n1.5,no\n2.5,NO\n3.5,yes\n4.5,YES\n0.5,no\n7.5,yes")
    assert data.classes == ["no", "yes"]


@pytest.mark.parametrize("ending", ["9,9,9,9,Total\n", "Total:,9,9,9,90\nMean,1,1,1,1\n"])
def test_a_row_of_totals_is_not_data(tmp_path, ending):
    assert_clean(read(tmp_path / "a.csv", CLEAN + ending))


def test_a_class_called_total_is_data(tmp_path):
    data = read(tmp_path / "a.csv", CLEAN.replace(FRAME["label"].iloc[-1], "total"))
    assert len(data.y) == len(FRAME)


@pytest.mark.parametrize("other", ["", "stayed"])
def test_a_few_slips_do_not_hide_a_copy_of_the_label(tmp_path, other):
    y = np.arange(300) % 2
    reason = np.where((y == 1) & (np.arange(300) > 4), "moved", other)
    frame = pd.DataFrame({"x": np.sin(np.arange(300)), "reason": reason, "label": y})
    with pytest.raises(InputError, match="column reason alone determines the label"):
        read(tmp_path / "a.csv", frame.to_csv(index=False))
