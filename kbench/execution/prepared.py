"""A config's data set, loaded, checked for copies, and given its design."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kbench.config.schema import Config, DatasetSpec
from kbench.data.catalogue import load_dataset
from kbench.data.copies import find_copies, merge_groups
from kbench.data.dataset import Dataset
from kbench.execution.design import LARGE, LARGE_TUNING, Design, settle
from kbench.text import some


class PreparedDataset(NamedTuple):
    data: Dataset
    design: Design
    shared_rows: int
    content: str  # the checksum as loaded, before copies were grouped

    def lines(self) -> Iterator[str]:
        """What was read, and what was decided about it."""
        data = self.data
        test = f" ({data.n_train} train, {data.n_test} test)" if data.n_test else ""
        label = f", label column {data.label.name}" if data.label else ""
        shape = f"{len(data.columns)} features, {len(data.classes)} classes"
        yield f"{data.name}: {len(data.y)} rows{test}, {shape}{label}"
        if data.label:
            sizes = zip(data.classes, np.bincount(data.y), strict=False)
            yield "  classes: " + some([f"{name} ({size})" for name, size in sizes])
        yield from (f"  {note}" for note in data.notes)

    def summary(self) -> dict[str, Any]:
        data, design = self.data, self.design
        return {
            "name": data.name,
            "checksum": self.content,
            "n_rows": len(data.y),
            "n_test": data.n_test,
            "n_features": len(data.columns),
            "classes": data.classes,
            "scale": design.scale,
            "protocol": design.protocol,
            "origin": design.origin,
            "description": design.describe(),
            "shared_rows": self.shared_rows,
            "notes": data.notes,
        }


def load(spec: DatasetSpec, folder: Path) -> Dataset:
    if spec.path or spec.openml:
        data = _load_own(spec, folder)
    else:
        data = replace(load_dataset(spec.name), label=None)
    if spec.rows == "train":
        return data.without_test_rows()
    return replace(data, n_test=0) if spec.rows == "all" else data


def _load_own(spec: DatasetSpec, folder: Path) -> Dataset:
    from kbench.readers import read_table
    from kbench.readers.frames import read_openml
    from kbench.readers.own import build_dataset
    from kbench.readers.table import Expected

    def file(name: str) -> Path:
        return folder / Path(name).expanduser()

    train = read_openml(spec.openml) if spec.openml else read_table(file(spec.path or ""))
    known = Expected(list(filter(None, train.names)), decimal=train.decimal)
    test = read_table(file(spec.test), known) if spec.test else None
    return build_dataset(spec.name, train, test, spec.label, spec.group, spec.drop, spec.keep)


def prepare(config: Config, spec: DatasetSpec, data: Dataset, folder: Path) -> PreparedDataset:
    content = data.checksum
    design, copies, notes = settle(config, spec, data, folder), find_copies(data), list(data.notes)
    if copies.groups is not None and design.protocol in ("cv", "holdout"):
        notes.append(f"{copies.repeated} repeated rows; copies stay together in every fold")
        grouped = replace(data, groups=merge_groups(data.groups, copies.groups))
        design, data = design if design.given else settle(config, spec, grouped, folder), grouped
    elif copies.repeated:
        why = "as few discrete values make likely" if copies.groups is None else "as in the papers"
        notes.append(f"{copies.repeated} repeated rows, split like any others, {why}")
    if copies.conflicting:
        notes.append(f"{copies.conflicting} repeated points have conflicting labels")
    if shared := copies.shared if design.origin == "official" else 0:
        notes.append(f"{shared} test rows are also training rows")
    notes += _design_notes(design, data)
    return PreparedDataset(replace(data, notes=notes), design, shared, content)


def _design_notes(design: Design, data: Dataset) -> Iterator[str]:
    counts, folds = np.bincount(data.y[: data.n_train]), design.folds or design.tuning_folds or 5
    for c in np.flatnonzero((counts > 0) & (counts < folds))[:5]:
        yield f"class {data.classes[c]} has {counts[c]} rows, fewer than the {folds} folds"
    if data.n_test and design.origin != "official":
        yield f"its {data.n_test} test rows are pooled with the rest (rows: train leaves them out)"
    if design.origin == "random" and len(data.y) > LARGE:
        yield f"large data, so it is scored on {design.describe()}"
    if design.n_train(data) > LARGE_TUNING and not design.scores_all_folds:
        yield "large data, so the default search scores fewer than its 5 folds"
