"""The cells that a config asks for, each with its key."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from kbench import __version__
from kbench.data.dataset import Dataset
from kbench.methods import BLEND, REGISTRY
from kbench.runs.config import check
from kbench.runs.config.published import published_figures
from kbench.runs.config.schema import Config, DatasetSpec, MethodSpec
from kbench.runs.config.source import Source
from kbench.runs.key import blend_key, cell_key, family_key, versions
from kbench.runs.loading import load
from kbench.runs.prepared import PreparedDataset, prepare, recipe_for
from kbench.runs.store.archive import Store
from kbench.runs.store.manifest import (
    DatasetInfo,
    Manifest,
    MethodInfo,
    ResultInfo,
    TableInfo,
    with_relative_paths,
)
from kbench.runs.store.summary import grouped
from kbench.runs.workers.machine import describe_machine
from kbench.support.bundled import CONFIGS
from kbench.support.errors import InputError
from kbench.support.files import relative
from kbench.tuning.recipe import Cell, MethodRef, find_method

MAX_CELLS = 1_000_000


class PlannedCell(NamedTuple):
    key: str
    dataset: str
    entry: int  # among the config's methods
    cell: Cell
    train_size: float | None  # in a learning curve

    @property
    def split(self) -> str:
        """Names the rows that it trains and tests on."""
        return f"{self.dataset} {self.train_size} {self.cell.place}"


class PlannedBlend(NamedTuple):
    """A blend on one split. It is stored as a cell, but comes from its members' with no fit."""

    key: str
    entry: int
    members: dict[str, str]  # their keys, by name
    beside: PlannedCell  # on the same split


class Origin(NamedTuple):
    """What makes a run the same as an earlier one."""

    file: str | None  # the config or the data file that it starts from
    label: str | None  # the column predicted, if that is a data file


