"""From YAML to a checked config."""

import glob
import os
from pathlib import Path
from typing import Any

from kbench.methods import check_name
from kbench.runs.config.blend import add_members
from kbench.runs.config.schema import Config, DatasetSpec, MethodSpec, name_of_file
from kbench.runs.config.source import Source
from kbench.runs.store.measures import MEASURES
from kbench.support import bundled
from kbench.support.errors import InputError, unknown
from kbench.support.files import relative


def locate(name: str | Path) -> Path:
    """A config's path, or the name of a bundled one."""
    if Path(name).is_file():
        return Path(name)
    if str(name) in bundled.configs():
        return bundled.configs()[str(name)]
    if Path(name).suffix or len(Path(name).parts) > 1:
        raise InputError(f"{name}: no such file")
    raise InputError(unknown("config", name, bundled.configs()))


def check(source: Source) -> Config:
    """All that can be checked without reading data or importing a method.

    Suites are expanded, and `source` then knows each data set's line as ("data set", its name).
    """
    config = source.parse(Config)
    if source.path and "name" not in config.model_fields_set:
        config.name = source.path.stem
    config.datasets = _datasets(config, source)
    names = [dataset.name for dataset in config.datasets]
    add_members(config, source)
    taken: set[tuple[str, str]] = set()
    for at, method in enumerate(config.methods):
        with source.pointing_at("methods", at, "method"):
            check_name(method.method)
        _name_code_relatively(method, source.folder)
        for name in method.datasets or names:
            if name not in names:
                raise source.error(("methods", at, "datasets"), unknown("data set", name, names))
            if (name, method.name) in taken:
                message = f"two methods are named '{method.name}'; give one another name"
                raise source.error(("methods", at), message)
            taken.add((name, method.name))
    _check_tables(config, source)
    return config


def _name_code_relatively(method: MethodSpec, folder: Path) -> None:
    """These names end up in results, which must hold no absolute path."""

    def near(name: Any) -> Any:
        if isinstance(name, list):
            return list(map(near, name))
        return relative(name, folder) if isinstance(name, str) and ".py:" in name else name

    method.method = near(method.method)
    for section in method.params, method.grid or {}, method.sweep:
        if "kernel" in section:
            section["kernel"] = near(section["kernel"])


def _datasets(config: Config, source: Source) -> list[DatasetSpec]:
    """Each suite's files. An entry for one of them takes that file's place in the suite."""
    found: list[tuple[int, DatasetSpec]] = []
    for at, entry in enumerate(config.datasets):
        if not (entry.path or entry.openml or entry.name in bundled.catalogue()):
            message = unknown("data set", entry.name, bundled.catalogue())
            raise source.error(("datasets", at, "name"), message)
        with source.pointing_at("datasets", at):
            found += [(at, dataset) for dataset in members(entry, source.folder)]

    def file_of(spec: DatasetSpec) -> Path | None:
        return (source.folder / Path(spec.path).expanduser()).resolve() if spec.path else None

    own_entries = {file_of(spec): (at, spec) for at, spec in found if not spec.is_in_suite}
    datasets: dict[str, DatasetSpec] = {}
    for at, spec in found:
        if spec.is_in_suite:
            at, spec = own_entries.get(file_of(spec), (at, spec))
        if datasets.setdefault(spec.name, spec) is not spec:
            raise source.error(("datasets", at), f"two data sets are named '{spec.name}'")
        source.lines["data set", spec.name] = source.line(("datasets", at))
    return list(datasets.values())


def _check_tables(config: Config, source: Source) -> None:
    methods, datasets = ([each.name for each in own] for own in (config.methods, config.datasets))
    for at, table in enumerate(config.tables):
        table.methods = table.methods or list(dict.fromkeys(methods))
        unswept = [
            each.name for each in config.methods if each.name in table.methods and not each.sweep
        ]
        for key, kind, given, known in [
            ("measures", "measure", table.measures, list(MEASURES)),
            ("methods", "method", table.methods, methods),
            ("datasets", "data set", table.datasets, datasets),
            (
                "against",
                "method to set the others against",
                [table.against] if table.against else [],
                unswept,
            ),
        ]:
            if wrong := [name for name in given if name not in known]:
                raise source.error(("tables", at, key), unknown(kind, wrong[0], known))


def members(spec: DatasetSpec, folder: Path) -> list[DatasetSpec]:
    """Just `spec`, unless it is a suite. A file whose own name has wildcards is no suite."""
    pattern = str(Path(spec.path or "").expanduser())
    if pattern == glob.escape(pattern) or (folder / pattern).exists():
        return [spec]
    if spec.name != name_of_file(spec.path or ""):
        raise InputError("a path with wildcards takes no name: each file gives its own")
    if not (paths := sorted(glob.glob(pattern, root_dir=folder, recursive=True))):  # noqa: PTH207
        raise InputError(f"no file matches {folder / pattern}")
    return [spec.member(path, name) for path, name in zip(paths, _names(paths), strict=True)]


def _names(paths: list[str]) -> list[str]:
    """The files' own, or if those clash, their whole paths from the folder that they share."""
    names = list(map(name_of_file, paths))
    if len(set(names)) == len(names):
        return names
    common = os.path.commonpath(paths)
    return [Path(path).relative_to(common).as_posix() for path in paths]
