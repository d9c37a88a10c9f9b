"""The tables of a report."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import zip_longest

import numpy as np

from kbench.errors import InputError, unknown
from kbench.report.document import (
    Document,
    Entry,
    Parts,
    Passage,
    Table,
    decimals,
    heading,
    show,
    show_count,
)
from kbench.report.published import published_table
from kbench.report.scores import as_shown, gap_entry, measure_table, protocol_notes
from kbench.results.checks import objections
from kbench.results.fields import fields
from kbench.results.measures import MEASURES
from kbench.results.summary import Result, Run, by_row, distinct, grouped, having, show_value
from kbench.text import some


def _measures(names: Sequence[str], run: Run, accuracy: bool) -> Parts:
    """The first always, so that gaps show; the others where there is something in them."""
    first, *others = (MEASURES[name] for name in names)
    shown = [first, *(measure for measure in others if having(run.results, measure))]
    return [measure_table(run.results, measure, accuracy) for measure in shown]


def confusion(result: Result) -> np.ndarray:
    """Summed over the splits; zeros if it has not finished."""
    blank = np.zeros((len(result.data.classes),) * 2)
    return sum((part.confusion for part in result.predictions), blank)


def _classes(run: Run, accuracy: bool) -> Parts:
    def shares(result: Result, axis: int) -> Iterator[Entry]:
        matrix = confusion(result)
        for right, total in zip(matrix.diagonal(), matrix.sum(axis), strict=True):
            if total:
                digits = decimals(50 / math.sqrt(total), 1)
                yield Entry(f"{100 * right / total:.{digits}f}", right / total)
            else:
                yield gap_entry(result)

    tables: Parts = []
    for name, row in by_row(run.results).items():
        header = ["class", *(result.column for result in row)]
        for title, axis in ("Recall", 1), ("Precision", 0):
            columns = [map(Entry, row[0].data.classes), *(shares(result, axis) for result in row)]
            rows = list(map(list, zip(*columns, strict=True)))
            tables.append(
                Table(f"{title} per class on {name} (%)", header, rows, protocol_notes(row))
            )
    return tables


def _settings(run: Run, accuracy: bool) -> Parts:
    def commonest(result: Result) -> str:
        chosen = Counter(
            ", ".join(f"{name}={show_value(value)}" for name, value in cell.params.items())
            for cell, _ in result.splits
        )
        ((setting, count),) = chosen.most_common(1)
        share = f" ({count} of {chosen.total()} splits)" if len(chosen) > 1 else ""
        return (setting or "defaults") + share

    rows = []
    for result in run.results:
        outcome = [Entry("-"), Entry(result.status)]
        if result.splits:
            tried = round(result.settings_tried)
            outcome = [
                show_count(tried) if tried else Entry("untuned", 0),
                Entry(commonest(result)),
            ]
        rows.append([Entry(result.row), Entry(result.column), *outcome])
    header = ["data set", "method", "tried", "chosen setting"]
    return [Table("Chosen settings", header, rows, protocol_notes(run.results), keys=2)]


def _splits(run: Run, accuracy: bool) -> Parts:
    def entry(score: float | None) -> Entry:
        if score is None:
            return Entry("-")
        value = as_shown(score, run.metric, accuracy)
        return Entry(show(run.metric, value, 1e-4), value)

    tables: Parts = []
    for name, row in by_row(run.results).items():
        splits = zip_longest(*(result.split_values(run.metric) for result in row))
        rows = [[Entry(str(at)), *map(entry, scores)] for at, scores in enumerate(splits, 1)]
        title = f"{heading(run.metric, accuracy)} per split on {name}"
        tables.append(Table(title, ["split", *(r.column for r in row)], rows, protocol_notes(row)))
    return tables


def _datasets(run: Run, accuracy: bool) -> Parts:
    rows, notes = [], []
    for name, data in {result.dataset: result.data for result in run.results}.items():
        shape = map(show_count, (data.n_rows, data.n_features, len(data.classes)))
        rows.append([Entry(name), *shape, Entry(data.scale), Entry(data.protocol)])
        notes += [f"{name}: {note}" for note in data.notes]
    header = ["data set", "rows", "features", "classes", "scaling", "protocol"]
    return [Table("Data sets", header, rows, notes)]


def _protocol(run: Run, accuracy: bool) -> Parts:
    manifest = run.manifest
    sentences = [
        f"{some(distinct(result.dataset for result in alike))}: scored on {how}."
        for how, alike in grouped(run.results, lambda result: result.data.description).items()
    ]
    sentences += _tuning(run)
    sentences += [
        f"All methods have the same splits, each scaled on its own; the seed is {manifest.seed}.",
        "Fit and predict times are of a cold fit at the chosen setting on one thread, kernel "
        "evaluation included. Vectors are distinct stored points.",
        f"kbench {manifest.kbench}, {manifest.machine.processor}, {manifest.machine.blas}.",
    ]
    return [Passage("Protocol", sentences)]


def _tuning(run: Run) -> Iterator[str]:
    """What the searches really did, which small or large data may have cut short."""
    title = run.metric.title.removeprefix("test ")

    def how(row: list[Result]) -> str:
        counts = sorted({search.folds for result in row for search in result.searches})
        if not counts:
            return "no setting was tuned"
        folds = str(counts[0]) if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
        rows = "all rows" if row[0].data.is_optimistic else "the training rows"
        return f"settings were chosen for {title} on {folds} validation folds of {rows}"

    finished = by_row(result for result in run.results if result.splits)
    for text, rows in grouped(finished.values(), how).items():
        yield f"{some([row[0].row for row in rows])}: {text}."


def _checks(run: Run, accuracy: bool) -> Parts:
    found = [f"{path} is damaged; run the config again." for path in run.damaged]
    found += objections(run.results)
    return [Passage("What a reviewer might object to", found)] if found else []


BUILDERS: dict[str, Callable[[Run, bool], Parts]] = {
    "error": partial(_measures, ["error"]),
    "balanced": partial(_measures, ["balanced_error"]),
    "published": published_table,
    "time": partial(_measures, ["tune_seconds", "fit_seconds", "predict_seconds"]),
    "size": partial(_measures, ["vectors", "model_bytes"]),
    "probability": partial(
        _measures, ["log_loss", "brier", "calibration_error", "calibrate_seconds"]
    ),
    "classes": _classes,
    "settings": _settings,
    "splits": _splits,
    "datasets": _datasets,
    "protocol": _protocol,
    "checks": _checks,
}
ONE_MEASURE = {name: partial(_measures, [name]) for name in MEASURES}
BRIEF = ["error", "published", "time", "size", "checks"]
USUAL = ["error", "published", "time", "size", "settings", "datasets", "protocol", "checks"]


def build_report(run: Run, tables: Sequence[str], accuracy: bool = False) -> Document:
    names, builders = list(BUILDERS) if "all" in tables else list(tables), ONE_MEASURE | BUILDERS
    if tables in (BRIEF, USUAL):
        names = distinct([run.metric.name, *names])
    if unknown_names := [name for name in names if name not in builders]:
        raise InputError(unknown("table", unknown_names[0], [*BUILDERS, "all", *ONE_MEASURE]))
    provenance = ("kbench", "started", "config", "versions", "machine", "datasets", "published")
    data = {
        "name": run.name,
        "results": list(map(fields, run.results)),
        "checks": objections(run.results),
        **{key: getattr(run.manifest, key) for key in provenance},
    }
    parts = [part for name in names for part in builders[name](run, accuracy)]
    return Document(run.name, parts, data)
