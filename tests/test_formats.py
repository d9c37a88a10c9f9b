"""Runs and models written by released versions must open, whole, for ever. Never regenerate them."""

import io
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kbench import Axis, KernelModel, SupportVectorMachine, load_model
from kbench.runs.store import format_2
from kbench.support.files import write_archive

FORMATS = Path(__file__).parent / "formats"
CLEAN = Path(__file__).parent / "data/cases/clean.csv"


def without_new_fields(now, then):
    kept = {name: now[name] for name in then}
    if "splits" in then:
        pairs = zip(now["splits"], then["splits"], strict=True)
        kept["splits"] = [without_new_fields(*pair) for pair in pairs]
    return kept


@pytest.mark.parametrize("folder", sorted(FORMATS.glob("*/run")), ids=lambda path: path.parent.name)
def test_a_released_run_opens(kbench, folder):
    shutil.copytree(folder, "run")
    expected = json.loads((folder.parent / "results.json").read_text())
    for now, then in zip(kbench.results("run"), expected, strict=True):
        assert without_new_fields(now, then) == then
    assert "Gaps to the best" in kbench("compare", "run").out
    assert "Tuning on" in kbench("report", "run", "--format", "html", "--tables", "all").out


@pytest.mark.parametrize("model", sorted(FORMATS.glob("*/*.npz")), ids=lambda path: path.stem)
def test_a_released_model_predicts_as_it_did(kbench, model):
    now = pd.read_csv(io.StringIO(kbench("predict", model, CLEAN, "--proba").out))
    pd.testing.assert_frame_equal(now, pd.read_csv(model.with_suffix(".csv")), atol=1e-5)


def test_a_format_1_model_reads_percent_signs_as_it_was_trained_to(kbench):
    rows = pd.read_csv(CLEAN)
    rows.assign(x1=rows["x1"].astype(str) + "%").to_csv("rows.csv", index=False)
    now = pd.read_csv(
        io.StringIO(kbench("predict", FORMATS / "1/svm.npz", "rows.csv", "--proba").out)
    )
    pd.testing.assert_frame_equal(now, pd.read_csv(FORMATS / "1/svm.csv"), atol=1e-5)


@pytest.mark.parametrize("model", sorted(FORMATS.glob("*/*.npz")), ids=lambda path: path.stem)
def test_a_model_with_a_wrong_index_or_shape_is_refused(kbench, model):
    with np.load(model) as archive:
        arrays = {name: archive[name] for name in archive}
    header = json.loads(arrays.pop("header.json"))
    for name, array in arrays.items():
        if not array.size:  # the model has no such part
            continue
        damages = [array[:-1] if len(array) > 1 else array[:0]]
        if (model.stem, name) == ("forest", "roots"):  # one tree fewer is still a forest
            damages = []
        if array.dtype.kind == "i" and array.itemsize > 1:  # an index, not a rounded weight
            damages += [np.where(np.arange(array.size).reshape(array.shape), array, 10**9)]
        for damaged in damages:
            write_archive(Path("bad.npz"), header, arrays | {name: damaged})
            assert "is damaged" in kbench("predict", "bad.npz", CLEAN, status=2).err, name


def test_a_run_with_groups_and_weights_keeps_its_splits_and_can_be_exported(kbench):
    shutil.copytree(FORMATS / "3/sites", ".", dirs_exist_ok=True)
    expected, (now,) = json.loads(Path("results.json").read_text()), kbench.results("run")
    assert without_new_fields(now, expected) == expected
    assert "the run is of kbench 0.3.0" in kbench("export", "run", "-o", "new.npz").out
    rows = pd.read_csv("sites.csv")
    assert np.mean(load_model("new.npz").predict(rows) == rows["label"]) > 0.85


def test_a_format_3_model_still_clips_its_wild_cells_and_keeps_its_threshold(kbench):
    folder = FORMATS / "3/sites"
    said = kbench("predict", folder / "model.npz", folder / "sites.csv", "--proba").out
    expected = pd.read_csv(folder / "model.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(said)), expected, atol=1e-6)


def test_a_format_4_model_still_reads_dates_durations_units_and_many_levels(kbench):
    folder = FORMATS / "4/visits"
    said = kbench("predict", folder / "model.npz", folder / "visits.csv", "--proba").out
    expected = pd.read_csv(folder / "model.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(said)), expected, atol=1e-5)


def test_an_estimator_that_a_format_2_run_pickled_still_loads_and_fits():
    format_2.restore_module_names()
    assert pickle.loads(b"ckbench.space\nAxis\n.") is Axis
    assert pickle.loads(b"ckbench.models.kernel\nKernelModel\n.") is KernelModel
    stored = SupportVectorMachine(C=4)
    del stored.balance
    assert pickle.loads(pickle.dumps(stored)).get_params()["balance"] is False


def test_reading_a_run_or_a_model_never_runs_its_code(kbench):
    Path("mine.py").write_text(
        "from kbench import SupportVectorMachine\n\n"
        "open('ran', 'w').close()\n\n"
        "class Mine(SupportVectorMachine): ...\n"
    )
    methods = [{"method": "mine.py:Mine", "grid": {}}, {"method": "svm", "grid": {}}]
    kbench.run({"datasets": [str(CLEAN)], "methods": methods})
    kbench("export", "--method", "Mine", "-o", "mine.npz")
    Path("ran").unlink()
    script = f"""
import kbench
from kbench.cli import app
kbench.load_run("results/config").results
for words in ["report", "--tables", "all"], ["compare"], ["predict", "mine.npz", {str(CLEAN)!r}]:
    app(words, standalone_mode=False)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert not Path("ran").exists()
