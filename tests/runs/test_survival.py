"""Resuming, limits, signals and clusters."""

import errno
import json
import random
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import yaml

from kbench.runs.store.archive import Store

METHODS = """
import ctypes, os, time
import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from helper import PAUSE

class Rogue(KNeighborsClassifier):
    def __init__(self, act="", n_neighbors=5):
        super().__init__(n_neighbors)
        self.act = act

    def fit(self, X, y):
        print("noise")
        time.sleep(PAUSE)
        if self.act == "hang":
            open("hanging", "w").close()
            sum(range(10**15))  # never lets go of the GIL
        if self.act == "segfault":
            ctypes.string_at(0)
        if self.act == "raise":
            raise KeyError("boom")
        if self.act == "eat":
            self.food = [np.ones(2**23) for _ in range(24)]
            time.sleep(30)
        return super().fit(X, y)
"""
QUICK = {"datasets": ["iris"], "methods": ["svm", "sgf"]}


def rogue(act, pause=0.0):
    Path("methods.py").write_text(METHODS)
    Path("helper.py").write_text(f"PAUSE = {pause}")
    return {"method": "methods.py:Rogue", "name": act or "fine", "params": {"act": act}}


def start(config, *words):
    Path("config.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "kbench", "run", "config.yaml", *words]
    return subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job ignores it
    )


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def cells(folder="results/config"):
    return sorted(Path(folder, "cells").glob("*.npz"))


def figures(results):
    return [(r["method"], r["status"], r["error"], r["vectors"], r["params"]) for r in results]


def test_a_rerun_does_only_what_is_new(kbench):
    assert "0 cached, 10 to run" in kbench.run(QUICK).err
    renamed = [{"method": "sgf", "name": "other"}, "hyperdisk"]
    assert "5 cached, 5 to run" in kbench.run(QUICK | {"methods": renamed}).err
    assert [result["method"] for result in kbench.results()] == ["other", "hyperdisk"]
    assert "10 cached, 10 to run" in kbench.run(QUICK | {"evaluation": {"repeats": 2}}).err
    for change in {"seed": 1}, {"scale": "none"}, {"tuning": {"folds": 3}}:
        assert " 0 cached" in kbench.run(QUICK | change, "--dry-run").out


def test_changed_code_or_data_is_never_served_stale(kbench):
    Path("data.csv").write_text(
        clean := (Path(__file__).parents[1] / "data/cases/clean.csv").read_text()
    )
    config = {"datasets": ["data.csv"], "methods": [rogue("")]}
    kbench.run(config)
    assert "5 cached" in kbench.run(config).err
    Path("helper.py").write_text("PAUSE = 0.001")
    assert " 0 cached" in kbench.run(config).err
    Path("data.csv").write_text(clean.replace("1.682", "1.683"))
    assert " 0 cached" in kbench.run(config).err


def test_fresh_spares_other_files_and_retime_keeps_the_results(kbench):
    kbench.run(QUICK)
    Path("results/config/cells/notes.npz").write_text("mine")
    assert " 0 cached" in kbench.run(QUICK, "--fresh").err
    assert Path("results/config/cells/notes.npz").read_text() == "mine"
    before = kbench.results()
    kbench.run(QUICK, "--retime")
    after = kbench.results()
    assert figures(after) == figures(before)
    assert after[0]["tune_seconds"] == before[0]["tune_seconds"]
    assert after[0]["fit_seconds"] != before[0]["fit_seconds"]


def test_damage_or_a_full_disk_costs_one_cell(kbench, monkeypatch):
    kbench.run(QUICK)
    cells()[0].write_bytes(cells()[0].read_bytes()[:300])
    assert "is damaged" in kbench("report").out

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        assert "No space left on device" in kbench.run(QUICK, status=1).err
    assert "9 cached, 1 to run" in kbench.run(QUICK).err


def test_a_second_run_into_a_folder_is_refused(kbench):
    with Store(Path("results/config")).locked():
        assert "another run is writing" in kbench.run(QUICK, status=2).err


def test_impossible_work_is_refused_at_once(kbench):
    np.savez(
        "big.npz", X=np.random.default_rng(0).normal(size=(250_000, 2)), y=np.arange(250_000) % 2
    )
    message = kbench("run", "big.npz", "--methods", "gpc", status=1).err
    assert "GB for 200,000 rows" in message
    assert "use ivm" in message


