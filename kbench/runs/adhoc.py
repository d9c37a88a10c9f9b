"""The experiment that a data file gets when there is no config."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from kbench.data.dataset import is_skewed
from kbench.methods import BLEND, WITH_KERNEL, YARDSTICKS
from kbench.runs.config import check
from kbench.runs.config.source import Source
from kbench.runs.loading import load
from kbench.runs.plan import Plan

OF_ONE_CLASS = ("f1", "average_precision")
REFINED = {"method": "ivm", "params": {"refine": True, "max_vectors": 100}}


class Asked(NamedTuple):
    """The command's options, apart from those for reading the file."""

    methods: list[Any]
    metric: str | None = None
    geometry: str | None = None
    max_bytes: str | None = None
    decision: str | None = None


def plan_for_file(dataset: dict[str, Any], asked: Asked) -> Plan:
    """`dataset` holds the keys of a config's entry for the file."""
    within_budget = ["compact"] if asked.max_bytes else []
    usual, metric = [*WITH_KERNEL, "ard", *within_budget, *YARDSTICKS, BLEND], asked.metric
    names = asked.methods or usual
    entries = [REFINED if name == "ivm-refined" else name for name in names]
    source = Source(
        {
            "datasets": [dataset],
            "methods": entries,
            "geometry": asked.geometry or "learned",
            "decision": asked.decision or "probabilities",
            "max_bytes": asked.max_bytes,
            "tuning": {"metric": metric or "error"},
        }
    )
    config = check(source)
    data = load(config.datasets[0], Path())
    config.name = data.name

    notes = list(data.notes)
    if metric is None and is_skewed(data.training_totals):
        config.tuning.metric = "balanced_error"
        notes.append(
            "the classes are skewed, so the metric is balanced error (--metric error turns that off)"
        )
    if metric in OF_ONE_CLASS and data.positive is not None and "positive" not in dataset:
        notes.append(
            f"the class of interest is {data.classes[data.positive]} (--positive names another)"
        )
    return Plan(config, source, {data.name: replace(data, notes=notes)})
