"""Which folder a run goes to, and which files belong to runs."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from kbench.runs.store.archive import MANIFEST, Store
from kbench.runs.store.manifest import Manifest
from kbench.support.errors import InputError
from kbench.support.files import relative


def find_runs() -> list[Path]:
    """The runs in results/ or directly under the working directory, the latest first."""
    manifests = [*Path("results").glob(f"*/{MANIFEST}"), *Path().glob(f"*/{MANIFEST}")]
    manifests.sort(key=lambda path: -path.stat().st_mtime_ns)
    return [path.parent for path in manifests]


def is_run(path: str | Path) -> bool:
    return (Path(path) / MANIFEST).is_file()


def default_folder(name: str, manifest_in: Callable[[Path], Manifest]) -> Path:
    """results/<name>, unless another run is there."""
    for number in count(1):
        folder = Path("results", name if number == 1 else f"{name}-{number}")
        if not (is_run(folder) and holds_another_run(folder, manifest_in(folder))):
            break
    return folder


def holds_another_run(folder: Path, new: Manifest) -> bool:
    """A run is the same if it starts from the same file, however that was edited."""
    if (old := Store(folder).readable_manifest()) is None:
        return False

    def place(manifest: Manifest, path: str) -> Path:
        return (manifest.project_folder(folder) / Path(path).expanduser()).resolve()

    def is_same(then: str | None, now: str | None) -> bool:
        if then is None or now is None:
            return then is now
        return place(old, then) == place(new, now)

    if old.origin and new.origin:
        return not is_same(old.origin, new.origin) or old.label != new.label
    return not any(
        then.name == now.name and is_same(then.spec.get("path"), now.spec.get("path"))
        for then in old.datasets
        for now in new.datasets
    )


def set_aside(store: Store) -> Path:
    """Keep the folder's run whole in a subfolder. Its cells also stay, for the next run to use."""
    old = store.manifest()
    places = (store.folder / "earlier" / f"{old.name}-{number}" for number in count(1))
    kept = Store(next(place for place in places if not place.exists()))
    kept.cells.mkdir(parents=True)
    for key in {key for result in old.results for key in result.cells}:
        if store.path(key).exists():
            try:
                os.link(store.path(key), kept.path(key))  # a cell is replaced, never changed
            except OSError:
                shutil.copy(store.path(key), kept.path(key))
    folder = old.folder and relative(old.folders(store.folder)[0], kept.folder)
    kept.write_manifest(replace(old, folder=folder))
    return kept.folder


def belongs_to_a_run(path: Path, *folders: Path) -> bool:
    """Whether it is an input or a part of one of these runs, or of any run nearby."""
    path = path.resolve()
    if path.name == MANIFEST or (
        path.parent.name == "cells" and (path.parents[1] / MANIFEST).exists()
    ):
        return True
    for folder in {*folders, *find_runs()}:
        with suppress(InputError):
            manifest = Store(folder).manifest()
            places = (each for name in manifest.inputs for each in manifest.locations(name, folder))
            if any(_is_within(path, place) for place in places):
                return True
    return False


def _is_within(path: Path, place: Path) -> bool:
    """A data set may be a folder of images."""
    return place.exists() and (path.samefile(place) or path.is_relative_to(place.resolve()))
