"""What is stored, compiled code included, is made again when its own code changes, and only then."""

import os
import shutil
import subprocess
import sys

import pytest

from kbench.support import bundled

KEY = """
from kbench.runs.config import check
from kbench.runs.config.source import Source
from kbench.runs.plan import Plan
source = Source({"datasets": ["iris"], "methods": ["svm"]})
print(Plan(check(source), source).cells[0].key)
"""
GRAM = """
import numpy as np
from kbench.kernels import Gaussian, Points
points = Points.of(np.eye(2))
print(Gaussian().block(points, points).sum())
"""


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(
        bundled.PACKAGE, tmp_path / "kbench", ignore=shutil.ignore_patterns("__pycache__")
    )
    (tmp_path / "datasets").symlink_to(bundled.DATASETS)
    return tmp_path


def output(folder, program):
    environment = os.environ | {"PYTHONPATH": str(folder)}
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_a_key_covers_only_the_code_that_can_change_its_cell(copy):
    before = output(copy, KEY)
    for unrelated in "report/latex", "methods/sgf", "solvers/hyperdisk/qcqp", "data/readers/arff":
        edit(copy / f"kbench/{unrelated}.py", '"""', '"""Edited. ')
    assert output(copy, KEY) == before
    edit(copy / "kbench/solvers/smo.py", '"""', '"""Edited. ')
    assert output(copy, KEY) != before


def test_editing_a_compiled_function_recompiles_its_callers(copy):
    before = float(output(copy, GRAM))
    edit(copy / "kbench/support/compiled.py", "total * scale", "2 * total * scale")
    assert float(output(copy, GRAM)) == pytest.approx(2 * before)


def test_only_a_first_run_says_that_it_compiles(tmp_path):
    (tmp_path / "c.yaml").write_text("{datasets: [iris], methods: [{method: sgf, grid: {}}]}")
    command = [sys.executable, "-m", "kbench", "run", "c.yaml", "--fresh", "--jobs", "1"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for expected in 1, 0:
        run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert (run.returncode, run.stderr.count("compiling")) == (0, expected), run.stderr
