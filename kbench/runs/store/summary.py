"""A stored run as one result per data set and method. Nothing but the store is read."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from kbench.data.dataset import rarer_class
from kbench.methods import BLEND
from kbench.runs.store.archive import Store
from kbench.runs.store.manifest import DatasetInfo, Manifest, MethodInfo, ResultInfo
from kbench.runs.store.measures import Cost, ScoredSplit
from kbench.runs.store.records import CellResult, Failure
from kbench.runs.store.units import in_blocks_of_time, noise_by_unit
from kbench.support.errors import InputError, unknown
from kbench.support.text import some
from kbench.tuning.metrics import (
    METRICS,
    Measure,
    Metric,
    Predictions,
    defined_score,
)
from kbench.tuning.records import SearchResult, SizeBasis

MOST_SHOWN_APART = 15
PENDING = Failure("pending", "not run yet")


@dataclass(frozen=True)
class Result(ResultInfo):
    outcomes: list[CellResult | Failure]  # one for each of `cells`
    data: DatasetInfo
    spec: MethodInfo
    store: Store
    metric: Metric  # the run's
    prefix: str = ""  # the run's name, where runs stand side by side
    has_own_rivals: bool = (
        True  # it stands among just the methods of its run, as `export` sees them
    )

    @property
    def row(self) -> str:
        label = self.dataset
        if self.per_class:
            label += f", {self.per_class} per class"
        if size := self.train_size:
            label += f", {size * 100:g}% of the rows" if size < 1 else f", {size:,.0f} rows"
        if self.data.is_optimistic:
            label += f" ({self.data.protocol})"
        return label

    @property
    def column(self) -> str:
        swept = "".join(f" ({name}={show_value(value)})" for name, value in self.sweep.items())
        return self.prefix + self.method + swept

    @property
    def training_size(self) -> float:
        """Its place on a learning curve, in rows or rows per class; else 0."""
        size = self.train_size or 0
        return self.per_class or (size * self.data.n_rows if size < 1 else size)

    @property
    def is_blend(self) -> bool:
        return self.spec.method == BLEND

    @property
    def is_portable(self) -> bool:
        return self.spec.is_portable or all(split.fit.is_portable for _, split in self.splits)

    @cached_property
    def failure(self) -> Failure | None:
        """The first, and a real one rather than a cell that has not run."""
        if self.data.problem:
            return Failure("failed", self.data.problem)
        failures = [outcome for outcome in self.outcomes if isinstance(outcome, Failure)]
        return min(failures, key=lambda failure: failure.status == "pending", default=None)

    @property
    def status(self) -> str:
        return self.failure.status if self.failure else "ok"

    @property
    def message(self) -> str | None:
        return self.failure.message if self.failure else None

    @cached_property
    def finished(self) -> list[CellResult]:
        """Empty unless all finished: a mean over some of the splits compares with nothing."""
        results = [outcome for outcome in self.outcomes if isinstance(outcome, CellResult)]
        return [] if self.failure else results

    @cached_property
    def splits(self) -> list[ScoredSplit]:
        return [ScoredSplit(cell, split) for cell in self.finished for split in cell.splits]

    @property
    def searches(self) -> list[SearchResult]:
        return [cell.search for cell in self.finished if cell.search]

    @property
    def objective(self) -> Metric:
        """What its settings were chosen for."""
        return METRICS[next((s.objective for s in self.searches if s.objective), self.metric.name)]

    @cached_property
    def predictions(self) -> list[Predictions]:
        """One for each split. Their groups are the units that can be taken as independent."""
        cells = zip(self.cells, self.finished, strict=False)
        parts = [
            part for key, cell in cells for part in self.store.predictions(key, cell, self.data)
        ]
        if parts and self.data.positive is None:  # a run of format 1 names none
            positive = rarer_class(parts[0].class_totals)
            parts = [replace(part, positive=positive) for part in parts]
        return in_blocks_of_time(parts) if parts and self.data.in_time_order else parts

    @cached_property
    def confusion(self) -> np.ndarray:
        """Summed over the splits; zeros if it has not finished."""
        blank = np.zeros((len(self.data.classes),) * 2)
        return sum((part.confusion for part in self.predictions), blank)

    @property
    def split_ids(self) -> list[str]:
        return [split.id for _, split in self.splits]

    @property
    def has_one_test_set(self) -> bool:
        return len(set(self.split_ids)) == 1

    @property
    def converged(self) -> bool:
        return all(split.fit.converged for _, split in self.splits)

    @property
    def has_learnt_geometry(self) -> bool:
        return any(cell.geometry for cell in self.finished)

    @property
    def learns_in_fit(self) -> bool:
        return all(split.fit.learns_in_fit for _, split in self.splits)

    @property
    def size_basis(self) -> SizeBasis:
        return self.splits[0].split.fit.size_basis

    @property
    def settings_tried(self) -> float:
        return statistics.fmean(cell.search.tried if cell.search else 0 for cell in self.finished)

    def split_values(self, measure: Measure) -> list[float | None]:
        """A metric that the run did not store is worked out from its predictions."""
        if isinstance(measure, Cost):
            return list(map(measure.of, self.splits))
        assert isinstance(measure, Metric)
        if all(measure.name in split.scores for _, split in self.splits):
            return [split.scores[measure.name] for _, split in self.splits]
        return [defined_score(measure, predictions) for predictions in self.predictions]

    def scores(self, measure: Measure) -> list[float]:
        """Of the splits whose rows define the measure, which are the same for every method."""
        return [value for value in self.split_values(measure) if value is not None]

    def mean(self, measure: Measure) -> float | None:
        """A metric of labels is taken over all tested rows at once, and the rest over the splits."""
        if measure not in self._means:
            if self._is_pooled(measure):
                counted = Predictions.of_confusion(self.confusion, self.predictions[0].positive)
                self._means[measure] = defined_score(measure, counted)
            else:
                scores = self.scores(measure)
                self._means[measure] = statistics.fmean(scores) if scores else None
        return self._means[measure]

    @cached_property
    def _means(self) -> dict[Measure, float | None]:
        return {}

    def has(self, measure: Measure) -> bool:
        return self.mean(measure) is not None

    def __getitem__(self, measure: Measure) -> float:
        """The figure for a measure that this result is known to have."""
        mean = self.mean(measure)
        assert mean is not None
        return mean

    def _is_pooled(self, measure: Measure) -> TypeGuard[Metric]:
        return isinstance(measure, Metric) and measure.needs == "labels" and len(self.splits) > 1

    def loss(self, measure: Measure) -> float:
        """The mean, turned so that lower is better, and rounded so that ties are ties."""
        return round(measure.as_loss(self[measure]), 12)

    def deviation(self, measure: Measure) -> float | None:
        return statistics.stdev(scores) if len(scores := self.scores(measure)) > 1 else None

    def noise(self, measure: Measure) -> np.ndarray:
        """By how much each unit moves the mean: a group of rows, however often tested, or a split."""
        if not isinstance(measure, Metric):
            scores = np.array(self.scores(measure))
            return (scores - scores.mean()) / len(scores)
        if measure not in self._noises:
            scored = list(zip(self.predictions, self.split_values(measure), strict=True))
            if self._is_pooled(measure):
                scored = [(Predictions.pooled(self.predictions), self[measure])]
            self._noises[measure] = noise_by_unit(measure, scored)
        return self._noises[measure]

    @cached_property
    def _noises(self) -> dict[Metric, np.ndarray]:
        return {}

    def conditions(self, measure: Measure) -> frozenset[tuple[str, str, int]]:
        """The machines and thread counts that a time was taken with."""
        if not isinstance(measure, Cost) or measure.conditions is None:
            return frozenset()
        taken = map(measure.conditions, self.finished)
        return frozenset((each.host, each.processor, each.threads) for each in taken)


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: Manifest
    results: list[Result]
    damaged: list[Path] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> Run:
        store = Store(folder)
        manifest = store.manifest()
        datasets = {data.name: data for data in manifest.datasets}
        results = [
            Result(
                **vars(info),
                outcomes=[store.read(key) or PENDING for key in info.cells],
                data=datasets[info.dataset],
                spec=manifest.methods[info.entry],
                store=store,
                metric=METRICS[manifest.metric],
            )
            for info in manifest.results
        ]
        places = {name: at for at, name in enumerate(datasets)}
        results.sort(key=lambda result: (places[result.dataset], result.training_size))
        return cls(folder, manifest, results, store.damaged)

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def metric(self) -> Metric:
        """The one that the methods are judged by."""
        return METRICS[self.manifest.metric]

    def finished_on(self, dataset: str | None, method: str | None) -> list[Result]:
        """The finished results on one data set, at its largest training size."""
        names = distinct(result.dataset for result in self.results)
        if dataset is None and len(names) > 1:
            raise InputError(
                f"this run has several data sets; name one with --dataset: {some(names)}"
            )
        results = final_rows(self.select(None, [dataset or names[0]]).results).popitem()[1]
        if method is not None:
            known = distinct(result.method for result in results)
            if not (results := [r for r in results if method in (r.method, r.column)]):
                raise InputError(unknown("method", method, known))
        if not (finished := [result for result in results if result.splits]):
            raise InputError(
                f"there is no finished model ({results[0].status}: {results[0].message})"
            )
        return finished

    def select(self, methods: Sequence[str] | None, datasets: Sequence[str] | None) -> Run:
        return replace(self, results=selected(self.results, methods, datasets))


def selected(
    results: Sequence[Result], methods: Sequence[str] | None, datasets: Sequence[str] | None
) -> list[Result]:
    """A method goes by its name, or by its column for one value of a sweep or one of several runs."""
    for kind, wanted, known in [
        ("method", methods, distinct(name for r in results for name in (r.method, r.column))),
        ("data set", datasets, distinct(result.dataset for result in results)),
    ]:
        if unknown_names := [name for name in wanted or () if name not in known]:
            raise InputError(unknown(kind, unknown_names[0], known))
    kept = [
        result
        for result in results
        if (not methods or result.method in methods or result.column in methods)
        and (not datasets or result.dataset in datasets)
    ]
    if not kept:
        raise InputError("none of those methods ran on those data sets")
    return [replace(result, has_own_rivals=False) for result in kept] if methods else kept


def distinct[Item](items: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(items))


def grouped[Item, Key](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_row(results: Iterable[Result]) -> dict[str, list[Result]]:
    return grouped(results, lambda result: result.row)


def final_rows(results: Iterable[Result]) -> dict[str, list[Result]]:
    """Each data set's results at its largest training size."""
    return {row[0].dataset: row for row in by_row(results).values()}


def is_suite(results: Iterable[Result]) -> bool:
    """Whether there are too many data sets for a table or a figure of each."""
    return len({result.dataset for result in results}) > MOST_SHOWN_APART


def having(results: Iterable[Result], measure: Measure) -> list[Result]:
    return [result for result in results if result.has(measure)]


def best_of(results: Iterable[Result], measure: Measure) -> Result | None:
    return min(having(results, measure), key=lambda result: result.loss(measure), default=None)


def show_value(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
