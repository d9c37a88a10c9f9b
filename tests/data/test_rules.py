"""Each rule about columns, on a table where it alone decides."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kbench.data.columns import roles
from kbench.data.columns.reading import Options, Reading
from kbench.data.readers import read_datafile

N_ROWS = 400
RNG = np.random.default_rng(0)
WHO = RNG.permutation(np.repeat(np.arange(80), 5))
LABEL = RNG.integers(2, size=80)[WHO]
NOISE = pd.DataFrame(RNG.normal(size=(N_ROWS, 3))).add_prefix("n").assign(label=LABEL)
PEOPLE = NOISE * [0.02, 0.02, 0.02, 1] + np.c_[RNG.normal(size=(80, 3)), np.zeros(80)][WHO]
DRIFT = NOISE.cumsum().assign(label=np.repeat(RNG.integers(2, size=20), 20))
DAYS = pd.date_range("2020-01-01", periods=N_ROWS).astype(str)
WORDS = np.array(["fern", "gall", "ivy", "lichen", "moss", "rush", "vine", "yew"])


def named(numbers):
    return ["".join("abcdefghij"[int(digit)] for digit in str(each)) for each in numbers]


CASES = {
    roles.copy_of_the_label: (NOISE.assign(x=3 * LABEL), "unclear"),
    roles.constant: (NOISE.assign(x=1), "feature"),
    roles.group: (PEOPLE.assign(x=named(WHO)), "group"),
    roles.time_order: (DRIFT.assign(x=DAYS), "time"),
    roles.declared_no_feature: (NOISE.assign(**{"mC#x": RNG.normal(size=N_ROWS)}), "left out"),
    roles.date: (NOISE.assign(x=DAYS), "left out"),
    roles.free_text: (NOISE.assign(x=[" ".join(RNG.choice(WORDS, 9)) for _ in WHO]), "left out"),
    roles.id_in_both_files: (PEOPLE.assign(x=named(WHO)), "unclear"),
    roles.unique_id: (NOISE.assign(x=named(range(N_ROWS))), "left out"),
    roles.id_or_category: (NOISE.assign(x=WHO), "unclear"),
    roles.needless_id: (NOISE.assign(x=[f"P{at % 40:03}" for at in range(N_ROWS)]), "left out"),
    roles.category_of_alike_rows: (PEOPLE.assign(**{"D#x": named(WHO // 6)}), "feature"),
    roles.possible_leak: (NOISE.assign(x=LABEL + RNG.random(N_ROWS)), "feature"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def choice(frame, has_test_file=False):
    frame.to_csv("data.csv", index=False)
    datafile = read_datafile(Path("data.csv"))
    reading = Reading(datafile, datafile if has_test_file else None, Options(label="label"))
    return reading.choices[datafile.find("x")]


@pytest.mark.parametrize("rule", roles.RULES, ids=lambda rule: rule.__name__)
def test_a_rule_decides_its_own_case(rule, monkeypatch):
    (frame, role), has_test_file = CASES[rule], rule is roles.id_in_both_files
    decided = choice(frame, has_test_file)
    assert decided.role == role
    monkeypatch.setattr(roles, "RULES", [each for each in roles.RULES if each is not rule])
    assert choice(frame, has_test_file) != decided


@pytest.mark.parametrize("seed", range(3))
def test_an_ordered_whole_number_is_no_id(seed):
    rng = np.random.default_rng(seed)
    is_fraud = rng.random(N_ROWS) < 0.05
    amount = np.where(is_fraud, rng.integers(2000, 9000, N_ROWS), rng.integers(100, size=N_ROWS))
    assert choice(NOISE.assign(x=amount, label=is_fraud)).role == "feature"
    grams = rng.integers(150, 300, N_ROWS)
    assert choice(NOISE.assign(x=grams, label=grams // 40 % 2)).role == "feature"


def test_people_who_are_numbered_class_by_class_are_asked_about():
    assert choice(NOISE.assign(x=WHO, label=WHO < 30)).role == "unclear"


@pytest.mark.parametrize("spell", [named, lambda towns: [f"town_{each:04}" for each in towns]])
def test_many_levels_make_no_id(spell):
    rng = np.random.default_rng(0)
    towns, a = rng.integers(1050, size=6000), rng.normal(size=6000)
    label = 2 * rng.normal(size=1050)[towns] + a + rng.normal(size=6000) > 0
    assert choice(pd.DataFrame({"x": spell(towns), "a": a, "label": label})).role == "feature"


def test_several_answers_in_a_field_are_no_group():
    ticks = RNG.random((120, 8)) < 0.35
    frame = NOISE[:120].assign(x=[";".join(WORDS[row]) for row in ticks], label=ticks[:, 0])
    assert choice(frame).role != "group"
