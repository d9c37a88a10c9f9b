"""What a user acts on: the closing screen, explanations, and the table for a paper."""

import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SETS = ["iris", "wine", "ionosphere"]


def untuned(*names):
    return [{"method": name, "grid": {}} for name in names]


def steps(n_rows=300):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["idle", "size", "other"])
    frame["colour"] = rng.choice(["red", "green", "blue"], n_rows)
    return frame.assign(
        label=np.where(frame["size"] > 1.5 * (frame["colour"] == "red"), "big", "small")
    )


def test_a_run_with_no_config_ends_in_one_screen(kbench):
    steps(80).to_csv("data.csv", index=False)
    steps(40).assign(idle=0.5).to_csv("new.csv", index=False)
    outcome = kbench("run", "data.csv", "--test", "new.csv")
    lines = outcome.out.splitlines()
    assert len(lines) <= 38 and max(map(len, lines)) <= 80
    assert {"svm", "compact", "forest", "boosting", "logistic"} <= {
        line.split(" ")[0] for line in lines
    }
    assert "- Use " in outcome.out and "Next: kbench export" in outcome.err


def test_it_says_when_a_yardstick_wins_and_export_names_its_substitute(kbench):
    steps().to_csv("data.csv", index=False)
    said = kbench.run({"datasets": ["data.csv"], "methods": untuned("boosting", "sgf")}).out
    assert "A yardstick wins here: boosting beats" in said
    assert "the run recommends boosting" in kbench("export", "-o", "model.npz").out


def test_explain_finds_the_columns_and_the_wrong_label(kbench):
    frame = steps()
    frame.loc[row := frame["size"].idxmax(), "label"] = "small"
    frame.to_csv("data.csv", index=False)
    kbench("run", "data.csv", "--methods", "logistic")
    columns = pd.read_csv(io.StringIO(kbench("explain", "--format", "csv").out))
    assert columns["column"][:2].tolist() == ["size", "colour"]
    assert columns["importance"][2:].abs().max() < 0.02
    assert json.loads(kbench("explain", "--format", "json").out)["rows"][0]["line"] == row + 2
    assert f"data.csv, line {row + 2}" in kbench("explain").out


def test_runs_are_reported_as_one_only_if_their_splits_pair(kbench):
    for out, method, seed in ("a", "svm", 0), ("b", "knn", 0), ("c", "knn", 1):
        kbench.run({"datasets": SETS, "methods": untuned(method), "seed": seed}, "--out", out)
    table = kbench(
        "report", "a", "b", "--tables", "paper", "--baseline", "knn", "--format", "markdown"
    ).out
    assert all(
        f"\n| {name} |" in table for name in [*SETS, "mean rank", "wins", "raw p", "settings tried"]
    )
    assert "◦" in next(line for line in table.splitlines() if "ionosphere" in line)
    assert "cannot be paired" in kbench("report", "a", "c", status=2).err


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_wide_table_for_a_paper_fits_the_page(kbench):
    methods = [
        {"method": "knn", "name": f"method-{k}", "params": {"n_neighbors": k}} for k in range(1, 10)
    ]
    kbench.run({"datasets": SETS, "methods": methods})
    kbench("report", "--tables", "paper", "-o", "table.tex")
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    Path("paper.tex").write_text(preamble + r"\begin{document}\input{table}\end{document}")
    log = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], capture_output=True, check=True
    ).stdout
    assert b"Overfull" not in log
    assert Path("table.tex").read_text().count(r"\begin{table}") == 1


def test_a_list_of_training_sizes_makes_a_learning_curve(kbench):
    config = {"datasets": ["wdbc"], "methods": ["svm"], "geometry": "learned"}
    kbench.run(config | {"evaluation": {"train_size": [0.5, 20]}})
    curve = kbench.results()
    assert [(r["train_size"], r["splits"][0]["n_train"]) for r in curve] == [(20, 20), (0.5, 285)]
    kbench("report", "--figures", "figures")
    assert {"learning-curves", "roc", "precision-recall"} <= {
        path.stem for path in Path("figures").iterdir()
    }
    assert "1 cached" in kbench.run(config | {"evaluation": {"train_size": 20}}).err
