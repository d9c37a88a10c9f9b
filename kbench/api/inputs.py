"""Rows and estimators from Python, saved as files beside the run.

Workers, caching, `export` and `explain` then treat them as they treat any file.
"""

import re
from collections import Counter
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from kbench.data.readers.arrow import parquet_of
from kbench.support.errors import InputError
from kbench.support.files import replacing

ROWS_KEYS = ("data", "X", "y", "X_test", "y_test")


def frame_of(X: Any, y: Any = None) -> pd.DataFrame:
    """The labels, if given, become the last column. Rows go by their order, whatever their index."""
    X = X.toarray() if hasattr(X, "toarray") else X
    if np.ndim(X) != 2:
        raise InputError("expected rows of features: a DataFrame, or an array with two dimensions")
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).rename(columns=lambda j: j + 1)
    if y is None:
        return frame
    if np.shape(y) not in [(len(frame),), (len(frame), 1)]:
        raise InputError(
            f"there are {len(frame)} rows, but the labels have the shape {np.shape(y)}"
        )
    name = "label"
    while name in frame:
        name += "_"
    return pd.concat([frame.reset_index(drop=True), pd.Series(np.ravel(y), name=name)], axis=1)


class Inputs:
    def __init__(self, folder: Path) -> None:
        self.folder, self._names = folder, Counter[str]()

    def config(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        converted = dict(keys)
        if "datasets" in keys:
            converted["datasets"] = list(map(self.dataset, _listed(keys["datasets"])))
        if keys.get("methods") is not None:
            converted["methods"] = self.methods(keys["methods"])
        return converted

    def dataset(self, entry: Any) -> Any:
        if isinstance(entry, tuple):
            entry = dict(zip(("X", "y"), entry, strict=False))
        elif isinstance(entry, pd.DataFrame):
            entry = {"data": entry}
        if not isinstance(entry, Mapping) or not entry.keys() & {"data", "X"}:
            return entry
        X = entry.get("data", entry.get("X"))
        frame = frame_of(X, entry.get("y"))
        keys = {"name": self._name("data"), "path": self._save(parquet_of(frame), "train.parquet")}
        if entry.get("y") is not None:
            keys["label"] = frame.columns[-1]
        if "X_test" in entry:
            keys["test"] = self._save(
                parquet_of(frame_of(entry["X_test"], entry.get("y_test"))), "test.parquet"
            )
        rest = {key: value for key, value in entry.items() if key not in ROWS_KEYS}
        return {"as_is": not isinstance(X, pd.DataFrame), **keys, **rest}

    def methods(self, entries: Any) -> list[Any]:
        return list(map(self._method, entries if isinstance(entries, tuple) else _listed(entries)))

    def _method(self, entry: Any) -> Any:
        if hasattr(entry, "fit"):
            entry = {"method": entry}
        if not isinstance(entry, Mapping):
            return entry
        entry = dict(entry)
        if hasattr(method := entry.get("method"), "fit"):
            entry["method"] = self._module(method)
            entry.setdefault("name", self._name(entry["method"].rpartition(":")[2]))
        if callable(kernel := (entry.get("params") or {}).get("kernel")):
            entry["params"] = {**entry["params"], "kernel": self._module(kernel)}
        return entry

    def _module(self, thing: Any) -> str:
        name = re.sub(r"\W", "_", getattr(thing, "__name__", type(thing).__name__))
        text = f"import pickle\n\n{name} = pickle.loads({cloudpickle.dumps(thing)!r})\n"
        return f"{self._save(text.encode(), 'pickled.py')}:{name}"

    def _name(self, stem: str) -> str:
        self._names[stem] += 1
        return stem if self._names[stem] == 1 else f"{stem}-{self._names[stem]}"

    def _save(self, content: bytes, suffix: str) -> str:
        path = self.folder / f"{sha256(content).hexdigest()[:16]}-{suffix}"
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.write_bytes(content)
        return str(path)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
