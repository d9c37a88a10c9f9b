"""A config's data set: loaded, checked for copies, and given its protocol and its methods' recipes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kbench.data.copies import Copies, find_copies, merge_groups
from kbench.data.dataset import Dataset
from kbench.data.protocols import SplitOptions, SplitProtocol, resolve_protocol
from kbench.data.wild import describe_missing_codes, describe_wild_values
from kbench.runs.config.schema import Config, DatasetSpec, MethodSpec, Settings
from kbench.runs.store.manifest import DatasetInfo
from kbench.support import thresholds
from kbench.support.errors import InputError
from kbench.support.text import counted, some
from kbench.tuning.recipe import USUAL_TUNING_FOLDS, MethodRef, Recipe, TuningSpec

MOST_NAMED = 5
TREATMENTS_OF_WILD_VALUES = {"robust": "squashes them", "rank": "keeps only their order"}


class PreparedDataset(NamedTuple):
    spec: DatasetSpec
    data: Dataset
    protocol: SplitProtocol
    scales: tuple[str, ...]  # the plain one first
    shared_rows: int  # test rows that are also training rows
    checksum: str  # as loaded, before copies were grouped
    by_size: dict[float | None, SplitProtocol]  # of a learning curve; or `protocol` under None

    @property
    def n_train(self) -> int:
        return self.protocol.n_train(self.data)

    @property
    def effort(self) -> float:
        """A rough measure of how long its cells take."""
        return min(self.n_train, 20_000) ** 1.3 * len(self.data.classes) ** 0.5

    def lines(self) -> Iterator[str]:
        """What was read, and what was decided about it."""
        data = self.data
        test = f" ({data.n_train} train, {data.n_test} test)" if data.n_test else ""
        label = f", label column {data.label.name}" if data.label else ""
        shape = f"{len(data.columns)} features, {len(data.classes)} classes"
        yield f"{data.name}: {len(data.y)} rows{test}, {shape}{label}"
        if data.label:
            totals = zip(data.classes, np.bincount(data.y, data.weights), strict=False)
            title = "classes" if data.weights is None else "classes, by weight"
            yield f"  {title}: " + some([f"{name} ({total:.7g})" for name, total in totals])
        yield from (f"  {note}" for note in data.notes)

    def info(self) -> DatasetInfo:
        data, protocol = self.data, self.protocol
        repeated = f", repeated {protocol.repeats} times" if protocol.repeats > 1 else ""
        curve = ", at the largest of several training sizes" if len(self.by_size) > 1 else ""
        return DatasetInfo(
            name=data.name,
            spec=self.spec.model_dump(exclude={"evaluation"}, exclude_defaults=True),
            checksum=self.checksum,
            n_rows=len(data.y),
            n_test=data.n_test,
            n_features=len(data.columns),
            classes=data.classes,
            positive=data.positive,
            scale=self.scales[0],
            other_scales=list(self.scales[1:]),
            protocol=protocol.name,
            is_optimistic=protocol.is_optimistic,
            description=protocol.describe() + curve + repeated,
            in_time_order=data.times is not None,
            shared_rows=self.shared_rows,
            notes=data.notes,
            cautions=data.cautions,
        )


def prepare(config: Config, spec: DatasetSpec, data: Dataset, folder: Path) -> PreparedDataset:
    asked, splits = spec.evaluation_under(config.evaluation), spec.splits_under(config.evaluation)
    sizes = sorted(asked.train_size or (), key=lambda size: size * (len(data.y) if size < 1 else 1))
    options = SplitOptions(
        **asked.model_dump(exclude={"protocol", "train_size", "splits"}),
        train_size=sizes[-1] if sizes else None,
        splits=folder / splits if splits else None,
    )
    checksum, protocol = data.checksum, resolve_protocol(asked.protocol, options, data)
    copies, scales = (
        find_copies(data, protocol.uses_test_set),
        scales_for(spec.settings_under(config), data),
    )
    data = _with_usable_times(data, spec, protocol)
    may_group = protocol.keeps_copies_together and data.times is None and not spec.as_is
    data = _with_copies(data, copies, may_group)
    if may_group and copies.groups is not None and not splits:  # given splits stand as they are
        protocol = resolve_protocol(asked.protocol, options, data)

    shared = copies.shared if protocol.uses_test_set else 0
    notes = [f"{shared} test rows are also training rows"] if shared else []
    notes += [*_tuning_notes(config, protocol, data), *protocol.notes(data)]
    for key in sorted(asked.protocol_keys - set(protocol.keys)):
        notes.append(f"the key {key} does not apply, as it is scored on {protocol.describe()}")
    wild = _wild_notes(data, scales[0])
    data = replace(data, notes=[*data.notes, *notes, *wild], cautions=[*data.cautions, *wild])

    by_size: dict[float | None, SplitProtocol] = {None: protocol}
    if len(sizes) > 1:
        by_size = {
            size: resolve_protocol(asked.protocol, options._replace(train_size=size), data)
            for size in sizes
        }
    return PreparedDataset(spec, data, protocol, scales, shared, checksum, by_size)


def _with_usable_times(data: Dataset, spec: DatasetSpec, protocol: SplitProtocol) -> Dataset:
    """A time order that kbench found gives way to the splits that the user asked for."""
    if data.times is None:
        return data
    problem = f"a time column needs the protocol forward, not {protocol.describe()}"
    if protocol.suits_time_order:
        if (row := _tested_too_early(data, protocol)) is None:
            return data
        problem = f"{data.place(row)} is tested, but is earlier than rows that are trained on"
    if spec.time:
        raise InputError(
            f"{problem}; split the rows by time, or leave the time column out (--drop)"
        )
    note = f"the time order is ignored, though it matters: {problem}"
    return replace(data, times=None, notes=[*data.notes, note], cautions=[*data.cautions, note])


def _tested_too_early(data: Dataset, protocol: SplitProtocol) -> int | None:
    assert data.times is not None
    for place in protocol.places()[: protocol.folds]:  # repeats have the same rows
        for train, test in protocol.outer(data, place, seed=0):
            if len(early := test[data.times[test] < data.times[train].max()]):
                return int(early[0])
    return None


def _with_copies(data: Dataset, copies: Copies, may_group: bool) -> Dataset:
    notes, repeated = list(data.notes), counted(copies.repeated, "repeated row")
    if copies.groups is not None and may_group:
        notes.append(f"{repeated}; copies stay together in every fold")
        data = replace(data, groups=merge_groups(data.groups, copies.groups))
    elif copies.repeated:
        why = ", as few discrete values make likely" if copies.groups is None else ""
        notes.append(f"{repeated}, split like any others{why}")
    if copies.conflicting:
        notes.append(f"{counted(copies.conflicting, 'repeated point')} with conflicting labels")
    return replace(data, notes=notes)


def _wild_notes(data: Dataset, scale: str) -> list[str]:
    square = data.X[: len(data.columns)]
    is_kernel_matrix = len(square) == len(data.columns) and np.allclose(square, square.T)
    if is_kernel_matrix or not data.label:  # which a bundled set lacks
        return []
    treatment = TREATMENTS_OF_WILD_VALUES.get(scale, "lets them flatten the column")
    found = islice(describe_wild_values(data), MOST_NAMED)
    codes = islice(describe_missing_codes(data), MOST_NAMED)
    return [*codes, *(f"{line} (scale: {scale} {treatment})" for line in found)]


def _tuning_notes(config: Config, protocol: SplitProtocol, data: Dataset) -> Iterator[str]:
    counts = np.bincount(data.y[: data.n_train])
    folds = (
        protocol.folds if "folds" in protocol.keys else config.tuning.folds or USUAL_TUNING_FOLDS
    )
    for c in np.flatnonzero((counts > 0) & (counts < folds))[:MOST_NAMED]:
        yield f"class {data.classes[c]} has {counted(counts[c], 'row')}, fewer than the {folds} folds"
    is_large = (
        protocol.n_train(data) * (1 - 1 / USUAL_TUNING_FOLDS) >= thresholds.ENOUGH_VALIDATION_ROWS
    )
    scores_all_folds = protocol.is_optimistic or config.tuning.folds is not None
    if is_large and not scores_all_folds:
        yield f"large data, so the default search scores fewer than its {USUAL_TUNING_FOLDS} folds"


def recipe_for(settings: Settings, spec: MethodSpec, ref: MethodRef, data: Dataset) -> Recipe:
    scales = scales_for(settings, data)
    return Recipe(
        method=ref,
        sweep={},
        scale=scales[0],
        geometry_scales=scales if (spec.geometry or settings.geometry) == "learned" else (),
        insists_on_geometry=spec.geometry == "learned",
        tuning=TuningSpec(settings.tuning.metric, settings.tuning.folds),
        seed=settings.seed,
        decision=spec.decision or settings.decision,
        wants_probabilities=settings.probabilities,
    )


def scales_for(settings: Settings, data: Dataset) -> tuple[str, ...]:
    """The plain scaling, then any other that a learnt geometry may try."""
    return (settings.scale,) if settings.scale else (data.scale, "rank")
