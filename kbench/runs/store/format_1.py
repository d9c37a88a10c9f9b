"""Runs of format 1, in the shape of today's. The files themselves are never changed."""

from pathlib import Path
from typing import Any

type Json = dict[str, Any]

SCORES = ("error", "balanced_error", "log_loss", "brier", "calibration_error")
PORTABLE = ("ivm", "klr", "sgf", "hyperdisk", "svm", "affine-hull", "rbf-network")


def upgrade_manifest(old: Json) -> Json:
    config = old["config"]
    specs = {
        spec["name"]: {key: value for key, value in spec.items() if key != "evaluation"}
        for spec in config["datasets"]
    }
    datasets = [
        data
        | {
            "spec": specs[data["name"]],
            "positive": None,
            "is_optimistic": data["protocol"] == "best-cv",
        }
        for data in old["datasets"]
    ]
    return old | {
        "run_folder": str(Path(old["folder"], "results", config["name"])),  # unless --out moved it
        "origin": None,
        "label": None,
        "inputs": [spec[key] for spec in specs.values() for key in ("path", "test") if spec[key]],
        "name": config["name"],
        "seed": config["seed"],
        "metric": config["tuning"]["metric"],
        "tuning_folds": config["tuning"]["folds"],
        "methods": [
            each | {"code": old["code"][each["name"]], "is_portable": each["method"] in PORTABLE}
            for each in config["methods"]
        ],
        "datasets": datasets,
    }


def upgrade_cell(old: Json) -> Json:
    if old["status"] != "ok":
        limit = {"timeout": "seconds", "out-of-memory": "memory_gb"}.get(old["status"])
        return {"key": old["key"], "failure": old | {"limit": old["limits"].get(limit)}}
    search = old | {
        "seconds": old["tune_seconds"],
        "failed": old.get("failed_settings"),
        "folds": old.get("tuning_folds"),
        "is_flat": old.get("flat", False),
    }
    result = old | {
        "search": search if old["tried"] else None,
        "splits": list(map(_upgrade_split, old["splits"])),
        "conditions": old | {"threads": old["tune_threads"]},
        "timing_conditions": old,
    }
    return {"key": old["key"], "result": result}


def _upgrade_split(old: Json) -> Json:
    return old | {
        "scores": {name: old.get(name) for name in SCORES},
        "fit": old | {"diagnostics": old["facts"], "is_portable": False},
        "timing": old,
    }
