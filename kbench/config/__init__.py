"""From YAML to a checked config."""

from pathlib import Path

from kbench import bundled
from kbench.config.schema import Config
from kbench.config.source import Source
from kbench.errors import InputError, unknown
from kbench.methods import REGISTRY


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
    """All that can be checked without reading data or importing a method."""
    config = source.parse(Config)
    if source.path and "name" not in config.model_fields_set:
        config.name = source.path.stem
    names: list[str] = []
    for at, dataset in enumerate(config.datasets):
        if not (dataset.path or dataset.openml or dataset.name in bundled.catalogue()):
            message = unknown("data set", dataset.name, bundled.catalogue())
            raise source.error(("datasets", at, "name"), message)
        if dataset.name in names:
            raise source.error(("datasets", at), f"two data sets are named '{dataset.name}'")
        names.append(dataset.name)
    taken: set[tuple[str, str]] = set()
    for at, method in enumerate(config.methods):
        if ":" not in method.method and method.method not in REGISTRY:
            message = unknown("method", method.method, REGISTRY)
            if "." in method.method.strip("."):
                message = f"'{method.method}' names no class; write file.py:Class or module:Class"
            raise source.error(("methods", at, "method"), message)
        for name in method.datasets or names:
            if name not in names:
                raise source.error(("methods", at, "datasets"), unknown("data set", name, names))
            if (name, method.name) in taken:
                message = f"two methods are named '{method.name}'; give one another name"
                raise source.error(("methods", at), message)
            taken.add((name, method.name))
    return config
