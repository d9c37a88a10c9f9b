"""The tables of a report."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from kbench.report.answer import answer, usable_metric
from kbench.report.conclusion import baseline_column
from kbench.report.document import (
    FINE,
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
from kbench.report.own import own_tables
from kbench.report.paper import overview, paper_table
from kbench.report.published import published_table
from kbench.report.scores import as_shown, measure_table, missing_entry, protocol_notes
from kbench.report.statistics.checks import objections
from kbench.report.statistics.fields import fields
from kbench.runs.store.measures import MEASURES
from kbench.runs.store.records import CellResult
from kbench.runs.store.summary import (
    Result,
    Run,
    by_row,
    distinct,
    grouped,
    having,
    is_suite,
    show_value,
)
from kbench.support.errors import InputError, unknown
from kbench.support.text import some
from kbench.tuning.metrics import ERROR


class View(NamedTuple):
    accuracy: bool = False  # in place of error
    baseline: str | None = None  # the method that the others are tested against


def _summary(run: Run, view: View) -> Parts:
    rows, metric = by_row(run.results), usable_metric(run.results, run.metric)
    if len(rows) == 1:
        return answer(run)
    return overview(run.results, metric, view.accuracy)


def _measures(names: Sequence[str], run: Run, view: View) -> Parts:
    """The first always, so that failures show; the others where there is something in them."""
    first, *others = (MEASURES[name] for name in names)
    shown = [first, *(measure for measure in others if having(run.results, measure))]
    return [measure_table(run.results, measure, view.accuracy) for measure in shown]


def _classes(run: Run, view: View) -> Parts:
    def shares(result: Result, axis: int) -> Iterator[Entry]:
        matrix = result.confusion
        for right, total in zip(matrix.diagonal(), matrix.sum(axis), strict=True):
            if total:
                digits = decimals(50 / math.sqrt(total), 1)
                yield Entry(f"{100 * right / total:.{digits}f}", right / total)
            else:
                yield missing_entry(result)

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


def _confusion(run: Run, view: View) -> Parts:
    def table(result: Result) -> Table:
        classes, counts = result.data.classes, np.rint(result.confusion).astype(int).tolist()
        rows = [
            [Entry(name), *map(show_count, row)] for name, row in zip(classes, counts, strict=True)
        ]
        notes = [
            "a row for each true class and a column for each prediction, summed over the splits"
        ]
        return Table(
            f"Confusion of {result.column} on {result.row}", ["class", *classes], rows, notes
        )

    return [table(result) for result in run.results if result.splits]


def _setting_text(cell: CellResult) -> str:
    text = ", ".join(f"{name}={show_value(value)}" for name, value in cell.params.items())
    if cell.geometry:
        text += f" ({cell.geometry.scale} scaling, map: {cell.geometry.mapping})"
    return text


def _settings(run: Run, view: View) -> Parts:
    def commonest(result: Result) -> str:
        chosen = Counter(_setting_text(cell) for cell, _ in result.splits)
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


def _splits(run: Run, view: View) -> Parts:
    def entry(score: float | None) -> Entry:
        if score is None:
            return Entry("-")
        value = as_shown(score, run.metric, view.accuracy)
        return Entry(show(run.metric, value, FINE), value)

    tables: Parts = []
    for name, row in by_row(run.results).items():
        splits = zip_longest(*(result.split_values(run.metric) for result in row))
        rows = [[Entry(str(at)), *map(entry, scores)] for at, scores in enumerate(splits, 1)]
        title = f"{heading(run.metric, view.accuracy)} per split on {name}"
        tables.append(Table(title, ["split", *(r.column for r in row)], rows, protocol_notes(row)))
    return tables


def _datasets(run: Run, view: View) -> Parts:
    rows, notes = [], []
    for name, data in {result.dataset: result.data for result in run.results}.items():
        shape = map(show_count, (data.n_rows, data.n_features, len(data.classes)))
        rows.append([Entry(name), *shape, Entry(data.scale), Entry(data.protocol)])
        notes += [f"{name}: {note}" for note in data.notes]
    header = ["data set", "rows", "features", "classes", "scaling", "protocol"]
    return [Table("Data sets", header, rows, notes)]


def _protocol(run: Run, view: View) -> Parts:
    manifest = run.manifest
    sentences = [
        f"{some(distinct(result.dataset for result in alike))}: scored on {how}."
        for how, alike in grouped(run.results, lambda result: result.data.description).items()
    ]
    sentences += _tuning(run)
    if manifest.decision == "probabilities":
        sentences.append(
            "Labels come from calibrated probabilities, by the rule that suits "
            f"{run.metric.title}. A method with class weights or no scores gives its own."
        )
    sentences += [
        f"All methods have the same splits, each scaled on its own; the seed is {manifest.seed}.",
        "Fit and predict times are of a cold fit at the chosen setting on one thread, kernel "
        "evaluation included. Vectors are distinct stored points.",
        f"kbench {manifest.kbench}, {manifest.machine.processor}, {manifest.machine.blas}.",
    ]
    return [Passage("Protocol", sentences)]


def _tuning(run: Run) -> Iterator[str]:
    """What the searches really did, which small or large data may have cut short."""

    def how(row: list[Result]) -> str:
        counts = sorted({search.folds for result in row for search in result.searches})
        if not counts:
            return "no setting was tuned"
        folds = str(counts[0]) if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
        rows = "all rows" if row[0].data.is_optimistic else "the training rows"
        title = " or ".join(distinct(r.objective.title for r in row if r.searches))
        title = title.replace(ERROR.title, "error")
        return f"settings were chosen for {title} on {folds} validation folds of {rows}"

    finished = by_row(result for result in run.results if result.splits)
    for text, rows in grouped(finished.values(), how).items():
        yield f"{some([row[0].row for row in rows])}: {text}."


def _checks(run: Run, view: View) -> Parts:
    found = [f"{path} is damaged; run the config again." for path in run.damaged]
    found += objections(run.results)
    return [Passage("What a reviewer might object to", found)] if found else []


BUILDERS: dict[str, Callable[[Run, View], Parts]] = {
    "summary": _summary,
    "own": lambda run, view: own_tables(run, view.accuracy),
    "paper": lambda run, view: [
        paper_table(run.results, usable_metric(run.results, run.metric), *view)
    ],
    "error": partial(_measures, ["error"]),
    "balanced": partial(_measures, ["balanced_error"]),
    "ranking": partial(_measures, ["auc", "average_precision", "f1", "mcc"]),
    "published": lambda run, view: published_table(run, view.accuracy),
    "time": partial(
        _measures, ["tune_seconds", "fit_seconds", "predict_seconds", "geometry_seconds"]
    ),
    "size": partial(_measures, ["vectors", "model_bytes"]),
    "probability": partial(
        _measures, ["log_loss", "brier", "calibration_error", "calibrate_seconds"]
    ),
    "classes": _classes,
    "confusion": _confusion,
    "settings": _settings,
    "splits": _splits,
    "datasets": _datasets,
    "protocol": _protocol,
    "checks": _checks,
}
ONE_MEASURE = {name: partial(_measures, [name]) for name in MEASURES}


def brief_tables(run: Run) -> list[str]:
    """What a run prints when it ends."""
    if run.manifest.tables:
        return ["own", "published", "checks"]
    if len(by_row(run.results)) == 1:
        return ["summary"]
    has_rivals = len(distinct(result.column for result in run.results)) > 1
    if has_rivals and is_suite(run.results):
        return ["summary", "published", "checks"]
    return ["summary", "paper", "published", "time", "size", "checks"]


def usual_tables(run: Run) -> list[str]:
    if run.manifest.tables:
        return ["own", "paper", "published", "settings", "datasets", "protocol", "checks"]
    if is_suite(run.results):
        return ["summary", "paper", "published", "protocol", "checks"]
    wide = ["paper", *(["error"] if run.metric is not ERROR else []), "time", "size"]
    return ["summary", *wide, "published", "settings", "datasets", "protocol", "checks"]


def build_report(run: Run, tables: Sequence[str], view: View) -> Document:
    names, builders = list(BUILDERS) if "all" in tables else list(tables), ONE_MEASURE | BUILDERS
    if unknown_names := [name for name in names if name not in builders]:
        raise InputError(unknown("table", unknown_names[0], [*BUILDERS, "all", *ONE_MEASURE]))
    view = view._replace(baseline=view.baseline and baseline_column(run.results, view.baseline))
    provenance = ("kbench", "started", "config", "versions", "machine", "datasets", "published")
    data = {
        "name": run.name,
        "results": list(map(fields, run.results)),
        "checks": objections(run.results),
        **{key: getattr(run.manifest, key) for key in provenance},
    }
    built = {name: builders[name](run, view) for name in names}
    parts = [part for each in built.values() for part in each]
    return Document(run.name, parts, data, opening=len(built.get("summary", ())))
