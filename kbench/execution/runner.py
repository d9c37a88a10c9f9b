"""Carrying out a plan: skip what is stored, run the rest, store each cell as it ends."""

from contextlib import closing
from typing import Any

from kbench.execution.code import file_digest
from kbench.execution.local import Finished, run_locally
from kbench.execution.machine import memory_limit_gb
from kbench.execution.plan import Cell, Plan
from kbench.execution.task import Task
from kbench.parallel import usable_cores
from kbench.progress import Progress, note
from kbench.results.store import Store

CONDITIONS = ("host", "processor", "threads", "beside")


def is_settled(plan: Plan, record: dict[str, Any] | None) -> bool:
    """Whether running the cell again would give nothing new."""
    if record is None or record["status"] == "failed":
        return False
    limits = plan.config.limits
    if record["status"] == "timeout":
        return limits.seconds is not None and limits.seconds <= record["limits"]["seconds"]
    if record["status"] == "out-of-memory":
        return memory_limit_gb(limits.memory_gb) <= record["limits"]["memory_gb"]
    # A file that only a cluster's workers have cannot be checked from here.
    return all(
        file_digest(path) in (known, None) for path, known in record.get("imports", {}).items()
    )


def pending_cells(plan: Plan, store: Store) -> list[Cell]:
    return [
        cell for cell in plan.cells if not is_settled(plan, store.record(cell.key, verify=True))
    ]


class Runner:
    def __init__(self, plan: Plan, store: Store, progress: Progress, scheduler: str | None) -> None:
        self.plan, self.store, self.progress, self.scheduler = plan, store, progress, scheduler
        self.cells = {cell.key: cell for cell in plan.cells}

    def run(self, jobs: int | None = None, fresh: bool = False, retime: bool = False) -> None:
        self.store.readable_manifest()  # never overwrite a newer format
        # Bad parameters are refused here, before the folder is touched.
        tasks = self.plan.tasks(self.plan.cells if fresh else pending_cells(self.plan, self.store))
        for line in self.plan.notes():
            note(line)
        with self.store.locked():
            if fresh:
                self.store.clear()
            self.store.write_manifest(self.plan.manifest())
            for path in self.store.damaged:
                note(f"{path} is damaged, so that cell runs again")
            note(self.plan.tally(sum(len(task.keys) for task in tasks)))
            if tasks:
                self._compute(tasks, jobs)
            if retime:
                self._retime()

    def _compute(self, tasks: list[Task], jobs: int | None) -> None:
        jobs = jobs or usable_cores()
        # Spare cores go to tuning, evenly, so that the methods' tuning times stay comparable.
        threads = 1 if self.scheduler else max(1, jobs // len(tasks))
        with closing(self._execute([t._replace(threads=threads) for t in tasks], jobs)) as finished:
            for task, outcomes in finished:
                for key, (record, arrays) in zip(task.keys, outcomes, strict=True):
                    self._save(key, record, arrays)

    def _retime(self) -> None:
        stored = {key: self.store.record(key) for key in self.cells}
        records = {
            key: record for key, record in stored.items() if record and record["status"] == "ok"
        }
        tasks = self.plan.tasks([self.cells[key] for key in records], share=False)
        tasks = [task._replace(retime=records[task.keys[0]]["params"]) for task in tasks]
        note(f"timing {len(tasks)} cells again, one at a time")
        self.scheduler = None
        with closing(self._execute(tasks, 1)) as finished:
            for task, ((timed, _),) in finished:
                key, record = task.keys[0], records[task.keys[0]]
                if timed["status"] != "ok":
                    self.progress.advance(self.plan.describe(self.cells[key]), timed, 1)
                    continue
                splits = [
                    old | new for old, new in zip(record["splits"], timed["splits"], strict=True)
                ]
                record |= {name: timed[name] for name in CONDITIONS} | {"splits": splits}
                self._save(key, record, self.store.arrays(key))

    def _execute(self, tasks: list[Task], jobs: int) -> Finished:
        self.progress.begin([self.plan.weight(task.dataset) for task in tasks for _ in task.keys])
        datasets = {name: subject.data for name, subject in self.plan.subjects.items()}
        if self.scheduler is None:
            return run_locally(tasks, datasets, jobs)
        from kbench.execution.cluster import run_on_cluster

        return run_on_cluster(tasks, datasets, self.scheduler)

    def _save(self, key: str, record: dict[str, Any], arrays: dict) -> None:
        cell = self.cells[key]
        try:
            self.store.write(key, record, arrays)
        except OSError as error:
            record = {"status": "not saved", "message": f"{error.strerror}: {self.store.folder}"}
        self.progress.advance(self.plan.describe(cell), record, self.plan.weight(cell.dataset))
