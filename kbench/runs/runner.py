"""Carrying out a plan: skip what is stored, run the rest, store each cell as it ends."""

import os
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from kbench.methods.code import changed_files
from kbench.runs.plan import Plan, PlannedCell
from kbench.runs.standings import Standings
from kbench.runs.store.archive import Store
from kbench.runs.store.folders import default_folder, holds_another_run, set_aside
from kbench.runs.store.records import CellResult, Failure, Finished, Outcome
from kbench.runs.workers.local import local_workers, run_locally
from kbench.runs.workers.machine import memory_limit_gb
from kbench.runs.workers.task import Reply, Task
from kbench.support.files import relative
from kbench.support.parallel import usable_cores
from kbench.support.progress import Progress, note
from kbench.tuning.metrics import METRICS
from kbench.tuning.sample import Sample

if TYPE_CHECKING:
    from kbench.runs.scheduling import Scheduler


def is_settled(plan: Plan, store: Store, stored: CellResult | Failure | None) -> bool:
    """Whether running the cell again would give nothing new."""
    if isinstance(stored, CellResult):
        return not changed_files(stored.imports, store.folder)
    if stored is None or stored.limit is None:
        return False
    limits = plan.config.limits
    if stored.status == "timeout":
        return limits.seconds is not None and limits.seconds <= stored.limit
    return memory_limit_gb(limits.memory_gb) <= stored.limit


def store_for(plan: Plan, out: Path | None) -> Store:
    if out is not None:
        return Store(out)
    folder = default_folder(plan.config.name, plan.manifest)
    if folder.name != plan.config.name:
        note(f"{folder.with_name(plan.config.name)} holds another run, so this one is in {folder}")
    return Store(folder)


def pending_cells(plan: Plan, store: Store) -> list[PlannedCell]:
    return [
        cell
        for cell in plan.cells
        if not is_settled(plan, store, store.read(cell.key, verify=True))
    ]


