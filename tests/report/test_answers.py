"""What a user acts on: the closing screen, explanations, and the table for a paper."""

import io
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from sklearn.metrics import average_precision_score, precision_score, recall_score

from kbench import load_run
from kbench.report.figures.drawing import Detail, RunFigures
from kbench.runs.store.summary import Run

SETS = ["iris", "wine", "ionosphere"]
TREE = {"method": "sklearn.tree:DecisionTreeClassifier", "name": "tree"}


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
    assert len(lines) <= 42 and max(map(len, lines)) <= 80
    assert {"blend", "ard", "svm", "forest", "boosting", "logistic"} <= {
        line.split(" ")[0] for line in lines
    }
    assert "- Use " in outcome.out and "Next: kbench export" in outcome.err


def test_the_screen_export_and_explain_name_one_model_that_can_be_written(kbench):
    steps().to_csv("data.csv", index=False)
    said = kbench.run(
        {"datasets": ["data.csv"], "methods": [TREE, *untuned("sgf", "logistic")]}
    ).out
    results = {result["method"]: result for result in kbench.results()}
    (name,) = (name for name, result in results.items() if result["recommended"])
    assert results["tree"]["error"] < results[name]["error"]
    assert f"Use {name} (" in said and "The best is tree" in said
    assert f"chose {name} (" in kbench("export", "-o", "model.npz").out
    assert f"matter to {name}" in kbench("explain").out
    assert "among those that kbench can export" in " ".join(said.split())
    others = ",".join(set(results) - {name})
    assert not any(result["recommended"] for result in kbench.results("--methods", others))
    assert "Of these, use" in kbench("report", "--methods", others).out


def test_a_size_that_is_only_a_pickles_is_marked_wherever_it_stands(kbench):
    kbench.run({"datasets": SETS[:2], "methods": [TREE, *untuned("svm")]})
    assert [result["size_basis"] for result in kbench.results()] == ["pickle", "constants"] * 2
    for options in ["--tables", "size"], ["--tables", "summary"], ["--datasets", "iris"]:
        text = kbench("report", "--format", "markdown", *options).out
        assert "B (pickle)" in text and "A pickle's size overstates" in text
    assert "pickle" not in kbench("report", "--methods", "svm").out
    assert "times smaller" not in kbench("compare", "--baseline", "tree").out


def test_a_few_data_sets_end_in_one_screen_with_the_conclusion_first(kbench):
    names = untuned("ivm", "klr", "sgf", "hyperdisk", "svm")
    outcome = kbench.run({"datasets": [*SETS, "wdbc"], "methods": names, "probabilities": False})
    for text in outcome.err + outcome.out, kbench("compare").out:
        assert len(text.splitlines()) <= 45
    assert outcome.out.startswith("Conclusion")
    assert all(
        title in outcome.out for title in ["Test error", "Time to tune and fit", "Model size"]
    )
    for mark in "*±•◦†‡":
        assert outcome.out.count(f"{mark} is") + outcome.out.count(f"{mark} marks") == (
            mark in "".join(line for line in outcome.out.splitlines() if line[:1].isalpha())
        )
    assert "Wilcoxon" not in kbench("compare", "--baseline", "svm").out
    ablation = json.loads(
        kbench("compare", "--methods", "svm,klr", "--datasets", "iris,wine", "--format", "json").out
    )
    assert set(ablation["mean_ranks"]) == {"svm", "klr"} and len(ablation["results"]) == 4


