"""Files that invite a wrong guess. guesses/CASES.tsv lists the outcomes that are right for each."""

import csv
import re
from pathlib import Path

import pytest

GUESSES = Path(__file__).parent / "guesses"
CASES = list(csv.DictReader((GUESSES / "CASES.tsv").read_text().splitlines(), delimiter="\t"))
FIELDS = {"rows": "n_rows", "features": "n_features", "classes": "n_classes"}


def run(kbench, train, test=None, label=None):
    words = [*(["--test", test] if test else []), *(["--label", label] if label else [])]
    notes = kbench("run", train, *words, "--methods", "svm", "--out", "out").err
    return kbench.results("out")[0], notes


def twin(kbench, folder):
    if (folder / "ref.csv").exists():
        return run(kbench, folder / "ref.csv")[0]
    return run(kbench, folder / "ref_train.csv", folder / "ref_test.csv")[0]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_outcome_is_right(kbench, case):
    folder, terms = GUESSES / case["name"], case["expected"].split(" | ")
    test = GUESSES / case["test"] if case["test"] else None
    if terms == ["predicts"]:
        run(kbench, GUESSES / case["train"])
        kbench("export", "-o", "model.npz")
        labelled = [kbench("predict", "model.npz", f).out for f in (test, folder / "ref_test.csv")]
        assert labelled[0] == labelled[1]
        return
    result, notes = run(kbench, GUESSES / case["train"], test, case["label"])
    for term in (terms[-1] if "says" in terms[-1] else terms[0]).split():
        name, sign, value = re.fullmatch(r"([a-z]+)([=<>:]?)(.*)", term).groups()
        if name == "same":
            assert result["error"] == pytest.approx(twin(kbench, folder)["error"])
        elif name == "says":
            assert value in notes
        elif name == "error":
            assert (result["error"] < float(value)) == (sign == "<")
        else:
            assert result[FIELDS[name]] == int(value)
