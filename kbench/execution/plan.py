"""The cells that a config asks for, each keyed on everything that decides its result."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from typing import Any, NamedTuple

from kbench import __version__
from kbench.config.published import published_figures
from kbench.config.schema import Config
from kbench.config.source import Source
from kbench.data.dataset import Dataset
from kbench.errors import InputError
from kbench.execution.code import find_code, versions
from kbench.execution.machine import describe_machine
from kbench.execution.prepared import load, prepare
from kbench.execution.task import Task
from kbench.results.store import to_json

MAX_CELLS = 1_000_000


class Cell(NamedTuple):
    key: str
    dataset: str
    entry: int  # among the config's methods
    sweep: dict[str, Any]
    place: tuple[int, int, int | None]


class Plan:
    def __init__(self, config: Config, source: Source, loaded: Mapping[str, Dataset] = {}) -> None:
        self.config, self.source = config, source
        self.published = published_figures(config, source)
        self.codes, self.subjects = [], {}
        for at, method in enumerate(config.methods):
            with self._blaming("methods", at, "method"):
                self.codes.append(find_code(method.method, source.folder))
        for at, spec in enumerate(config.datasets):
            with self._blaming("datasets", at):
                data = loaded.get(spec.name) or load(spec, source.folder)
                self.subjects[spec.name] = prepare(config, spec, data, source.folder)
        self.cells: list[Cell] = []
        for name in self.subjects:
            self.cells += self._cells(name)

    @contextmanager
    def _blaming(self, *place: str | int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.source.error(place, str(error)) from error

    def _cells(self, name: str) -> Iterator[Cell]:
        data, design, *_ = self.subjects[name]
        # More repeats or training sizes leave the earlier ones as they were.
        splitting = design._replace(repeats=0, per_class=None)
        shared = sha256(to_json([versions(), data.checksum, splitting]).encode())
        places = design.cells()
        for at, method in enumerate(self.config.methods):
            if method.datasets and name not in method.datasets:
                continue
            sweeps = [{key: value} for key, values in method.sweep.items() for value in values]
            if len(self.cells) + len(places) * max(1, len(sweeps)) > MAX_CELLS:
                raise self.source.error(("methods", at), f"over the limit of {MAX_CELLS:,} cells")
            for sweep in sweeps or [{}]:
                params = method.params | sweep
                recipe = to_json([self.codes[at][:3], params, method.grid], sort_keys=True)
                for place in places:
                    digest = shared.copy()
                    digest.update(f"{recipe}{place}".encode())
                    yield Cell(digest.hexdigest()[:32], name, at, sweep, place)

    def notes(self) -> Iterator[str]:
        for subject in self.subjects.values():
            yield from subject.lines()

    def tally(self, due: int) -> str:
        count = len({cell.key for cell in self.cells})
        return f"{count} cells: {count - due} cached, {due} to run"

    def describe(self, cell: Cell) -> str:
        repeat, fold, size = cell.place
        design = self.subjects[cell.dataset].design
        parts = [f"{name}={value}" for name, value in cell.sweep.items()]
        parts += [f"{size} per class"] if size else []
        parts += [f"repeat {repeat + 1}"] if design.repeats > 1 else []
        parts += [f"split {fold + 1}"] if design.protocol == "cv" or design.given else []
        return ", ".join([cell.dataset, self.config.methods[cell.entry].name, *parts])

    def tasks(self, cells: list[Cell], share: bool = True) -> list[Task]:
        """The work for these cells, the largest first. This imports the methods, and checks them."""
        if not cells:
            return []
        least_bytes = cache(self._check_method)
        groups: dict[Any, list[Cell]] = {}
        for cell in {cell.key: cell for cell in cells}.values():
            sizes = share and isinstance(cell.sweep.get("max_vectors"), int)
            is_built_in = ":" not in self.config.methods[cell.entry].method
            together = (cell.dataset, cell.entry, cell.place) if sizes and is_built_in else cell.key
            groups.setdefault(together, []).append(cell)
        tasks = []
        for group in groups.values():
            group.sort(key=lambda cell: cell.sweep.get("max_vectors", 0), reverse=True)
            _, name, entry, _, place = group[0]
            method = self.config.methods[entry]
            tasks.append(
                Task(
                    keys=[cell.key for cell in group],
                    variants=[cell.sweep for cell in group],
                    dataset=name,
                    design=self.subjects[name].design,
                    place=place,
                    code=self.codes[entry],
                    params=method.params,
                    grid=method.grid,
                    versions=versions(),
                    least_bytes=least_bytes(name, entry),
                    **self.config.limits.model_dump(),
                )
            )
        tasks.sort(key=lambda t: (-self.weight(t.dataset), t.dataset, t.place[:2], -t.least_bytes))
        return tasks

    def weight(self, dataset: str) -> float:
        """A rough measure of how long this data set's cells take."""
        data, design, *_ = self.subjects[dataset]
        return min(design.n_train(data), 20_000) ** 1.3 * len(data.classes) ** 0.5

    def _check_method(self, dataset: str, entry: int) -> int:
        """Refuse bad parameters; return the least memory that a fit needs."""
        from kbench.evaluation.method import Method, required_params

        spec, (data, design, *_) = self.config.methods[entry], self.subjects[dataset]
        code = self.codes[entry]
        with self._blaming("methods", entry):
            method = Method(code, required_params(code, spec.params), data.classes)
            method.check({})
        for name, value in spec.params.items():
            with self._blaming("methods", entry, "params", name):
                method.check({name: value})
        method = Method(code, spec.params, data.classes)
        for section, choices in ("grid", spec.grid or {}), ("sweep", spec.sweep):
            for name, values in choices.items():
                with self._blaming("methods", entry, section, name):
                    method.check_choices(name, values, may_be_auto=section == "grid")
        return method.memory_bytes(design.n_train(data))

    def manifest(self) -> dict[str, Any]:
        rows: dict[Any, dict[str, Any]] = {}
        for key, dataset, entry, sweep, (_, _, size) in self.cells:
            name = self.config.methods[entry].name
            row: dict[str, Any] = {"dataset": dataset, "method": name, "entry": entry}
            row |= {"sweep": sweep, "per_class": size, "cells": []}
            rows.setdefault((dataset, size, entry, repr(sweep)), row)["cells"].append(key)
        return {
            "kbench": __version__,
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "config": self.config.model_dump(),
            "folder": str(self.source.folder.resolve()),
            "versions": versions(),
            "code": {
                m.name: c.fingerprint for m, c in zip(self.config.methods, self.codes, strict=True)
            },
            "machine": describe_machine(),
            "datasets": [subject.summary() for subject in self.subjects.values()],
            "published": self.published,
            "results": list(rows.values()),
        }