def test_rogue_methods_cost_only_their_own_cells(isolated):
    config = {
        "datasets": ["iris"],
        "evaluation": {"protocol": "holdout"},
        "limits": {"memory_gb": 0.9},  # a time limit could be reached first on a busy machine
        "methods": [rogue(act) for act in ("segfault", "raise", "eat", "")],
    }
    assert "noise" not in isolated.run(config, status=1).out
    results = isolated.results()
    assert [r["status"] for r in results] == ["failed", "failed", "out-of-memory", "ok"]
    assert "signal 11" in results[0]["message"]
    assert "boom" in results[1]["message"]
    assert "2 cached, 2 to run" in isolated.run(config, "--dry-run").out


def test_a_method_that_hangs_is_tried_again_only_with_more_time(isolated):
    config = {
        "datasets": ["iris"],
        "evaluation": {"protocol": "holdout"},
        "limits": {"seconds": 0.5},
        "methods": [rogue("hang")],
    }
    isolated.run(config, status=1)
    assert [(r["status"], r["error"]) for r in isolated.results()] == [("timeout", None)]
    assert "1 cached, 0 to run" in isolated.run(config, "--dry-run").out
    config["limits"]["seconds"] = 1
    assert "0 cached, 1 to run" in isolated.run(config, "--dry-run").out


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_run(isolated, how):
    with start({"datasets": ["iris"], "methods": [rogue("hang")]}) as run:
        wait_for(Path("hanging").exists)
        workers = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(how)
        assert run.wait(20) == (130 if how == signal.SIGINT else -9)
    assert workers
    wait_for(lambda: all(map(is_gone, workers)), 20)


def test_a_killed_run_resumes_to_the_same_results(isolated):
    config = QUICK | {"datasets": ["iris", "wine"], "evaluation": {"repeats": 2}}
    isolated.run(config, "--out", "whole", "--jobs", 1)
    moments = random.Random(0)
    for count in sorted(moments.sample(range(1, 30), 3)):
        with start(config, "--jobs", "2") as run:
            wait_for(lambda count=count: len(cells()) >= count)
            time.sleep(moments.uniform(0, 0.05))
            run.kill()
    assert "pending" in [result["status"] for result in isolated.results("results/config")]
    isolated.run(config)
    assert figures(isolated.results("results/config")) == figures(isolated.results("whole"))


@pytest.fixture
def cluster(tmp_path_factory):
    """Starts Dask's own programs in another folder, and the run's command; kills them at the end."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    address, elsewhere = f"tcp://127.0.0.1:{port}", tmp_path_factory.mktemp("elsewhere")
    with ExitStack() as stack:

        def keep(process):
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        def dask(*words):
            command = [
                sys.executable,
                "-m",
                "dask",
                *words,
                "--host",
                "127.0.0.1",
                "--no-dashboard",
            ]
            return keep(subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL))

        yield SimpleNamespace(
            scheduler=dask("scheduler", "--port", port, "--dashboard-address", "127.0.0.1:0"),
            worker=lambda: dask("worker", address, "--nthreads", "1", "--no-nanny"),
            run=lambda config: keep(start(config, "--scheduler", address)),
        )


def test_a_cluster_that_loses_a_worker_gives_the_local_results(isolated, cluster):
    Path("data.csv").write_bytes((Path(__file__).parents[1] / "data/cases/clean.csv").read_bytes())
    config = {"datasets": ["data.csv"], "evaluation": {"repeats": 2}}
    config["methods"] = [rogue("", 0.1), "svm"]
    isolated.run(config, "--out", "local")
    workers = [cluster.worker() for _ in range(2)]
    run = cluster.run(config)
    wait_for(lambda: len(cells()) >= 3)
    workers[0].kill()
    assert len(cells()) < 20
    assert run.wait(120) == 0, run.stderr.read()
    assert figures(isolated.results("results/config")) == figures(isolated.results("local"))


def test_a_cluster_without_workers_says_so_and_a_lost_scheduler_leaves_cells_pending(
    isolated, cluster
):
    run = cluster.run(QUICK)
    assert any("waiting for workers" in line for line in run.stderr)
    cluster.scheduler.kill()
    assert run.stderr.read().count("the same command resumes") == 1
    assert run.wait() == 1
    assert [result["status"] for result in isolated.results()] == ["pending"] * 2


def test_a_newer_format_is_left_alone(kbench):
    kbench.run(QUICK)
    Path("results/config/kbench-run.json").write_text(json.dumps({"format": 99}))
    assert "newer kbench" in kbench.run(QUICK, "--fresh", status=2).err
    assert len(cells()) == 10


@pytest.mark.parametrize("budget", [{}, {"max_bytes": 4000}])
def test_help_reports_and_cached_runs_import_no_solver(kbench, budget):
    kbench.run(QUICK | budget)
    for words in ["--help"], ["report"], ["compare"], ["run", "config.yaml"]:
        command = [sys.executable, "-X", "importtime", "-m", "kbench", *words]
        imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert [name for name in ("sklearn", "numba", "pandas") if f" {name}\n" in imported] == []


def test_a_helper_from_anywhere_counts_as_the_methods_code(isolated):
    Path("lib").mkdir()
    Path("lib/far.py").write_text("K = 1")
    Path("mine.py").write_text(
        "import sys\nsys.path.insert(0, 'lib')\nimport far\n"
        "from sklearn.dummy import DummyClassifier"
    )
    config = {"datasets": ["iris"], "methods": ["mine.py:DummyClassifier"]}
    isolated.run(config, "--jobs", 1)
    assert "5 cached" in isolated.run(config, "--dry-run").out
    Path("lib/far.py").write_text("K = 22")
    assert " 0 cached" in isolated.run(config, "--dry-run").out


GREEDY = """
import time
from sklearn.dummy import DummyClassifier

