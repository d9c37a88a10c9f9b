"""Benchmark kernel classifiers. Names load on first use, so that the command starts at once."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_HOMES = {
    "AffineHullClassifier": "methods.hyperdisk",
    "HyperdiskClassifier": "methods.hyperdisk",
    "ImportVectorMachine": "methods.ivm",
    "KernelLogisticRegression": "methods.klr",
    "RBFNetwork": "methods.rbf_network",
    "SGFNetwork": "methods.sgf",
    "SupportVectorMachine": "methods.svm",
    "load_dataset": "data.catalogue",
    "load_model": "export.file",
    "run": "api",
    "threads": "parallel",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kbench' has no attribute '{name}'")
    return getattr(import_module(f"kbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
