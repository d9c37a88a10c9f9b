"""Compiled code gives the same bits whatever ran before it, and survives a faulty cache."""

import os
import subprocess
import sys

import pytest

FITS = """
import hashlib, sys
import kbench
data = kbench.load_dataset("vehicle")
X, y = data.X_train / data.X_train.max(axis=0), data.y_train
for name in sys.argv[1:]:
    scores = getattr(kbench, name)(gamma=0.5).fit(X, y).decision_function(X)
print(hashlib.sha256(scores.tobytes()).hexdigest())
"""
SUBMATRIX = """
import numpy as np
from kbench.support.compiled import submatrix
print(submatrix(np.eye(2), np.arange(2), np.arange(2)).sum(), len(submatrix.stats.cache_hits))
"""
NO_ROOM = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"


def output(program, *words, **variables):
    command = [sys.executable, "-c", program, *words]
    return subprocess.check_output(command, env=os.environ | variables, text=True)


def test_a_fit_does_not_depend_on_what_its_process_ran_before():
    others = "HyperdiskClassifier", "KernelLogisticRegression"
    assert output(FITS, "SupportVectorMachine") == output(FITS, *others, "SupportVectorMachine")


def test_a_full_or_damaged_cache_costs_only_a_compilation(tmp_path):
    pytest.importorskip("resource")

    def run(program=SUBMATRIX):
        return output(program, NUMBA_CACHE_DIR=str(tmp_path), PYTHONDONTWRITEBYTECODE="1").split()

    assert run(NO_ROOM + SUBMATRIX) == run() == ["2.0", "0"]
    for suffix in "nbc", "nbi":
        (damaged,) = tmp_path.rglob(f"*.{suffix}")
        damaged.write_bytes(b"")
        assert run() == ["2.0", "0"]
    assert run() == ["2.0", "1"]
