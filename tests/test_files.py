"""No command loses a file, and what it writes is what its name says."""

import json
import os
import shutil
import stat
import threading
from pathlib import Path

import pytest

CLEAN = Path(__file__).parent / "data/cases/clean.csv"
CONFIG = {"datasets": ["data.csv"], "methods": [{"method": "svm", "grid": {}}]}


@pytest.fixture
def project(kbench):
    shutil.copy(CLEAN, "data.csv")
    kbench.run(CONFIG)
    return kbench


def test_output_goes_through_a_link_and_keeps_its_mode(project):
    Path("real.md").write_text("old")
    Path("real.md").chmod(0o600)
    Path("link.md").symlink_to("real.md")
    project("report", "-o", "link.md")
    assert Path("link.md").is_symlink()
    assert "Test error" in Path("real.md").read_text()
    assert stat.S_IMODE(Path("real.md").stat().st_mode) == 0o600


def test_output_goes_into_a_pipe(project):
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    project("report", "-o", "pipe")
    reader.join(10)
    assert Path("pipe").is_fifo()
    assert "Test error" in received[0]


@pytest.mark.parametrize("command", ["report", "compare", "export"])
def test_no_command_overwrites_an_input_or_a_run(project, command):
    cell = next(Path("results/config/cells").iterdir())
    os.link("data.csv", "twin")
    for target in map(
        Path, ["data.csv", "twin", "config.yaml", "results/config/kbench-run.json", cell]
    ):
        before = target.read_bytes()
        assert "is an input" in project(command, "-o", target, status=2).err
        assert target.read_bytes() == before


def test_predictions_do_not_overwrite_the_training_data(project):
    project("export", "-o", "model.npz")
    assert "is an input" in project("predict", "model.npz", CLEAN, "-o", "data.csv", status=2).err


def test_two_files_of_one_name_keep_their_own_runs(kbench):
    for folder, rows in ("a", 61), ("b", 91):
        Path(folder).mkdir()
        Path(folder, "data.csv").write_text("".join(CLEAN.read_text().splitlines(True)[:rows]))
        kbench("run", f"{folder}/data.csv", "--methods", "knn")
        kbench("run", f"{folder}/data.csv", "--methods", "knn", "--out", "chosen")
    assert "5 cached" in kbench("run", "b/data.csv", "--methods", "knn").err
    runs = "results/data", "results/data-2", "chosen/earlier/data-1", "chosen"
    assert [kbench.results(run)[0]["n_rows"] for run in runs] == [60, 90, 60, 90]
    assert kbench.results("chosen/earlier/data-1")[0]["status"] == "ok"


@pytest.mark.parametrize("absolute", [False, True])
def test_a_project_can_be_moved(kbench, monkeypatch, tmp_path, absolute):
    Path("here").mkdir()
    monkeypatch.chdir("here")
    shutil.copy(CLEAN, "data.csv")
    kbench.run(CONFIG | {"datasets": [str(Path("data.csv").resolve()) if absolute else "data.csv"]})
    monkeypatch.chdir(Path(tmp_path, "here").rename(tmp_path / "there"))
    assert "wrote m.npz" in kbench("export", "-o", "m.npz").out
    assert "is an input" in kbench("report", "-o", "data.csv", status=2).err
    assert "5 cached" in kbench.run(CONFIG).err


def test_no_escape_sequence_reaches_the_terminal(kbench):
    Path("data.csv").write_text(
        CLEAN.read_text().replace("ash", "\x1b[31mash").replace("x1", "\x9bx")
    )
    printed = [kbench.run(CONFIG), kbench("export", "-o", "m.npz")]
    printed.append(kbench("predict", "m.npz", "data.csv", "--proba", "--keep", "1"))
    for format in "terminal", "markdown", "latex", "html", "csv", "json":
        printed.append(kbench("report", "--tables", "all", "--format", format))
    assert not {"\x1b", "\x9b"} & set("".join(each.out + each.err for each in printed))


def test_the_json_report_is_always_valid(kbench):
    method = {"method": "sklearn.linear_model:LogisticRegression", "params": {"C": float("inf")}}
    kbench.run({"datasets": ["iris"], "methods": [method]})
    report = json.loads(kbench("report", "--format", "json").out, parse_constant=pytest.fail)
    assert report["results"][0]["params"][0] == {"C": "Infinity"}


def test_a_report_is_not_written_under_another_formats_name(project):
    assert "cannot write .pdf" in project("report", "-o", "tables.pdf", status=2).err
