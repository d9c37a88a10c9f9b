"""The tables of a report."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import zip_longest

from kbench.errors import InputError, unknown
from kbench.report.document import (
    ELSEWHERE,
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
from kbench.results.checks import objections
from kbench.results.summary import (
    METRICS,
    RATES,
    SCORES,
    Result,
    Run,
    best_of,
    by_row,
    distinct,
    grouped,
    having,
    show_value,
)

OPTIMISTIC = "best-cv: the rows that chose each setting also scored it, so these are optimistic"


def protocol_notes(results: Sequence[Result]) -> list[str]:
    return [OPTIMISTIC] if any(result.data["protocol"] == "best-cv" for result in results) else []


def metric_table(results: Sequence[Result], metric: str, accuracy: bool = False) -> Table:
    """Data sets as rows, methods as columns, and the best of each row marked."""
    columns, rows, notes = distinct(result.column for result in results), [], []
    usual = Counter(frozenset(r.conditions) for r in results if r.splits).most_common(1)
    for row in by_row(results).values():
        best, entries = best_of(row, metric), dict.fromkeys(columns, Entry(""))
        if len({tuple(result.split_ids) for result in row if result.splits}) > 1:
            best = None
            notes.append("no best is marked where the splits differ")
        errors = [error for result in row if (error := result.standard_error(metric))]
        uncertainty = statistics.median(errors) if errors else None
        for result in row:
            if not result.scores(metric):
                entries[result.column] = _gap(result)
                if not result.splits:
                    notes.append(f"{result.status}, {result.column}: {result.message}")
                continue
            value = _as_shown(result[metric], metric, accuracy)
            marks = dict(_marks(result, metric, uncertainty, usual[0][0]))
            notes += marks.values()
            is_best = best and len(row) > 1 and abs(result[metric] - best[metric]) <= 1e-12
            text = " ".join([show(metric, value, uncertainty), *marks])
            entries[result.column] = Entry(text, value, bool(is_best))
        rows.append([Entry(row[0].row), *entries.values()])
    notes = distinct(notes) + protocol_notes(results)
    return Table(heading(metric, accuracy), ["data set", *columns], rows, notes, across="method")


def _gap(result: Result) -> Entry:
    return Entry("-" if result.splits else result.status)


def _as_shown(value: float, metric: str, accuracy: bool) -> float:
    return 1 - value if accuracy and metric in RATES else value


def _marks(
    result: Result, metric: str, uncertainty: float | None, usual_conditions: frozenset
) -> Iterator[tuple[str, str]]:
    """What follows a figure, and the note that explains it."""
    if metric in SCORES:
        if (spread := result.deviation(metric)) is not None:
            yield f"± {show(metric, spread, uncertainty)}", "± is the deviation over splits"
        if not all(split["converged"] for split in result.splits):
            yield "‡", "‡ a fit did not converge"
    if metric.endswith("seconds") and result.conditions != usual_conditions:
        yield "†", ELSEWHERE


def _metrics(metrics: Sequence[str], run: Run, accuracy: bool) -> Parts:
    """The first always, so that gaps show; the others where there is something in them."""
    shown = [m for m in metrics if m == metrics[0] or having(run.results, m)]
    return [metric_table(run.results, metric, accuracy) for metric in shown]


def _classes(run: Run, accuracy: bool) -> Parts:
    def share(result: Result, c: int, of: str) -> Entry:
        total = sum(split[of][c] for split in result.splits)
        if not total:
            return _gap(result)
        rate = sum(split["class_correct"][c] for split in result.splits) / total
        return Entry(f"{100 * rate:.{decimals(50 / math.sqrt(total), 1)}f}", rate)

    return [
        Table(
            f"{title} per class on {name} (%)",
            ["class", *(result.column for result in row)],
            [
                [Entry(label), *(share(r, c, of) for r in row)]
                for c, label in enumerate(row[0].data["classes"])
            ],
            protocol_notes(row),
        )
        for name, row in by_row(run.results).items()
        for title, of in (("Recall", "class_rows"), ("Precision", "class_predicted"))
    ]


def _settings(run: Run, accuracy: bool) -> Parts:
    def commonest(result: Result) -> str:
        chosen = Counter(
            ", ".join(f"{name}={show_value(value)}" for name, value in split["params"].items())
            for split in result.splits
        )
        ((setting, count),) = chosen.most_common(1)
        share = f" ({count} of {chosen.total()} splits)" if len(chosen) > 1 else ""
        return (setting or "defaults") + share

    rows = []
    for result in run.results:
        outcome = [Entry("-"), Entry(result.status)]
        if result.splits:
            tried = round(result["tried"])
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
        value = _as_shown(score, run.metric, accuracy)
        return Entry(show(run.metric, value, 1e-4), value)

    tables: Parts = []
    for name, row in by_row(run.results).items():
        splits = zip_longest(*(result.scores(run.metric) for result in row))
        rows = [[Entry(str(at)), *map(entry, scores)] for at, scores in enumerate(splits, 1)]
        title = f"{heading(run.metric, accuracy)} per split on {name}"
        tables.append(Table(title, ["split", *(r.column for r in row)], rows, protocol_notes(row)))
    return tables


def _datasets(run: Run, accuracy: bool) -> Parts:
    rows, notes = [], []
    for name, data in {result.dataset: result.data for result in run.results}.items():
        shape = map(show_count, (data["n_rows"], data["n_features"], len(data["classes"])))
        rows.append([Entry(name), *shape, Entry(data["scale"]), Entry(data["protocol"])])
        notes += [f"{name}: {note}" for note in data["notes"]]
    header = ["data set", "rows", "features", "classes", "scaling", "protocol"]
    return [Table("Data sets", header, rows, notes)]


def _protocol(run: Run, accuracy: bool) -> Parts:
    config, machine = run.manifest["config"], run.manifest["machine"]
    sentences = [
        f"{', '.join(distinct(result.dataset for result in alike))}: scored on {how}."
        for how, alike in grouped(run.results, lambda result: result.data["description"]).items()
    ]
    sentences += [
        f"Settings were chosen for {METRICS[run.metric].removeprefix('test ')} by stratified "
        f"{config['tuning']['folds'] or 5}-fold cross-validation on training rows"
        f"{' (except under best-cv)' if protocol_notes(run.results) else ''}, with the same folds for "
        f"every method and scaling fitted inside each fold; the seed is {config['seed']}.",
        "Fit and predict times are of a cold fit at the chosen setting on one thread, kernel "
        "evaluation included. Vectors are distinct stored points.",
        f"kbench {run.manifest['kbench']}, {machine['processor']}, {machine['blas']}.",
    ]
    return [Passage("Protocol", sentences)]


def _checks(run: Run, accuracy: bool) -> Parts:
    found = [f"{path} is damaged; run the config again." for path in run.damaged]
    found += objections(run.results)
    return [Passage("What a reviewer might object to", found)] if found else []


BUILDERS: dict[str, Callable[[Run, bool], Parts]] = {
    "error": partial(_metrics, ["error"]),
    "balanced": partial(_metrics, ["balanced_error"]),
    "published": published_table,
    "time": partial(_metrics, ["tune_seconds", "fit_seconds", "predict_seconds"]),
    "size": partial(_metrics, ["vectors", "model_bytes"]),
    "probability": partial(
        _metrics, ["log_loss", "brier", "calibration_error", "calibrate_seconds"]
    ),
    "classes": _classes,
    "settings": _settings,
    "splits": _splits,
    "datasets": _datasets,
    "protocol": _protocol,
    "checks": _checks,
}
BRIEF = ["error", "published", "time", "size", "checks"]
USUAL = ["error", "published", "time", "size", "settings", "datasets", "protocol", "checks"]


def build_report(run: Run, tables: Sequence[str], accuracy: bool = False) -> Document:
    names = list(BUILDERS) if "all" in tables else list(tables)
    if tables in (BRIEF, USUAL) and run.metric != "error":
        names.insert(0, "balanced" if run.metric == "balanced_error" else "probability")
    if unknown_names := [name for name in names if name not in BUILDERS]:
        raise InputError(unknown("table", unknown_names[0], [*BUILDERS, "all"]))
    provenance = ("kbench", "started", "config", "versions", "machine", "datasets", "published")
    data = {
        "name": run.name,
        "results": [result.fields() for result in run.results],
        "checks": objections(run.results),
        **{key: run.manifest[key] for key in provenance},
    }
    parts = [part for name in names for part in BUILDERS[name](run, accuracy)]
    return Document(run.name, parts, data)
