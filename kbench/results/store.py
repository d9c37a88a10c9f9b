"""A run's folder: a manifest in JSON, and one NumPy archive per cell, each written atomically."""

import io
import json
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from kbench.errors import InputError

FORMAT = 1
MANIFEST = "kbench-run.json"
OWN_FILE = re.compile(r"\.?[0-9a-f]{32}\.npz(\.\d+\.partial)?")
DAMAGE = (OSError, BadZipFile, KeyError, ValueError, EOFError, RuntimeError, zlib.error)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write to the path yielded; `path` changes only if that succeeds."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def to_json(value: Any, **options: Any) -> str:
    return json.dumps(
        value, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v), **options
    )


def write_archive(path: Path, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """An .npz file with a JSON member beside the arrays."""
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("header.json", to_json(header))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=array.nbytes > 2**30) as member:
                np.save(member, array, allow_pickle=False)
    with replacing(path) as partial:
        partial.write_bytes(content.getbuffer())


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self.cells = folder, folder / "cells"
        self.damaged: list[Path] = []

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        self.cells.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / ".kbench.lock").acquire(blocking=False)
        except Timeout:
            message = f"another run is writing to {self.folder}; wait, or use --out"
            raise InputError(message) from None
        with lock:
            yield

    def manifest(self) -> dict[str, Any]:
        path = self.folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{self.folder} is not a run's folder: it has no {MANIFEST}")
        if (manifest := self.readable_manifest()) is None:
            raise InputError(f"{path} is damaged; run its config again to restore it")
        return manifest

    def readable_manifest(self) -> dict[str, Any] | None:
        """None if it is missing or damaged. One from a newer kbench is refused."""
        try:
            manifest = json.loads((self.folder / MANIFEST).read_bytes())
            is_newer = manifest["format"] > FORMAT
        except (OSError, ValueError, KeyError, TypeError):
            return None
        if is_newer:
            raise InputError(f"{self.folder} was written by a newer kbench; upgrade to open it")
        return manifest

    def write_manifest(self, manifest: Mapping[str, Any]) -> None:
        with replacing(self.folder / MANIFEST) as partial:
            partial.write_text(to_json({"format": FORMAT, **manifest}))

    def write(self, key: str, record: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        write_archive(self.cells / f"{key}.npz", {**record, "key": key}, arrays)

    def record(self, key: str, verify: bool = False) -> dict[str, Any] | None:
        """None if the cell is missing or damaged; `verify` checks its arrays too."""
        path = self.cells / f"{key}.npz"
        try:
            with ZipFile(path) as archive:
                record = json.loads(archive.read("header.json"))
                if record["key"] == key and not (verify and archive.testzip()):
                    return record
        except FileNotFoundError:
            return None
        except DAMAGE:
            pass
        self.damaged.append(path)
        return None

    def arrays(self, key: str, *names: str) -> dict[str, np.ndarray]:
        """Those named that the cell has, or else all of them."""
        path = self.cells / f"{key}.npz"
        try:
            with np.load(path) as archive:
                held = [name for name in archive if name != "header.json"]
                return {name: archive[name] for name in held if not names or name in names}
        except DAMAGE as error:
            message = f"{path} is damaged; run the config again to remake that cell"
            raise InputError(message) from error

    def clear(self) -> None:
        """Delete the cells, and nothing that kbench did not write."""
        for path in self.cells.iterdir():
            if OWN_FILE.fullmatch(path.name):
                path.unlink()


def find_runs() -> list[Path]:
    """The runs in results/ or directly under the working directory, the latest first."""
    manifests = [*Path("results").glob(f"*/{MANIFEST}"), *Path().glob(f"*/{MANIFEST}")]
    manifests.sort(key=lambda path: -path.stat().st_mtime_ns)
    return [path.parent for path in manifests]
