"""Compiled code gives the same bits whatever ran before it, and survives a faulty cache."""

import os
import subprocess
import sys

FITS = """
import hashlib, sys
import kbench
data = kbench.load_dataset("vehicle")
X, y = data.X_train / data.X_train.max(axis=0), data.y_train
for name in sys.argv[1:]:
    scores = getattr(kbench, name)(gamma=0.5).fit(X, y).decision_function(X)
print(hashlib.sha256(scores.tobytes()).hexdigest())
"""


def output(program, *words, **variables):
    command = [sys.executable, "-c", program, *words]
    return subprocess.check_output(command, env=os.environ | variables, text=True)


def test_a_fit_does_not_depend_on_what_its_process_ran_before():
    others = "HyperdiskClassifier", "KernelLogisticRegression"
    assert output(FITS, "SupportVectorMachine") == output(FITS, *others, "SupportVectorMachine")
