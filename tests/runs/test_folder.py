"""A run's folder is its own config, and names no place on the author's machine."""

import shutil
import zipfile
from pathlib import Path

import pytest
import yaml

import kbench as package
from kbench.support import bundled

CLEAN = Path(__file__).parents[1] / "data/cases/clean.csv"
FORMATS = Path(__file__).parents[1] / "formats"
CODE = """
from sklearn.metrics.pairwise import laplacian_kernel as kernel
from sklearn.naive_bayes import GaussianNB as Bayes

class Lost(Bayes):
    def fit(self, X, y):
        open(__file__ + ".missing")
"""


def everything_in(folder):
    texts = [path.read_bytes() for path in Path(folder).glob("*.json")]
    return b"".join(
        texts + [zipfile.ZipFile(path).read("header.json") for path in Path(folder).rglob("*.npz")]
    ).decode()


def figures(results):
    return [
        [r[name] for name in ("dataset", "method", "status", "error", "params")] for r in results
    ]


@pytest.fixture
def study(kbench):
    """Every path is absolute, and one file of the suite cannot be read."""
    home = Path("alice").resolve()
    (home / "suite").mkdir(parents=True)
    for name in "ab":
        shutil.copy(CLEAN, home / f"suite/{name}.csv")
        (home / f"suite/{name}.splits").write_text(" ".join(map(str, range(0, 90, 2))))
    (home / "suite/broken.csv").write_text("")
    (home / "mine.py").write_text(CODE)
    config = {
        "evaluation": {"folds": 3},
        "datasets": [
            {
                "path": f"{home}/suite/*.csv",
                "evaluation": {"splits": f"{home}/suite/{{name}}.splits"},
            },
            {"name": "iris", "evaluation": {"folds": 5}},
            "wine",
        ],
        "methods": [
            f"{home}/mine.py:Bayes",
            {
                "method": "svm",
                "params": {"kernel": f"{home}/mine.py:kernel"},
                "grid": {"C": [1, 4]},
            },
            {"method": "logistic", "grid": {}},
            {"method": "mine.py:Lost", "datasets": ["a"]},
        ],
    }
    (home / "study.yaml").write_text(yaml.safe_dump(config))
    kbench("run", home / "study.yaml", "--out", home / "run", status=1)
    return kbench.results(home / "run")


def test_it_holds_no_absolute_path_and_runs_again_after_a_move(kbench, study):
    assert str(Path.cwd()) not in everything_in("alice/run")
    Path("alice/study.yaml").unlink()
    shutil.move("alice", "reviewer")
    kbench("run", "reviewer/run", "--out", "again", status=1)
    assert figures(kbench.results("again")) == figures(study)
    assert ", 1 to run" in kbench("run", "reviewer/run", status=1).err
    assert not Path("reviewer/run/earlier").exists()
    kbench("export", "reviewer/run", "--dataset", "a", "-o", "model.npz")


def test_a_run_that_moves_alone_finds_its_files_from_where_it_was_started(
    kbench, study, monkeypatch
):
    shutil.move("alice/run", "moved")
    kbench("export", "moved", "--dataset", "a", "-o", "model.npz")
    shutil.copytree("moved", "copy")
    assert "is now in" not in kbench("run", "copy", status=1).err
    monkeypatch.chdir("alice/suite")
    said = kbench("export", "../../moved", "--dataset", "a", "-o", "model.npz", status=2).err
    assert "move it along with the run" in said


def test_a_data_files_run_is_repeated_with_its_options(kbench):
    kbench("run", CLEAN, "--methods", "logistic", "--metric", "log_loss", "--drop", "x1")
    again = package.run("results/clean", out="again").to_dict("records")
    assert figures(again) == figures(kbench.results("results/clean"))
    assert "is for a data file" in kbench("run", "again", "--label", "x2", status=2).err


def test_a_bundled_config_does_not_give_its_place_away(kbench, monkeypatch):
    monkeypatch.setattr("kbench.runs.runner.Runner._compute", lambda *_: None)
    kbench("run", "quick", status=1)
    assert bundled.CONFIGS.name not in everything_in("results/quick")
    assert "100 to run" in kbench("run", "results/quick", "--dry-run").out


def test_a_released_run_can_be_run_again(kbench):
    shutil.copytree(FORMATS / "3/sites", ".", dirs_exist_ok=True)
    kbench("run", "run", "--out", "again")
    (then,), (now,) = kbench.results("run"), kbench.results("again")
    assert [split["n_test"] for split in now["splits"]] == [s["n_test"] for s in then["splits"]]