class Plan:
    def __init__(self, config: Config, source: Source, loaded: Mapping[str, Dataset] = {}) -> None:
        self.config, self.source = config, source
        self.published = published_figures(config, source)
        self.methods: dict[int, MethodRef] = {}  # by entry; a blend has none
        for at, method in enumerate(config.methods):
            if method.method == BLEND:
                continue
            with source.pointing_at("methods", at, "method"):
                ref = find_method(
                    method.method, method.params, method.grid, method.sweep, source.folder
                )
                self.methods[at] = (
                    _with_budget(ref, method, config.max_bytes) if config.max_bytes else ref
                )
        self.datasets: dict[str, PreparedDataset] = {}
        self.unreadable: dict[str, str] = {}  # files of a suite, and why
        for spec in config.datasets:
            with source.pointing_at("data set", spec.name):
                self._add_dataset(spec, loaded.get(spec.name))
        if not self.datasets:
            first, why = next(iter(self.unreadable.items()))
            raise source.error(("data set", first), why)
        self.origin = self._origin()
        self.cells: list[PlannedCell] = []
        for name in self.datasets:
            for entry in filter(self.methods.__contains__, self._entries(name)):
                for size in self.datasets[name].by_size:
                    self.cells += self._cells(name, entry, size)
        self.blends = list(self._blends())

    def _add_dataset(self, spec: DatasetSpec, loaded: Dataset | None) -> None:
        folder = self.source.folder
        try:
            data = loaded or load(spec, folder)
            self.datasets[spec.name] = prepare(self.config, spec, data, folder)
        except (InputError, OSError) as error:
            if not spec.is_in_suite:
                raise
            self.unreadable[spec.name] = str(error)

    def _entries(self, dataset: str) -> list[int]:
        methods = enumerate(self.config.methods)
        return [at for at, method in methods if not method.datasets or dataset in method.datasets]

    def _sweeps(self, entry: int) -> list[dict[str, Any]]:
        swept = self.config.methods[entry].sweep
        return [{key: value} for key, values in swept.items() for value in values] or [{}]

    def _cells(self, name: str, entry: int, size: float | None) -> Iterator[PlannedCell]:
        config, prepared = self.config, self.datasets[name]
        places, sweeps = prepared.by_size[size].places(), self._sweeps(entry)
        if len(self.cells) + len(places) * len(sweeps) > MAX_CELLS:
            raise self.source.error(("methods", entry), f"over the limit of {MAX_CELLS:,} cells")
        settings = prepared.spec.settings_under(config)
        recipe = recipe_for(settings, config.methods[entry], self.methods[entry], prepared.data)
        blends = (each for each in config.methods if each.method == BLEND)
        if any(config.methods[entry].name in blend.params["members"] for blend in blends):
            recipe = recipe._replace(wants_probabilities=True)
        protocol = prepared.by_size[size]
        for sweep in sweeps:
            family = family_key(Cell(protocol, recipe._replace(sweep=sweep)), prepared.data)
            for place in places:
                cell = Cell(protocol, recipe._replace(sweep=sweep, place=place))
                yield PlannedCell(cell_key(family, cell), name, entry, cell, size)

    def _blends(self) -> Iterator[PlannedBlend]:
        methods = self.config.methods
        for split in grouped(self.cells, lambda planned: planned.split).values():
            first, keys = split[0], {methods[planned.entry].name: planned.key for planned in split}
            for entry in self._entries(first.dataset):
                if methods[entry].method == BLEND:
                    members = {name: keys[name] for name in methods[entry].params["members"]}
                    key = blend_key(list(members.values()), methods[entry].params)
                    yield PlannedBlend(key, entry, members, first)

    def notes(self) -> Iterator[str]:
        for prepared in self.datasets.values():
            yield from prepared.lines()
        for name, why in self.unreadable.items():
            yield f"{name} is left without results: {why}"

    def tally(self, due: int) -> str:
        count = len({cell.key for cell in self.cells})
        return f"{count} cells: {count - due} cached, {due} to run"

    def describe(self, planned: PlannedCell) -> str:
        cell = planned.cell
        parts = [planned.dataset, self.config.methods[planned.entry].name]
        parts += [f"{name}={value}" for name, value in cell.recipe.sweep.items()]
        parts += [f"train_size={planned.train_size:g}"] if planned.train_size else []
        return ", ".join(parts + cell.protocol.describe_place(cell.place))

    def _near(self, path: str | Path) -> str:
        return relative(path, self.source.folder)

    def _files(self, spec: DatasetSpec) -> list[str]:
        return list(filter(None, [spec.path, spec.test, spec.splits_under(self.config.evaluation)]))

    def _inputs(self) -> list[str]:
        source, named = self.source, list(self.config.published)
        named += [name for spec in self.config.datasets for name in self._files(spec)]
        named += [
            file.path for ref in self.methods.values() for code in ref.codes for file in code.files
        ]
        named += [source.path.name] if source.path else []
        found = (name for name in named if (source.folder / Path(name).expanduser()).exists())
        return list(dict.fromkeys(map(self._near, found)))

    def _origin(self) -> Origin:
        if self.source.path:
            return Origin(self.source.path.name, None)
        first, *others = self.datasets.values()
        if first.spec.path and first.data.label and not others:
            return Origin(self._near(first.spec.path), first.data.label.name)
        return Origin(None, None)

    def _info(self, spec: DatasetSpec) -> DatasetInfo:
        if (problem := self.unreadable.get(spec.name)) is None:
            info = self.datasets[spec.name].info()
        else:
            for name in self._files(spec):
                problem = problem.replace(
                    str(self.source.folder / Path(name).expanduser()), self._near(name)
                )
            info = DatasetInfo.of_unreadable(spec.name, spec.path, problem)
        keys = with_relative_paths(info.spec, self.source.folder)
        return replace(info, spec=keys, is_in_suite=spec.is_in_suite)

    def _method_info(self, entry: int) -> MethodInfo:
        spec, ref = self.config.methods[entry], self.methods.get(entry)
        params, code = (ref.params, ref.fingerprint) if ref else (spec.params, "")
        return MethodInfo(
            spec.name, spec.method, params, spec.grid, spec.sweep, code, decision=spec.decision
        )

    def _stored_config(self) -> dict[str, Any]:
        """An `evaluation` has only the keys that were given, since those overrule others."""

        def keys_of(part: Config | DatasetSpec) -> dict[str, Any]:
            evaluation = part.evaluation.model_dump(exclude_unset=True)
            return with_relative_paths(
                part.model_dump() | {"evaluation": evaluation}, self.source.folder
            )

        return keys_of(self.config) | {
            "datasets": list(map(keys_of, self.config.datasets)),
            "published": list(map(self._near, self.config.published)),
        }

    def manifest(self, run_folder: Path) -> Manifest:
        config, inputs = self.config, self._inputs()
        folder = self.source.folder.resolve() if inputs else run_folder.resolve()
        is_bundled = folder == CONFIGS.resolve()  # whose place changes with an upgrade
        results: dict[tuple[object, ...], ResultInfo] = {}
        blends = [each.beside._replace(key=each.key, entry=each.entry) for each in self.blends]
        for key, dataset, entry, cell, size in sorted(self.cells + blends, key=lambda c: c.entry):
            per_class, name = cell.place.per_class, config.methods[entry].name
            sweep = cell.recipe.sweep if entry in self.methods else {}
            blank = ResultInfo(dataset, name, entry, sweep, per_class, cells=[], train_size=size)
            identity = dataset, entry, repr(sweep), per_class, size
            results.setdefault(identity, blank).cells.append(key)
        unread = [
            ResultInfo(name, config.methods[entry].name, entry, sweep, None, cells=[])
            for name in self.unreadable
            for entry in self._entries(name)
            for sweep in self._sweeps(entry)
        ]
        return Manifest(
            kbench=__version__,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            name=config.name,
            seed=config.seed,
            metric=config.tuning.metric,
            tuning_folds=config.tuning.folds,
            config=self._stored_config(),
            folder=None if is_bundled else relative(folder, run_folder),
            folder_from_start=relative(folder, Path()) if inputs and not is_bundled else ".",
            origin=self.origin.file,
            label=self.origin.label,
            inputs=inputs,
            versions=versions(),
            machine=describe_machine(),
            methods=[self._method_info(entry) for entry in range(len(config.methods))],
            datasets=list(map(self._info, config.datasets)),
            published=self.published,
            results=[*results.values(), *unread],
            max_bytes=config.max_bytes,
            decision=config.decision,
            tables=[TableInfo(**table.model_dump()) for table in config.tables],
        )


def plan_again(run_folder: Path) -> Plan:
    """The experiment that a run's folder records."""
    manifest = Store(run_folder).manifest()
    source = Source(manifest.config, start=manifest.project_folder(run_folder))
    config = check(source)
    for spec, data in zip(config.datasets, manifest.datasets, strict=False):
        spec.is_in_suite = data.is_in_suite or data.problem is not None
    plan = Plan(config, source)
    plan.origin = Origin(manifest.origin, manifest.label)
    return plan


def _with_budget(ref: MethodRef, spec: MethodSpec, max_bytes: int) -> MethodRef:
    """For a method that takes a byte budget and has none of its own."""
    has_own = "max_bytes" in [*spec.params, *spec.sweep, *(spec.grid or ())]
    if has_own or not _has_byte_budget(ref, spec.method):
        return ref
    return ref._replace(params=ref.params | {"max_bytes": max_bytes})


def _has_byte_budget(ref: MethodRef, name: str) -> bool:
    if name in REGISTRY:
        return REGISTRY[name].has_byte_budget
    from kbench.tuning.method import bare_method

    return bare_method(ref, []).contract.has_byte_budget
