"""What `--dry-run` promises is within a factor of two of what a worker takes."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from kbench.runs.workers.supervisor import Supervisor


@pytest.mark.skipif(sys.platform != "linux", reason="reads the worker's peak from /proc")
@pytest.mark.parametrize(
    ("n_rows", "method", "params"),
    [(9000, "lssvm", {}), (21_000, "klr", {"max_rank": 50}), (11_000, "klr", {})],
)
def test_the_estimate_follows_the_solver(isolated, monkeypatch, n_rows, method, params):
    X = np.random.default_rng(0).normal(size=(n_rows + 100, 8))
    y = X[:, 0] * X[:, 1] > 0
    np.savez("rows.npz", X_train=X[100:], y_train=y[100:], X_test=X[:100], y_test=y[:100])
    config = {
        "datasets": ["rows.npz"],
        "methods": [{"method": method, "params": params, "grid": {}}],
        "limits": {"memory_gb": 1.5},
        "probabilities": False,
    }
    Path("config.yaml").write_text(yaml.safe_dump(config))
    promised = float(re.search(r"([\d.]+) GB", isolated("run", "config.yaml", "--dry-run").out)[1])

    peaks, watch = [], Supervisor._watch

    def watch_peak(supervisor, *arguments):
        reply = watch(supervisor, *arguments)
        status = Path(f"/proc/{supervisor.start().pid}/status").read_text()
        peaks.append(int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 2**20)
        return reply

    monkeypatch.setattr(Supervisor, "_watch", watch_peak)
    isolated("run", "config.yaml")
    assert promised / 2 < max(peaks) < promised * 2
