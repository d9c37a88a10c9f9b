"""Writing files whole or not at all."""

import errno
import io
import json
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

DAMAGE = (OSError, BadZipFile, KeyError, ValueError, EOFError, RuntimeError, zlib.error)
"""What reading a damaged archive may raise."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write to the path yielded; `path` changes only if that succeeds.

    A link stays a link and a file keeps its mode. A pipe or a device is written to directly.
    """
    if path.exists() and not path.is_file():
        yield path
        return
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        if target.exists():
            if not os.access(target, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
            partial.touch(0o600)
            shutil.copymode(target, partial)
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def relative(path: str | Path, start: Path) -> str:
    """The way from a folder to an absolute path, if there is one. Any other path stays as it is."""
    if not (path := Path(path)).is_absolute() or path.drive != start.resolve().drive:
        return path.as_posix()
    return Path(os.path.relpath(path.parent.resolve() / path.name, start.resolve())).as_posix()


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return vars(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def to_json(value: Any, **options: Any) -> str:
    return json.dumps(value, default=_plain, **options)


def to_strict_json(value: Any, **options: Any) -> str:
    """For other programs. JSON has no infinity, so that becomes text, and NaN becomes null."""
    finite = json.loads(to_json(value), parse_constant=lambda word: None if word == "NaN" else word)
    return json.dumps(finite, **options)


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
