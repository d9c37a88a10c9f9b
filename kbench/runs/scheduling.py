"""Planned cells as tasks. This imports the methods and checks them, which a cached run never needs."""

from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from kbench.data.dataset import Dataset
from kbench.kernels import KERNELS
from kbench.runs.cell import retime_cell, run_cells, shared_geometry
from kbench.runs.config.schema import MethodSpec
from kbench.runs.key import versions
from kbench.runs.plan import Plan, PlannedCell
from kbench.runs.prepared import PreparedDataset, recipe_for
from kbench.runs.store.records import CellResult
from kbench.runs.workers.task import Task
from kbench.support.errors import InputError
from kbench.tuning.aim import Aim, aim_of
from kbench.tuning.choice import learns_geometry, preparation_for
from kbench.tuning.method import Method, bare_method
from kbench.tuning.preparation import Preparation
from kbench.tuning.sample import Sample


class Demands(NamedTuple):
    """What a method says of itself on one data set."""

    fit_bytes: int
    nested_parameter: str | None
    learns_geometry: bool
    is_costly: bool


class Scheduler:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._demands = cache(self._check_method)
        self._has_one_split = cache(lambda name: len(plan.datasets[name].protocol.places()) == 1)

    def tasks(self, cells: list[PlannedCell], share: bool = True) -> list[Task]:
        """In order. A sweep whose values come from one fit is one task, if it may `share`."""
        batches: dict[Hashable, list[PlannedCell]] = {}
        for planned in {planned.key: planned for planned in cells}.values():
            is_shared = share and self._nested_size(planned) is not None
            together = (planned.split, planned.entry)
            batches.setdefault(together if is_shared else planned.key, []).append(planned)
        tasks = []
        for batch in sorted(batches.values(), key=lambda batch: self._order(batch[0])):
            batch.sort(key=lambda planned: self._nested_size(planned) or 0, reverse=True)
            tasks.append(self._task(batch, partial(run_cells, [each.cell for each in batch])))
        return tasks

    def geometry_task(self, planned: PlannedCell) -> Task:
        task = self._task([planned], partial(shared_geometry, planned.cell))
        return task._replace(keys=[], fit_bytes=0)

    def timing_task(self, planned: PlannedCell, result: CellResult) -> Task:
        return self._task([planned], partial(retime_cell, planned.cell, result))

    def _task(self, batch: list[PlannedCell], work: Callable[[Dataset], list[Any]]) -> Task:
        first, limits = batch[0], self.plan.config.limits
        demands = self._demands(first.dataset, first.entry)
        return Task(
            keys=[planned.key for planned in batch],
            dataset=first.dataset,
            work=work,
            seconds=limits.seconds,
            memory_gb=limits.memory_gb,
            n_rows=self.plan.datasets[first.dataset].n_train,
            fit_bytes=demands.fit_bytes,
            versions=versions(),
            geometry=first.split if demands.learns_geometry else None,
        )

    def _nested_size(self, planned: PlannedCell) -> int | None:
        name = self._demands(planned.dataset, planned.entry).nested_parameter
        size = planned.cell.recipe.sweep.get(name or "")
        return size if isinstance(size, int) else None

    def _order(self, planned: PlannedCell) -> tuple[float, str, list[int], int]:
        """The largest data set first. Its cheapest methods lead, so that there is soon an answer.

        But with one split a method is one long task, and none of those should be left to the end.
        """
        prepared = self.plan.datasets[planned.dataset]
        demands = self._demands(planned.dataset, planned.entry)
        cost = [demands.is_costly, demands.learns_geometry, demands.fit_bytes]
        sign = -1 if self._has_one_split(planned.dataset) else 1
        return -prepared.effort, planned.dataset, [sign * each for each in cost], planned.entry

    def _check_method(self, dataset: str, entry: int) -> Demands:
        """Refuse bad parameters, each at its own line of the config."""
        spec, prepared = self.plan.config.methods[entry], self.plan.datasets[dataset]
        ref, data = self.plan.methods[entry], prepared.data
        pointing_at = self.plan.source.pointing_at
        with pointing_at("methods", entry):
            method = bare_method(ref, data.classes)
            method.check({})
        for name, value in spec.params.items():
            with pointing_at("methods", entry, "params", name):
                method.check({name: value})
        method = Method(ref, data.classes)
        with pointing_at("methods", entry, "params"):
            method.check({})  # all of them together
        for section, choices in ("grid", spec.grid or {}), ("sweep", spec.sweep):
            for name, values in choices.items():
                with pointing_at("methods", entry, section, name):
                    method.check_choices(name, values, may_be_auto=section == "grid")
        with pointing_at("methods", entry):
            _check_kernel_matrix(method, spec, prepared)
        recipe = recipe_for(prepared.spec.settings_under(self.plan.config), spec, ref, data)
        if method.contract.has_byte_budget:
            with pointing_at("methods", entry):
                _check_budgets(
                    method, aim_of(recipe, method), spec.sweep.get("max_bytes", []), prepared
                )
        contract, fit_bytes = method.contract, 0
        if contract.memory_bytes:
            class_rows = np.rint(np.bincount(data.y) * prepared.n_train / len(data.y))
            shape = {"n_features": data.X.shape[1], "class_rows": class_rows}
            fit_bytes = int(contract.memory_bytes(method.template, int(class_rows.sum()), **shape))
        nested = contract.path and contract.nested_parameter
        return Demands(fit_bytes, nested, learns_geometry(recipe, method), contract.is_costly)


def _check_kernel_matrix(method: Method, spec: MethodSpec, prepared: PreparedDataset) -> None:
    data, swept = prepared.data, (KERNELS.get(name) for name in spec.sweep.get("kernel", ()))
    if len({bool(kernel and kernel.takes_matrix) for kernel in [*swept] or method.kernels}) > 1:
        raise InputError("the data is a kernel matrix or it is not, so that kernel stands alone")
    n_columns = len(data.columns)
    fits_test_set = prepared.protocol.uses_test_set and n_columns == data.n_train
    if method.takes_kernel_matrix and not (n_columns == len(data.y) or fits_test_set):
        raise InputError(
            f"{data.name} has {len(data.y)} rows and {n_columns} columns, but a kernel matrix "
            "needs a column for each row that is ever trained on (as_is keeps them all)"
        )


def _check_budgets(method: Method, aim: Aim, swept: list[int], prepared: PreparedDataset) -> None:
    """In a suite, a budget that is too small for one data set fails only that one."""
    if prepared.spec.is_in_suite or not method.contract.check_size:
        return
    data = prepared.data
    rows = Sample.of(data).take(np.arange(data.n_train))
    train = preparation_for(method, aim, Preparation.plain(prepared.scales[0])).fit(rows)
    setting = train.reservation | ({"max_bytes": min(swept)} if swept else {})
    try:
        method.make(setting).check_size(train.X.shape[1], len(data.classes))
    except ValueError as error:
        raise InputError(f"{data.name}: {error}") from error
