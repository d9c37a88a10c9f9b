"""Runs of format 2, in the shape of today's. The files themselves are never changed."""

import json
import sys
from hashlib import sha256
from importlib import import_module

import numpy as np

from kbench.data.dataset import Dataset
from kbench.runs.store.format_1 import Json

MOVED_MODULES = {
    "space": "support.space",
    "parallel": "support.parallel",
    "models.kernel": "methods.models.kernel",
}


def upgrade_manifest(old: Json) -> Json:
    def other_scales(data: Json) -> list[str]:
        return [] if old["config"].get("scale") or data["spec"].get("scale") else ["rank"]

    datasets = [data | {"other_scales": other_scales(data)} for data in old["datasets"]]
    return old | {"datasets": datasets, "methods": list(map(_with_old_defaults, old["methods"]))}


def _with_old_defaults(entry: Json) -> Json:
    """A hyperdisk then had a ridge, tuned by default, and no bound. `export` must fit that again."""
    if entry["method"] not in ("hyperdisk", "affine-hull"):
        return entry
    given = {*entry["params"], *entry["sweep"], *(entry["grid"] or ())}
    if entry["grid"] is None and given.isdisjoint({"ridge", "bound", "ceiling", "solver"}):
        return entry | {"method": "lssvm"}
    defaults = {
        name: value for name, value in [("ridge", 0.1), ("bound", None)] if name not in given
    }
    return entry | {"params": defaults | entry["params"]}


def checksum(data: Dataset) -> str:
    """What a run of format 1 or 2 recorded of this data."""
    levels = [column.categories for column in data.columns]
    digest = sha256(json.dumps([data.X.shape, data.n_test, data.classes, levels]).encode())
    for array in data.X, data.y, data.groups, data.weights, data.times:
        digest.update(b"" if array is None else np.ascontiguousarray(array).data)
    return digest.hexdigest()


def restore_module_names() -> None:
    """An estimator that was given from Python is stored as a pickle, which names its modules."""
    for old, new in MOVED_MODULES.items():
        sys.modules.setdefault(f"kbench.{old}", import_module(f"kbench.{new}"))
