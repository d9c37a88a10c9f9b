import json
import sys
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml
from threadpoolctl import threadpool_limits

from kbench import cli
from kbench.runs.workers.supervisor import Supervisor
from kbench.runs.workers.task import perform

# Two test processes share the cores, on which boosting's threads would wait for each other.
import_module("sklearn.ensemble")
threadpool_limits(1, user_api="openmp")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Kbench:
    """The command line, called in this process from an empty folder."""

    def __init__(self, capsys, monkeypatch):
        self.capsys, self.monkeypatch = capsys, monkeypatch

    def __call__(self, *words, status=0):
        self.monkeypatch.setattr(sys, "argv", ["kbench", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        outcome = Outcome(stop.value.code or 0, *self.capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    def run(self, config, *words, status=0):
        Path("config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        return self("run", "config.yaml", *words, status=status)

    def results(self, *words):
        return json.loads(self("report", *words, "--format", "json").out)["results"]


@pytest.fixture
def isolated(capsys, monkeypatch, tmp_path):
    """Cells run in real worker processes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    return Kbench(capsys, monkeypatch)


@pytest.fixture
def kbench(isolated, monkeypatch):
    """Cells run in this process, one at a time, which saves starting workers."""

    monkeypatch.setattr(Supervisor, "start", lambda self: None)
    monkeypatch.setattr(Supervisor, "_watch", lambda self, task, data, *_: perform(task, data))
    monkeypatch.setattr("kbench.runs.runner.usable_cores", lambda: 1)
    return isolated