def test_a_table_for_a_paper_takes_a_caption_and_a_label_or_gets_its_own(kbench):
    broken = {"method": "svm", "name": "broken", "params": {"kernel": "chi2"}, "grid": {}}
    kbench.run({"datasets": SETS[:2], "methods": [*untuned("svm", "sgf", "knn"), broken]}, status=1)

    def latex(*options, status=0):
        return kbench("report", "--format", "latex", "--tables", "paper", *options, status=status)

    views = [[], ["--baseline", "svm"], ["--methods", "svm,sgf"], ["--datasets", "iris"]]
    views += [["--accuracy"], ["--tables", "time,size,error"]]
    labels = re.findall(r"\\label\{(.*)\}", "".join(latex(*view).out for view in views))
    assert len(set(labels)) == len(labels) - 1 > 8  # the last view repeats the first table
    plain = latex()
    assert r"\caption{The table shows the test error (\%) of 4 methods on 2 data sets," in plain.out
    assert "negative" not in plain.out and plain.err.count("negative") == 1
    own = latex("--caption", "50% of A_b & more.", "--label", "tab:main").out
    assert r"\caption{50\% of A\_b \& more.}\label{tab:main}" in own
    assert "may hold only" in latex("--label", "a}b", status=2).err


def test_figures_of_each_data_set_come_on_request_and_a_sweep_has_its_own(kbench):
    sweeps = [
        {"method": "svm", "grid": {}, "sweep": {"C": [4, 0.25, 1]}},
        {"method": "svm", "name": "other", "grid": {}, "sweep": {"kernel": ["rbf", "linear"]}},
    ]
    kbench.run({"datasets": SETS[:2], "methods": sweeps, "evaluation": {"folds": 2}})
    sketches = {each.name: each for each in RunFigures(Run.read(Path("results/config"))).sketches()}
    assert sketches["confusion-iris"].detail == Detail.EACH_DATASET
    errors = {r["sweep"].get("C"): 100 * r["error"] for r in kbench.results("--datasets", "iris")}
    drawn = sketches["sweep-C"].draw().axes[0].containers[0].lines[0].get_xydata()
    np.testing.assert_allclose(drawn, [(C, errors[C]) for C in (0.25, 1, 4)])
    labels = sketches["sweep-kernel"].draw().axes[0].get_xticklabels()
    assert [label.get_text() for label in labels] == ["rbf", "linear"]


def test_the_page_for_one_data_set_is_short_and_picks_out_the_recommended(kbench):
    steps().to_csv("data.csv", index=False)
    kbench.run({"datasets": ["data.csv"], "methods": untuned("svm", "sgf", "logistic")})
    page = BeautifulSoup(kbench("report", "--format", "html").out, "html.parser")
    (name,) = (result["method"] for result in kbench.results() if result["recommended"])
    assert [row.td.text for row in page.select("tr.recommended")] == [name, name]
    assert len(page.select("table")) == len(page.select("img")) == 3
    assert {"AUC", "recall", "precision", "log loss"} <= {head.text for head in page.select("th")}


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
    assert all(f"\n| {name} |" in table for name in [*SETS, "mean rank", "wins", "settings tried"])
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


@pytest.mark.parametrize("common", [["fine"], ["fine", "good"]], ids=["two classes", "three"])
def test_the_screen_names_a_rare_class_and_says_how_well_it_is_found(kbench, common):
    frame = steps()
    frame["label"] = np.where(
        frame["size"] + frame["idle"] / 2 > 1.7, "odd", np.resize(common, 300)
    )
    frame.drop(columns="idle").to_csv("data.csv", index=False)
    said = kbench("run", "data.csv", "--methods", "logistic,sgf").out
    rows = load_run("results/data").predictions(method="logistic")
    pair = rows["label"] == "odd", rows["prediction"] == "odd"
    by_split = [part for _, part in rows.groupby("split")]
    average = np.mean(
        [average_precision_score(p["label"] == "odd", p["probability_odd"]) for p in by_split]
    )
    (line,) = (line for line in said.splitlines() if line.startswith("logistic "))
    assert line.split()[5:8] == [
        f"{x:.2f}" for x in (recall_score(*pair), precision_score(*pair), average)
    ]
    assert f"for the rare class odd, {100 * pair[0].mean():.2g}%" in " ".join(said.split())
    assert max(map(len, said.splitlines())) <= 80
