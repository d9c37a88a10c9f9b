"""A run's folder: a manifest in JSON, and one NumPy archive per cell, each written atomically."""

import errno
import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from pydantic import TypeAdapter

from kbench.runs.store import format_1, format_2
from kbench.runs.store.manifest import DatasetInfo, Manifest
from kbench.runs.store.records import CellResult, DecisionMap, Failure, Finished, Outcome
from kbench.solvers.search import SearchLog
from kbench.support.errors import InputError
from kbench.support.files import DAMAGE, replacing, to_json, write_archive
from kbench.support.progress import note
from kbench.tuning.metrics import Predictions
from kbench.tuning.sample import Sample

LOCKS_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


FORMAT = 3
MANIFEST = "kbench-run.json"
OWN_FILE = re.compile(r"\.?[0-9a-f]{32}\.npz(\.\d+\.partial)?")
SEARCH_ARRAYS = ("search_points", "search_scores", "search_folds")
MAP_ARRAYS = ("map", "map_corners", "map_points", "map_labels", "map_vectors")


@dataclass(frozen=True)
class _Header:
    key: str
    result: CellResult | None = None
    failure: Failure | None = None


_adapter: Any = cache(TypeAdapter)


def _checked[Record](kind: type[Record], content: Any) -> Record:
    return _adapter(kind).validate_python(content)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self.cells = folder, folder / "cells"
        self.damaged: list[Path] = []

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.cells.mkdir(parents=True, exist_ok=True)
        with exclusive(self.folder / ".kbench.lock"):
            yield

    def manifest(self) -> Manifest:
        path = self.folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{self.folder} is not a run's folder: it has no {MANIFEST}")
        if (manifest := self.readable_manifest()) is None:
            raise InputError(f"{path} is damaged; run its config again to restore it")
        return manifest

    def readable_manifest(self) -> Manifest | None:
        """None if it is missing or damaged. One from a newer kbench is refused."""
        try:
            content = json.loads((self.folder / MANIFEST).read_bytes())
            if content["format"] == 1:
                content = format_1.upgrade_manifest(content)
            if content["format"] <= 2:
                content = format_2.upgrade_manifest(content)
            if content["format"] <= FORMAT:
                return _checked(Manifest, content)
        except (*DAMAGE, TypeError, AttributeError):
            return None
        raise InputError(f"{self.folder} was written by a newer kbench; upgrade to open it")

    def write_manifest(self, manifest: Manifest) -> None:
        with replacing(self.folder / MANIFEST) as partial:
            partial.write_text(to_json({"format": FORMAT, **vars(manifest)}))

    def write(self, key: str, outcome: Outcome) -> None:
        if isinstance(outcome, Failure):
            self._write(_Header(key, failure=outcome), {})
        else:
            self._write(_Header(key, outcome.result), _arrays_of(outcome))

    def rewrite(self, key: str, result: CellResult) -> None:
        """Change a cell's figures, and keep its arrays."""
        self._write(_Header(key, result), self.arrays(key))

    def _write(self, header: _Header, arrays: dict[str, np.ndarray]) -> None:
        write_archive(self.path(header.key), {"format": FORMAT, **vars(header)}, arrays)

    def path(self, key: str) -> Path:
        return self.cells / f"{key}.npz"

    def read(self, key: str, verify: bool = False) -> CellResult | Failure | None:
        """None if the cell is missing or damaged; `verify` checks its arrays too."""
        try:
            with ZipFile(self.path(key)) as archive:
                content = json.loads(archive.read("header.json"))
                is_intact = not (verify and archive.testzip())
            if "format" not in content:
                content = format_1.upgrade_cell(content)
            header = _checked(_Header, content)
            if header.key == key and is_intact:
                return header.result or header.failure
        except FileNotFoundError:
            return None
        except (*DAMAGE, TypeError, AttributeError):
            pass
        self.damaged.append(self.path(key))
        return None

    def arrays(self, key: str, *names: str) -> dict[str, np.ndarray]:
        """Those named that the cell has, or else all of them."""
        with self._reading(key), np.load(self.path(key)) as archive:
            held = [name for name in archive if name != "header.json"]
            return {name: archive[name] for name in held if not names or name in names}

    def predictions(self, key: str, result: CellResult, data: DatasetInfo) -> list[Predictions]:
        """One for each of the cell's splits."""
        names = "rows", "labels", "predictions", "probabilities", "weights", "groups", "times"
        arrays, n_classes = self.arrays(key, *names), len(data.classes)
        ends = np.cumsum([split.n_test for split in result.splits])
        with self._reading(key):
            _check_rows(arrays, ends[-1], data)
        parts = {name: np.split(array, ends[:-1]) for name, array in arrays.items()}
        return [
            Predictions(
                rows=rows,
                labels=parts["labels"][at].astype(int),
                weights=parts["weights"][at] if "weights" in parts else np.ones(len(rows)),
                groups=parts["groups"][at] if "groups" in parts else rows,
                n_classes=n_classes,
                positive=data.positive,
                predicted=parts["predictions"][at].astype(int),
                scores=parts["probabilities"][at] if "probabilities" in parts else None,
                times=parts["times"][at] if "times" in parts else None,
            )
            for at, rows in enumerate(parts["rows"])
        ]

    def held_out(self, key: str, split: int, sample: Sample) -> Predictions | None:
        """Out-of-fold probabilities of a split's training rows. `sample` is the whole data set."""
        rows, scores = f"held_out_rows_{split}", f"held_out_probabilities_{split}"
        arrays = self.arrays(key, rows, scores)
        with self._reading(key):
            return (
                replace(sample.truth(arrays[rows]), scores=arrays[scores].astype(float))
                if arrays
                else None
            )

    def search_log(self, key: str) -> SearchLog | None:
        arrays = self.arrays(key, *SEARCH_ARRAYS)
        with self._reading(key):
            return SearchLog(*(arrays[name] for name in SEARCH_ARRAYS)) if arrays else None

    def decision_map(self, key: str) -> DecisionMap | None:
        arrays = self.arrays(key, *MAP_ARRAYS)
        with self._reading(key):
            return DecisionMap(*(arrays[name] for name in MAP_ARRAYS)) if arrays else None

    @contextmanager
    def _reading(self, key: str) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            advice = "delete it, and run the config again to remake that cell"
            raise InputError(f"{self.path(key)} is damaged; {advice}") from error

    def clear(self) -> None:
        """Delete the cells, and nothing that kbench did not write."""
        for path in self.cells.iterdir():
            if OWN_FILE.fullmatch(path.name):
                path.unlink()


