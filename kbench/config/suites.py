"""A path with wildcards as one data set for each file."""

import glob
import os
from pathlib import Path

from kbench.config.schema import DatasetSpec, name_of_file
from kbench.errors import InputError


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