class Runner:
    def __init__(self, plan: Plan, store: Store, progress: Progress, cluster: str | None) -> None:
        self.plan, self.store, self.progress, self.cluster = plan, store, progress, cluster
        self.cells = {cell.key: cell for cell in plan.cells}
        self.datasets = {name: each.data for name, each in plan.datasets.items()}
        self.standings = Standings(plan)

    @cached_property
    def scheduler(self) -> Scheduler:
        from kbench.runs.scheduling import Scheduler

        return Scheduler(self.plan)

    def run(self, jobs: int | None = None, fresh: bool = False, retime: bool = False) -> None:
        self.store.readable_manifest()  # never overwrite a newer format
        due = self.plan.cells if fresh else pending_cells(self.plan, self.store)
        jobs = jobs or usable_cores()
        with local_workers(0 if self.cluster else min(jobs, len(due))) as self.workers:
            self._run(due, jobs, fresh, retime)

    def _run(self, due: list[PlannedCell], jobs: int, fresh: bool, retime: bool) -> None:
        # Bad parameters are refused here, before the folder is touched.
        tasks = self.scheduler.tasks(due) if due else []
        for line in self.plan.notes():
            note(line)
        with self.store.locked():
            manifest = self.plan.manifest(self.store.folder)
            if holds_another_run(self.store.folder, manifest):
                note(f"the run that was in {self.store.folder} is now in {set_aside(self.store)}")
            if fresh:
                self.store.clear()
            self.store.write_manifest(manifest)
            for path in self.store.damaged:
                note(f"{path} is damaged, so that cell runs again")
            note(self.plan.tally(sum(len(task.keys) for task in tasks)))
            if tasks:
                self._compute(tasks, jobs)
            if retime:
                self._retime()
            self._blend(again=bool(tasks) or retime)

    def _blend(self, again: bool) -> None:
        """`again` if the members' cells may have changed."""
        config = self.plan.config
        for key, entry, members, beside in self.plan.blends:
            if again or not isinstance(self.store.read(key, verify=True), CellResult):
                from kbench.runs.blending import blended

                prepared, weights = (
                    self.plan.datasets[beside.dataset],
                    config.methods[entry].params["weights"],
                )
                about = METRICS[config.tuning.metric], Sample.of(prepared.data), prepared.info()
                self.store.write(key, blended(self.store, members, weights, *about))

    def _compute(self, tasks: list[Task], jobs: int) -> None:
        """Tasks that need a learnt geometry wait for the one task that learns it."""
        # Spare cores go to tuning, evenly, so that the methods' tuning times stay comparable.
        threads = 1 if self.cluster else max(1, jobs // len(tasks))
        waiting: dict[str, list[Task]] = {}
        ready = []
        for task in (task._replace(threads=threads, rank=at) for at, task in enumerate(tasks)):
            if task.geometry is None:
                ready.append(task)
            elif task.geometry in waiting:
                waiting[task.geometry].append(task)
            else:
                waiting[task.geometry] = [task]
                geometry = self.scheduler.geometry_task(self.cells[task.keys[0]])
                ready.append(geometry._replace(threads=threads, rank=task.rank))
        to_run_alone: list[PlannedCell] = []

        def handle(task: Task, reply: Reply) -> list[Task]:
            if task.geometry and not task.keys:
                return self._release(waiting.pop(task.geometry), reply)
            if isinstance(reply.answers, Failure) and len(task.keys) > 1:
                to_run_alone.extend(self.cells[key] for key in task.keys)
                return []
            for at, key in enumerate(task.keys):
                self._save(key, self._outcome(key, reply, at))
            return []

        self._begin(tasks)
        if self.cluster:
            from kbench.runs.workers.cluster import run_on_cluster

            run_on_cluster(ready, self.datasets, self.cluster, handle)
        else:
            run_locally(ready, self.datasets, self.workers, handle)
        if to_run_alone:
            note(f"a shared sweep failed, so its {len(to_run_alone)} cells now run one by one")
            self._compute(self.scheduler.tasks(to_run_alone, share=False), jobs)

    def _release(self, tasks: list[Task], geometry: Reply) -> list[Task]:
        if not isinstance(geometry.answers, Failure):
            (learnt,) = geometry.answers
            return [task._replace(work=partial(task.work, learnt=learnt)) for task in tasks]
        message = f"learning the geometry: {geometry.answers.message}"
        for key in (key for task in tasks for key in task.keys):
            self._save(key, replace(geometry.answers, message=message))
        return []

    def _outcome(self, key: str, reply: Reply, at: int) -> Outcome:
        if isinstance(reply.answers, Failure):
            return reply.answers
        finished: Finished = reply.answers[at]
        is_built_in = all(code.is_built_in for code in self.cells[key].cell.recipe.method.codes)
        imports = {} if is_built_in else reply.imports or {}
        result = replace(
            finished.result,
            conditions=reply.conditions,
            timing_conditions=replace(reply.conditions, threads=1),
            imports={relative(path, self.store.folder): each for path, each in imports.items()},
        )
        return finished._replace(result=result)

    def _retime(self) -> None:
        stored = {key: self.store.read(key) for key in self.cells}
        results = {key: each for key, each in stored.items() if isinstance(each, CellResult)}
        tasks = [self.scheduler.timing_task(self.cells[key], each) for key, each in results.items()]
        note(f"timing {len(tasks)} cells again, one at a time")

        def handle(task: Task, reply: Reply) -> list[Task]:
            (key,) = task.keys
            if isinstance(reply.answers, Failure):
                self._report(key, reply.answers)
                return []
            timings = zip(results[key].splits, reply.answers, strict=True)
            splits = [replace(split, timing=timing) for split, timing in timings]
            retimed = replace(results[key], splits=splits, timing_conditions=reply.conditions)
            self.store.rewrite(key, retimed)
            self._report(key, None)
            return []

        self._begin(tasks)
        with local_workers(1) as worker:
            run_locally(tasks, self.datasets, worker, handle)

    def _begin(self, tasks: list[Task]) -> None:
        prepared = self.plan.datasets
        self.progress.begin([prepared[task.dataset].effort for task in tasks for _ in task.keys])

    def _save(self, key: str, outcome: Outcome) -> None:
        if isinstance(outcome, Failure):
            outcome = replace(
                outcome, message=_without_places(outcome.message, self.plan.source.folder)
            )
        try:
            self.store.write(key, outcome)
        except OSError as error:
            outcome = Failure("pending", f"not saved: {error.strerror}: {self.store.folder}")
        if isinstance(outcome, Finished):
            self.progress.show(self.standings.after(self.cells[key], outcome.result))
        self._report(key, outcome if isinstance(outcome, Failure) else None)

    def _report(self, key: str, failure: Failure | None) -> None:
        cell = self.cells[key]
        problem = f"{failure.status}: {failure.message}" if failure else None
        effort = self.plan.datasets[cell.dataset].effort
        self.progress.advance(self.plan.describe(cell), effort, problem)


def _without_places(message: str, project: Path) -> str:
    """A method's own error may name its author's folders."""
    for folder, short in (project.resolve(), ""), (Path.home(), f"~{os.sep}"):
        if folder.name:  # not the root
            message = message.replace(f"{folder}{os.sep}", short)
    return message