def _arrays_of(finished: Finished) -> dict[str, np.ndarray]:
    """The splits' rows stand end to end. Groups and weights are left out where rows have none."""

    def joined(field: str, dtype: type) -> np.ndarray:
        return np.concatenate([getattr(part, field) for part in finished.predictions], dtype=dtype)

    arrays = {
        "rows": joined("rows", np.int32),
        "labels": joined("labels", np.int32),
        "predictions": joined("predicted", np.int32),
    }
    if finished.predictions[0].scores is not None:
        arrays["probabilities"] = joined("scores", np.float32)
    if finished.predictions[0].times is not None:
        arrays["times"] = joined("times", float)
    if ((groups := joined("groups", np.int32)) != arrays["rows"]).any():
        arrays["groups"] = groups
    if ((weights := joined("weights", float)) != 1).any():
        arrays["weights"] = weights
    for at, part in enumerate(finished.held_out):
        if part is not None and part.scores is not None:
            arrays[f"held_out_rows_{at}"] = part.rows.astype(np.int32)
            arrays[f"held_out_probabilities_{at}"] = part.scores.astype(np.float32)
    arrays |= zip(SEARCH_ARRAYS, finished.search_log or (), strict=False)
    arrays |= zip(MAP_ARRAYS, finished.decision_map or (), strict=False)
    return arrays


def _check_rows(arrays: dict[str, np.ndarray], n_rows: int, data: DatasetInfo) -> None:
    n_classes = len(data.classes)
    for name, array in arrays.items():
        if array.shape != ((n_rows, n_classes) if name == "probabilities" else (n_rows,)):
            raise ValueError(f"{name} has the wrong shape")
    for name, limit in ("rows", data.n_rows), ("labels", n_classes), ("predictions", n_classes):
        if not 0 <= arrays[name].min() <= arrays[name].max() < limit:
            raise ValueError(f"{name} is out of range")


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Cells are written whole, so a run is safe enough without a lock where there are none."""
    from filelock import FileLock, Timeout

    with ExitStack() as held:
        if not _supports_locks(path):
            note(f"{path.parent} cannot be locked on this file system; start only one run in it")
        else:
            try:
                held.enter_context(FileLock(path).acquire(blocking=False))
            except Timeout:
                advice = f"wait, or use --out (the lock is {path})"
                raise InputError(f"another run is writing to {path.parent}; {advice}") from None
        yield


def _supports_locks(path: Path) -> bool:
    """Asked directly: filelock would fall back on a marker file, which outlives a killed job."""
    if os.name != "posix":
        return True
    import fcntl

    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return error.errno not in LOCKS_UNSUPPORTED
    return True
