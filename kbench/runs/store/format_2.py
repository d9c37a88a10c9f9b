"""Runs of format 2, in the shape of today's. The files themselves are never changed."""

import json
import sys
from hashlib import sha256
from importlib import import_module
from pathlib import Path

import numpy as np

from kbench.data.dataset import Dataset
from kbench.runs.store.format_1 import Json
from kbench.runs.store.manifest import with_relative_paths
from kbench.support.files import relative

EVALUATION_DEFAULTS = {"protocol": "auto", "folds": 5, "repeats": 1}
MOVED_MODULES = {
    "space": "support.space",
    "parallel": "support.parallel",
    "models.kernel": "methods.models.kernel",
}


def upgrade_manifest(old: Json) -> Json:
    def other_scales(data: Json) -> list[str]:
        return [] if old["config"].get("scale") or data["spec"].get("scale") else ["rank"]

    folder = Path(old["folder"])
    datasets = [
        data
        | {"other_scales": other_scales(data), "spec": with_relative_paths(data["spec"], folder)}
        for data in old["datasets"]
    ]
    config = _given_keys(old["config"], folder)
    config["datasets"] = [_given_keys(each, folder) for each in config["datasets"]]
    is_bundled = old["origin"] and Path(old["origin"]).name == old["origin"]
    return old | {
        "config": config,
        "datasets": datasets,
        "methods": list(map(_with_old_defaults, old["methods"])),
        "folder": None if is_bundled else relative(folder.resolve(), Path(old["run_folder"])),
        "folder_from_start": old["folder"],
        "origin": old["origin"] and relative(old["origin"], folder) + ".yaml" * bool(is_bundled),
        "inputs": [relative(path, folder) for path in old["inputs"]],
    }


def _given_keys(keys: Json, folder: Path) -> Json:
    """Its `evaluation` was stored with the defaults filled in, which would now overrule others."""
    given = {k: v for k, v in keys["evaluation"].items() if v != EVALUATION_DEFAULTS.get(k)}
    return with_relative_paths(keys | {"evaluation": given}, folder)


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
