"""The tables of a report."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile, zip_longest
from typing import Any, NamedTuple

import numpy as np

from kbench.report.answer import answer, attention, measures_table
from kbench.report.baseline import baseline_column, baseline_table
from kbench.report.conclusion import across, advice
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
from kbench.report.gap_tables import gap_table
from kbench.report.own import own_tables
from kbench.report.paper import paper_table, standings
from kbench.report.published import published_table
from kbench.report.scores import as_shown, caption, measure_table, missing_entry, protocol_notes
from kbench.report.statistics.checks import objections
from kbench.report.statistics.fields import all_fields
from kbench.report.statistics.recommendation import recommended_results, usable_metric
from kbench.runs.store.measures import MEASURES
from kbench.runs.store.records import CellResult
from kbench.runs.store.summary import (
    Result,
    Run,
    by_row,
    distinct,
    final_rows,
    grouped,
    having,
    is_suite,
    show_value,
)
from kbench.support.errors import InputError, unknown
from kbench.support.text import listed, some
from kbench.tuning.metrics import ERROR, Metric


class View(NamedTuple):
    accuracy: bool = False  # in place of error
    baseline: str | None = None  # the method that the others are tested against
    is_brief: bool = False  # it must fit one screen


def _conclusion(run: Run, view: View) -> Parts:
    (row, *others), metric = final_rows(run.results).values(), usable_metric(run.results)
    sentences = list(across(run.results, metric) if others else advice(row, run.manifest.max_bytes))
    return [Passage("Conclusion", sentences)] if sentences else []


def _summary(run: Run, view: View) -> Parts:
    if len(by_row(run.results)) == 1:
        return answer(run, view.accuracy, view.is_brief)
    ranks = standings(run.results, usable_metric(run.results), view.accuracy, view.baseline)
    return _conclusion(run, view) + ranks


def _gaps(run: Run, view: View) -> Parts:
    metric = usable_metric(run.results)
    if view.baseline:
        return [baseline_table(run.results, metric, view.baseline)]
    return [gap_table(run.results, metric, view.accuracy)]


def _measures(title: str, names: Sequence[str], run: Run, view: View) -> Parts:
    """The first always, so that failures show; the others where there is something in them."""
    first, *others = measures = [MEASURES[name] for name in names]
    if others and len(by_row(run.results)) == 1:
        return [measures_table(run, title, measures, view.accuracy)]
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
        notes = ["Rows are true classes and columns are predictions, summed over the splits."]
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
                show_count(tried)
                if tried
                else Entry("-" if result.learns_in_fit else "untuned", 0),
                Entry(commonest(result)),
            ]
        rows.append([Entry(result.row), Entry(result.column), *outcome])
    header = ["data set", "method", "tried", "chosen setting"]
    notes, sentence = protocol_notes(run.results), caption("the commonest setting", run.results)
    return [Table("Chosen settings", header, rows, notes, keys=2, caption=sentence)]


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
        notes += [f"{name}: {note}." for note in data.notes]
    header = ["data set", "rows", "features", "classes", "scaling", "protocol"]
    sentence = "The table shows each data set's shape, scaling and protocol."
    return [Table("Data sets", header, rows, notes, caption=sentence)]


def _protocol(run: Run, view: View) -> Parts:
    manifest = run.manifest
    sentences = [
        f"{some(distinct(result.dataset for result in alike))}: scored on {how}."
        for how, alike in grouped(run.results, lambda result: result.data.description).items()
    ]
    if len(by_row(run.results)) == 1:  # in place of a table of one row
        data = run.results[0].data
        shape = (
            f"{data.n_rows:,} rows, {data.n_features:,} features and {len(data.classes)} classes"
        )
        sentences += [f"{data.name}: {note}." for note in [shape, *data.notes]]
    sentences += _tuning(run)
    ruled = distinct(
        r.method for r in run.results if (r.spec.decision or manifest.decision) != "method"
    )
    if ruled:
        whose = "Labels" if manifest.decision != "method" else f"The labels of {listed(ruled)}"
        sentences.append(
            f"{whose} come from calibrated probabilities, by the rule that suits "
            f"{run.metric.title}. A method with class weights or no scores gives its own."
        )
    sentences += [
        f"All methods have the same splits, each scaled on its own; the seed is {manifest.seed}.",
        "Fit and predict times are of a cold fit at the chosen setting on one thread, kernel "
        "evaluation included. Vectors are distinct stored points, and a size counts the constants "
        "of a C file, preparation included.",
        f"kbench {manifest.kbench}, {manifest.machine.processor}, {manifest.machine.blas}.",
    ]
    return [Passage("Protocol", sentences)]


def _tuning(run: Run) -> Iterator[str]:
    """What the searches really did, which small or large data may have cut short."""

    def how(row: list[Result]) -> str:
        tuned = [result for result in row if result.searches]
        by_folds = grouped(tuned, lambda result: max(search.folds for search in result.searches))
        if not by_folds:
            return "no setting was tuned"
        most, *fewer = sorted(by_folds, reverse=True)
        others = (f", or {n} for {listed(distinct(r.method for r in by_folds[n]))}" for n in fewer)
        rows = "all rows" if row[0].data.is_optimistic else "the training rows"
        title = " or ".join(distinct(r.objective.title for r in row if r.searches))
        title = title.replace(ERROR.title, "error")
        return f"settings were chosen for {title} on {most} validation folds of {rows}{''.join(others)}"

    finished = by_row(result for result in run.results if result.splits)
    for text, rows in grouped(finished.values(), how).items():
        yield f"{some([row[0].row for row in rows])}: {text}."


LEADING = ("summary", "conclusion", "own", "paper", "metrics")  # on a page, before the figures
METRIC_NAMES = [name for name, measure in MEASURES.items() if isinstance(measure, Metric)]
BUILDERS: dict[str, Callable[[Run, View], Parts]] = {
    "summary": _summary,
    "own": lambda run, view: own_tables(run, view.accuracy),
    "paper": lambda run, view: [paper_table(run.results, usable_metric(run.results), *view)],
    "gaps": _gaps,
    "error": partial(_measures, "", ["error"]),
    "balanced": partial(_measures, "", ["balanced_error"]),
    "ranking": partial(
        _measures, "Ranking", ["auc", "average_precision", "f1", "mcc", "recall", "precision"]
    ),
    "published": lambda run, view: published_table(run, view.accuracy),
    "time": partial(
        _measures, "Times", ["tune_seconds", "fit_seconds", "predict_seconds", "geometry_seconds"]
    ),
    "size": partial(_measures, "Sizes", ["vectors", "model_bytes"]),
    "probability": partial(
        _measures, "Probabilities", ["log_loss", "brier", "calibration_error", "calibrate_seconds"]
    ),
    "classes": _classes,
    "confusion": _confusion,
    "settings": _settings,
    "splits": _splits,
    "datasets": _datasets,
    "protocol": _protocol,
    "checks": lambda run, view: attention(run, view.is_brief),
}
# What `all` leaves out, since the tables above hold it.
FURTHER_BUILDERS: dict[str, Callable[[Run, View], Parts]] = {
    "conclusion": _conclusion,
    "metrics": partial(_measures, "Metrics", [*METRIC_NAMES, "vectors"]),
    **{name: partial(_measures, "", [name]) for name in MEASURES},
}


def brief_tables(run: Run) -> list[str]:
    """What a run prints when it ends."""
    if run.manifest.tables:
        return ["own", "published", "checks"]
    if len(by_row(run.results)) == 1:
        return ["summary"]
    has_rivals = len(distinct(result.column for result in run.results)) > 1
    if has_rivals and is_suite(run.results):
        return ["summary", "published", "checks"]
    return ["conclusion", "paper", "published", "make_seconds", "model_bytes", "checks"]


def usual_tables(run: Run) -> list[str]:
    if run.manifest.tables:
        return ["own", "paper", "published", "settings", "datasets", "protocol", "checks"]
    if len(by_row(run.results)) == 1:
        return ["summary", "metrics", "published", "settings", "protocol"]
    if is_suite(run.results):
        return ["summary", "paper", "published", "protocol", "checks"]
    wide = ["paper", *(["error"] if run.metric is not ERROR else []), "time", "size"]
    return ["summary", *wide, "published", "settings", "datasets", "protocol", "checks"]


def build_report(run: Run, tables: Sequence[str], view: View) -> Document:
    names = list(BUILDERS) if "all" in tables else list(tables)
    builders = FURTHER_BUILDERS | BUILDERS
    if unknown_names := [name for name in names if name not in builders]:
        raise InputError(unknown("table", unknown_names[0], [*BUILDERS, "all", *FURTHER_BUILDERS]))
    if "summary" in names and len(by_row(run.results)) == 1:  # which ends with the checks
        names = [name for name in names if name != "checks"]
    view = view._replace(baseline=view.baseline and baseline_column(run.results, view.baseline))
    built = {name: builders[name](run, view) for name in names}
    parts = [part for each in built.values() for part in each]
    opening = sum(len(built[name]) for name in takewhile(LEADING.__contains__, built))
    return Document(run.name, parts, opening=opening)


def report_data(run: Run, whole: Run) -> dict[str, Any]:
    """The figures themselves, for JSON and CSV. `run` is a selection from `whole`."""
    provenance = ("kbench", "started", "config", "versions", "machine", "datasets", "published")
    return {
        "name": run.name,
        "results": all_fields(
            run.results, recommended_results(whole.results, run.manifest.max_bytes)
        ),
        "checks": objections(run.results),
        **{key: getattr(run.manifest, key) for key in provenance},
    }