class Greedy(DummyClassifier):
    nested_parameter = "size"

    def __init__(self, size=1):
        super().__init__()
        self.size = size

    def fit(self, X, y):
        time.sleep(60 * (self.size > 2))
        return super().fit(X, y)

    def path(self, X, y, X_valid, settings):
        raise NotImplementedError
"""


def test_a_sweeps_timeout_falls_only_on_the_size_that_caused_it(isolated):
    Path("greedy.py").write_text(GREEDY)
    method = {"method": "greedy.py:Greedy", "sweep": {"size": [2, 600]}}
    config = {"datasets": ["vowel"], "limits": {"seconds": 2}, "methods": [method]}
    assert "one by one" in isolated.run(config, status=1).err
    assert [result["status"] for result in isolated.results()] == ["ok", "timeout"]


def test_retiming_leaves_a_foreign_tuning_time_marked(kbench, monkeypatch):
    config = {"datasets": ["vowel"], "tuning": {"folds": 2}, "methods": ["sgf"]}
    with monkeypatch.context() as patch:
        patch.setattr(socket, "gethostname", lambda: "elsewhere")
        kbench.run(config)
    kbench.run(config | {"methods": ["sgf", "svm", "knn"]}, "--retime")
    tables = json.loads(kbench("report", "--tables", "time", "--format", "json").out)["tables"]
    assert ["†" in str([row[j] for row in tables[0]["rows"]]) for j in (1, 2, 3)] == [
        True,
        False,
        False,
    ]


RANDOM = """
import os, time
import numpy as np
from sklearn.dummy import DummyClassifier

class Drawing(DummyClassifier):
    def fit(self, X, y):
        time.sleep(float(os.environ["PAUSE"]))
        self.labels_ = np.random.choice(y, 1000)
        return super().fit(X, y)

    def predict(self, X):
        return self.labels_[: len(X)]
"""


def test_errors_depend_on_neither_speed_nor_cores(kbench, monkeypatch):
    Path("drawing.py").write_text(RANDOM)
    linear = {"method": "sklearn.svm:LinearSVC", "params": {"dual": True, "max_iter": 100}}
    methods = ["drawing.py:Drawing", linear | {"grid": {"C": "2^2..2^5"}}]
    config = {"datasets": ["vehicle"], "evaluation": {"protocol": "holdout"}}
    seen = []
    for pause, jobs in (0, 1), (0.35, 2):
        monkeypatch.setenv("PAUSE", str(pause))
        for method in methods:
            kbench.run(config | {"methods": [method]}, "--fresh", "--jobs", jobs)
            seen += [(r["error"], r["validation_error"]) for r in kbench.results()]
    assert seen[:2] == seen[2:]


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_a_file_system_without_locks_still_runs(kbench, monkeypatch, code):
    def flock(*_):
        raise OSError(code, "no locks here")

    monkeypatch.setattr("fcntl.flock", flock)
    assert "cannot be locked" in kbench.run({"datasets": ["iris"], "methods": ["knn"]}).err
