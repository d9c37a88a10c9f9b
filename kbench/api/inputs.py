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
from pyarrow import BufferOutputStream, parquet

from kbench.data.readers.datafile import IN_MEMORY, require_distinct
from kbench.data.readers.frames import arrow_table, is_frame, with_labels
from kbench.support.files import replacing

ROWS_KEYS = ("data", "X", "y", "X_test", "y_test")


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
        elif is_frame(entry):
            entry = {"data": entry}
        if not isinstance(entry, Mapping) or not entry.keys() & {"data", "X"}:
            return entry
        X = entry.get("data", entry.get("X"))
        path, last_column = self._rows(X, entry.get("y"), "train")
        keys = {"name": self._name("data"), "path": path}
        if entry.get("y") is not None:
            keys["label"] = last_column
        if "X_test" in entry:
            keys["test"], _ = self._rows(entry["X_test"], entry.get("y_test"), "test")
        rest = {key: value for key, value in entry.items() if key not in ROWS_KEYS}
        return {"as_is": not is_frame(X), **keys, **rest}

    def _rows(self, X: Any, y: Any, part: str) -> tuple[str, str]:
        """The path of their file, and the name of its last column."""
        table = arrow_table(X) if y is None else with_labels(arrow_table(X), y)
        require_distinct(IN_MEMORY, table.column_names)
        parquet.write_table(table, content := BufferOutputStream())
        return self._save(content.getvalue().to_pybytes(), f"{part}.parquet"), table.field(-1).name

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
