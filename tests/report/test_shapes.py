"""Tables keep the shape of data sets by methods, and say where a method is not its paper's."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from kbench.runs.reloading import recipe_of
from kbench.runs.store.summary import Run

SETS = ["iris", "wine", "glass"]


def fixed(method, name=None, datasets=None, **params):
    return {"method": method, "name": name, "params": params, "grid": {}, "datasets": datasets}


def run(kbench, methods, **keys):
    methods = [{key: value for key, value in each.items() if value is not None} for each in methods]
    config = {"datasets": SETS, "methods": methods, "evaluation": {"train_size": 0.6}}
    return kbench.run(config | {"probabilities": False} | keys)


def tables(kbench, *options):
    found = json.loads(kbench("report", "--format", "json", *options).out)["tables"]
    return {table["title"]: table for table in found}


def test_methods_that_skip_data_sets_leave_blanks(kbench):
    rare = [fixed("knn", f"{k}-nn", ["glass"], n_neighbors=k) for k in range(1, 8)]
    run(kbench, [fixed("svm"), fixed("sgf"), *rare])
    for title in "Test error (%)", "Vectors", "Predict time":
        table = tables(kbench)[title]
        assert table["header"][:4] == ["data set", "svm", "sgf", "1-nn"]
        assert [(row[0], bool(row[3])) for row in table["rows"][:3]] == [
            (s, s == "glass") for s in SETS
        ]
    assert tables(kbench)["Test error (%)"]["rows"][3][0] == "mean"


def test_a_configs_own_tables_have_means_and_differences(kbench):
    methods = [fixed("svm", datasets=["wine"]), fixed("sgf"), fixed("sgf", "less", reduce=True)]
    reduction = {
        "measures": ["vector_share", "error"],
        "methods": ["less", "sgf"],
        "against": "sgf",
    }
    own = [
        {"title": "All", "accuracy": True},
        {"title": "Reduction", "accuracy": True, **reduction},
    ]
    assert run(kbench, methods, tables=own).out.startswith("All: test accuracy (%)")
    results = {(r["dataset"], r["method"]): r for r in kbench.results()}

    def mean(method, field):
        return 100 * np.mean([results[name, method][field] for name in SETS])

    found = tables(kbench)
    every = found["All: test accuracy (%)"]
    assert every["header"] == ["data set", "svm", "sgf", "less"]
    assert every["rows"][-1][:3] == ["mean", "-", f"{100 - mean('sgf', 'error'):.2f}"]
    assert found["Reduction"]["header"] == ["measure", "data set", "less", "sgf", "less minus sgf"]
    shares, accuracies = (row for row in found["Reduction"]["rows"] if row[1] == "mean")
    assert shares[2:4] == [f"{mean(method, 'vector_share'):.2f}" for method in ("less", "sgf")]
    assert float(accuracies[4]) == pytest.approx(
        mean("sgf", "error") - mean("less", "error"), abs=0.01
    )
    kept = results["iris", "less"]
    assert kept["vector_share"] == kept["vectors"] / 90 < 1
    assert kept["make_seconds"] == kept["fit_seconds"]

    assert "Reduction" not in tables(kbench, "--methods", "svm")
    for format in "latex", "html", "markdown":
        assert "Reduction" in kbench("report", "--format", format).out


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"measures": "vector"}, "did you mean 'vectors'"),
        ({"methods": ["svn"]}, "did you mean 'svm'"),
        ({"datasets": ["wines"]}, "did you mean 'wine'"),
        ({"methods": ["svm"], "against": "sgf"}, "against"),
    ],
)
def test_a_table_of_unknown_things_is_refused_before_any_fit(kbench, table, message):
    config = {"datasets": SETS, "methods": ["svm", "sgf"], "tables": [{"title": "T", **table}]}
    assert message in kbench.run(config, status=2).err


def test_notes_name_only_the_departures_that_occur(kbench):
    published = [
        fixed("svm"),
        fixed("sgf"),
        fixed("hyperdisk"),
        fixed("ivm", selection="exact", max_vectors=3),
    ]
    run(kbench, published, datasets=["iris", "wine"])
    assert "Not as published" not in kbench("report").out
    altered = [
        fixed("sgf", "wide", beta=2),
        fixed("hyperdisk", "disk", ridge=0.1),
        fixed("ivm", "quick"),
    ]
    run(kbench, published + altered, datasets=["iris", "wine"])
    (note,) = (
        n for n in tables(kbench)["Test error (%)"]["notes"] if n.startswith("Not as published")
    )
    assert [part.split()[0] for part in note.split(": ")[1].split("; ")] == [
        "quick",
        "wide",
        "disk",
    ]


@pytest.mark.parametrize(
    ("params", "grid", "method", "now"),
    [
        ({"multiclass": "ovr"}, None, "lssvm", {"multiclass": "ovr"}),
        ({}, {}, "hyperdisk", {"ridge": 0.1, "bound": None}),
        ({"ridge": 0}, None, "hyperdisk", {"ridge": 0, "bound": None}),
        ({}, {"ridge": [1, 2]}, "hyperdisk", {"bound": None}),
    ],
)
def test_an_earlier_runs_hyperdisk_is_refitted_as_what_it_was(kbench, params, grid, method, now):
    shutil.copytree(Path(__file__).parents[1] / "formats/3/sites", ".", dirs_exist_ok=True)
    path = Path("run/kbench-run.json")
    manifest = json.loads(path.read_text())
    manifest["methods"][0] |= {"method": "hyperdisk", "params": params, "grid": grid}
    path.write_text(json.dumps(manifest))
    stored = Run.read(path.parent)
    (result,) = stored.results
    assert result.spec.method == method
    assert recipe_of(stored, result).method.params == now
    kbench("export", "run", "-o", "model.npz")
