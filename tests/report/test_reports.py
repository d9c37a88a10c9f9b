import csv
import io
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml

from kbench.report.document import Document, Entry, Table
from kbench.report.figures.drawing import RunFigures
from kbench.report.latex import PDFLATEX_LETTERS, latex
from kbench.runs.store.summary import Run

NAMES = ["a|b", "<script>", "50%_x", "[bold]", "$x$", "=1+1", "back\\slash", "plain"]
FORMATS = ["terminal", "markdown", "latex", "html", "csv", "json"]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


def svm(name, C=1, **more):
    return {"method": "svm", "name": name, "params": {"C": C}, "grid": {}, **more}


@pytest.fixture
def hostile(kbench):
    methods = [svm(name, 4.0 ** (at - 3)) for at, name in enumerate(NAMES)]
    kbench.run({"datasets": ["wine", "glass"], "evaluation": {"folds": 3}, "methods": methods})
    return kbench


def test_names_stay_text_in_every_format(hostile):
    def report(format):
        return hostile("report", "--format", format).out

    terminal = report("terminal")
    assert all(name in terminal for name in NAMES)
    assert max(map(len, terminal.splitlines())) <= 80
    assert "…" not in terminal
    assert r"| a\|b | &lt;script&gt; | 50%\_x | \[bold\] | \$x\$ | =1+1 |" in report("markdown")
    assert report("html").count("<script>") == 1
    rows = list(csv.DictReader(io.StringIO(report("csv"))))
    assert [row["method"] for row in rows[:8]] == [name.replace("=", "'=") for name in NAMES]
    assert [result["method"] for result in hostile.results()[:8]] == NAMES
    hostile("report", "--figures", "figures", "--figure-format", "svg")
    assert "<!-- $x$ -->" in Path("figures/error-size.svg").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_page(hostile):
    body = (
        hostile("report", "--format", "latex", "--tables", "all").out
        + hostile("compare", "--format", "latex").out
        + latex(Document("", [Table("猫 собака", ["ą"], [[Entry(c)] for c in PDFLATEX_LETTERS])]))
    )
    Path("paper.tex").write_text(
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{body}\\end{{document}}"
    )
    log = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    assert log.returncode == 0, log.stdout
    assert [w for w in re.findall(r"Overfull \\hbox \((\d+)", log.stdout) if int(w) > 10] == []


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_html_is_self_contained_and_sorts(hostile, tmp_path):
    page = hostile("report", "--format", "html").out
    assert not re.search(r'(src|href)="(?!data:)', page)
    probe = """<script>
    const table = document.querySelectorAll("table")[1], seen = [];
    for (const _ of [1, 2]) {
      table.querySelectorAll("th button")[8].click();
      seen.push(table.tBodies[0].rows[0].cells[0].textContent);
    }
    document.title = seen.join();
    </script>"""
    Path("page.html").write_text(page + probe, encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    command = [
        CHROMIUM,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    dom = subprocess.run(
        [*command, (tmp_path / "page.html").as_uri()], capture_output=True, text=True, timeout=90
    )
    assert "<title>wine,glass</title>" in dom.stdout


def test_every_figure_is_drawn_and_shows_the_runs_results(kbench):
    datasets = [
        {"name": "banana", "evaluation": {"train_size": 60}},
        {"name": "iris", "evaluation": {"per_class": [3, 6]}},
    ]
    kbench.run({"datasets": datasets, "methods": ["svm", "sgf"]})
    kbench("report", "--figures", "figures", "--figure-format", "png", "--all-figures")
    names = {path.stem for path in Path("figures").iterdir()}
    assert names >= {
        "critical-difference",
        "error-size",
        "error-time",
        "learning-curves",
        "reliability",
        "tuning-banana",
        "boundary-banana",
    }
    sketches = RunFigures(Run.read(Path("results/config"))).sketches()
    figures = {
        each.name: each.draw() for each in sketches if each.name.startswith(("error", "lea"))
    }
    on_banana = [result for result in kbench.results() if result["dataset"] == "banana"]
    drawn = [points.lines[0].get_xydata()[0] for points in figures["error-size"].axes[0].containers]
    expected = [(result["vectors"], 100 * result["error"]) for result in on_banana]
    np.testing.assert_allclose(drawn, expected)
    curves = figures["learning-curves"].axes[0].containers
    assert [curve.lines[0].get_xdata().tolist() for curve in curves] == [[3, 6]] * 2


@pytest.mark.parametrize("finished", [0, 5, 7])
def test_reports_work_on_a_partial_run(kbench, finished):
    kbench.run({"datasets": ["iris"], "methods": [svm("one"), svm("two", 2)]})
    rows = json.loads(Path("results/config/kbench-run.json").read_text())["results"]
    for key in (rows[0]["cells"] + rows[1]["cells"])[finished:]:
        Path(f"results/config/cells/{key}.npz").unlink()
    for format in FORMATS:
        assert "pending" in kbench("report", "--format", format, "--tables", "all").out
        assert "pending" in kbench("compare", "--format", format, "--baseline", "one").out
    assert kbench.results()[1]["error"] is None


def test_the_report_lists_what_a_reviewer_would_object_to(kbench):
    narrow = {"method": "svm", "name": "narrow", "grid": {"C": [0.001, 0.1, 0.4]}}
    kbench.run(
        {
            "datasets": ["glass"],
            "evaluation": {"protocol": "best-cv"},
            "methods": [narrow, svm("idle", 1e-6)],
        }
    )
    checks = " ".join(json.loads(kbench("report", "--format", "json").out)["checks"])
    for phrase in (
        "improving: narrow on glass (best-cv) (C)",
        "tuned methods: idle",
        "majority class: idle",
        "Optimistic",
    ):
        assert phrase in checks


def test_compare_tells_real_differences_from_too_little_evidence(kbench):
    kbench.run({"datasets": ["vowel", "wine"], "methods": [svm("good", 10), svm("idle", 1e-6)]})
    found = json.loads(kbench("compare", "--baseline", "idle", "--format", "json").out)
    conclusion = " ".join(found["conclusion"])
    assert found["mean_ranks"] == {"good": 1, "idle": 2}
    assert "too few" in conclusion
    assert re.search(
        r"good against idle: error significantly better on 2 of 2, [\d.]+ times smaller", conclusion
    )
    assert "did you mean 'vectors'" in kbench("compare", "--metric", "vector", status=2).err


def test_runs_are_paired_only_on_the_same_splits(kbench):
    for out, seed, C in ("a", 0, 1), ("b", 0, 1e-6), ("c", 1, 1):
        kbench.run({"datasets": ["wine"], "seed": seed, "methods": [svm("svm", C)]}, "--out", out)
    paired, unpaired = (kbench("compare", "a", other, "--format", "markdown").out for other in "bc")
    assert "significantly ahead of all others" in paired
    assert "params of svm went from" in paired
    assert "other splits" in unpaired
    assert "the seed went from 0 to 1" in unpaired
    assert "using the latest run, c (others: b, a)" in kbench("report").err


def test_published_figures_stand_apart_with_their_standing(kbench):
    figures = [
        {
            "dataset": "wine",
            "method": "svm",
            "accuracy": 50,
            "standing": "doubtful",
            "reason": "a misprint",
        },
        {"dataset": "wine", "method": "svm", "accuracy": 60, "standing": "restored"},
        {"dataset": "wine", "method": "svm", "accuracy": 70},
    ]
    Path("paper.yaml").write_text(
        yaml.safe_dump({"source": "A paper", "standing": "read", "figures": figures})
    )
    kbench.run({"datasets": ["wine"], "methods": [svm("svm")], "published": ["paper.yaml"]})
    text = kbench("report", "--format", "markdown", "--tables", "published").out
    assert "| 50 | doubtful | - |" in text
    assert "| 60 | restored | - |" in text
    assert "| 70 | read | better |" in text
    assert "Doubtful: a misprint" in text


def test_a_large_gap_is_never_called_the_same(kbench):
    methods = [svm("good"), svm("poor", 0.1)]
    kbench.run({"datasets": ["glass"], "evaluation": {"folds": 2}, "methods": methods})
    good, poor = (result["error"] for result in kbench.results())
    assert poor > good + 0.1
    conclusion = json.loads(kbench("compare", "--baseline", "good", "--format", "json").out)
    assert "poor against good: error significantly worse" in conclusion["conclusion"][-1]


def test_a_sweep_is_one_latex_table_and_names_its_baselines(kbench):
    sweep = {"method": "ivm", "grid": {}, "sweep": {"max_vectors": "2..9"}}
    kbench.run({"datasets": ["iris"], "evaluation": {"folds": 2}, "methods": [sweep]})
    table = kbench("report", "--format", "latex", "--tables", "error").out
    assert table.count("\\label{tab:") == 1
    assert "method & iris" in table
    assert "'ivm (max_vectors=2)'" in kbench("compare", "--baseline", "ivm", status=2).err


def test_a_copy_of_a_result_is_compared_once(kbench):
    config = {"datasets": ["wine"], "evaluation": {"folds": 2}}
    kbench.run({**config, "methods": [svm("kept"), svm("edited", 2)]}, "--out", "new")
    shutil.copytree("new", "old")
    kbench.run({**config, "methods": [svm("kept"), svm("edited", 4)]}, "--out", "new")
    compared = json.loads(kbench("compare", "old", "new", "--format", "json").out)
    assert {row[1] for row in compared["tables"][0]["rows"]} == {
        "kept",
        "old: edited",
        "new: edited",
    }


def test_a_grid_without_effect_is_objected_to(kbench):
    idle = {"method": "svm", "name": "idle", "grid": {"degree": [2, 3]}}
    live = {"method": "svm", "name": "live", "grid": {"C": [0.01, 10]}}
    kbench.run({"datasets": ["glass"], "evaluation": {"folds": 2}, "methods": [idle, live]})
    checks = json.loads(kbench("report", "--format", "json").out)["checks"]
    assert "Every setting scored the same, so tuning had no effect: idle on glass." in checks


def test_a_failure_names_the_line_in_the_users_file(kbench):
    source = "from sklearn.svm import SVC\nclass Mine(SVC):\n    def fit(self, X, y): self.nope\n"
    Path("mine.py").write_text(source)
    outcome = kbench.run({"datasets": ["iris"], "methods": ["mine.py:Mine"]}, status=1)
    assert "'nope' (mine.py, line 3)" in outcome.err


def test_a_baseline_limits_the_claim_to_the_gap_that_was_tested(kbench):
    kbench.run(
        {"datasets": ["vowel"], "methods": [svm("best", 4), svm("near", 4), svm("far", 1e-3)]}
    )
    conclusion = json.loads(kbench("compare", "--baseline", "near", "--format", "json").out)
    best, far = conclusion["conclusion"]
    assert best.startswith("best against near: error not significantly different")
    assert far.startswith("far against near: error significantly worse")
