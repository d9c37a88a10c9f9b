"""What a run shows while it goes on, and the order that makes it useful."""

import re
import sys

from kbench.runs.adhoc import Asked, plan_for_file
from kbench.runs.scheduling import Scheduler
from kbench.support.progress import Progress


def order(dataset, **asked):
    plan = plan_for_file({"name": dataset}, Asked([], **asked))
    cells = {cell.key: cell for cell in plan.cells}
    tasks = Scheduler(plan).tasks(plan.cells)
    return [plan.config.methods[cells[task.keys[0]].entry].name for task in tasks]


def test_cheap_methods_finish_first_unless_each_is_one_long_task():
    names = order("iris")
    assert names[:5] == ["logistic"] * 5 and names.index("svm") < names.index("ivm")
    assert order("satimage")[-1] == "logistic"


def test_compact_runs_only_under_a_budget():
    assert "compact" not in order("iris") and "compact" in order("iris", max_bytes="2kB")


def test_a_terminal_sees_the_scores_so_far_and_a_pipe_does_not(kbench, monkeypatch):
    config = {"datasets": ["iris"], "methods": [{"method": "svm", "name": "[bold]x"}, "sgf"]}
    assert "so far" not in kbench.run(config).err
    shown, show = [], Progress.show
    monkeypatch.setattr(Progress, "show", lambda self, rows: shown.append(rows) or show(self, rows))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert re.search(r"iris, so far(?s:.)*\[bold\]x", kbench.run(config, "--fresh").err)
    assert [len(rows) for rows in shown] == [2] * 5 + [3] * 5
    best = min(kbench.results(), key=lambda result: result["error"])
    assert shown[-1][1][1:] == [f"{best['error']:.1%}", "5"]
