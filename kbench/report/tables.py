"""The tables of a report."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from kbench.analysis.checks import objections
from kbench.analysis.results import (
    METRICS,
    RATES,
    Result,
    Run,
    best_of,
    by_row,
    distinct,
    show_value,
)
from kbench.errors import InputError, unknown
from kbench.report.document import Document, Entry, Passage, Table, decimals, show
from kbench.report.published import published_table

OPTIMISTIC = "best-cv: the rows that chose each setting also scored it, so these are optimistic"
Parts = list[Table | Passage]


def protocol_notes(results: Sequence[Result]) -> list[str]:
    return [OPTIMISTIC] if any(result.data["protocol"] == "best-cv" for result in results) else []


def heading(metric: str, accuracy: bool = False) -> str:
    name = (
        METRICS[metric].replace("error", "accuracy")
        if accuracy and metric in RATES
        else METRICS[metric]
    )
    return name[0].upper() + name[1:] + (" (%)" if metric in RATES else "")


def metric_table(results: Sequence[Result], metric: str, accuracy: bool = False) -> Table:
    """Data sets as rows, methods as columns, and the best of each row marked."""
    columns, rows, notes = distinct(result.column for result in results), [], []
    is_score = metric in (*RATES, "log_loss", "brier", "calibration_error")
    usual = Counter(frozenset(r.conditions) for r in results if r.splits).most_common(1)
    for row in by_row(results).values():
        best, entries = best_of(row, metric), dict.fromkeys(columns, Entry(""))
        if len({tuple(result.split_ids) for result in row if result.splits}) > 1:
            best = None
            notes.append("no best is marked where the splits differ")
        errors = [error for result in row if (error := result.standard_error(metric))]
        uncertainty = statistics.median(errors) if errors else None
        for result in row:
            if (mean := result.mean(metric)) is None:
                entries[result.column] = Entry("-" if result.splits else result.status)
                notes += [f"{result.status}, {result.column}: {result.message}"] * (
                    not result.splits
                )
                continue
            value = 1 - mean if accuracy and metric in RATES else mean
            text = show(metric, value, uncertainty)
            if is_score and (spread := result.deviation(metric)) is not None:
                text += f" ± {show(metric, spread, uncertainty)}"
                notes.insert(0, "± is the deviation over splits")
            if is_score and not all(split["converged"] for split in result.splits):
                text += " ‡"
                notes.append("‡ a fit did not converge")
            if metric.endswith("seconds") and result.conditions != usual[0][0]:
                text += " †"
                notes.append("† timed on another machine, or with another thread count")
            is_best = (
                best is not None
                and len(row) > 1
                and math.isclose(mean, best.mean(metric) or 0, abs_tol=1e-12)
            )
            entries[result.column] = Entry(text, value, is_best)
        rows.append([Entry(row[0].row), *entries.values()])
    return Table(
        heading(metric, accuracy),
        ["data set", *columns],
        rows,
        distinct(notes) + protocol_notes(results),
    )


def _metrics(metrics: Sequence[str], run: Run, accuracy: bool) -> Parts:
    """The first always, so that gaps show; the others where there is something in them."""
    shown = [m for m in metrics if m == metrics[0] or any(r.scores(m) for r in run.results)]
    return [metric_table(run.results, metric, accuracy) for metric in shown]


def _classes(run: Run, accuracy: bool) -> Parts:
    def share(result: Result, c: int, of: str) -> Entry:
        total = sum(split[of][c] for split in result.splits)
        if not total:
            return Entry("-" if result.splits else result.status)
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
    rows = []
    for result in run.results:
        chosen = [
            ", ".join(f"{k}={show_value(v)}" for k, v in s["params"].items()) for s in result.splits
        ]
        tried = result.mean("tried")
        setting = Counter(chosen).most_common(1)[0][0] or "defaults" if chosen else result.status
        if len(set(chosen)) > 1:
            setting += f" ({max(Counter(chosen).values())} of {len(chosen)} splits)"
        count = Entry("-" if tried is None else f"{tried:,.0f}" if tried else "untuned", tried)
        rows.append([Entry(result.row), Entry(result.column), count, Entry(setting)])
    header = ["data set", "method", "tried", "chosen setting"]
    return [Table("Chosen settings", header, rows, protocol_notes(run.results), keys=2)]


def _splits(run: Run, accuracy: bool) -> Parts:
    tables: Parts = []
    for name, row in by_row(run.results).items():
        rows = []
        for at in range(max(len(result.splits) for result in row)):
            values = [next(iter(r.scores(run.metric)[at:]), None) for r in row]
            if accuracy and run.metric in RATES:
                values = [None if value is None else 1 - value for value in values]
            entries = [Entry("-" if v is None else show(run.metric, v, 1e-4), v) for v in values]
            rows.append([Entry(str(at + 1)), *entries])
        title = f"{heading(run.metric, accuracy)} per split on {name}"
        tables.append(Table(title, ["split", *(r.column for r in row)], rows, protocol_notes(row)))
    return tables


def _datasets(run: Run, accuracy: bool) -> Parts:
    datasets = {result.dataset: result.data for result in run.results}.values()
    rows = [
        [
            Entry(data["name"]),
            *(
                Entry(f"{n:,}", n)
                for n in (data["n_rows"], data["n_features"], len(data["classes"]))
            ),
            Entry(data["scale"]),
            Entry(data["protocol"]),
        ]
        for data in datasets
    ]
    notes = [f"{data['name']}: {note}" for data in datasets for note in data["notes"]]
    return [
        Table(
            "Data sets",
            ["data set", "rows", "features", "classes", "scaling", "protocol"],
            rows,
            notes,
        )
    ]


def _protocol(run: Run, accuracy: bool) -> Parts:
    config, machine = run.manifest["config"], run.manifest["machine"]
    scored: dict[str, list[str]] = {}
    for result in run.results:
        scored.setdefault(result.data["description"], []).append(result.dataset)
    sentences = [f"{', '.join(distinct(names))}: scored on {how}." for how, names in scored.items()]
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
    found = [f"{path} is damaged; run the config again." for path in run.damaged] + objections(
        run.results
    )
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
    if strangers := [name for name in names if name not in BUILDERS]:
        raise InputError(unknown("table", strangers[0], [*BUILDERS, "all"]))
    provenance = ("kbench", "started", "config", "versions", "machine", "datasets", "published")
    data = {
        "name": run.name,
        "results": [result.fields() for result in run.results],
        "checks": objections(run.results),
        **{key: run.manifest[key] for key in provenance},
    }
    return Document(
        run.name, [part for name in names for part in BUILDERS[name](run, accuracy)], data
    )
